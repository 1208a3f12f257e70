#include "gather/harness.hpp"

#include <limits>

#include "fibers/queue.hpp"
#include "warppack/gather/kernels/gather_kernel.cuh"
#include "warppack/gather/kernels/plain_kernel.cuh"
#include "warppack/gather/kernels/scatter_kernels.cuh"

namespace warppack::test {
namespace {

fibers::queue fiber_queue(const std::string& backend) {
  return fibers::queue(backend == "fibers_64k" ? fibers::like_turing : fibers::like_hopper);
}

}  // namespace

std::vector<std::int64_t> sources_of(const shape& array, const picks& chosen, bool clamps) {
  std::vector<std::int64_t> sources;
  for (u64 window = 0; window < chosen.count(); ++window) {
    for (u64 element = 0; element < element_count(chosen.extents); ++element) {
      coordinate source = 0;
      bool exists = true;
      for (u64 axis = array.size(), rest = element, pitch = 1; axis-- > 0; pitch *= array[axis]) {
        constexpr coordinate far = coordinate{1} << 60;
        const coordinate at = std::clamp(chosen.origins[window * array.size() + axis], -far, far) +
                              static_cast<coordinate>(rest % chosen.extents[axis]);
        const coordinate nearest =
            greater<coordinate>(lesser(at, static_cast<coordinate>(array[axis]) - 1), 0);
        exists = exists && array[axis] != 0 && (clamps || at == nearest);
        source += nearest * static_cast<coordinate>(pitch);
        rest /= chosen.extents[axis];
      }
      sources.push_back(exists ? source : -1);
    }
  }
  return sources;
}

bytes slice_and_pad(const plain_layout& layout, const bytes& array, const picks& chosen) {
  const std::size_t width = size_of(layout.type);
  bytes batch;
  for (const std::int64_t source : sources_of(layout.extents, chosen, chosen.pad.repeats_edge)) {
    const std::byte* const element =
        source < 0 ? reinterpret_cast<const std::byte*>(&chosen.pad.bits) : &array[source * width];
    batch.insert(batch.end(), element, element + width);
  }
  return batch;
}

bytes overwrite(const plain_layout& layout, bytes array, const picks& chosen, const bytes& batch) {
  const std::size_t width = size_of(layout.type);
  const auto targets = sources_of(layout.extents, chosen, false);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (targets[i] >= 0) std::copy_n(&batch[i * width], width, &array[targets[i] * width]);
  }
  return array;
}

shape dice::extents(u64 rank, u64 most) {
  shape made(rank);
  for (u64 axis = 0; axis < rank; ++axis) {
    const double fair = std::pow(static_cast<double>(most), 1 / static_cast<double>(rank - axis));
    made[axis] = 1 + below(lesser(static_cast<u64>(1.5 * fair), most));
    most = greater<u64>(most / made[axis], 1);
  }
  // Rows that whole vectors can move are a path of their own.
  if (rank != 0 && below(3) == 0) made.back() = align_up<16>(made.back());
  return made;
}

coordinate dice::origin(u64 array_extent, u64 window_extent) {
  using limits = std::numeric_limits<coordinate>;
  const auto array = static_cast<coordinate>(array_extent);
  const auto window = static_cast<coordinate>(window_extent);
  const u64 kind = below(40);
  if (kind < 2) return kind == 0 ? limits::min() : limits::max();
  if (kind < 14) return between(-window - 1, array + 1);
  const coordinate inside = between(0, greater<coordinate>(array - window, 0));
  return kind < 26 ? inside / 16 * 16 : inside;
}

padding dice::pad(u32 element_bytes) {
  const u64 kind = below(3);
  if (kind < 2) return kind == 0 ? padding{} : padding::edge();
  return {false, element_bytes, bits() >> (64 - 8 * element_bytes)};
}

picks dice::windows_over(const plain_layout& layout, u64 most_windows, u64 most_elements) {
  const shape& array = layout.extents;
  picks made{extents(array.size(), most_elements), {}, pad(size_of(layout.type))};
  const u64 kind = below(5);
  if (kind == 0) {
    made.kind = windows::kind::region;
    for (std::size_t axis = 0; axis < array.size(); ++axis) {
      made.extents[axis] = 1 + below(array[axis]);
      made.origins.push_back(between(0, static_cast<coordinate>(array[axis] - made.extents[axis])));
    }
    return made;
  }
  if (kind == 1) {
    made.kind = windows::kind::rows;
    made.extents = array;
    made.extents.front() = 1;
  }
  for (u64 left = 1 + below(most_windows); left > 0; --left) {
    for (std::size_t axis = 0; axis < array.size(); ++axis) {
      made.origins.push_back(kind == 1 && axis != 0 ? 0 : origin(array[axis], made.extents[axis]));
    }
  }
  return made;
}

