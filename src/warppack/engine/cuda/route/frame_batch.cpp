#include "warppack/engine/cuda/route/frame_batch.hpp"

#include <algorithm>

#include "warppack/engine/cuda/mixed/plan.hpp"

namespace warppack::engine::cuda {

launch_shape frame_batch::group::whole_shape() const {
  if (kernel.kind == kernel_class::light) return light_shape(tasks, size_of(kernel.type));
  return {static_cast<u32>(lesser<u64>(tasks, shape.blocks)), shape.threads, shape.shared_bytes};
}

u64 frame_batch::append(std::span<const std::byte> bytes) {
  const std::size_t start = image_.size();
  // Room that is never touched costs nothing, while every move touches new pages.
  if (const std::size_t end = start + format::padded(bytes.size()); end > image_.capacity())
    image_.reserve(16 * end);
  image_.insert(image_.end(), bytes.begin(), bytes.end());
  image_.resize(format::padded(image_.size()));
  return start;
}

frame_batch::shared_route frame_batch::route_new(const frame_plan& frame, const request& asked) {
  const route found = find_route(frame, asked, device_);
  auto own = std::ranges::find_if(groups_, [&](const group& other) {
    return other.kernel == found.kernel && other.shape.threads == found.shape.threads;
  });
  if (own == groups_.end())
    own = groups_.insert(own, {found.kernel, {found.most_blocks, found.shape.threads, 0}});
  own->shape.blocks = lesser(own->shape.blocks, found.most_blocks);
  own->shape.shared_bytes = greater(own->shape.shared_bytes, found.shape.shared_bytes);
  own->arena_bytes = greater(own->arena_bytes, found.arena_bytes);
  const std::span operations(found.plan.operations, found.kernel.kind == kernel_class::light
                                                        ? 0
                                                        : found.plan.operation_count);
  shared_route made{append(std::as_bytes(operations)),
                    static_cast<std::size_t>(own - groups_.begin()),
                    found.plan.has_short_offsets,
                    found.kinds,
                    {}};
  std::ranges::copy(found.plan.plans, made.plans.begin());
  return made;
}

frame_batch::routed_plan frame_batch::list_new(const frame_plan& frame, const request& asked,
                                               known_plans& known) {
  const auto [found, is_new] = known.routes.try_emplace(route_key(frame));
  if (is_new) found->second = route_new(frame, asked);
  const shared_route& shared = found->second;

  const auto keep = [&](const auto& plan, const void* end) {
    return append({reinterpret_cast<const std::byte*>(&plan), static_cast<const std::byte*>(end)});
  };
  const kernel_class kind = groups_[shared.group].kernel.kind;
  if (kind == kernel_class::light) {
    const light_plan light = shorten(frame);
    return {{keep(light, light.operations + frame.operation_count), 0}, shared.group};
  }
  const u64 plan_at = keep(frame, frame.operations);
  store_le(&image_[plan_at + offsetof(tile_plan, has_short_offsets)], shared.has_short_offsets);
  store_le(&image_[plan_at + offsetof(tile_plan, plans)], shared.plans);
  if (kind == kernel_class::mixed) {
    const warp_plan warps{shared.kinds, shorten(frame)};
    keep(warps, warps.light.operations + frame.operation_count);
  } else {
    append({frame.header, frame.header_bytes});
  }
  return {{plan_at, shared.operations_at}, shared.group};
}

void frame_batch::add(const frame_plan& frame, const decode_buffers& buffers) {
  request asked = request_for(task::decode, buffers);
  asked.is_in_batch = true;
  const std::string_view header(reinterpret_cast<const char*>(frame.header), frame.header_bytes);
  known_plans& known = known_[asked.frame_is_aligned ? 1 : 0][asked.values_are_aligned ? 1 : 0];
  const auto [routed, is_new] = known.by_header.try_emplace(header);
  if (is_new) routed->second = list_new(frame, asked, known);

  group& own = groups_[routed->second.group];
  own.frames.push_back({routed->second.places, buffers, frames_++});
  own.first_tasks.push_back(own.tasks);
  own.tasks += greater<u64>(frame.tiling.tile_count, 1);
}

u64 frame_batch::bytes() const {
  u64 lists = 0;
  u64 arenas = 0;  // The launches follow each other, and so share these.
  for (const group& each : groups_) {
    lists += format::padded(each.frames.size() * sizeof(listed_frame)) +
             format::padded(each.frames.size() * sizeof(u64));
    arenas = greater(arenas, each.whole_shape().blocks * each.arena_bytes);
  }
  return align_up<128>(image_.size() + lists + frames_ * sizeof(status)) + arenas;
}

std::span<const std::byte> frame_batch::lay_out(std::byte* memory, batch_launches& launches) {
  launches.each.clear();
  for (const group& each : groups_) {
    const auto* const frames = reinterpret_cast<const listed_frame*>(
        memory + append(std::as_bytes(std::span(each.frames))));
    const auto* const first_tasks =
        reinterpret_cast<const u64*>(memory + append(std::as_bytes(std::span(each.first_tasks))));
    launches.each.push_back({each.kernel,
                             each.whole_shape(),
                             {memory,
                              frames,
                              first_tasks,
                              static_cast<u32>(each.frames.size()),
                              each.tasks,
                              nullptr,
                              {nullptr, each.arena_bytes}}});
  }
  launches.outcomes = {reinterpret_cast<status*>(memory + image_.size()), frames_};
  for (batch_launch& each : launches.each) {
    each.list.outcomes = launches.outcomes.data();
    each.list.arena.workspace = memory + align_up<128>(image_.size() + frames_ * sizeof(status));
  }
  return image_;
}

}  // namespace warppack::engine::cuda
