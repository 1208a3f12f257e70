// Whether a frame's pipelines are those of an entry in the hot list.
#pragma once

#include <algorithm>
#include <array>

#include "warppack/engine/cuda/route/hot_list.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cuda {

template <u8... Ids>
bool starts_with(const operation*& next, const operation* end, spine<Ids...>) {
  constexpr std::array ids{Ids...};
  const operation* const last = next + lesser<std::ptrdiff_t>(ids.size(), end - next);
  const bool matches =
      std::equal(ids.begin(), ids.end(), next, last,
                 [](u8 id, const operation& step) { return id == step.stage.codec; });
  if (matches) next = last;
  return matches;
}

template <class... Spines>
bool starts_with(const operation*& next, const operation* end, either<Spines...>) {
  return (starts_with(next, end, Spines{}) || ...);
}

/// Whether a pipeline is these parts in turn, with its other ports stored.
template <class... Parts>
bool consists_of(const frame_plan& frame, plan chosen) {
  const operation* next = &frame.at(chosen, 0);
  const operation* const end = next + chosen.count;
  return (starts_with(next, end, Parts{}) && ...) &&
         std::all_of(next, end,
                     [](const operation& step) { return step.stage.codec == codecs::store::id; });
}

template <class... Parts>
bool has_only(const frame_plan& frame) {
  return std::all_of(frame.plans + 1, frame.plans + frame.plan_count,
                     [&](plan chosen) { return consists_of<Parts...>(frame, chosen); });
}

template <u8... Ids>
bool is_among(const operation& step) {
  return (... || (step.stage.codec == Ids));
}

}  // namespace warppack::engine::cuda
