// How values of a dtype are converted to a wire type and reduced there, and users' own functions
// for that.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "warppack/comm/terms.hpp"
#include "warppack/core/memory_resource.hpp"

namespace warppack::comm {

std::string to_string(wire_type wire);

/// Names a plugin. Conversions and reductions are numbered apart.
using function_id = u32;
inline constexpr function_id built_in = 0;

/// MPI calls the host form, and NCCL the device form, which enqueues its work on the stream. A form
/// that is never needed may be left empty.
template <class... Arguments>
struct plugin {
  std::function<void(Arguments...)> host = {};
  std::function<void(Arguments..., cuda_stream)> device = {};
};

/// `(from, to, count)`, where `count` is of values and may end within a block. The narrow side is
/// aligned to 16 and has room for whole blocks.
using conversion_plugin = plugin<const void*, void*, u64>;
/// `(a, b, result, count)`. `result` may be `a` or `b`.
using reduction_plugin = plugin<const void*, const void*, void*, u64>;

enum class precision : u8 {
  wide,    ///< Values are decoded, reduced, and rounded once.
  narrow,  ///< Every partial result is in the wire type.
};

struct arithmetic_config {
  u32 wide_bytes = 0;      ///< Of a value.
  u32 narrow_bytes = 0;    ///< Of a block on the wire.
  u32 block_elements = 1;  ///< The values in a block.
  precision reduce_in = precision::wide;
  function_id compress = built_in;
  function_id decompress = built_in;
  /// Plugins in the place of any reduction but the average. They get the type of `reduce_in`.
  std::map<reduction, function_id> reductions = {};
};

/// Misuse throws a usage error.
class arithmetic_table {
 public:
  void add_conversion(function_id id, conversion_plugin function);
  void add_reduction(function_id id, reduction_plugin function);

  /// `wire_type::none` stands for `wide` itself. Add the plugins first.
  void configure(dtype wide, wire_type narrow, arithmetic_config config);
  /// What was configured, or else the built-in configuration.
  arithmetic_config find(dtype wide, wire_type narrow) const;

  const conversion_plugin& conversion(function_id id) const;
  const reduction_plugin& reducer(function_id id) const;

 private:
  std::map<function_id, conversion_plugin> conversions_;
  std::map<function_id, reduction_plugin> reductions_;
  std::map<std::pair<dtype, wire_type>, arithmetic_config> configs_;
};

}  // namespace warppack::comm
