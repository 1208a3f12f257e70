#include "warppack/table/strings.hpp"
#include "warppack/table/table.hpp"

namespace warppack::table {
namespace {

/// One allocation for all that a batch's columns keep just as it is decoded. On a GPU, allocating a
/// column takes longer than decoding it.
class batch_memory {
 public:
  batch_memory(const compressed_batch& batch, executor& on) {
    u64 bytes = 0;
    for (const compressed_column& own : batch.columns) {
      const descriptor& first = own.frames.front().described;
      bytes += room_for(first.nullable() ? own.rows : 0) +
               room_for(keeps_values(own) ? first.uncompressed_size() : 0);
    }
    rest_ = on.allocate_bytes(bytes);
  }

  static bool keeps_values(const compressed_column& own) {
    return !own.field.type.has_text() && own.field.type.words == 1;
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

/// Gives a column's frames their outputs, and once they are decoded makes the column of them.
class column_decoder {
 public:
  column_decoder(const compressed_column& source, batch_memory& kept, executor& on,
                 std::vector<decode_task>& tasks)
      : source_(&source), on_(&on), made_{source.field, source.rows, source.memory} {
    const column_frame& first = source.frames.front();
    const held<std::byte> validity = kept.take(first.described.nullable() ? made_.rows : 0);
    made_.validity = validity;

    u64 text_bytes = 0;
    for (const column_frame& frame : source.frames) {
      if (frame.role == frame_role::text) text_bytes += frame.described.elements();
    }
    const held<std::byte> text = on.allocate_bytes(text_bytes);
    made_.text = text;
    // Planes start at multiples of 16, where the decoders are fastest.
    plane_bytes_ =
        first.role == frame_role::lengths ? 0 : align_up<16>(first.described.uncompressed_size());
    const held<std::byte> planes = batch_memory::keeps_values(source)
                                       ? kept.take(plane_bytes_)
                                       : on.allocate_bytes(made_.field.type.words * plane_bytes_);
    made_.values = planes;

    std::span<std::byte> text_left = text.span();
    std::span<std::byte> planes_left = planes.span();
    for (const column_frame& frame : source.frames) {
      const u64 bytes = frame.described.uncompressed_size();
      array_output output{{}, &frame == &first ? validity.span() : std::span<std::byte>{}};
      if (frame.role == frame_role::text) {
        output.values = text_left.first(bytes);
        text_left = text_left.subspan(bytes);
      } else if (frame.role == frame_role::values || frame.role == frame_role::codes) {
        output.values = planes_left.first(bytes);
        planes_left = planes_left.subspan(plane_bytes_);
      } else {
        lengths_ = on.allocate<u32>(frame.described.elements());
        output.values = std::as_writable_bytes(lengths_.span());
      }
      tasks.push_back({frame.described, frame.bytes.span(), output});
    }
  }

  column finish(const decode_options& options) && {
    column_type& type = made_.field.type;
    const bool is_found_dictionary = source_->frames[0].role == frame_role::codes && !type.codes;
    if (is_found_dictionary) type.codes = dtype::i32;
    if (type.words > 1) join_planes();
    made_.values = made_.values.part(0, made_.rows * type.value_bytes());
    if (type.has_text()) place_text();
    if (is_found_dictionary && !options.keep_dictionaries) {
      expand_dictionary();
    } else if (type.codes) {
      measure_codes(made_, nullptr, *on_);
    }
    return std::move(made_);
  }

 private:
  void join_planes() {
    const u32 words = made_.field.type.words;
    const auto joined = on_->allocate<u64>(made_.rows * words);
    on_->run(steps::join_words{reinterpret_cast<const u64*>(made_.values.data()),
                               plane_bytes_ / sizeof(u64), words, joined.data()},
             joined.size());
    made_.values = joined;
  }

  string_places places_for(const held<u32>& lengths) const {
    string_places places(lengths, size_of(made_.field.type.storage), *on_);
    if (!places.fits_offsets()) {
      throw error(error_kind::bad_data, places.text_bytes, " bytes of strings are too many for ",
                  to_string(made_.field.type.storage), " offsets");
    }
    return places;
  }

  void place_text() {
    const string_places places = places_for(lengths_);
    if (places.text_bytes != made_.text.size()) {
      throw error(error_kind::bad_data, "the strings' lengths add up to ", places.text_bytes,
                  " bytes, and their text has ", made_.text.size());
    }
    made_.offsets = places.offsets;
  }

  void expand_dictionary() {
    const auto lengths = on_->allocate<u32>(made_.rows);
    const steps::string_rows rows = measure_codes(made_, lengths.data(), *on_);
    const string_places places = places_for(lengths);
    made_.text = places.gather(rows, *on_);
    made_.offsets = places.offsets;
    made_.values = {};
    made_.field.type.codes.reset();
  }

  const compressed_column* source_;
  executor* on_;
  column made_;
  u64 plane_bytes_ = 0;
  held<u32> lengths_;
};

/// Its decoders point into its batches.
class batch_decoder {
 public:
  batch_decoder(std::vector<compressed_batch> batches, executor& on)
      : batches_(std::move(batches)), on_(&on) {
    std::vector<decode_task> tasks;
    for (const compressed_batch& batch : batches_) {
      for (const compressed_column& own : batch.columns) check_column(own, batch.rows, on.memory());
      batch_memory kept(batch, on);
      for (const compressed_column& own : batch.columns)
        columns_.emplace_back(own, kept, on, tasks);
    }
    if (!tasks.empty()) outcomes_ = on.decode_all_async(tasks);
  }

  std::vector<record_batch> finish(const decode_options& options) && {
    if (!outcomes_.empty()) check_frames();
    std::vector<record_batch> results;
    auto decoder = columns_.begin();
    for (const compressed_batch& batch : batches_) {
      results.push_back({batch.rows, {}, batch.metadata});
      for (const compressed_column& own : batch.columns) {
        try {
          results.back().columns.push_back(std::move(*decoder++).finish(options));
        } catch (const error& failure) {
          throw error(failure.kind(), "column ", quote(own.field.name), ": ", failure.what());
        }
      }
    }
    on_->wait();
    return results;
  }

 private:
  void check_frames() const {
    const std::vector<status> known = on_->read_outcomes(outcomes_);
    auto outcome = known.begin();
    for (const compressed_batch& batch : batches_) {
      for (const compressed_column& own : batch.columns) {
        for (const column_frame& frame : own.frames) {
          try {
            check(*outcome++);
          } catch (const error& failure) {
            throw error(failure.kind(), "the ", to_string(frame.role), " of column ",
                        quote(own.field.name), ": ", failure.what());
          }
        }
      }
    }
  }

  std::vector<compressed_batch> batches_;
  executor* on_;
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
