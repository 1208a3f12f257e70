// Arrow's format strings, for the types that have no parameters beyond a timestamp's zone and
// their children.
#pragma once

#include <array>

#include "warppack/table/field.hpp"

namespace warppack::interop {

struct arrow_format {
  std::string_view text;
  dtype storage;
  table::logical_type kind = table::logical_type::plain;
  table::time_unit unit = table::time_unit::none;
  u8 words = 1;
};

inline constexpr auto arrow_formats = [] {
  using enum table::logical_type;
  using unit = table::time_unit;
  return std::to_array<arrow_format>({
      {"n", dtype::boolean, null},
      {"b", dtype::boolean},
      {"c", dtype::i8},
      {"C", dtype::u8},
      {"s", dtype::i16},
      {"S", dtype::u16},
      {"i", dtype::i32},
      {"I", dtype::u32},
      {"l", dtype::i64},
      {"L", dtype::u64},
      {"e", dtype::f16},
      {"f", dtype::f32},
      {"g", dtype::f64},
      {"u", dtype::i32, string},
      {"U", dtype::i64, string},
      {"z", dtype::i32, binary},
      {"Z", dtype::i64, binary},
      {"tdD", dtype::i32, date, unit::day},
      {"tdm", dtype::i64, date, unit::millisecond},
      {"tts", dtype::i32, time, unit::second},
      {"ttm", dtype::i32, time, unit::millisecond},
      {"ttu", dtype::i64, time, unit::microsecond},
      {"ttn", dtype::i64, time, unit::nanosecond},
      {"tss:", dtype::i64, timestamp, unit::second},
      {"tsm:", dtype::i64, timestamp, unit::millisecond},
      {"tsu:", dtype::i64, timestamp, unit::microsecond},
      {"tsn:", dtype::i64, timestamp, unit::nanosecond},
      {"tDs", dtype::i64, duration, unit::second},
      {"tDm", dtype::i64, duration, unit::millisecond},
      {"tDu", dtype::i64, duration, unit::microsecond},
      {"tDn", dtype::i64, duration, unit::nanosecond},
      {"tiM", dtype::i32, interval},
      {"tiD", dtype::i32, interval, unit::none, 2},
      {"tin", dtype::i64, interval, unit::none, 2},
      {"+l", dtype::i32, list},
      {"+L", dtype::i64, list},
      {"+s", dtype::u8, structure},
      {"+m", dtype::i32, map},
      {"+r", dtype::u8, run_end},
      // Views are read, and come back as one of the above.
      {"vu", dtype::i64, string},
      {"vz", dtype::i64, binary},
      {"+vl", dtype::i32, list},
      {"+vL", dtype::i64, list},
  });
}();

}  // namespace warppack::interop
