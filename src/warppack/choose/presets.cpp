#include "warppack/choose/presets.hpp"

namespace warppack::choose {
namespace {

std::string_view fast(dtype type) { return is_float(type) ? "float_split > ans" : "ans"; }

/// An 8-bit float is a symbol already. Splitting makes it faster but not smaller.
std::string_view balanced(dtype type) { return size_of(type) == 1 ? "ans" : fast(type); }

/// Finer probabilities and fewer streams. Floats that were widened from a narrower type or take few
/// values have mantissas worth coding.
std::string_view small(dtype type) {
  if (!is_float(type) || size_of(type) == 1) return "ans(prob_bits=12, stream_bits=15)";
  return "ans(prob_bits=12, stream_bits=15) | "
         "float_split(mantissa=ans(prob_bits=12, stream_bits=15)) > ans(prob_bits=12, "
         "stream_bits=15) | "
         "float_split > ans(prob_bits=12, stream_bits=15)";
}

}  // namespace

std::vector<pipeline> pipelines_for(std::string_view text, dtype type) {
  if (text == "fast") return parse_pipelines(fast(type));
  if (text == "auto") return parse_pipelines(balanced(type));
  if (text == "small") return parse_pipelines(small(type));
  return parse_pipelines(text);
}

pipeline validity_pipeline() { return pipeline("ans"); }

}  // namespace warppack::choose
