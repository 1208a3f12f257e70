#include <array>

#include "warppack/batch/cpu.hpp"
#include "warppack/batch/cuda.hpp"
#include "warppack/capi/boundary.hpp"

using namespace warppack;
using namespace warppack::capi;

namespace {

static_assert(WARPPACK_CHUNK_BLOSC == static_cast<i32>(batch::chunk_codec::blosc));
static_assert(WARPPACK_CHUNK_TOO_LARGE == static_cast<i32>(batch::chunk_status::too_large));
static_assert(WARPPACK_CHUNK_WORKSPACE_TOO_SMALL ==
              static_cast<i32>(batch::chunk_status::workspace_too_small));

batch::chunk_codec codec_from(i32 value) {
  return enumerator(value, batch::chunk_codec::blosc, "chunk codec");
}

warppack_batch batch_at(const warppack_batch* given) {
  return completed(required(given, "batch"), offsetof(warppack_batch, workspace));
}

batch::chunk_options options_of(const warppack_batch& given) {
  batch::chunk_options options{.codec = codec_from(given.codec)};
  const dtype type = dtype_from(given.dtype);
  if (options.codec == batch::chunk_codec::ans) options.type = type;
  options.element_bytes = lesser(size_of(type), 4U);
  if (given.typical_chunk_size != 0) options.typical_chunk_bytes = given.typical_chunk_size;
  return options;
}

/// `calls` are in the order of the tasks.
template <class Call, class Where>
warppack_result run_task(const std::array<Call, 3>& calls, i32 task, const warppack_batch* pointer,
                         Where where) {
  return guarded([&] {
    const warppack_batch given = batch_at(pointer);
    batch::chunk_options options = options_of(given);
    if (given.workspace_size != 0) {
      options.workspace = {&required(static_cast<std::byte*>(given.workspace), "workspace"),
                           given.workspace_size};
    }
    calls[enumerator<i32>(task, WARPPACK_BATCH_QUERY_SIZES, "task")](
        options,
        {given.count, given.inputs, given.input_sizes, given.outputs, given.capacities,
         given.output_sizes, reinterpret_cast<batch::chunk_status*>(given.statuses)},
        where);
  });
}

}  // namespace

warppack_result warppack_chunk_bound(int32_t codec, int32_t dtype, uint64_t input_size,
                                     uint64_t* capacity) {
  return guarded([&] {
    required(capacity, "capacity") =
        batch::max_compressed_size(codec_from(codec), input_size, dtype_from(dtype));
  });
}

warppack_result warppack_cuda_batch_workspace_size(const warppack_batch* batch,
                                                   uint64_t total_output_size, uint64_t* size) {
  return guarded([&] {
    const warppack_batch given = batch_at(batch);
    required(size, "size") =
        batch::cuda::workspace_size(options_of(given), given.count, total_output_size);
  });
}

warppack_result warppack_batch_run(int32_t task, const warppack_batch* batch, uint32_t threads) {
  using namespace warppack::batch::cpu;
  return run_task(std::array{compress, decompress, query_sizes}, task, batch, threads);
}

warppack_result warppack_cuda_batch_async(int32_t task, const warppack_batch* batch,
                                          CUstream_st* stream) {
  using namespace warppack::batch::cuda;
  return run_task(std::array{compress_async, decompress_async, query_sizes_async}, task, batch,
                  stream);
}
