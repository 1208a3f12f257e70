// A tile of a light frame, open in one warp. The decoding kernel and users' kernels both read
// through this.
#pragma once

#include "warppack/engine/cuda/light/chain.cuh"
#include "warppack/engine/tile.hpp"
#include "warppack/format/tile_io.cuh"

namespace warppack::engine::cuda {

/// The header is held against its expected sum, which spares the plan a copy of it.
WARPPACK_DEVICE fault check_header(simt::warp warp, const light_plan& frame, frame_bytes stored) {
  if (stored.size < frame.first_tile_at) return fault::truncated;
  u64 sum = 0;
  WARPPACK_NO_UNROLL
  for (u32 word = warp.lane(); word < frame.index_at / 4; word += simt::warp_size) {
    if (!format::is_late_field(4 * word))
      sum += format::checksum_term(word, light_crew::word(stored.bytes, word));
  }
  if (simt::wide_sum(warp, sum) != frame.header_sum) return fault::wrong_header;
  const auto* const fields = reinterpret_cast<const u64*>(stored.bytes);
  const u64 of_size = format::checksum_terms(format::field::frame_bytes / 4,
                                             fields[format::field::frame_bytes / 8]);
  if (frame.header_sum + of_size != fields[format::field::checksum / 8])
    return fault::header_checksum;
  return check_frame_size(frame, stored.bytes, stored.size);
}

/// All 32 lanes must make each call together.
template <class T>
class light_tile {
 public:
  /// The frame's index must lie in its bytes.
  WARPPACK_DEVICE light_tile(const light_plan& frame, frame_bytes stored, u64 tile,
                             light_scratch<T>& scratch)
      : scratch_(scratch) {
    const simt::warp warp;
    simt::assume_global(stored.bytes);
    const auto* const words =
        reinterpret_cast<const u64*>(stored.bytes + index_entry_at(frame, tile));
    const index_entry entry =
        make_index_entry(frame, stored.size, tile, words[-2], words[0], words[1]);
    tile_facts found{.bytes = stored.bytes,
                     .seed = entry.place.checksum_seed(tile, frame.tile_checksum) - entry.checksum,
                     .size = 0,
                     .slice = 0,
                     .elements = frame.elements_in(tile),
                     .validity_root = 0,
                     .has_checksum = frame.checksums,
                     .is_mixed = frame.tile_checksum == format::checksum_kind::mixed,
                     .has_stages = false};
    warp.sync();  // No lane still reads the tile before.
    if (entry.sound) {
      const plan chosen = frame.plans[entry.place.pipeline];
      found.bytes += entry.place.begin;
      found.size = entry.size();
      found.slice = ceil_div(found.size, ceil_div(found.elements, group_size));
      if (frame.nullable) found.validity_root = chosen.validity_root;
      for (u32 group = 0; group < prefetched_groups; ++group) prefetch(warp, found, group);
      found.has_stages = open_stages(frame, chosen, found);
    }
    if (warp.lane() == 0) scratch.tile = found;
    warp.sync();
    has_opened_ = found.has_stages && open_tables(found);
  }

  WARPPACK_DEVICE light_crew crew() const { return scratch_.crew(); }
  WARPPACK_DEVICE u32 elements() const { return facts().elements; }
  WARPPACK_DEVICE u32 width() const { return sizeof(T) == 8 ? 8 : scratch_.stages[0].values.width; }
  WARPPACK_DEVICE u32 groups() const { return ceil_div(elements(), group_size); }
  WARPPACK_DEVICE u32 count_in(u32 group) const {
    return lesser(elements() - group * group_size, group_size);
  }

  /// Returns a bit for each of the lane's values, which is 0 if it is null, and then zero. Those
  /// past the tile's end are anything. Until `finish` has passed the tile, so may all be.
  WARPPACK_DEVICE u32 read(u32 group, light_values<T>& values) {
    constexpr u32 all_valid = 0xffff;
    if (!facts().has_stages) {
      values = {};
      return 0;
    }
    const u32 valid = facts().validity_root == 0 ? all_valid : read_validity(group);
    is_sound_ &= run_chain<tables::any>({}, scratch_, 0, group, values);
    keep_pace({}, group);
    if (valid != all_valid) {
      for_each_held(scratch_.crew(), [&](u32 i) {
        if ((valid >> i & 1) == 0) values.at[i] = 0;
      });
    }

    return valid;
  }

  /// Whether it opened, has no nulls, and has tables of one page.
  WARPPACK_DEVICE bool is_plain() const { return is_plain_; }

  /// Any group of a plain tile. Tells all lanes whether it is well formed.
  WARPPACK_DEVICE bool read_plain_group(simt::warp warp, u32 group, light_values<T>& values) {
    return warp.ballot(!run_chain<tables::one_page>(warp, scratch_, 0, group, values)) == 0;
  }

