#include "warppack/gather/geometry/calls.hpp"

#include <algorithm>
#include <functional>

#include "warppack/core/error.hpp"

namespace warppack::windowing {
namespace {

constexpr u64 count_limit = u64{1} << 31;

template <class... Parts>
void require_that(bool holds, const Parts&... message) {
  if (!holds) throw error(error_kind::usage, message...);
}

shape window_extents(const shape& array, const windows& chosen) {
  require_that(!array.empty() || chosen.made_as() == windows::kind::region,
               "an array with no axes has neither rows nor windows");
  if (chosen.made_as() == windows::kind::rows) {
    shape row = array;
    row.front() = 1;
    return row;
  }
  const shape& extents = chosen.extents();
  require_that(extents.size() == array.size(), "a window of ", to_string(extents),
               " and an array of ", to_string(array), " differ in their number of axes");
  if (chosen.made_as() == windows::kind::boxes) return extents;

  const shape& start = chosen.start();
  bool fits = start.size() == array.size();
  for (std::size_t axis = 0; fits && axis < array.size(); ++axis) {
    fits = start[axis] <= array[axis] && extents[axis] <= array[axis] - start[axis];
  }
  require_that(fits, "a region of ", to_string(extents), " at ", join(start, ","),
               " is not inside an array of ", to_string(array));
  return extents;
}

window_set make_set(const plain_layout& layout, const windows& chosen, padding pad) {
  const shape& array = layout.extents;
  require_that(static_cast<u32>(layout.type) < dtype_count, "no such dtype");
  require_that(element_count(array).has_value(), "the array has more than ", max_rank,
               " axes or 2^48 elements");
  const shape extents = window_extents(array, chosen);
  const bool is_region = chosen.made_as() == windows::kind::region;

  window_set set{};
  set.origins = chosen.origins().data();
  set.elements = element_count(extents).value_or(max_elements);
  set.array_rank = static_cast<u32>(array.size());
  set.rank = greater(set.array_rank, 3U);
  set.listed_axes = chosen.made_as() == windows::kind::boxes ? set.array_rank : is_region ? 0 : 1;
  set.count = is_region ? 1 : chosen.origins().size() / set.listed_axes;
  set.element_bytes = size_of(layout.type);
  set.pad = pad;
  for (u32 axis = 0; axis < set.rank; ++axis) {
    const bool exists = axis < set.array_rank;
    const u32 given = set.array_rank - 1 - axis;
    set.start[axis] = exists && is_region ? chosen.start()[given] : 0;
    set.extents[axis] = exists ? extents[given] : 1;
    set.array.extents[axis] = exists ? array[given] : 1;
  }

  require_that(set.count * set.listed_axes == chosen.origins().size(), chosen.origins().size(),
               " coordinates are not a whole number of origins with ", set.listed_axes, " axes");
  require_that(is_aligned(set.origins, sizeof(coordinate)), "the origins are not aligned");
  require_that(set.count < count_limit, "a call takes fewer than 2^31 windows");
  require_that(is_region || set.elements < count_limit, "a window of ", to_string(extents),
               " has 2^31 elements or more");
  require_that(is_region || set.count * set.elements <= max_elements,
               "the batch has more than 2^48 elements");
  require_that(pad.value_bytes == 0 || pad.value_bytes == set.element_bytes, "a constant of ",
               pad.value_bytes, " bytes cannot pad ", to_string(layout.type));
  require_that(!pad.repeats_edge || element_count(array) != 0, "an empty array has no edge");
  return set;
}

void check_elements(std::span<const std::byte> given, u64 elements, u32 element_bytes,
                    const char* what) {
  require_that(given.size() == elements * element_bytes, what, " needs ", elements * element_bytes,
               " bytes, not ", given.size());
  require_that(is_aligned(given.data(), element_bytes), what, " is not aligned to its elements");
}

void check_batch(const window_set& set, std::span<const std::byte> batch) {
  check_elements(batch, set.count * set.elements, set.element_bytes, "the batch");
}

void check_apart(std::span<const std::byte> read, std::span<const std::byte> written,
                 const char* both) {
  const std::less<const std::byte*> precedes;
  require_that(read.empty() || written.empty() ||
                   !precedes(read.data(), written.data() + written.size()) ||
                   !precedes(written.data(), read.data() + read.size()),
               both, " overlap");
}

window_set plain_set(const plain_layout& layout, std::span<const std::byte> array,
                     const windows& chosen, std::span<const std::byte> batch, padding pad) {
  const window_set set = make_set(layout, chosen, pad);
  require_that(set.elements < count_limit, "a region of a plain array has under 2^31 elements");
  check_elements(array, *element_count(layout.extents), set.element_bytes, "the array");
  check_batch(set, batch);
  check_apart(array, batch, "the array and the batch");
  return set;
}

frame_windows over_frame(const descriptor& described, const windows& chosen, padding pad) {
  described.refuse_difference();
  const window_set set = make_set({described.type(), described.extents()}, chosen, pad);
  touch_table touches{grid_of(described.plan().tiling), {}, 1, 0};
  for (u32 axis = 0; axis < set.rank; ++axis) {
    const u64 tile = touches.grid.tile[axis];
    const bool is_listed = set.array_rank - 1 - axis < set.listed_axes;
    const u64 into_tile = is_listed ? tile - 1 : set.start[axis] % tile;
    touches.most_along[axis] = static_cast<u32>(std::clamp<u64>(
        ceil_div(into_tile + set.extents[axis], tile), 1, touches.grid.along[axis]));
    touches.per_window *= touches.most_along[axis];
  }
  require_that(set.count * touches.per_window < count_limit,
               "the windows may touch 2^31 tiles or more between them; split the call");
  touches.count = static_cast<u32>(set.count * touches.per_window);
  return {set, touches};
}

}  // namespace

void check_region(const shape& array, const windows& region) {
  require_that(region.made_as() == windows::kind::region, "these windows are not a region");
  window_extents(array, region);
}

plain_call plain_gather(const plain_layout& layout, std::span<const std::byte> array,
                        const windows& chosen, std::span<std::byte> batch) {
  return {plain_set(layout, array, chosen, batch, chosen.pad()), array.data(), batch.data(), false};
}

plain_call plain_scatter(const plain_layout& layout, std::span<std::byte> array,
                         const windows& chosen, std::span<const std::byte> batch) {
  return {plain_set(layout, array, chosen, batch, {}), batch.data(), array.data(), true};
}

frame_windows frame_windows::to_gather(const descriptor& described, const windows& chosen) {
  return over_frame(described, chosen, chosen.pad());
}

frame_windows frame_windows::to_scatter(const descriptor& described, const windows& chosen) {
  return over_frame(described, chosen, {});
}

tile_grid grid_of(const format::tiling& tiling) {
  require_that(tiling.tile_count < count_limit, "windows need a frame of under 2^31 tiles");
  tile_grid grid{};
  std::ranges::fill(grid.tile, 1);
  std::ranges::fill(grid.along, 1);
  for (u32 axis = 0; axis < tiling.rank && tiling.tile_count != 0; ++axis) {
    const u32 given = tiling.rank - 1 - axis;
    grid.tile[axis] = tiling.tile[given];
    grid.along[axis] = static_cast<u32>(ceil_div<u64>(tiling.extents[given], tiling.tile[given]));
  }
  return grid;
}

void check_index_is_there(const descriptor& described, std::span<const std::byte> frame) {
  if (frame.size() < described.plan().first_tile_at) check(status::of_frame(fault::truncated));
}

gather_call::gather_call(const descriptor& described, std::span<const std::byte> bytes,
                         const windows& chosen, batch_output batch)
    : plan(&described.plan()),
      where(frame_windows::to_gather(described, chosen)),
      frame(bytes),
      output(batch) {
  const window_set& set = where.set;
  check_batch(set, output.values);
  check_apart(frame, output.values, "the frame and the batch");
  if (!output.validity.empty()) {
    require_that(described.nullable(), "validity was given, but the frame is not nullable");
    check_elements(output.validity, set.count * set.elements, 1, "the batch's validity");
  }
  require_that(output.window_faults.empty() || output.window_faults.size() == set.count,
               "there are ", set.count, " windows, but room for ", output.window_faults.size(),
               " faults");
  check_index_is_there(described, frame);
}

scatter_call::scatter_call(const descriptor& described, std::span<const std::byte> bytes,
                           const windows& chosen, std::span<const std::byte> values)
    : plan(&described.plan()),
      where(frame_windows::to_scatter(described, chosen)),
      frame(bytes),
      batch(values),
      encoding(*plan) {
  check_batch(where.set, values);
  check_index_is_there(described, frame);
}

rewriting_plan::rewriting_plan(const frame_plan& frame) : frame_plan(frame) {
  previews = false;  // A preview looks for its tile in the array.
  plan_count = formulas = 0;
  for (u32 number = 0; number < frame.plan_count; ++number) {
    const plan own = frame.plans[number];
    bool has_table = false;
    for (u32 stage = 0; stage < own.count; ++stage) has_table |= at(own, stage).has_table != 0;
    if (has_table) continue;
    pipeline_numbers.at(plan_count) = static_cast<u8>(number);
    if (contains(frame.formulas, number)) formulas |= only(plan_count);
    plans[plan_count++] = own;
  }
}

void check_room(const scatter_call& call, std::span<std::byte> new_frame) {
  check_apart(call.frame, new_frame, "the old and the new frame");
  check_apart(call.batch, new_frame, "the batch and the new frame");
  if (new_frame.size() < call.plan->first_tile_at) check(status::of_frame(fault::output_too_small));
}

}  // namespace warppack::windowing
