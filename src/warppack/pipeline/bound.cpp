#include "warppack/pipeline/bound.hpp"

#include "warppack/codecs/field/bound.hpp"
#include "warppack/core/error.hpp"

namespace warppack {
namespace {

constexpr double no_fill = std::numeric_limits<double>::infinity();

void check_quantizable(dtype type) {
  if (!codecs::field::is_quantizable(type)) {
    throw error(error_kind::usage, "an error bound needs f16, bf16, f32 or f64 values, not ",
                to_string(type));
  }
}

/// The nearest value that `type` has, or with `Truncates` for halves the next towards zero.
template <bool Truncates>
double rounded_to(dtype type, double value) {
  if (type == dtype::f64) return value;
  const auto single = static_cast<float>(value);
  if (type == dtype::f32) return single;
  const codecs::field::half_format half{type == dtype::bf16};
  const u16 inner = half.narrow(single);
  const double near = half.widen(inner);
  const double far = half.widen(static_cast<u16>(inner + 1));
  const double lead = std::fabs(value - near) - std::fabs(value - far);
  return !Truncates && (lead > 0 || (lead == 0 && inner % 2 != 0)) ? far : near;
}

}  // namespace

void check_bound(dtype type, double amount) {
  if (!std::isfinite(amount) || amount <= 0) {
    throw error(error_kind::usage, "an error bound is a positive, finite number, not ", amount);
  }
  check_quantizable(type);
}

format::bound_table wanted_table(dtype type, const error_bound& bound) {
  check_quantizable(type);
  if (bound.fills.size() > format::max_fills) {
    throw error(error_kind::usage, "there can be ", format::max_fills, " fill values, not ",
                bound.fills.size());
  }
  if (std::isnan(bound.huge) || bound.huge <= 0) {
    throw error(error_kind::usage, "the magnitude of huge fills is positive, not ", bound.huge);
  }
  value_range range;
  if (bound.keeps_range && (bound.kind != bound_kind::absolute || !bound.range)) {
    throw error(error_kind::usage, "keeps_range needs an absolute bound, and the range");
  }
  const bool uses_range = bound.kind == bound_kind::relative || bound.keeps_range;
  if (uses_range && bound.range && !bound.range->empty()) {
    range = *bound.range;
    if (!std::isfinite(range.lowest) || !std::isfinite(range.highest)) {
      throw error(error_kind::usage, "a range has finite ends, not ", range.lowest, " and ",
                  range.highest);
    }
  }
  format::bound_table table{.step = 0,
                            .kind = static_cast<u64>(bound.kind),
                            .resolved = bound.amount,
                            .lowest = range.lowest,
                            .highest = range.highest,
                            .huge = rounded_to<true>(type, bound.huge),
                            .fills = {no_fill, no_fill}};
  for (std::size_t i = 0; i < bound.fills.size(); ++i) {
    if (std::isfinite(bound.fills[i])) table.fills[i] = rounded_to<false>(type, bound.fills[i]);
  }
  return table;
}

bool can_keep_range(const pipeline& tree) {
  return !tree.codec().is_lossy || tree.codec().keeps_range;
}

}  // namespace warppack
