// Buffers and surfaces for flows, on fibers or a GPU, and the reference for ferrying tiles between
// them.
#pragma once

#include "fibers/queue.hpp"
#include "gather/flow_kernels.cuh"
#include "gather/frames.hpp"

#ifdef WARPPACK_HAS_CUDA
#include "warppack/engine/cuda/check.hpp"
#endif

namespace warppack::test {

inline bool any_address(const void*) { return true; }

/// A buffer's bytes on the host. Each slice of a volume or a surface is a plane here.
struct canvas {
  u32 pixel_bytes = 0;
  std::vector<cuda::plane> planes = {};
  bytes pixels = {};

  static canvas of(const cuda::pitched_geometry& geometry, u32 pixel_bytes, dice& roll) {
    std::vector<cuda::plane> planes;
    planes.reserve(geometry.depth);
    for (u64 z = 0; z < geometry.depth; ++z) {
      planes.push_back(
          {z * geometry.slice_step(), geometry.width, geometry.height, geometry.line_step()});
    }
    return of(planes, pixel_bytes, roll);
  }

  /// It ends with its last pixel, so that sanitizers see an overrun.
  static canvas of(const std::vector<cuda::plane>& planes, u32 pixel_bytes, dice& roll) {
    const cuda::plane& last = planes.back();
    const u64 count = last.offset + (last.height - 1) * last.line_pitch + last.width;
    return {pixel_bytes, planes,
            generate(pattern::uniform, dtype::u8, count * pixel_bytes, roll.bits())};
  }

  /// Null outside, unless it clamps.
  std::byte* at(const cuda::flow_tile& tile, std::array<u32, 3> step, bool clamps) {
    bool exists = true;
    const auto nearest = [&](coordinate origin, u32 offset, u64 extent) {
      const coordinate wanted = lesser(origin, coordinate{1} << 60) + offset;
      const auto found = std::clamp<coordinate>(wanted, 0, static_cast<coordinate>(extent) - 1);
      exists = exists && (clamps || found == wanted);
      return static_cast<u64>(found);
    };
    const cuda::plane& own = planes[nearest(tile.z, step[2], planes.size())];
    const u64 pixel = own.offset + nearest(tile.y, step[1], own.height) * own.line_pitch +
                      nearest(tile.x, step[0], own.width);
    return exists ? &pixels[pixel * pixel_bytes] : nullptr;
  }
};

/// Tiles from anywhere around a source, to places in a row that cross every face of the
/// destination.
struct ferry_plan {
  cuda::flow_tile size;
  padding pad;
  u32 per_round;
  std::vector<cuda::flow_tile> from;
  std::vector<cuda::flow_tile> to;

  ferry_plan(const canvas& source, dice& roll)
      : pad(roll.pad(source.pixel_bytes)), per_round(static_cast<u32>(1 + roll.below(3))) {
    const auto up_to = [&](u64 most) { return static_cast<u32>(1 + roll.below(most)); };
    const cuda::plane& first = source.planes.front();
    size = {0,
            0,
            0,
            up_to(lesser<u64>(first.width, 40)),
            up_to(lesser<u64>(first.height, 12)),
            up_to(lesser<u64>(source.planes.size(), 3))};
    if (first.width >= 32 && roll.below(2) == 0) size.width = 16;
    for (u32 i = 0; i < 9; ++i) {
      cuda::flow_tile own{roll.origin(first.width, size.width),
                          roll.origin(first.height, size.height),
                          roll.origin(source.planes.size(), size.depth)};
      if (roll.below(3) == 0) own.width = up_to(size.width), own.height = up_to(size.height + 2);
      from.push_back(own);
      own.x = coordinate{i} * size.width - (size.width == 16 ? 0 : size.width / 2);
      own.y = roll.between(-1, 2);
      own.z = roll.below(4) == 0 ? roll.between(-1, 1) : 0;
      to.push_back(own);
    }
  }

  cuda::pitched_geometry destination() const {
    return {8 * u64{size.width}, size.height + u64{1}, 0, size.depth};
  }
  u32 buffer_pixels() const {
    return align_up<16>(per_round * size.width * (size.height + 2) * size.depth);
  }

  template <class Pixel>
  cuda::data_flow<Pixel> flow() const {
    cuda::data_flow<Pixel> made(any_address);
    made.tile(size.width, size.height, size.depth).tiles_per_trigger(per_round).pad(pad);
    return made;
  }

  bytes expected(canvas source, canvas target) const {
    for (std::size_t i = 0; i < from.size(); ++i) {
      const u32 width = from[i].width != 0 ? from[i].width : size.width;
      const u32 height = from[i].height != 0 ? from[i].height : size.height;
      for (u32 pixel = 0; pixel < width * height * size.depth; ++pixel) {
        const std::array step{pixel % width, pixel / width % height, pixel / width / height};
        const void* const value = source.at(from[i], step, pad.repeats_edge);
        if (std::byte* const place = target.at(to[i], step, false)) {
          memcpy(place, value != nullptr ? value : &pad.bits, source.pixel_bytes);
        }
      }
    }
    return target.pixels;
  }
};

class flow_test : public on_each_backend {
 protected:
  static constexpr u32 blocks = 2;

  template <class T>
  T* place(const bytes& contents, u32 misalignment = 0) {
    return reinterpret_cast<T*>(target().place(contents, misalignment).data());
  }

