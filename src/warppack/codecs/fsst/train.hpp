// Training on a CPU, by the rules of training.hpp.
#pragma once

#include <array>
#include <span>

#include "warppack/codecs/fsst/section.hpp"

namespace warppack::codecs::fsst {

using symbol_room = std::array<symbol, most_symbols>;

/// The symbols for text that is not empty, shorter ones first. They lie in `room`.
std::span<const symbol> train(std::span<const std::byte> text, symbol_room& room);

}  // namespace warppack::codecs::fsst
