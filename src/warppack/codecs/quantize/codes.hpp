// The CPU's inner loops, between a step's values and its port of codes.
#pragma once

#include "warppack/codecs/quantize/exceptions.hpp"

namespace warppack::codecs::quantize {

/// Also fills `marked.exact`, and tells whether there is any exception.
bool find_codes(const step& work, masks marked);

/// Exceptions are left to the caller.
void restore_codes(const step& work);

}  // namespace warppack::codecs::quantize
