#include "warppack/linear/schedule.hpp"

#include <algorithm>
#include <bit>

namespace warppack::linear {
namespace {

kernel_shape shape_for(u32 bands, u32 groups, u32 resident) {
  if (groups <= 2) return groups == 1 ? one_group : two_groups;
  // With so few bands, the second launch that `staged` needs would take as long as the product.
  if (u64{bands} * ceil_div(groups, four_groups.groups) * resident_warps <= resident)
    return four_groups;
  if (groups > 4) return staged;
  return bands <= resident / 4 ? four_groups : two_bands;
}

}  // namespace

schedule make_schedule(const packed_matrix& weights, u32 batch,
                       engine::cuda::device_limits limits) {
  const u32 resident = limits.multiprocessors * resident_warps;
  const u32 groups = ceil_div(batch, group_rows);
  const kernel_shape shape = shape_for(weights.bands(), groups, resident);
  const u32 passes = ceil_div(groups, shape.groups);
  const u64 units = u64{ceil_div(weights.bands(), shape.bands)} * passes;

  // The fastest launch has as many warps as are resident at once, and no more.
  const u64 fitting = resident / (shape == staged ? units * shape.bands : units);
  const u64 least = shape == staged ? 1 : shape == one_group ? 4 : 2;
  const auto wanted =
      static_cast<u32>(std::clamp<u64>(std::bit_floor(fitting), least, resident_warps));
  const u32 slice_panels =
      ceil_div(weights.panels_across(), wanted * shape.step_panels) * shape.step_panels;
  const u32 slices = ceil_div(weights.panels_across(), slice_panels);

  if (shape != staged) return {shape, passes, shape.bands, slices, slice_panels, units, 0};

  // If all blocks are resident, the fullest multiprocessor sets the time, so they share evenly.
  const u64 places = greater<u64>(resident / shape.bands / (u64{passes} * slices), 1);
  const auto block_bands = static_cast<u32>(
      std::clamp<u64>(ceil_div<u64>(weights.bands(), places), shape.bands / 2, shape.bands));
  const u64 blocks = u64{ceil_div(weights.bands(), block_bands)} * passes * slices;
  const u64 shares = u64{slices} * weights.bands() * groups * pack::panel_shares;
  return {shape,
          passes,
          block_bands,
          slices,
          slice_panels,
          blocks,
          slices == 1 ? 0 : (shares + 1) * sizeof(sum_share)};
}

u32 row_limit(const packed_matrix& weights, engine::cuda::device_limits limits) {
  if (limits.architecture < 80) return 0;
  return weights.columns % pack::run_values == 0 ? 128 : 16;
}

}  // namespace warppack::linear
