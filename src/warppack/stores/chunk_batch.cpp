#include "warppack/stores/chunk_batch.hpp"

#include <algorithm>

#include "warppack/batch/cuda.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/format/header.hpp"

namespace warppack::stores {
namespace {

using steps::summed_chunks;

struct crc_constants {
  std::vector<u32> table = std::vector<u32>(8 * 256);
  u32 of_segment = shifted(1U << 31, summed_chunks::segment_bytes);

  crc_constants() {
    for (u32 i = 0; i < table.size(); ++i) table[i] = shifted(i % 256, i / 256 + 1);
  }

  static u32 shifted(u32 crc, u32 bytes) {
    for (u32 bit = 0; bit < 8 * bytes; ++bit) crc = summed_chunks::times_x(crc);
    return crc;
  }
};

/// The chunks that went through one filter. The host knows their sizes before and after.
class filtered_chunks {
 public:
  filtered_chunks(const chunk_layout& layout, executor& on) : layout_(&layout), on_(&on) {}

  void add(u64 number, held_bytes& bytes) { chunks_.push_back({number, &bytes}); }

  void undo(const filter& own, u64 room) {
    if (chunks_.empty()) return;
    switch (own.kind) {
      case filter_kind::swap: return reorder(own.width, true);
      case filter_kind::shuffle: return reorder(own.width, false);
      case filter_kind::crc32c: return verify(true);
      case filter_kind::fletcher32: return verify(false);
      case filter_kind::compress: return decompress(own.codec, room);
      case filter_kind::sized_lz4: return decompress_sized_lz4(room);
      case filter_kind::frame: return decode_frames(own, room);
    }
  }

 private:
  struct entry {
    u64 number;
    held_bytes* bytes;
  };

  /// The same room for each chunk.
  struct slots {
    held<std::byte> all;
    u64 pitch;

    held<std::byte> at(u64 i, u64 bytes) const { return all.part(i * pitch, bytes); }
  };

  u64 count() const { return chunks_.size(); }
  held_bytes& bytes(u64 i) const { return *chunks_[i].bytes; }

  [[noreturn]] void refuse(u64 i, std::string_view why,
                           error_kind kind = error_kind::bad_data) const {
    layout_->refuse(chunks_[i].number, why, kind);
  }

  slots new_slots(u64 room) const {
    const u64 pitch = align_up<16>(greater<u64>(room, 1));
    return {on_->allocate_bytes(count() * pitch), pitch};
  }

  u64 largest() const {
    u64 most = 0;
    for (const entry& own : chunks_) most = greater(most, own.bytes->size());
    return most;
  }

  std::vector<steps::byte_run> runs() const {
    std::vector<steps::byte_run> all(count());
    for (u64 i = 0; i < count(); ++i) all[i] = {bytes(i).data(), bytes(i).size()};
    return all;
  }

  void cut_off(u64 front, u64 back) {
    for (u64 i = 0; i < count(); ++i) {
      if (bytes(i).size() < front + back) refuse(i, "is cut short");
      bytes(i) = bytes(i).part(front, bytes(i).size() - front - back);
    }
  }

  slots reordered(u32 width, bool swaps, u64 room) const {
    const slots made = new_slots(room);
    const auto table = runs();
    const auto placed = place_table(table, *on_);
    on_->run(steps::reorder_bytes{placed.data(), static_cast<u32>(made.pitch / 16), width, swaps,
                                  reinterpret_cast<steps::sixteen_bytes*>(made.all.data())},
             made.all.size() / 16);
    return made;
  }

  void reorder(u32 width, bool swaps) {
    if (width == 1) return;
    const slots made = reordered(width, swaps, largest());
    for (u64 i = 0; i < count(); ++i) bytes(i) = made.at(i, bytes(i).size());
  }

  /// Each chunk's first `most` bytes, on the host.
  std::vector<held_bytes> starts(u64 most) const {
    const slots made = reordered(1, false, lesser(most, largest()));
    const held_bytes on_host = on_->to_host(made.all);
    std::vector<held_bytes> each(count());
    for (u64 i = 0; i < count(); ++i) {
      each[i] = on_host.part(i * made.pitch, lesser(most, bytes(i).size()));
    }
    return each;
  }

  void verify(bool is_crc) {
    static const crc_constants crc;
    cut_off(0, chunk_layout::checksum_bytes);
    const auto table = runs();
    const auto placed = place_table(table, *on_);
    const auto crc_table = is_crc ? place_table(crc.table, *on_) : held<const u32>();
    const auto segments = static_cast<u32>(largest() / summed_chunks::segment_bytes);
    const held<u32> sums = on_->allocate<u32>(count() * segments);
    const held<bool> are_sound = on_->allocate<bool>(count());
    const summed_chunks all{placed.data(), segments, sums.data(), crc_table.data(), crc.of_segment};
    on_->run(steps::sum_segments{all}, sums.size());
    on_->run(steps::check_sums{all, are_sound.data()}, count());
    const held_bytes verdicts = on_->to_host(are_sound);
    for (u64 i = 0; i < count(); ++i) {
      if (verdicts.span()[i] == std::byte{}) refuse(i, "fails its checksum");
    }
  }

