// Decoding whole batches, with all their frames in one call.
#include "warppack/table/assemble.hpp"
#include "warppack/table/table.hpp"

namespace warppack::table {
namespace {

/// One allocation for all that a batch's columns keep just as it is decoded. On a GPU, allocating a
/// column takes longer than decoding it.
class batch_memory {
 public:
  batch_memory(std::span<const layout> columns, executor& on) {
    u64 bytes = 0;
    for (const layout& own : columns) {
      const frame_run& first = own.runs[0];
      bytes += room_for(first.nullable ? first.elements : 0) +
               room_for(keeps_values(own) ? first.elements * size_of(first.type) : 0);
    }
    rest_ = on.allocate_bytes(bytes);
  }

  static bool keeps_values(const layout& own) {
    return own.role() == frame_role::values && own.runs.size() == 1;
  }

  held<std::byte> take(u64 bytes) {
    if (bytes == 0) return {};
    return std::exchange(rest_, rest_.part(room_for(bytes), rest_.size() - room_for(bytes)))
        .part(0, bytes);
  }

 private:
  static u64 room_for(u64 bytes) { return align_up<256>(bytes); }

  held<std::byte> rest_;
};

/// The frames to be decoded, and whose they are.
struct task_list {
  std::vector<decode_task> tasks;
  std::vector<std::pair<const compressed_column*, u32>> frames;
};

/// Gives a layout's frames their outputs, and once they are decoded makes the column of them.
class column_decoder {
 public:
  /// Only a column's own rows have `kept` memory.
  column_decoder(const compressed_column& source, const layout& of, batch_memory* kept,
                 task_list& list, executor& on)
      : of_(&of) {
    if (const auto known = source.known_entries.find(of.frames.first);
        known != source.known_entries.end()) {
      known_ = &known->second;
      return;
    }
    const auto allocate = [&](u64 bytes, bool is_kept) {
      return kept != nullptr && is_kept ? kept->take(bytes) : on.allocate_bytes(bytes);
    };
    for (const frame_run& run : of.runs) {
      const u32 width = size_of(run.type);
      const auto validity = allocate(run.nullable ? run.elements : 0, true);
      const auto values = allocate(run.elements * width, batch_memory::keeps_values(of));
      if (run.nullable) parts_.validity = validity;
      parts_.runs.emplace_back(values);
      u64 first = 0;
      for (u32 number = run.first; number < run.end; ++number) {
        const column_frame& frame = source.frames[number];
        const u64 count = frame.described.elements();
        array_output output{values.span().subspan(first * width, count * width)};
        if (run.nullable) output.validity = validity.span().subspan(first, count);
        list.tasks.push_back({frame.described, frame.bytes.span(), output});
        list.frames.emplace_back(&source, number);
        first += count;
      }
    }
    for (const layout& child : of.children)
      children_.emplace_back(source, child, nullptr, list, on);
  }

  column finish(bool keeps_dictionary, executor& on) && {
    if (known_ != nullptr) return *known_;
    for (column_decoder& child : children_) {
      parts_.children.push_back(std::move(child).finish(false, on));
    }
    return assemble(*of_, std::move(parts_), keeps_dictionary, on);
  }

 private:
  const layout* of_;
  const column* known_ = nullptr;
  decoded_parts parts_;
  std::vector<column_decoder> children_;
};

/// Its decoders point into its batches and layouts.
class batch_decoder {
 public:
  batch_decoder(std::vector<compressed_batch> batches, executor& on)
      : batches_(std::move(batches)), layouts_(batches_.size()), on_(&on) {
    for (std::size_t number = 0; number < batches_.size(); ++number) {
      const compressed_batch& batch = batches_[number];
      std::vector<layout>& layouts = layouts_[number];
      for (const compressed_column& own : batch.columns) {
        layouts.push_back(checked_layout(own, batch.rows, on.memory()));
      }
      batch_memory kept(layouts, on);
      for (std::size_t index = 0; index < layouts.size(); ++index) {
        columns_.emplace_back(batch.columns[index], layouts[index], &kept, list_, on);
      }
    }
    if (!list_.tasks.empty()) outcomes_ = on.decode_all_async(list_.tasks);
  }

  std::vector<record_batch> finish(const decode_options& options) && {
    if (!outcomes_.empty()) {
      auto frame = list_.frames.begin();
      for (const status outcome : on_->read_outcomes(outcomes_)) {
        check_frame(outcome, *frame->first, frame->second);
        ++frame;
      }
    }
    std::vector<record_batch> results;
    std::span<column_decoder> decoders = columns_;
    for (const compressed_batch& batch : batches_) {
      std::vector<column> columns(batch.columns.size());
      for_each_column(columns.size(), *on_, [&](u64 index) {
        within_column(batch.columns[index].field, [&] {
          columns[index] = std::move(decoders[index]).finish(options.keep_dictionaries, *on_);
        });
      });
      decoders = decoders.subspan(columns.size());
      results.push_back({batch.rows, std::move(columns), batch.metadata});
    }
    on_->wait();
    return results;
  }

 private:
  std::vector<compressed_batch> batches_;
  std::vector<std::vector<layout>> layouts_;
  executor* on_;
  task_list list_;
  std::vector<column_decoder> columns_;
  held<const status> outcomes_;
};

}  // namespace

std::function<std::vector<record_batch>()> queue_decompress(std::vector<compressed_batch> batches,
                                                            executor& on,
                                                            const decode_options& options) {
  const auto decoder = std::make_shared<batch_decoder>(std::move(batches), on);
  return [decoder, options] { return std::move(*decoder).finish(options); };
}

record_batch decompress(const compressed_batch& batch, executor& on,
                        const decode_options& options) {
  return std::move(batch_decoder({batch}, on).finish(options).front());
}

}  // namespace warppack::table
