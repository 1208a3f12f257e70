#include "warppack/choose/presets.hpp"

#include <algorithm>

#include "warppack/core/text.hpp"

namespace warppack::choose {
namespace {

constexpr const char* split_then_ans = "float_split > ans";
constexpr const char* lz_then_ans =
    "lz(literal_lengths=ans, match_lengths=ans, offset_low=ans, offset_high=ans) > ans";

choice of_line(std::string_view line, dtype type) {
  return choice_for(parse_pipelines(line), type);
}

choice fast(dtype type) { return of_line(is_float(type) ? split_then_ans : "ans", type); }

/// The likeliest winner comes last, where the GPU need not encode it a second time.
choice balanced(dtype type) {
  if (!is_float(type)) return of_line(concat("ans | lz4 | ", lz_then_ans), type);
  // An 8-bit float is a symbol already. Splitting makes it faster but not smaller.
  return of_line(size_of(type) == 1 ? "ans" : split_then_ans, type);
}

choice small(dtype type) {
  // Larger tiles keep the matcher's window full, and spread the cost of five tables.
  if (!is_float(type)) return {parse_pipelines(concat("ans | ", lz_then_ans)), 256 << 10};
  const std::string fine = "ans(prob_bits=12, stream_bits=15)";
  if (size_of(type) == 1) return of_line(fine, type);
  // Floats that were widened from a narrower type, or take few values, have mantissas worth coding.
  return of_line(
      concat(fine, " | float_split(mantissa=", fine, ") > ", fine, " | float_split > ", fine),
      type);
}

}  // namespace

choice choice_for(std::vector<pipeline> pipelines, dtype type) {
  // Without matching, a larger tile of bytes is no smaller, and more blocks hide each other's
  // waits.
  const bool halves = size_of(type) == 1 && std::ranges::none_of(pipelines, searches_for_matches);
  return {std::move(pipelines), format::default_tile_bytes / (halves ? 2 : 1)};
}

choice choice_for(std::string_view text, dtype type) {
  if (text == "fast") return fast(type);
  if (text == "auto") return balanced(type);
  if (text == "small") return small(type);
  return of_line(text, type);
}

pipeline validity_pipeline() { return pipeline("ans"); }

}  // namespace warppack::choose
