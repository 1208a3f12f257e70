#pragma once

#include <functional>

namespace warppack {

/// Calls `visit` with the name of each copy of the CPU's vector code that this machine can run,
/// while the whole library uses that copy. No other thread may be in the library.
void with_each_instruction_set(const std::function<void(const char*)>& visit);

}  // namespace warppack
