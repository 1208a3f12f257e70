#include <algorithm>

#include "warppack/array/cpu.hpp"
#include "warppack/array/cuda.hpp"
#include "warppack/capi/boundary.hpp"

struct warppack_layout {
  warppack::descriptor described;
};

using namespace warppack;
using namespace warppack::capi;

namespace {

template <class Void>
auto bytes_at(Void* start, u64 size, const char* name) {
  using byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  if (start == nullptr && size != 0) throw error(error_kind::usage, name, " is null");
  return std::span(static_cast<byte*>(start), size);
}

template <class Void>
auto validity_at(Void* start, const descriptor& described) {
  return bytes_at(start, start != nullptr || described.nullable() ? described.elements() : 0,
                  "validity");
}

template <class T>
std::vector<T> list_at(const T* start, u32 count, const char* name) {
  if (count == 0) return {};
  return {&required(start, name), start + count};
}

compress_options options_from(const warppack_options& given, u32 rank) {
  check_size(given);
  compress_options options{.checksums = given.no_checksums == 0, .nullable = given.nullable != 0};
  if (given.pipeline != nullptr) options.pipeline = given.pipeline;
  if (given.tile != nullptr) options.tile = list_at(given.tile, rank, "tile");
  options.bound = {enumerator(given.bound_kind, bound_kind::pointwise, "kind of bound"),
                   given.bound, list_at(given.fills, given.fill_count, "fills")};
  if (given.huge != 0) options.bound.huge = given.huge;
  return options;
}

template <class Make>
warppack_result make_layout(warppack_layout** made, const Make& make) {
  return guarded([&] {
    required(made, "made") = nullptr;
    *made = new warppack_layout{make()};
  });
}

const descriptor& described_by(const warppack_layout* layout) {
  return required(layout, "layout").described;
}

}  // namespace

warppack_result warppack_layout_create(int32_t dtype, uint32_t rank, const uint64_t* shape,
                                       const warppack_options* options, warppack_layout** made) {
  return make_layout(made, [&] {
    if (rank > max_rank) throw error(error_kind::usage, "an array has at most ", max_rank, " axes");
    return descriptor(dtype_from(dtype), list_at(shape, rank, "shape"),
                      options != nullptr ? options_from(*options, rank) : compress_options{});
  });
}

warppack_result warppack_layout_read(const void* frame, uint64_t frame_size,
                                     warppack_layout** made) {
  return make_layout(made, [&] { return descriptor::read(bytes_at(frame, frame_size, "frame")); });
}

warppack_result warppack_cuda_layout_read(const void* frame, uint64_t frame_size,
                                          CUstream_st* stream, warppack_layout** made) {
  return make_layout(
      made, [&] { return cuda::read_descriptor(bytes_at(frame, frame_size, "frame"), stream); });
}

warppack_result warppack_layout_describe(const warppack_layout* layout,
                                         warppack_layout_info* info) {
  return guarded([&] {
    const descriptor& described = described_by(layout);
    check_size(required(info, "info"));
    *info = {.struct_size = info->struct_size,
             .dtype = static_cast<i32>(described.type()),
             .rank = static_cast<u32>(described.extents().size()),
             .shape = {},
             .uncompressed_size = described.uncompressed_size(),
             .max_compressed_size = described.max_compressed_size(),
             .nullable = described.nullable() ? 1 : 0,
             .bound_kind = static_cast<i32>(described.bound()),
             .bound = described.bound_amount()};
    std::ranges::copy(described.extents(), info->shape);
  });
}

void warppack_layout_destroy(warppack_layout* layout) { delete layout; }

warppack_result warppack_compress(const warppack_layout* layout, const void* values,
                                  uint64_t values_size, const void* validity, void* frame,
                                  uint64_t capacity, uint64_t* frame_size, uint32_t threads) {
  return guarded([&] {
    const descriptor& described = described_by(layout);
    u64& size = required(frame_size, "frame_size");
    size = cpu::compress(
        described, {bytes_at(values, values_size, "values"), validity_at(validity, described)},
        bytes_at(frame, capacity, "frame"), threads);
  });
}

warppack_result warppack_decompress(const warppack_layout* layout, const void* frame,
                                    uint64_t frame_size, void* values, uint64_t values_size,
                                    void* validity, uint32_t threads) {
  return guarded([&] {
    const descriptor& described = described_by(layout);
    check(cpu::try_decompress(
        described, bytes_at(frame, frame_size, "frame"),
        {bytes_at(values, values_size, "values"), validity_at(validity, described)}, threads));
  });
}

warppack_result warppack_cuda_workspace_sizes(const warppack_layout* layout, uint64_t* to_compress,
                                              uint64_t* to_decompress) {
  return guarded([&] {
    const descriptor& described = described_by(layout);
    if (to_compress != nullptr) *to_compress = cuda::compress_workspace_size(described);
    if (to_decompress != nullptr) *to_decompress = cuda::decompress_workspace_size(described);
  });
}

warppack_result warppack_cuda_compress_async(const warppack_layout* layout, const void* values,
                                             uint64_t values_size, const void* validity,
                                             void* frame, uint64_t capacity,
                                             uint64_t* size_and_status, void* workspace,
                                             uint64_t workspace_size, CUstream_st* stream) {
  static_assert(sizeof(compress_result) == 2 * sizeof(u64));
  return guarded([&] {
    const descriptor& described = described_by(layout);
    cuda::compress_async(
        described, {bytes_at(values, values_size, "values"), validity_at(validity, described)},
        bytes_at(frame, capacity, "frame"), reinterpret_cast<compress_result*>(size_and_status),
        bytes_at(workspace, workspace_size, "workspace"), stream);
  });
}

warppack_result warppack_cuda_decompress_async(const warppack_layout* layout, const void* frame,
                                               uint64_t frame_size, void* values,
                                               uint64_t values_size, void* validity,
                                               uint64_t* status, void* workspace,
                                               uint64_t workspace_size, CUstream_st* stream) {
  return guarded([&] {
    const descriptor& described = described_by(layout);
    cuda::decompress_async(
        described, bytes_at(frame, frame_size, "frame"),
        {bytes_at(values, values_size, "values"), validity_at(validity, described)},
        reinterpret_cast<warppack::status*>(status),
        bytes_at(workspace, workspace_size, "workspace"), stream);
  });
}

warppack_result warppack_check(uint64_t status) {
  return guarded([&] { check(warppack::status{status}); });
}
