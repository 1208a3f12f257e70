// `mans`: `adm` and `ans` in one stage. See spec.md.
#pragma once

#include "warppack/codecs/adm/mapping.hpp"
#include "warppack/codecs/ans/codec.hpp"

namespace warppack::codecs::mans {

inline constexpr u8 id = 21;
extern const codec definition;

/// The `ans` stage that codes the bytes.
WARPPACK_HOST_DEVICE stage coder_of(const stage& self) {
  return {ans::id, adm::codes_for(self.input), {self.settings[0], 0, self.settings[1]}};
}

/// An encoder keeps the codes at the start of its staging, and the coder's own staging after them.
WARPPACK_HOST_DEVICE u32 codes_room(const stage& coder) {
  return format::padded(coder.input.capacity);
}

}  // namespace warppack::codecs::mans
