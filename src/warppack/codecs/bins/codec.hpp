// `bins`: an entropy-coded symbol for each element, and its offset in raw bits. See spec.md.
#pragma once

#include "warppack/codecs/ans/codec.hpp"

namespace warppack::codecs::bins {

inline constexpr u8 id = 24;
extern const codec definition;

/// The `ans` stage that codes the symbols.
WARPPACK_HOST_DEVICE stage coder_of(const stage& self) {
  return {ans::id,
          {dtype::u8, self.input.capacity >> bit_length(size_of(self.input.type) / 2)},
          {self.settings[0], 0, self.settings[1]}};
}

WARPPACK_HOST_DEVICE bool finds_commons(const stage& self) { return self.settings[2] != 0; }

}  // namespace warppack::codecs::bins