windows windows_test::place(const picks& chosen) {
  if (chosen.kind == windows::kind::region) {
    return windows::region({chosen.origins.begin(), chosen.origins.end()}, chosen.extents);
  }
  const bool is_rows = chosen.kind == windows::kind::rows;
  std::vector<coordinate> listed;
  for (std::size_t i = 0; i < chosen.origins.size(); i += is_rows ? chosen.extents.size() : 1) {
    listed.push_back(chosen.origins[i]);
  }
  const std::span placed(
      reinterpret_cast<const coordinate*>(target().place(bytes_of(listed), 8).data()),
      listed.size());
  return is_rows ? windows::rows(placed, chosen.pad)
                 : windows::at(placed, chosen.extents, chosen.pad);
}

std::span<std::byte> windows_test::place_workspace(u64 wanted) {
  return target().place_poison(lesser(wanted, workspace_limit.value_or(wanted)), 3);
}

bytes windows_test::gather(const plain_layout& layout, const bytes& array, const picks& chosen) {
  const u32 width = size_of(layout.type);
  const windows where = place(chosen);
  const auto from = target().place(array, misalignment * width);
  const auto batch = target().place_poison(chosen.elements() * width, misalignment / 2 * width);
  if (is_cpu()) {
    cpu::gather(layout, from, where, batch, 3);
  } else if (is_slow()) {
    fibers::queue queue = fiber_queue(GetParam());
    enqueue_plain(queue, windowing::plain_gather(layout, from, where, batch));
  } else {
    target().on_stream([&](cuda_stream on) { cuda::gather_async(layout, from, where, batch, on); });
  }
  return target().fetch(batch);
}

bytes windows_test::scatter(const plain_layout& layout, const bytes& array, const picks& chosen,
                            const bytes& batch) {
  const u32 width = size_of(layout.type);
  const windows where = place(chosen);
  const auto to = target().place(array, misalignment * width);
  const auto from = target().place(batch, misalignment / 2 * width);
  if (is_cpu()) {
    cpu::scatter(layout, to, where, from, 3);
  } else if (is_slow()) {
    fibers::queue queue = fiber_queue(GetParam());
    enqueue_plain(queue, windowing::plain_scatter(layout, to, where, from));
  } else {
    target().on_stream([&](cuda_stream on) { cuda::scatter_async(layout, to, where, from, on); });
  }
  return target().fetch(to);
}

gathered windows_test::gather(const descriptor& described, const bytes& frame,
                              const picks& chosen) {
  const u32 width = size_of(described.type());
  const windows where = place(chosen);
  const auto from = target().place(frame, frame_misalignment);
  const auto faults = target().place_poison(chosen.count());
  const batch_output output{target().place_poison(chosen.elements() * width, misalignment * width),
                            target().place_poison(described.nullable() ? chosen.elements() : 0),
                            {reinterpret_cast<fault*>(faults.data()), faults.size()}};
  const auto result = target().place_poison(sizeof(status));
  auto* const outcome = reinterpret_cast<status*>(result.data());
  if (is_cpu()) {
    *outcome = cpu::try_gather(described, from, where, output, 3);
  } else if (is_slow()) {
    fibers::queue queue = fiber_queue(GetParam());
    const windowing::gather_call call(described, from, where, output);
    enqueue_gather(queue, call, outcome,
                   place_workspace(gather_workspace_bytes(*call.plan, call.where, queue.limits())));
  } else {
    const auto workspace = place_workspace(cuda::gather_workspace_size(described, where));
    target().on_stream([&](cuda_stream on) {
      cuda::gather_async(described, from, where, output, outcome, workspace, on);
    });
  }
  gathered found{target().fetch(output.values),
                 target().fetch(output.validity),
                 {},
                 load_le<status>(target().fetch(result).data())};
  for (const std::byte cause : target().fetch(faults))
    found.faults.push_back(static_cast<fault>(cause));
  return found;
}

scattered windows_test::scatter(const descriptor& described, const bytes& frame,
                                const picks& chosen, const bytes& batch) {
  const windows where = place(chosen);
  const auto old = target().place(frame, frame_misalignment);
  const auto from = target().place(batch, misalignment * size_of(described.type()));
  if (is_cpu()) return {cpu::scatter(described, old, where, from, 3), {}};

  const auto room = target().place_poison(new_frame_limit.value_or(described.max_compressed_size()),
                                          frame_misalignment / 2);
  const auto place = target().place_poison(sizeof(compress_result));
  auto* const result = reinterpret_cast<compress_result*>(place.data());
  if (is_slow()) {
    fibers::queue queue = fiber_queue(GetParam());
    const windowing::scatter_call call(described, old, where, from);
    enqueue_scatter(
        queue, call, room, result,
        place_workspace(scatter_workspace_bytes(*call.plan, call.where, queue.limits())));
  } else {
    const auto workspace = place_workspace(cuda::scatter_workspace_size(described, where));
    target().on_stream([&](cuda_stream on) {
      cuda::scatter_async(described, old, where, from, room, result, workspace, on);
    });
  }
  const auto made = load_le<compress_result>(target().fetch(place).data());
  return {target().fetch(room.first(lesser<u64>(made.frame_bytes, room.size()))), made.status};
}

}  // namespace warppack::test