  /// Hands `take` the groups of a plain tile, all of them whole, up to one that is malformed. The
  /// loop has no register to spare, so it makes no call and keeps next to nothing between groups.
  template <class Take>
  WARPPACK_DEVICE void read_plain(simt::warp warp, Take take) {
    u32 group = 0;
    WARPPACK_NO_UNROLL
    for (; group < elements() / group_size; ++group) {
      light_values<T> values;
      if (!read_plain_group(warp, group, values)) break;
      prefetch(warp, facts(), group + prefetched_groups);
      if (group % summed_groups == 0) sum(warp, reach_of(group), reach_of(group + summed_groups));
      take(values);
    }
    is_sound_ = group == elements() / group_size;
    summed_ = reach_of(align_up<summed_groups>(group));
  }

  /// Follows each group. The checksum keeps just ahead of the decoders, so that between them they
  /// read memory once.
  WARPPACK_DEVICE void keep_pace(simt::warp warp, u32 group) {
    prefetch(warp, facts(), group + prefetched_groups);
    if (group % summed_groups == 0) sum_up_to(warp, reach_of(group + summed_groups));
  }

  /// Verifies the whole tile's checksum, and the form of the groups that were read.
  WARPPACK_DEVICE fault finish() {
    const simt::warp warp;
    if (facts().size == 0) return fault::tile_index;
    sum_up_to(warp, facts().size);
    if (facts().has_checksum && facts().seed + simt::wide_sum(warp, sum_) != 0)
      return fault::tile_checksum;
    return has_opened_ && warp.ballot(!is_sound_) == 0 ? fault::none : fault::tile_malformed;
  }

 private:
  static constexpr u32 sum_step = 16 * simt::warp_size;
  static constexpr u32 prefetched_groups = 3;
  static constexpr u32 summed_groups = 4;  ///< At a time, so that they share one wait.

  /// Lane i reads the directory's entry for stage i, and sets that stage up.
  WARPPACK_DEVICE bool open_stages(const light_plan& frame, plan chosen, const tile_facts& found) {
    const simt::warp warp;
    if (found.size < format::directory_bytes(chosen.count)) return false;
    const u32 lane = warp.lane();
    const bool is_stage = lane < chosen.count;
    const light_operation self = frame.operations[chosen.operation_of(is_stage ? lane : 0)];
    const auto [input_bytes, section_bytes] =
        (is_stage ? simt::load<2>(found.bytes + 8 * lane) : simt::words<2>{}).at;
    const u32 shift = codecs::light::width_shift(self.link.type);
    const u32 count = input_bytes >> shift;
    const bool is_root = lane == 0 || (is_stage && lane == chosen.validity_root);
    bool sound = section_bytes <= found.size && input_bytes <= self.capacity &&
                 count << shift == input_bytes && (!is_root || count == found.elements);

    const u32 padded_bytes = sound ? format::padded(section_bytes) : 0;
    const u32 section_at =
        format::directory_bytes(chosen.count) + simt::exclusive_sum(warp, padded_bytes);
    if (warp.shuffle(section_at + padded_bytes, simt::warp_size - 1) != found.size) sound = false;
    if (warp.ballot(!sound) != 0) return false;

    // A stream's data is its stage's section, which is right for those that are stored.
    auto* const tile = const_cast<std::byte*>(found.bytes);
    const auto stream_of = [&](u32 stage) {
      return codecs::light::elements{tile + warp.shuffle(section_at, stage),
                                     warp.shuffle(count, stage), 1U << warp.shuffle(shift, stage)};
    };
    std::byte* const section = keep_sections(self.link.codec, tile + section_at, padded_bytes);
    const codecs::light::stage_view work{
        {tile + section_at, count, 1U << shift},
        {stream_of(lane + 1), stream_of(lane + self.link.to_second_port)},
        section,
        section_bytes,
        self.link.type};

    if (is_stage) {
      using enum codecs::role;
      scratch_.stages[lane] = work;
      scratch_.links[lane] = self.link;
      sound = self.link.codec != codecs::store::id || section_bytes == input_bytes;
      with_light_coder<source, transform, table_source, table_transform>(
          self.link.codec, [&](auto coder) { sound = coder.fits(work); });
    }
    return table_pages<T>::all(sound);
  }

