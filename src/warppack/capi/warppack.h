/* Arrays and batches of chunks from C. Each call is the C++ one of the same name; see docs/c.md.
 * No exception leaves a call, and all may be made from any thread. */
#ifndef WARPPACK_CAPI_H
#define WARPPACK_CAPI_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st; /* A pointer to it is a cudaStream_t. */

typedef int32_t warppack_result;
enum {
  WARPPACK_OK,
  WARPPACK_ERROR_USAGE,
  WARPPACK_ERROR_BAD_DATA,
  WARPPACK_ERROR_UNSUPPORTED,
  WARPPACK_ERROR_IO,
  WARPPACK_ERROR_DEVICE,
  WARPPACK_ERROR_MEMORY,
  WARPPACK_ERROR_INTERNAL
};

/** Why this thread's latest failed call failed. It lasts until the next failure. */
const char* warppack_last_error(void);

enum {
  WARPPACK_DTYPE_U8,
  WARPPACK_DTYPE_I8,
  WARPPACK_DTYPE_U16,
  WARPPACK_DTYPE_I16,
  WARPPACK_DTYPE_U32,
  WARPPACK_DTYPE_I32,
  WARPPACK_DTYPE_U64,
  WARPPACK_DTYPE_I64,
  WARPPACK_DTYPE_F16,
  WARPPACK_DTYPE_BF16,
  WARPPACK_DTYPE_F32,
  WARPPACK_DTYPE_F64,
  WARPPACK_DTYPE_F8E4M3,
  WARPPACK_DTYPE_F8E5M2,
  WARPPACK_DTYPE_BOOL
};

enum {
  WARPPACK_BOUND_NONE,
  WARPPACK_BOUND_ABSOLUTE,
  WARPPACK_BOUND_RELATIVE,
  WARPPACK_BOUND_POINTWISE
};

/* A struct starts with its own size, and only ever grows at its end. Zero is each field's default.
 */

typedef struct warppack_options {
  uint64_t struct_size;
  const char* pipeline; /**< A preset or a line. */
  const uint64_t* tile; /**< An extent for each axis. */
  int32_t no_checksums;
  int32_t nullable;
  int32_t bound_kind;
  uint32_t fill_count;
  double bound;
  const double* fills;
  double huge;
} warppack_options;

typedef struct warppack_layout_info {
  uint64_t struct_size;
  int32_t dtype;
  uint32_t rank;
  uint64_t shape[8];
  uint64_t uncompressed_size;
  uint64_t max_compressed_size;
  int32_t nullable;
  int32_t bound_kind;
  double bound;
} warppack_layout_info;

/** A `warppack::descriptor`. It never changes. */
typedef struct warppack_layout warppack_layout;

/** `options` may be null. */
warppack_result warppack_layout_create(int32_t dtype, uint32_t rank, const uint64_t* shape,
                                       const warppack_options* options, warppack_layout** made);
warppack_result warppack_layout_read(const void* frame, uint64_t frame_size,
                                     warppack_layout** made);
/** The same for a frame in device memory. It waits. */
warppack_result warppack_cuda_layout_read(const void* frame, uint64_t frame_size,
                                          struct CUstream_st* stream, warppack_layout** made);
warppack_result warppack_layout_describe(const warppack_layout* layout, warppack_layout_info* info);
void warppack_layout_destroy(warppack_layout* layout);

/* `validity` has a byte for each element if the layout is nullable, and is otherwise null. */

warppack_result warppack_compress(const warppack_layout* layout, const void* values,
                                  uint64_t values_size, const void* validity, void* frame,
                                  uint64_t capacity, uint64_t* frame_size, uint32_t threads);
warppack_result warppack_decompress(const warppack_layout* layout, const void* frame,
                                    uint64_t frame_size, void* values, uint64_t values_size,
                                    void* validity, uint32_t threads);

warppack_result warppack_cuda_workspace_sizes(const warppack_layout* layout, uint64_t* to_compress,
                                              uint64_t* to_decompress);
/** `size_and_status` is two words of device memory. */
warppack_result warppack_cuda_compress_async(const warppack_layout* layout, const void* values,
                                             uint64_t values_size, const void* validity,
                                             void* frame, uint64_t capacity,
                                             uint64_t* size_and_status, void* workspace,
                                             uint64_t workspace_size, struct CUstream_st* stream);
warppack_result warppack_cuda_decompress_async(const warppack_layout* layout, const void* frame,
                                               uint64_t frame_size, void* values,
                                               uint64_t values_size, void* validity,
                                               uint64_t* status, void* workspace,
                                               uint64_t workspace_size, struct CUstream_st* stream);
/** Turns a status word, once it is on the host, into a result and a message. */
warppack_result warppack_check(uint64_t status);

enum {
  WARPPACK_CHUNK_LZ4,
  WARPPACK_CHUNK_ANS,
  WARPPACK_CHUNK_SNAPPY,
  /* These are only decoded. */
  WARPPACK_CHUNK_ZSTD,
  WARPPACK_CHUNK_DEFLATE,
  WARPPACK_CHUNK_ZLIB,
  WARPPACK_CHUNK_GZIP,
  WARPPACK_CHUNK_BLOSC
};
enum { WARPPACK_BATCH_COMPRESS, WARPPACK_BATCH_DECOMPRESS, WARPPACK_BATCH_QUERY_SIZES };
enum {
  WARPPACK_CHUNK_OK,
  WARPPACK_CHUNK_MALFORMED,
  WARPPACK_CHUNK_OUTPUT_TOO_SMALL,
  WARPPACK_CHUNK_TOO_LARGE,
  WARPPACK_CHUNK_NEEDS_DICTIONARY = 7,
  WARPPACK_CHUNK_WORKSPACE_TOO_SMALL
};

/** `batch::chunk_options` and `batch::chunk_arrays` in one. */
typedef struct warppack_batch {
  uint64_t struct_size;
  int32_t codec;
  int32_t dtype; /**< For LZ4 and Snappy, its width is the hint to a GPU's search. */
  uint64_t typical_chunk_size;
  uint64_t count;
  const void* const* inputs;
  const uint64_t* input_sizes;
  void* const* outputs;
  const uint64_t* capacities;
  uint64_t* output_sizes;
  uint32_t* statuses;
  void* workspace; /**< Device memory. Blosc needs it, Zstd is faster with it, a CPU ignores it. */
  uint64_t workspace_size;
} warppack_batch;

warppack_result warppack_chunk_bound(int32_t codec, int32_t dtype, uint64_t input_size,
                                     uint64_t* capacity);
/** The workspace for a batch that decompresses to `total_output_size` bytes at most. The batch's
 * arrays are not read. */
warppack_result warppack_cuda_batch_workspace_size(const warppack_batch* batch,
                                                   uint64_t total_output_size, uint64_t* size);
/** A bad chunk shows in its status, and not in the result. */
warppack_result warppack_batch_run(int32_t task, const warppack_batch* batch, uint32_t threads);
warppack_result warppack_cuda_batch_async(int32_t task, const warppack_batch* batch,
                                          struct CUstream_st* stream);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
