#include "warppack/core/dtype.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "warppack/core/error.hpp"

namespace warppack {
namespace {

constexpr std::array<std::string_view, dtype_count> dtype_names{
    "u8",  "i8",   "u16", "i16", "u32",    "i32",    "u64", "i64",
    "f16", "bf16", "f32", "f64", "f8e4m3", "f8e5m2", "bool"};

/// NumPy's and PyTorch's.
constexpr std::array<std::string_view, dtype_count> long_dtype_names{
    "uint8",   "int8",     "uint16",  "int16",   "uint32",        "int32",       "uint64", "int64",
    "float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2", "bool_"};

/// NumPy's codes count bytes. So `i8` has 8 bits, as everywhere in warppack, but `<i8` has 64.
constexpr std::array<std::string_view, dtype_count> numpy_codes{
    "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "", "f4", "f8", "", "", "b1"};

std::optional<dtype> find_dtype(const std::array<std::string_view, dtype_count>& names,
                                std::string_view name) {
  const auto index = std::ranges::find(names, name) - names.begin();
  if (name.empty() || index == dtype_count) return std::nullopt;
  return static_cast<dtype>(index);
}

}  // namespace

std::string_view to_string(dtype type) { return dtype_names.at(static_cast<u32>(type)); }

dtype parse_dtype(std::string_view name) {
  std::string text(name);
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  if (text == "half") return dtype::f16;
  if (text == "float") return dtype::f32;
  if (text == "double") return dtype::f64;
  if (text.find_first_of("<|=") == 0) {
    if (const auto found = find_dtype(numpy_codes, name.substr(1))) return *found;
  }
  for (const auto& names : {dtype_names, long_dtype_names, numpy_codes}) {
    if (const auto found = find_dtype(names, text)) return *found;
  }
  throw error(error_kind::usage, "no dtype ", quote(name), "; the dtypes are ",
              join(dtype_names, " "));
}

}  // namespace warppack