  /// Copies the lanes' sections to shared memory as far as they fit, and returns where the caller's
  /// now is. Every group reads a few words of each, and the output drives them from the L1 cache.
  WARPPACK_DEVICE std::byte* keep_sections(u8 codec, std::byte* section, u32 padded_bytes) {
    const simt::warp warp;
    u32 table_bytes = 0;
    with_light_coder<codecs::role::table_transform>(
        codec, [&](auto) { table_bytes = sizeof(T) * group_size; });
    with_light_coder<codecs::role::table_source>(
        codec, [&](auto) { table_bytes = (sizeof(T) + sizeof(u16)) * group_size; });
    const u32 start = ~warp.min(~table_bytes);
    const bool is_wanted =
        codec != codecs::store::id && start + padded_bytes <= sizeof scratch_.pool;
    const u32 place = start + simt::exclusive_sum(warp, is_wanted ? padded_bytes : 0);
    const bool is_kept = is_wanted && place + padded_bytes <= sizeof scratch_.pool;
    if (!is_kept && padded_bytes != 0) simt::prefetch(section);

    WARPPACK_NO_UNROLL
    for (u32 left = warp.ballot(is_kept && padded_bytes != 0); left != 0; left &= left - 1) {
      const u32 stage = simt::lowest_bit(left);
      const std::byte* const from = simt::shuffle_pointer(warp, section, stage);
      std::byte* const to = scratch_.pool + warp.shuffle(place, stage);
      const u32 bytes = warp.shuffle(padded_bytes, stage);
      WARPPACK_NO_UNROLL
      for (u32 offset = 16 * warp.lane(); offset < bytes; offset += 16 * simt::warp_size) {
        simt::copy_16_async(to + offset, from + offset);
      }
    }
    simt::wait_for_copies();
    return is_kept ? scratch_.pool + place : section;
  }

  WARPPACK_DEVICE bool open_tables(const tile_facts& found) {
    bool sound = true;
    is_plain_ = found.validity_root == 0;
    WARPPACK_NO_UNROLL
    for (u32 index = 0; index <= scratch_.links[0].to_source; ++index) {
      using enum codecs::role;
      with_light_coder<table_source, table_transform>(scratch_.links[index].codec, [&](auto coder) {
        sound =
            coder.open(scratch_.crew(), scratch_.stages[index], table_pages<T>{scratch_, index});
        is_plain_ &= scratch_.stages[index].ports[1].count <= group_size;
      });
    }
    sound = table_pages<T>::all(sound);
    is_plain_ &= sound;
    return sound;
  }

  WARPPACK_DEVICE u32 read_validity(u32 group) {
    T* const bytes = reinterpret_cast<T*>(scratch_.buffer);
    is_sound_ &= decode_to_memory(scratch_, facts().validity_root, group, bytes);
    const light_crew crew = scratch_.crew();
    light_values<T> flags;
    crew.load(flags, {scratch_.buffer, group_size, sizeof(T)}, 0);
    u32 valid = 0;
    for_each_held(crew, [&](u32 i) { valid |= (flags.at[i] & 0xff) != 0 ? 1U << i : 0; });
    return valid;
  }

  /// The tile's share of a group, as far as one line a lane reaches.
  WARPPACK_DEVICE static void prefetch(simt::warp warp, const tile_facts& tile, u32 group) {
    const u32 offset = group * tile.slice + 128 * warp.lane();
    if (offset < lesser((group + 1) * tile.slice + 128, tile.size))
      simt::prefetch(tile.bytes + offset);
  }

  /// How far the checksum is to be when so many groups have been read.
  WARPPACK_DEVICE u32 reach_of(u32 groups) const {
    return lesser(groups * facts().slice, facts().size) / sum_step * sum_step;
  }

  WARPPACK_DEVICE void sum_up_to(simt::warp warp, u32 end) {
    sum(warp, summed_, end);
    summed_ = greater(summed_, end);
  }

  WARPPACK_DEVICE void sum(simt::warp warp, u32 begin, u32 end) {
    constexpr u32 depth = sizeof(T);
    if (!facts().has_checksum) return;
    const std::byte* const bytes = facts().bytes;
    simt::assume_global(bytes);
    using enum format::checksum_kind;
    format::partial_checksum own{true, facts().is_mixed ? mixed : linear, sum_};
    WARPPACK_NO_UNROLL
    for (u32 first = begin + 16 * scratch_.crew(warp).lane(); first < end;
         first += depth * sum_step) {
      simt::words<4> loaded[depth] = {};
      WARPPACK_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        if (first + i * sum_step < end) loaded[i] = simt::load<4>(bytes + first + i * sum_step);
      }
      // Zeros add nothing. With no branch between them, the weights of two loads overlap.
      WARPPACK_UNROLL
      for (u32 i = 0; i < depth; i += 2) {
        if (first + i * sum_step >= end) break;
        own.add(first + i * sum_step, loaded[i]);
        own.add(first + (i + 1) * sum_step, loaded[i + 1]);
      }
    }
    sum_ = own.sum;
  }

  WARPPACK_DEVICE const tile_facts& facts() const { return scratch_.tile; }

  light_scratch<T>& scratch_;
  u64 sum_ = 0;
  u32 summed_ = 0;
  bool has_opened_ = false;
  bool is_sound_ = true;  ///< Of the groups that were read.
  bool is_plain_ = false;
};

}  // namespace warppack::engine::cuda
