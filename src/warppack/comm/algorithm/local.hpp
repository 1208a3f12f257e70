// The calls that involve no other rank.
#pragma once

#include "warppack/comm/processors/processor.hpp"

namespace warppack::comm {

struct local_calls {
  processor& worker;
  const arithmetic_table& table;
  std::span<std::byte> workspace;

  void copy(input source, output result, u64 count) const;
  void combine(input a, input b, output result, u64 count, reduction op) const;
};

}  // namespace warppack::comm