  bytes fetch(const void* placed, std::size_t size) {
    return target().fetch({static_cast<const std::byte*>(placed), size});
  }

  ferry_terms terms_of(const ferry_plan& plan) {
    return {place<cuda::flow_tile>(bytes_of(plan.from)),
            place<cuda::flow_tile>(bytes_of(plan.to)),
            static_cast<u32>(plan.from.size()),
            plan.per_round,
            plan.buffer_pixels(),
            place<cuda::flow_outcome>(bytes(blocks * sizeof(cuda::flow_outcome), std::byte{1}))};
  }

  /// Returns the worse of the blocks' outcomes.
  template <class Kernel>
  cuda::flow_outcome run(const typename Kernel::job_type& job, u32 threads, u32 shared_bytes) {
    const engine::cuda::launch_shape shape{blocks, threads, shared_bytes};
    if (is_slow()) fibers::queue(fibers::like_hopper).launch<Kernel>(shape, job);
#ifdef WARPPACK_HAS_CUDA
    if (!is_slow()) target().on_stream([&](cuda_stream on) { launch_on_gpu(job, shape, on); });
#endif
    const auto found = load_le<std::array<cuda::flow_outcome, blocks>>(
        fetch(job.terms.outcomes, blocks * sizeof(cuda::flow_outcome)).data());
    return {greater(found[0].misuse, found[1].misuse),
            {greater(found[0].frame.word, found[1].frame.word)}};
  }

  template <class Pixel>
  cuda::flow_outcome run(const ferry_job<Pixel>& job, u32 threads = 64) {
    return run<ferry_kernel<Pixel>>(job, threads, 2 * job.terms.buffer_pixels * u32{sizeof(Pixel)});
  }

  /// Of a canvas with no gaps. It lives as long as the test.
  cuda::surface make_surface(const canvas& from, simt::surface_layout layout) {
    const cuda::plane& first = from.planes.front();
    const simt::triple size{static_cast<u32>(first.width), static_cast<u32>(first.height),
                            static_cast<u32>(from.planes.size())};
#ifdef WARPPACK_HAS_CUDA
    if (!is_slow()) return make_gpu_surface(from, layout, size);
#endif
    const auto& made = surfaces_.emplace_back(place<std::byte>(from.pixels), size);
    return {std::bit_cast<u64>(&made), layout, from.pixel_bytes, size.x, size.y, size.z};
  }

  bytes fetch(const cuda::surface& from) {
    bytes pixels(std::size_t{from.width} * from.height * from.depth * from.pixel_bytes);
#ifdef WARPPACK_HAS_CUDA
    if (!is_slow()) {
      copy_surface(from, pixels, cudaMemcpyDeviceToHost);
      return pixels;
    }
#endif
    return fetch(std::bit_cast<const fibers::surface_memory*>(from.object)->pixels, pixels.size());
  }

 private:
#ifdef WARPPACK_HAS_CUDA
  static cudaArray_t array_of(u64 object) {
    cudaResourceDesc resource{};
    engine::cuda::check(cudaGetSurfaceObjectResourceDesc(&resource, object), "finding an array");
    return resource.res.array.array;
  }

  static void copy_surface(const cuda::surface& own, bytes& host, cudaMemcpyKind direction) {
    const bool is_up = direction == cudaMemcpyHostToDevice;
    cudaMemcpy3DParms copy{};
    (is_up ? copy.dstArray : copy.srcArray) = array_of(own.object);
    (is_up ? copy.srcPtr : copy.dstPtr) = cudaPitchedPtr{
        host.data(), std::size_t{own.width} * own.pixel_bytes, own.width, own.height};
    copy.extent = {own.width, own.height, own.depth};
    copy.kind = direction;
    engine::cuda::check(cudaMemcpy3D(&copy), "copying a surface");
    engine::cuda::check(cudaDeviceSynchronize(), "copying a surface");
  }

  cuda::surface make_gpu_surface(canvas from, simt::surface_layout layout, simt::triple size) {
    using enum simt::surface_layout;
    const bool is_layered = layout == layered_lines || layout == layered_images;
    const int bits = static_cast<int>(8 * from.pixel_bytes);
    const cudaChannelFormatDesc channels{lesser(bits, 32), greater(bits - 32, 0), 0, 0,
                                         cudaChannelFormatKindUnsigned};
    const cudaExtent extent{size.x, layout == line || layout == layered_lines ? 0 : size.y,
                            is_layered || layout == volume ? size.z : 0};
    cudaResourceDesc resource{};
    engine::cuda::check(
        cudaMalloc3DArray(&resource.res.array.array, &channels, extent,
                          cudaArraySurfaceLoadStore | (is_layered ? cudaArrayLayered : 0)),
        "making an array");
    cudaSurfaceObject_t object = 0;
    engine::cuda::check(cudaCreateSurfaceObject(&object, &resource), "making a surface");
    owners_.emplace_back(resource.res.array.array, [object](cudaArray_t array) {
      cudaDestroySurfaceObject(object);
      cudaFreeArray(array);
    });
    const cuda::surface made = cuda::describe_surface(object);
    EXPECT_EQ(made.arranged, layout);
    copy_surface(made, from.pixels, cudaMemcpyHostToDevice);
    return made;
  }

  std::vector<std::shared_ptr<void>> owners_;
#endif
  std::list<fibers::surface_memory> surfaces_;
};

}  // namespace warppack::test
