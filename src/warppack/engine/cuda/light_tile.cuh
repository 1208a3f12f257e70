// A tile of a light frame, open in one warp. The decoding kernel and users' kernels both read
// through this.
#pragma once

#include "warppack/engine/cuda/light_chain.cuh"
#include "warppack/engine/tile.hpp"
#include "warppack/format/tile_io.cuh"

namespace warppack::engine::cuda {

/// The header is held against its expected sum, which spares the plan a copy of it.
WARPPACK_DEVICE fault check_header(simt::warp warp, const light_frame& frame) {
  if (frame.size < frame.first_tile_at) return fault::truncated;
  u64 sum = 0;
  WARPPACK_NO_UNROLL
  for (u32 word = warp.lane(); word < frame.index_at / 4; word += simt::warp_size) {
    if (!format::is_late_field(4 * word)) sum += format::checksum_term(word, light_crew::word(frame.bytes, word));
  }
  if (simt::wide_sum(warp, sum) != frame.header_sum) return fault::wrong_header;
  const auto* const fields = reinterpret_cast<const u64*>(frame.bytes);
  const u64 of_size = format::checksum_terms(format::field::frame_bytes / 4, fields[format::field::frame_bytes / 8]);
  if (frame.header_sum + of_size != fields[format::field::checksum / 8]) return fault::header_checksum;
  return check_frame_size(frame, frame.bytes, frame.size);
}

/// All 32 lanes must make each call together.
template <class T>
class light_tile {
 public:
  /// The frame's index must lie in its bytes.
  WARPPACK_DEVICE light_tile(const light_frame& frame, u64 tile, light_scratch<T>& scratch)
      : scratch_(scratch), elements_(frame.elements_in(tile)), has_checksum_(frame.checksums) {
    simt::assume_global(frame.bytes);
    const auto* const words = reinterpret_cast<const u64*>(frame.bytes + index_entry_at(frame, tile));
    const index_entry entry = make_index_entry(frame, frame.size, tile, words[-2], words[0], words[1]);
    if (!entry.sound) return;
    bytes_ = frame.bytes + entry.place.begin;
    size_ = entry.size();
    slice_ = ceil_div(size_, groups());
    if (warp_.lane() == 0) sum_ = entry.place.checksum_seed(tile) - entry.checksum;
    prefetch(0);
    prefetch(1);

    const plan chosen = frame.plans[entry.place.pipeline];
    if (frame.nullable) validity_root_ = chosen.validity_root;
    is_open_ = open_stages(frame, chosen);
    is_sound_ = is_open_ && open_tables();
  }

  WARPPACK_DEVICE u32 elements() const { return elements_; }
  WARPPACK_DEVICE u32 groups() const { return ceil_div(elements_, group_size); }
  WARPPACK_DEVICE u32 count_in(u32 group) const { return lesser(elements_ - group * group_size, group_size); }

  /// Returns a bit for each of the lane's values, which is 0 if it is null, and then zero. Those past
  /// the tile's end are anything. Until `finish` has passed the tile, so may all be.
  WARPPACK_DEVICE u32 read(u32 group, light_values<T>& values) {
    constexpr u32 all_valid = 0xffff;
    if (!is_open_) {
      values = {};
      return 0;
    }
    prefetch(group + 2);
    const u32 valid = validity_root_ == 0 ? all_valid : read_validity(group);
    is_sound_ &= run_chain(scratch_, 0, group, values, runs_);
    if (validity_root_ != 0) {
      for_each_held(scratch_.crew(), [&](u32 i) {
        if ((valid >> i & 1) == 0) values.at[i] = 0;
      });
    }
    // By now the decoders have brought about this much of the tile into the cache.
    sum_up_to(lesser((group + 1) * slice_, size_) / sum_step * sum_step);
    return valid;
  }

  /// Verifies the whole tile's checksum, and the form of the groups that were read.
  WARPPACK_DEVICE fault finish() {
    if (size_ == 0) return fault::tile_index;
    sum_up_to(size_);
    if (has_checksum_ && simt::wide_sum(warp_, sum_) != 0) return fault::tile_checksum;
    return warp_.ballot(!is_sound_) == 0 ? fault::none : fault::tile_malformed;
  }

  /// For running stages one by one.
  WARPPACK_DEVICE codecs::light::page_window& runs() { return runs_; }

 private:
  static constexpr u32 sum_step = 16 * simt::warp_size;