  void decompress(batch::chunk_codec codec, u64 room) {
    const u64 n = count();
    const slots made = new_slots(room);
    // Four of the batch's arrays, end to end, so that they take one copy.
    std::vector<u64> table(4 * n, room);
    for (u64 i = 0; i < n; ++i) {
      table[i] = reinterpret_cast<std::uintptr_t>(bytes(i).data());
      table[n + i] = bytes(i).size();
      table[2 * n + i] = reinterpret_cast<std::uintptr_t>(made.all.data() + i * made.pitch);
    }
    const auto given = place_table(table, *on_);
    const held<std::byte> told =
        on_->allocate_bytes(n * (sizeof(u64) + sizeof(batch::chunk_status)));

    batch::chunk_options options{.codec = codec, .typical_chunk_bytes = room};
    const held<std::byte> workspace =
        on_->allocate_bytes(on_->stream() ? batch::cuda::workspace_size(options, n, n * room) : 0);
    options.workspace = workspace.span();
    on_->code_chunks(batch::chunk_task::decompress, options,
                     {n, reinterpret_cast<const void* const*>(given.data()), given.data() + n,
                      reinterpret_cast<void* const*>(given.data() + 2 * n), given.data() + 3 * n,
                      reinterpret_cast<u64*>(told.data()),
                      reinterpret_cast<batch::chunk_status*>(told.data() + n * sizeof(u64))});

    const held_bytes outcomes = on_->to_host(told);
    const auto* const sizes = reinterpret_cast<const u64*>(outcomes.data());
    const auto* const statuses = reinterpret_cast<const batch::chunk_status*>(sizes + n);
    for (u64 i = 0; i < n; ++i) {
      if (statuses[i] == batch::chunk_status::output_too_small) refuse(i, holds_too_much);
      if (statuses[i] != batch::chunk_status::ok) refuse(i, batch::explain(statuses[i]));
      bytes(i) = made.at(i, sizes[i]);
    }
  }

  void decompress_sized_lz4(u64 room) {
    const std::vector<held_bytes> stated = starts(sizeof(u32));
    cut_off(sizeof(u32), 0);
    decompress(batch::chunk_codec::lz4, room);
    for (u64 i = 0; i < count(); ++i) {
      if (load_le<u32>(stated[i].data()) != bytes(i).size()) refuse(i, "states a wrong size");
    }
  }

  /// Gives what `read` does, and names the chunk in what that throws.
  template <class Read>
  auto reading_frame(u64 i, const Read& read) const try {
    return read();
  } catch (const error& failure) {
    if (failure.kind() == error_kind::device) throw;
    refuse(i, concat("cannot be decoded: ", failure.what()), failure.kind());
  }

  std::vector<std::optional<descriptor>> descriptors() const {
    std::vector<held_bytes> heads = starts(2 * format::max_header_bytes);
    for (u64 i = 0; i < count(); ++i) {
      const u64 needed =
          reading_frame(i, [&] { return format::header_and_table_bytes(heads[i].span()); });
      if (needed > heads[i].size() && needed <= bytes(i).size()) {
        heads[i] = on_->to_host(bytes(i).part(0, needed));
      }
    }
    std::vector<std::optional<descriptor>> all(count());
    for_each_task(count(), on_->threads(), [&](u64 i) {
      all[i] = reading_frame(i, [&] { return descriptor::read(heads[i].span(), bytes(i).size()); });
      if (load_le<u64>(heads[i].data() + format::field::frame_bytes) != bytes(i).size()) {
        refuse(i, "has bytes after its frame");
      }
    });
    return all;
  }

  static bool suits(const descriptor& described, const filter& own) {
    if (described.nullable() || described.is_difference()) return false;
    if (!own.frame_of) return true;
    const auto& [type, extents] = *own.frame_of;
    return described.type() == type &&
           (described.extents() == extents || described.extents().size() == 1);
  }

  void decode_frames(const filter& own, u64 room) {
    const auto described = descriptors();
    const slots made = new_slots(room);
    std::vector<decode_task> tasks;
    for (u64 i = 0; i < count(); ++i) {
      if (!suits(*described[i], own)) refuse(i, "does not have its array's dtype and chunk shape");
      const u64 size = described[i]->uncompressed_size();
      if (size > room) refuse(i, holds_too_much);
      tasks.push_back({*described[i], bytes(i).span(), {made.at(i, size).span()}});
    }
    const std::vector<status> outcomes = on_->read_outcomes(on_->decode_all_async(tasks));
    for (u64 i = 0; i < count(); ++i) {
      reading_frame(i, [&] { check(outcomes[i]); });
      bytes(i) = made.at(i, described[i]->uncompressed_size());
    }
  }

  static constexpr const char* holds_too_much = "holds more bytes than its shape has room for";

  const chunk_layout* layout_;
  executor* on_;
  std::vector<entry> chunks_;
};

}  // namespace

void undo_filters(const chunk_layout& layout, std::span<const stored_chunk> chunks,
                  std::span<held_bytes> bytes, executor& on) {
  for (std::size_t number = layout.filters.size(); number-- > 0;) {
    watch::check();
    filtered_chunks filtered(layout, on);
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      if ((chunks[i].skipped >> number & 1) == 0) filtered.add(chunks[i].number, bytes[i]);
    }
    filtered.undo(layout.filters[number], layout.room_after(number));
  }
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    if (const u64 wanted = layout.bytes_of(chunks[i].number); bytes[i].size() != wanted) {
      layout.refuse(chunks[i].number, concat("holds ", bytes[i].size(), " bytes, not ", wanted));
    }
  }
}

}  // namespace warppack::stores
