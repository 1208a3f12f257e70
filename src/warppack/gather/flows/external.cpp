#include "warppack/gather/flows/external.hpp"

#include "warppack/engine/cuda/check.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::cuda {

surface describe_surface(u64 object) {
  cudaResourceDesc resource{};
  if (object == 0 || cudaGetSurfaceObjectResourceDesc(&resource, object) != cudaSuccess) {
    cudaGetLastError();
    throw error(error_kind::usage, object, " is not a surface object");
  }
  cudaChannelFormatDesc channels{};
  cudaExtent extent{};
  unsigned flags = 0;
  engine::cuda::check(cudaArrayGetInfo(&channels, &extent, &flags, resource.res.array.array),
                      "asking about a surface");
  if ((flags & cudaArrayCubemap) != 0) throw error(error_kind::usage, "a cube map has no tiles");

  using enum simt::surface_layout;
  const bool is_layered = (flags & cudaArrayLayered) != 0;
  const auto at_least_one = [](std::size_t count) { return greater(static_cast<u32>(count), 1U); };
  return {object,
          extent.height == 0  ? (is_layered ? layered_lines : line)
          : extent.depth == 0 ? image
                              : (is_layered ? layered_images : volume),
          static_cast<u32>(channels.x + channels.y + channels.z + channels.w) / 8,
          at_least_one(extent.width),
          at_least_one(extent.height),
          at_least_one(extent.depth)};
}

bool gpu_reaches(const void* address) {
  cudaPointerAttributes found{};
  engine::cuda::check(cudaPointerGetAttributes(&found, address), "asking about a pointer");
  if (found.devicePointer != nullptr) return true;
  int reads_any_memory = 0;
  engine::cuda::check(cudaDeviceGetAttribute(&reads_any_memory, cudaDevAttrPageableMemoryAccess,
                                             engine::cuda::current_device()),
                      "asking about the GPU");
  return reads_any_memory != 0;
}

}  // namespace warppack::cuda
