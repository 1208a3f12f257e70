// How values of a dtype are converted to a wire type and reduced there, and users' own functions
// for that.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "warppack/comm/terms.hpp"
#include "warppack/core/memory_resource.hpp"

namespace warppack::comm {

/// Returns the name of a wire type.
std::string to_string(wire_type wire);

/// Identifies a plugin. Conversions and reductions are numbered separately.
using function_id = u32;
/// Selects warppack's own function instead of a plugin.
inline constexpr function_id built_in = 0;

/// A user-defined function in a host form and a device form. Leave a form empty if it is never
/// needed.
template <class... Arguments>
struct plugin {
  /// Called over MPI, with host memory.
  std::function<void(Arguments...)> host = {};
  /// Called over NCCL, with device memory. It must enqueue its work on the stream.
  std::function<void(Arguments..., cuda_stream)> device = {};
};

/// Converts to or from a wire type. The arguments are `(from, to, count)`, where `count` is a
/// number of values and may end within a block. The wire-side buffer is aligned to 16 and has room
/// for whole blocks.
using conversion_plugin = plugin<const void*, void*, u64>;
/// Reduces two buffers. The arguments are `(a, b, result, count)`, and `result` may be `a` or `b`.
using reduction_plugin = plugin<const void*, const void*, void*, u64>;

/// The precision that a reduction works in.
enum class precision : u8 {
  wide,    ///< Values are decoded, reduced, and rounded once.
  narrow,  ///< Every partial result is rounded to the wire type.
};

/// How one dtype is converted to one wire type and reduced.
struct arithmetic_config {
  u32 wide_bytes = 0;                     ///< The size of a source value.
  u32 narrow_bytes = 0;                   ///< The size of a block on the wire.
  u32 block_elements = 1;                 ///< The number of values in a block.
  precision reduce_in = precision::wide;  ///< The precision of reductions.
  function_id compress = built_in;        ///< The conversion to the wire type.
  function_id decompress = built_in;      ///< The conversion from the wire type.
  /// Plugins that replace any reduction except `average`. They receive values in the precision of
  /// `reduce_in`.
  std::map<reduction, function_id> reductions = {};
};

/// A communicator's plugins, and its configuration for each pair of dtype and wire type. Misuse
/// throws a usage error.
class arithmetic_table {
 public:
  /// Registers a conversion plugin under `id`.
  void add_conversion(function_id id, conversion_plugin function);
  /// Registers a reduction plugin under `id`.
  void add_reduction(function_id id, reduction_plugin function);

  /// Sets the configuration of a pair. Register its plugins first. `wire_type::none` stands for
  /// `wide` itself.
  void configure(dtype wide, wire_type narrow, arithmetic_config config);
  /// Returns the configuration of a pair, which is the built-in one unless you set it.
  arithmetic_config find(dtype wide, wire_type narrow) const;

  /// @cond INTERNAL
  const conversion_plugin& conversion(function_id id) const;
  const reduction_plugin& reducer(function_id id) const;
  /// @endcond

 private:
  std::map<function_id, conversion_plugin> conversions_;
  std::map<function_id, reduction_plugin> reductions_;
  std::map<std::pair<dtype, wire_type>, arithmetic_config> configs_;
};

}  // namespace warppack::comm
