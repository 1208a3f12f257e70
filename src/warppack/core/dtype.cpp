#include "warppack/core/dtype.hpp"

#include <algorithm>
#include <array>

#include "warppack/core/error.hpp"

namespace warppack {
namespace {

constexpr std::array<std::string_view, dtype_count> dtype_names{
    "u8",  "i8",   "u16", "i16", "u32",    "i32",    "u64", "i64",
    "f16", "bf16", "f32", "f64", "f8e4m3", "f8e5m2", "bool"};

}  // namespace

std::string_view to_string(dtype type) { return dtype_names.at(static_cast<u32>(type)); }

dtype parse_dtype(std::string_view name) {
  const auto index = std::ranges::find(dtype_names, name) - dtype_names.begin();
  if (index == dtype_count) {
    throw error(error_kind::usage, "no dtype ", quote(name), "; the dtypes are ",
                join(dtype_names, " "));
  }
  return static_cast<dtype>(index);
}

}  // namespace warppack