  /// Lane i reads the directory's entry for stage i, and sets that stage up.
  WARPPACK_DEVICE bool open_stages(const light_frame& frame, plan chosen) {
    if (size_ < format::directory_bytes(chosen.count)) return false;
    const u32 lane = warp_.lane();
    const bool is_stage = lane < chosen.count;
    const light_operation self = frame.operations[chosen.operation_of(is_stage ? lane : 0)];
    const auto [input_bytes, section_bytes] = (is_stage ? simt::load<2>(bytes_ + 8 * lane) : simt::words<2>{}).at;
    const u32 shift = codecs::light::width_shift(self.link.type);
    const u32 count = input_bytes >> shift;
    const bool is_root = lane == 0 || (is_stage && lane == chosen.validity_root);
    bool sound = section_bytes <= size_ && input_bytes <= self.capacity && count << shift == input_bytes &&
                 (!is_root || count == elements_);

    const u32 padded_bytes = sound ? format::padded(section_bytes) : 0;
    const u32 section_at = format::directory_bytes(chosen.count) + simt::exclusive_sum(warp_, padded_bytes);
    if (warp_.shuffle(section_at + padded_bytes, simt::warp_size - 1) != size_) sound = false;
    if (warp_.ballot(!sound) != 0) return false;

    // A stream's data is its stage's section, which is right for those that are stored.
    auto* const tile = const_cast<std::byte*>(bytes_);
    const auto stream_of = [&](u32 stage) {
      return codecs::light::elements{tile + warp_.shuffle(section_at, stage), warp_.shuffle(count, stage),
                                     1U << warp_.shuffle(shift, stage)};
    };
    const codecs::light::stage_view work{{tile + section_at, count, 1U << shift},
                                         {stream_of(lane + 1), stream_of(lane + self.link.to_second_port)},
                                         tile + section_at,
                                         section_bytes,
                                         self.link.type};
    warp_.sync();  // No lane still reads the tile before.
    if (is_stage) {
      using enum codecs::role;
      scratch_.stages[lane] = work;
      scratch_.links[lane] = self.link;
      sound = self.link.codec != codecs::store::id || section_bytes == input_bytes;
      with_coder<source, transform, table_source, table_transform>(self.link.codec, [&](auto coder) { sound = coder.fits(work); });
    }
    return table_pages<T>::all(sound);
  }

  WARPPACK_DEVICE bool open_tables() {
    bool sound = true;
    WARPPACK_NO_UNROLL
    for (u32 index = 0; index <= scratch_.links[0].to_source; ++index) {
      with_coder<codecs::role::table_transform>(scratch_.links[index].codec, [&](auto coder) {
        table_pages<T> pages{scratch_, index, runs_};
        sound = coder.open(scratch_.stages[index], pages);
      });
    }
    return sound;
  }

  WARPPACK_DEVICE u32 read_validity(u32 group) {
    T* const bytes = reinterpret_cast<T*>(scratch_.buffer);
    is_sound_ &= decode_to_memory(scratch_, validity_root_, group, bytes);
    const light_crew crew = scratch_.crew();
    light_values<T> flags;
    crew.load(flags, {scratch_.buffer, group_size, sizeof(T)}, 0);
    u32 valid = 0;
    for_each_held(crew, [&](u32 i) { valid |= (flags.at[i] & 0xff) != 0 ? 1U << i : 0; });
    return valid;
  }

  /// The tile's share of a group, as far as one line a lane reaches.
  WARPPACK_DEVICE void prefetch(u32 group) const {
    const u32 offset = group * slice_ + 128 * warp_.lane();
    if (offset < lesser((group + 1) * slice_ + 128, size_)) simt::prefetch(bytes_ + offset);
  }

  WARPPACK_DEVICE void sum_up_to(u32 end) {
    constexpr u32 depth = sizeof(T) / 2;
    if (!has_checksum_) return;
    format::partial_checksum own{true, sum_};
    WARPPACK_NO_UNROLL
    for (u32 first = summed_ + 16 * warp_.lane(); first < end; first += depth * sum_step) {
      simt::words<4> loaded[depth];
      WARPPACK_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        if (first + i * sum_step < end) loaded[i] = simt::load<4>(bytes_ + first + i * sum_step);
      }
      WARPPACK_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        if (first + i * sum_step < end) own.add(first + i * sum_step, loaded[i]);
      }
    }
    sum_ = own.sum;
    summed_ = greater(summed_, end);
  }

  simt::warp warp_;
  light_scratch<T>& scratch_;
  const std::byte* bytes_ = nullptr;
  u32 size_ = 0;  ///< 0 if the index entry is damaged.
  u32 elements_;
  u32 slice_ = 0;  ///< The tile's bytes for each group.
  u32 summed_ = 0;
  u64 sum_ = 0;  ///< The lanes' add up to zero if the checksum holds.
  u32 validity_root_ = 0;
  codecs::light::page_window runs_{};
  bool has_checksum_;
  bool is_open_ = false;
  bool is_sound_ = false;
};

}  // namespace warppack::engine::cuda
