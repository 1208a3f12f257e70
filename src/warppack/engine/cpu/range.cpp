#include "warppack/engine/cpu/range.hpp"

#include <atomic>

#include "warppack/codecs/field/bound.hpp"
#include "warppack/core/threads.hpp"

namespace warppack::engine::cpu {
namespace {

constexpr u64 elements_per_task = 1 << 18;

/// Most values lie inside the range so far, and take two tests.
template <class Format>
value_range range_of(Format format, const std::byte* values, const std::byte* validity, u64 begin,
                     u64 end, const format::bound_table& table) {
  using real = typename Format::real;
  const codecs::field::fill_rules<real> rules(table);
  real lowest = std::numeric_limits<real>::infinity();
  real highest = -lowest;
  for (u64 i = begin; i < end; ++i) {
    const real value =
        format.widen(load_le<typename Format::bits>(values + i * sizeof(typename Format::bits)));
    if (value >= lowest && value <= highest) continue;
    if (!rules.is_data(value) || (validity != nullptr && validity[i] == std::byte{})) continue;
    lowest = lesser(lowest, value);
    highest = greater(highest, value);
  }
  // Adding zero turns -0 into 0, so the order of the search does not matter.
  return {lowest + 0.0, highest + 0.0};
}

}  // namespace

value_range find_range(dtype type, const std::byte* values, const std::byte* validity, u64 count,
                       const format::bound_table& table, u32 threads) {
  std::vector<value_range> found(thread_count(threads, ceil_div(count, elements_per_task)));
  std::atomic<u64> next = 0;
  run_workers(static_cast<u32>(found.size()), [&](u32 worker) {
    for (u64 begin = next.fetch_add(elements_per_task); begin < count;
         begin = next.fetch_add(elements_per_task)) {
      found[worker].include(codecs::field::with_format(type, [&](auto format) {
        return range_of(format, values, validity, begin, lesser(begin + elements_per_task, count),
                        table);
      }));
    }
  });
  value_range whole;
  for (const value_range part : found) whole.include(part);
  return whole;
}

}  // namespace warppack::engine::cpu
