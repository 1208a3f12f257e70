#include "warppack/interop/chunk_stores.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "warppack/array/cpu.hpp"
#include "warppack/codecs/quantize/quantizer.hpp"
#include "warppack/core/error.hpp"
#include "warppack/pipeline/bound.hpp"

namespace warppack::interop {
namespace {

namespace field = codecs::field;
namespace quantize = codecs::quantize;

/// Zeros are left out: they come back exactly anyway, and stores pad their edge chunks with them.
template <class Format>
value_range nonzero_range(Format format, std::span<const typename Format::bits> values,
                          const format::bound_table& table) {
  using real = typename Format::real;
  const field::fill_rules<real> rules(table);
  real lowest = std::numeric_limits<real>::infinity();
  real highest = -lowest;
  for (const auto stored : values) {
    const real value = format.widen(stored);
    if ((value >= lowest && value <= highest) || value == 0 || !rules.is_data(value)) continue;
    lowest = lesser(lowest, value);
    highest = greater(highest, value);
  }
  return {lowest, highest};
}

/// A value whose level lies outside the range must be stored as it is, and in a quiet chunk that
/// is every value. So each first moves to just inside the range's end, where it repeats the others
/// and costs a bit at most. That is towards its level, so rewriting never takes it past the bound.
template <class Format>
void gather_at_ends(Format format, std::span<typename Format::bits> values,
                    const format::bound_table& table) {
  using bits = typename Format::bits;
  using real = typename Format::real;
  const quantize::even_levels<Format> levels(table, format);
  const field::fill_rules<real> rules(table);
  const auto lowest = static_cast<real>(table.lowest);
  const auto highest = static_cast<real>(table.highest);
  const auto above_lowest = static_cast<bits>(format.narrow(lowest) + (lowest > 0 ? 1 : -1));
  const auto below_highest = static_cast<bits>(format.narrow(highest) + (highest > 0 ? -1 : 1));
  for (bits& stored : values) {
    const real value = format.widen(stored);
    const auto [code, holds] = levels.encode(stored);
    const real level = format.widen(levels.decode(code));
    const bits moved = level < lowest ? above_lowest : level > highest ? below_highest : stored;
    if (field::all_of(holds, lowest < value, value < highest, rules.is_data(format.widen(moved)))) {
      stored = moved;
    }
  }
}

}  // namespace

compress_options chunk_store_options(dtype type, const std::string& pipeline, double bound,
                                     const std::vector<double>& fills) {
  if (bound != 0) check_bound(dtype::f64, bound);
  if (bound == 0 || !field::is_quantizable(type)) return {.pipeline = pipeline};

  std::vector trees =
      choose::choice_for(pipeline, {type, false, false, bound_kind::absolute}).pipelines;
  const auto unfit = std::ranges::find_if_not(trees, can_keep_range);
  if (unfit != trees.end() && pipeline != "small") {
    throw error(error_kind::usage, unfit->codec().name, " cannot keep a chunk's extremes and its ",
                "bound each time it is rewritten; use quantize");
  }
  std::erase_if(trees, std::not_fn(can_keep_range));
  compress_options options{.pipeline = trees, .bound = error_bound::absolute(bound)};
  std::ranges::copy_if(fills, std::back_inserter(options.bound.fills),
                       [](double fill) { return std::isfinite(fill); });
  return options;
}

std::vector<std::byte> compress_chunk(dtype type, const shape& extents, compress_options options,
                                      std::span<const std::byte> values, u32 threads) {
  if (options.bound.kind == bound_kind::none) {
    return cpu::compress({type, extents, options}, {values}, threads);
  }
  return field::with_format(type, [&]<class Format>(Format format) {
    std::vector<typename Format::bits> own(ceil_div<u64>(values.size(), size_of(type)));
    std::ranges::copy(values, std::as_writable_bytes(std::span(own)).begin());
    error_bound& bound = options.bound;
    bound.range = nonzero_range(format, own, wanted_table(type, bound));
    bound.keeps_range = true;
    gather_at_ends(format, own, field::resolve(wanted_table(type, bound), type));
    return cpu::compress({type, extents, options},
                         {std::as_bytes(std::span(own)).first(values.size())}, threads);
  });
}

}  // namespace warppack::interop
