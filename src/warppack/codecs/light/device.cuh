// The device half that a light codec's coder gives.
#pragma once

#include "warppack/codecs/device.cuh"

namespace warppack::codecs::light {

template <class Coder>
struct decoding_half {
  static constexpr bool has_tables =
      Coder::kind == role::table_source || Coder::kind == role::table_transform;
  static constexpr bool is_source =
      Coder::kind == role::source || Coder::kind == role::table_source;

  WARPPACK_DEVICE static bool fits(const chain_link& link) { return Coder::fits(link); }

  WARPPACK_DEVICE static bool uses_buffer(const stage& self) {
    return Coder::needs_of(self).warp_scratch != 0;
  }

  WARPPACK_DEVICE static bool check_tables(const block_team& team, const chain_link& link)
    requires has_tables
  {
    return Coder::check_tables(team, link);
  }

  template <class T>
  WARPPACK_DEVICE static bool decode_group(chain_crew crew, const chain_link& link, u32 group,
                                           chain_values<T>& values) {
    if constexpr (has_tables) {
      return Coder::look_up(crew, link, group, values);
    } else {
      return Coder::decode(crew, link, group, values);
    }
  }
};

/// No element is wider than `Widest`.
template <class Coder, class Widest = u64>
struct device : decoding_half<Coder> {
  template <class Word, field::home>
  using typed = device<Coder, Word>;

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    stage_view view = view_for_encoding<Coder>(work, memory.staging);
    if constexpr (sizeof(Widest) == 8) {
      if (view.values.width == 8) return encode_as<u64>(view, work, memory.scratch);
    }
    return encode_as<u32>(view, work, memory.scratch);
  }

 private:
  template <class T>
  WARPPACK_DEVICE static u32 encode_as(stage_view view, step& work, std::byte* scratch) {
    if constexpr (sizeof(T) == 8) view.values.width = 8;  // So that the compiler knows.
    block_team team(scratch, crew_tally_bytes);
    if (!Coder::template encode<T>(team, view)) return refused;
    work.ports[0].size = view.ports[0].count * view.ports[0].width;
    work.ports[1].size = view.ports[1].count * view.ports[1].width;
    return view.section_bytes;
  }
};

template <encodes_groups Coder, class Widest>
struct device<Coder, Widest> : decoding_half<Coder> {
  WARPPACK_DEVICE static u32 section_bytes(const chain_link& link) {
    return Coder::section_bytes(link);
  }

  template <class T>
  WARPPACK_DEVICE static bool encode_group(chain_crew crew, const chain_link& link, u32 group,
                                           chain_values<T>& values) {
    Coder::encode_group(crew, link, group, values);
    return true;
  }
};

}  // namespace warppack::codecs::light
