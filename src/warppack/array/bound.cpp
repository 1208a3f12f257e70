#include "warppack/array/bound.hpp"

#include "warppack/codecs/field/bound.hpp"
#include "warppack/core/error.hpp"
#include "warppack/engine/cpu/range.hpp"
#include "warppack/format/header.hpp"
#include "warppack/pipeline/bound.hpp"

namespace warppack {
namespace {

void add_pair(distortion& found, double original, double restored, const recorded_bound& bound) {
  const double difference = std::isnan(restored) ? std::numeric_limits<double>::infinity()
                                                 : std::fabs(original - restored);
  const double scale = bound.kind == bound_kind::pointwise ? std::fabs(original) : 1;
  ++found.compared;
  found.range.include({original, original});
  if (difference == 0) return;
  found.max_error = greater(found.max_error, difference);
  found.max_pointwise_error = greater(found.max_pointwise_error, difference / std::fabs(original));
  found.squared_error += difference * difference;
  if (bound.kind != bound_kind::none && difference > bound.resolved * scale) ++found.outside;
}

}  // namespace

value_range find_range(dtype type, array_input input, const error_bound& bound, u32 threads) {
  const u64 count = input.values.size() / size_of(type);
  if (!input.validity.empty() && input.validity.size() != count) {
    throw error(error_kind::usage, "there are ", count, " values, and ", input.validity.size(),
                " validity bytes");
  }
  return engine::cpu::find_range(type, input.values.data(),
                                 input.validity.empty() ? nullptr : input.validity.data(), count,
                                 wanted_table(type, bound), threads);
}

double resolve(const error_bound& bound, value_range range) {
  if (bound.kind != bound_kind::relative) return bound.amount;
  const error_bound ranged{.kind = bound.kind, .amount = bound.amount, .range = range};
  return codecs::field::resolve(wanted_table(dtype::f64, ranged), dtype::f64).resolved;
}

recorded_bound read_bound(std::span<const std::byte> frame) {
  const format::header header = format::parse_header(frame);
  if (header.bound == bound_kind::none) return {};
  const auto table = format::read_bound_table(frame);
  recorded_bound found{
      header.bound, header.bound_amount, table.resolved, {table.lowest, table.highest},
      {},           table.huge};
  for (const double fill : table.fills) {
    if (std::isfinite(fill)) found.fills.push_back(fill);
  }
  return found;
}

void distortion::include(const distortion& other) {
  max_error = greater(max_error, other.max_error);
  max_pointwise_error = greater(max_pointwise_error, other.max_pointwise_error);
  squared_error += other.squared_error;
  compared += other.compared;
  changed_specials += other.changed_specials;
  outside += other.outside;
  range.include(other.range);
}

double distortion::psnr() const {
  if (squared_error == 0) return std::numeric_limits<double>::infinity();
  return 20 * std::log10(range.highest - range.lowest) -
         10 * std::log10(squared_error / static_cast<double>(compared));
}

distortion compare(dtype type, std::span<const std::byte> original,
                   std::span<const std::byte> restored, const recorded_bound& bound) {
  if (original.size() != restored.size()) {
    throw error(error_kind::usage, "cannot compare ", original.size(), " bytes with ",
                restored.size());
  }
  const format::bound_table table = wanted_table(type, {.fills = bound.fills, .huge = bound.huge});
  distortion found;
  codecs::field::with_format(type, [&]<class Format>(Format format) {
    using bits = typename Format::bits;
    const codecs::field::fill_rules<typename Format::real> rules(table);
    for (std::size_t at = 0; at + sizeof(bits) <= original.size(); at += sizeof(bits)) {
      const auto before = load_le<bits>(&original[at]);
      const auto after = load_le<bits>(&restored[at]);
      const bool is_data = rules.is_data(format.widen(before));
      if (is_data) add_pair(found, format.widen(before), format.widen(after), bound);
      if (before == after) continue;
      if (!is_data) ++found.changed_specials;
      if (!is_data || bound.kind == bound_kind::none) ++found.outside;
    }
  });
  return found;
}

}  // namespace warppack
