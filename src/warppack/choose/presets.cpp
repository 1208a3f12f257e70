#include "warppack/choose/presets.hpp"

#include <algorithm>

#include "warppack/choose/columns.hpp"
#include "warppack/choose/fields.hpp"
#include "warppack/core/text.hpp"

namespace warppack::choose {
namespace {

constexpr const char* split_then_ans = "float_split > ans";
constexpr const char* lz_then_ans =
    "lz(literal_lengths=ans, match_lengths=ans, offset_low=ans, offset_high=ans) > ans";

choice of_line(std::string_view line, dtype type) {
  return choice_for(parse_pipelines(line), {type, false, false});
}

/// Bytes are more often text than numbers, and short floats are weights. Both want entropy coding.
bool holds_numbers(subject array) {
  const bool is_short_float = is_float(array.type) && size_of(array.type) < 4;
  return array.is_column || (array.is_flat && array.type != dtype::u8 && !is_short_float);
}

/// 16 KiB at least, unless rows must line up with other columns'.
u32 column_tile_bytes(subject array) {
  return column_tile_rows *
         (array.is_column ? size_of(array.type) : greater(size_of(array.type), 2U));
}

bool has_light_root(const pipeline& tree) {
  return tree.codec().kind != codecs::role::heavy && tree != pipeline();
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

choice choice_for(std::vector<pipeline> pipelines, subject array) {
  if (array.is_column || std::ranges::any_of(pipelines, has_light_root)) {
    return {std::move(pipelines), column_tile_bytes(array)};
  }
  if (auto predicted = field_choice(pipelines, array.type)) return *std::move(predicted);
  // Without matching, a larger tile of bytes is no smaller, and more blocks hide each other's
  // waits.
  const bool halves =
      size_of(array.type) == 1 && std::ranges::none_of(pipelines, searches_for_matches);
  return {std::move(pipelines), format::default_tile_bytes / (halves ? 2 : 1)};
}

choice choice_for(std::string_view text, subject array) {
  const dtype type = array.type;
  if (const auto line =
          array.bound != bound_kind::none ? bounded_line(text, array) : std::nullopt) {
    return choice_for(parse_pipelines(*line), array);
  }
  if (holds_numbers(array)) {
    const u32 tile_bytes = column_tile_bytes(array);
    if (text == "fast") return {fast_column_trees(type), tile_bytes, true};
    if (text == "auto") return {light_column_trees(type), tile_bytes, true};
    // Larger tiles spread the cost of dictionaries and entropy tables.
    if (text == "small") return {small_column_trees(type), tile_bytes * (array.is_column ? 1 : 4)};
  }
  if (text == "fast") return fast(type);
  if (!array.is_flat && size_of(type) >= 4 && is_float(type)) {
    if (const auto line = lossless_field_line(text))
      return choice_for(parse_pipelines(*line), array);
  }
  if (text == "auto") return balanced(type);
  if (text == "small") return small(type);
  return choice_for(parse_pipelines(text), array);
}

pipeline validity_pipeline() { return parse_pipelines("for > bitpack").front(); }

}  // namespace warppack::choose
