#include "warppack/engine/cuda/route/frame_batch.hpp"

#include <algorithm>

namespace warppack::engine::cuda {
namespace {

constexpr u32 heavy_threads = codecs::max_warps * 32;

/// Appends `items` to `image`, padded, and returns where they will be in `memory`.
template <class T>
const T* append(const std::vector<T>& items, const std::byte* memory,
                std::vector<std::byte>& image) {
  const std::size_t start = image.size();
  const auto bytes = std::as_bytes(std::span(items));
  image.insert(image.end(), bytes.begin(), bytes.end());
  image.resize(format::padded(image.size()));
  return reinterpret_cast<const T*>(memory + start);
}

}  // namespace

template <class Job>
void frame_batch::listed<Job>::add(const Job& job, u32 frame, u64 tiles) {
  jobs.push_back(job);
  frames.push_back(frame);
  first_tasks.push_back(tasks);
  tasks += greater<u64>(tiles, 1);
}

template <class Job>
u64 frame_batch::listed<Job>::bytes() const {
  return format::padded(jobs.size() * sizeof(Job)) + format::padded(jobs.size() * sizeof(u64));
}

template <class Job>
job_list<Job> frame_batch::listed<Job>::write(status* outcomes, const std::byte* memory,
                                              std::vector<std::byte>& image) {
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].outcome = outcomes + frames[i];
  return {append(jobs, memory, image), append(first_tasks, memory, image),
          static_cast<u32>(jobs.size()), tasks};
}

void frame_batch::add(const frame_plan& frame, const decode_buffers& buffers) {
  const u64 tiles = frame.tiling.tile_count;
  if (const auto light = as_light_frame(frame, {buffers.frame, buffers.frame_bytes})) {
    return light_.add({*light, buffers.values, buffers.validity, buffers.tile_faults, nullptr},
                      frames_++, tiles);
  }
  const schedule alone = schedule_interpreted_decode(frame, device_);
  shared_bytes_ = std::max(shared_bytes_, alone.shape.shared_bytes);
  arena_bytes_ = std::max(arena_bytes_, alone.arena_bytes);
  arena_budget_ += alone.workspace_bytes();
  heavy_.add({frame, buffers, nullptr, place_arena(alone, nullptr, frame, buffers.values)},
             frames_++, tiles);
}

u32 frame_batch::heavy_blocks() const {
  if (heavy_.tasks == 0) return 0;
  const u64 affordable = arena_bytes_ == 0 ? heavy_.tasks : arena_budget_ / arena_bytes_;
  return resident_blocks(std::min(heavy_.tasks, affordable), heavy_threads, shared_bytes_, device_);
}

u64 frame_batch::bytes() const {
  return light_.bytes() + heavy_.bytes() + format::padded(frames_ * sizeof(status)) +
         u64{heavy_blocks()} * arena_bytes_;
}

std::vector<std::byte> frame_batch::lay_out(std::byte* memory, batch_launches& launches) {
  std::byte* const after_lists = memory + light_.bytes() + heavy_.bytes();
  auto* const outcomes = reinterpret_cast<status*>(after_lists);
  for (decode_job& job : heavy_.jobs) {
    if (job.arena.bytes == 0) continue;
    job.arena.workspace = after_lists + format::padded(frames_ * sizeof(status));
    job.arena.bytes = arena_bytes_;
  }
  std::vector<std::byte> image;
  launches = {light_.write(outcomes, memory, image),
              heavy_.write(outcomes, memory, image),
              {heavy_blocks(), heavy_threads, shared_bytes_},
              {outcomes, frames_}};
  return image;
}

}  // namespace warppack::engine::cuda
