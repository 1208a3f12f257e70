// The codecs that an interpreter is compiled with.
#pragma once

#include <type_traits>

#include "warppack/codecs/light_list.hpp"
#include "warppack/codecs/list.cuh"

namespace warppack::engine::cuda {

#define WARPPACK_VISIT(name) \
  if (id == codecs::name::id) return visit(codecs::name::device{});

struct all_codecs {
  static constexpr bool needs_shared_arena = false;
  static constexpr u32 encoding_blocks = 3;

  /// Calls `visit` with the device half of codec `id`.
  template <class Visit>
  WARPPACK_DEVICE static void with_codec(u8 id, Visit&& visit) {
    WARPPACK_FOR_EACH_CODEC(WARPPACK_VISIT)
  }

  template <class Codec>
  WARPPACK_DEVICE static u32 encode(simt::block block, codecs::step& work,
                                    codecs::device_memory memory) {
    return Codec::encode(block, work, memory);
  }
};

/// For encoding columns. With every codec inline and the arena known to be shared memory, an access
/// takes one instruction and no 64-bit address.
template <class Widest>
struct light_codecs {
  static constexpr bool needs_shared_arena = true;
  static constexpr u32 encoding_blocks = sizeof(Widest) == 8 ? 2 : 3;

  template <class Visit>
  WARPPACK_DEVICE static void with_codec(u8 id, Visit&& visit) {
    WARPPACK_VISIT(store)
    WARPPACK_FOR_EACH_LIGHT_CODEC(WARPPACK_VISIT)
  }

  template <class Codec>
  WARPPACK_DEVICE static u32 encode(simt::block block, codecs::step& work,
                                    codecs::device_memory memory) {
    if constexpr (std::is_same_v<Codec, codecs::store::device>) {
      return Codec::encode(block, work, memory);
    } else {
      return Codec::template encode_inline<Widest>(work, memory);
    }
  }
};

#undef WARPPACK_VISIT

}  // namespace warppack::engine::cuda
