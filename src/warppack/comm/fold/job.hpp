#pragma once

#include "warppack/comm/terms.hpp"

namespace warppack::comm {

/// Error feedback: what rounding loses is kept, and added to the next call's values.
struct feedback {
  std::byte* residual = nullptr;  ///< `f64` if `is_double`, and else `f32`.
  bool is_double = false;
  /// 0 spends the residual on these values. Otherwise it grows by so many times their error.
  u32 deferred_weight = 0;
};

/// The one operation on values: decode some operands, reduce them in order, and encode the result.
/// With one operand that is a conversion. A block format holds all its codes and then its scales,
/// and is aligned to 16.
struct fold_job {
  const std::byte* from;
  wire_type from_type;
  std::byte* to;  ///< May be an operand, if the types are the same.
  wire_type to_type;
  u64 count;

  u32 operands = 1;
  u64 stride = 0;  ///< From an operand's address to the next one's, modulo 2^64.
  reduction op = reduction::sum;
  bool is_narrow = false;  ///< Partial results are rounded to `from_type`.
  /// A coarse wire rounds the largest `f16` values up to 2^16. This keeps them finite.
  bool saturates = false;
  comm::feedback feedback = {};
  /// In the place of any result, raised to the bits of the greatest finite magnitude, as a double.
  u64* peak = nullptr;

  WARPPACK_HOST_DEVICE const std::byte* operand(u32 number) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): operands may lie in different allocations.
    return reinterpret_cast<const std::byte*>(reinterpret_cast<u64>(from) + number * stride);
  }

  bool is_simple() const { return !is_narrow && feedback.residual == nullptr && peak == nullptr; }

  bool works_in_double() const {
    return from_type == wire_type::f64 || to_type == wire_type::f64 || feedback.is_double;
  }
};

}  // namespace warppack::comm
