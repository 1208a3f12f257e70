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

/** `WARPPACK_OK` or one of the error codes below. No C++ exception leaves a call, and every
 * function may be called from any thread. */
typedef int32_t warppack_result;
/** The values of `warppack_result`. */
enum {
  WARPPACK_OK,
  WARPPACK_ERROR_USAGE,       /**< An argument is invalid. */
  WARPPACK_ERROR_BAD_DATA,    /**< The input is corrupt, truncated or in another format. */
  WARPPACK_ERROR_UNSUPPORTED, /**< The input or an option needs a newer warppack. */
  WARPPACK_ERROR_IO,          /**< Reading or writing failed. */
  WARPPACK_ERROR_DEVICE,      /**< There is no GPU, it has too little memory, or CUDA failed. */
  WARPPACK_ERROR_MEMORY,      /**< Host memory ran out. */
  WARPPACK_ERROR_INTERNAL     /**< An unexpected failure. */
};

/** Returns the message of this thread's last failed call. It is valid until the thread's next
 * failure. */
const char* warppack_last_error(void);

/** The element types. */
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

/** The kinds of error bound, as in the C++ `bound_kind`. */
enum {
  WARPPACK_BOUND_NONE,
  WARPPACK_BOUND_ABSOLUTE,
  WARPPACK_BOUND_RELATIVE,
  WARPPACK_BOUND_POINTWISE
};

/** How to compress an array. Set `struct_size`, and leave a field at zero to get its default. The
 * structs of this API grow only at their end. */
typedef struct warppack_options {
  uint64_t struct_size; /**< Set it to `sizeof(warppack_options)`. */
  const char* pipeline; /**< A preset or a pipeline as text. The default is "auto". */
  const uint64_t* tile; /**< The tile's shape, with one extent per axis. */
  int32_t no_checksums; /**< Nonzero to omit the tiles' checksums. */
  int32_t nullable;     /**< Nonzero if each element has a validity byte. */
  int32_t bound_kind;   /**< One of `WARPPACK_BOUND_*`. The default is lossless. */
  uint32_t fill_count;  /**< The number of `fills`, at most 2. */
  double bound;         /**< The amount of the error bound. */
  const double* fills;  /**< Fill values, which are restored exactly. */
  double huge;          /**< Values of this magnitude or more are fill values too. Default: 1e20. */
} warppack_options;

/** The properties of a layout, from `warppack_layout_describe`. */
typedef struct warppack_layout_info {
  uint64_t struct_size;         /**< Set it to `sizeof(warppack_layout_info)`. */
  int32_t dtype;                /**< One of `WARPPACK_DTYPE_*`. */
  uint32_t rank;                /**< The number of axes. */
  uint64_t shape[8];            /**< The extents, slowest axis first. */
  uint64_t uncompressed_size;   /**< The size of the values in bytes. */
  uint64_t max_compressed_size; /**< A capacity that is always enough for the frame. */
  int32_t nullable;             /**< 1 if each element has a validity byte. */
  int32_t bound_kind;           /**< One of `WARPPACK_BOUND_*`. */
  double bound;                 /**< The amount of the error bound. */
} warppack_layout_info;

/** The dtype, shape and options of a frame, like the C++ `descriptor`. It is immutable. Free it
 * with `warppack_layout_destroy`. */
typedef struct warppack_layout warppack_layout;

/** Creates the layout of an array to compress. `shape` has `rank` extents, slowest axis first.
 * `options` may be null. */
warppack_result warppack_layout_create(int32_t dtype, uint32_t rank, const uint64_t* shape,
                                       const warppack_options* options, warppack_layout** made);
/** Reads the layout of a frame in host memory. */
warppack_result warppack_layout_read(const void* frame, uint64_t frame_size,
                                     warppack_layout** made);
/** Reads the layout of a frame in device memory, and synchronizes `stream`. */
warppack_result warppack_cuda_layout_read(const void* frame, uint64_t frame_size,
                                          struct CUstream_st* stream, warppack_layout** made);
/** Fills in `info`, whose `struct_size` must be set. */
warppack_result warppack_layout_describe(const warppack_layout* layout, warppack_layout_info* info);
/** Frees a layout. Null is allowed. */
void warppack_layout_destroy(warppack_layout* layout);

/** Compresses an array in host memory into `frame`, and writes its size to `frame_size`. If the
 * layout is nullable, `validity` has one byte per element, and otherwise it is null. `threads`
 * is an upper limit, and 0 means one per core. */
warppack_result warppack_compress(const warppack_layout* layout, const void* values,
                                  uint64_t values_size, const void* validity, void* frame,
                                  uint64_t capacity, uint64_t* frame_size, uint32_t threads);
/** Decompresses a frame in host memory. `values_size` must be the layout's uncompressed size.
 * `validity` and `threads` are as for `warppack_compress`. */
warppack_result warppack_decompress(const warppack_layout* layout, const void* frame,
                                    uint64_t frame_size, void* values, uint64_t values_size,
                                    void* validity, uint32_t threads);

/** Gets the workspace sizes at which the two asynchronous calls run at full speed. Either output
 * may be null. */
warppack_result warppack_cuda_workspace_sizes(const warppack_layout* layout, uint64_t* to_compress,
                                              uint64_t* to_decompress);
/** Enqueues the compression of an array on the current GPU, without blocking or allocating. All
 * buffers are in device memory. `size_and_status` points to two words of device memory, which
 * receive the frame's size and a status for `warppack_check`. */
warppack_result warppack_cuda_compress_async(const warppack_layout* layout, const void* values,
                                             uint64_t values_size, const void* validity,
                                             void* frame, uint64_t capacity,
                                             uint64_t* size_and_status, void* workspace,
                                             uint64_t workspace_size, struct CUstream_st* stream);
/** Enqueues the decompression of a frame, without blocking or allocating. All buffers and
 * `status` are in device memory. `frame_size` may be larger than the frame. */
warppack_result warppack_cuda_decompress_async(const warppack_layout* layout, const void* frame,
                                               uint64_t frame_size, void* values,
                                               uint64_t values_size, void* validity,
                                               uint64_t* status, void* workspace,
                                               uint64_t workspace_size, struct CUstream_st* stream);
/** Converts a status word that you have copied to the host into a result and a message. */
warppack_result warppack_check(uint64_t status);

/** The formats of raw chunks. Those from `WARPPACK_CHUNK_ZSTD` on can only be decompressed. */
enum {
  WARPPACK_CHUNK_LZ4,
  WARPPACK_CHUNK_ANS,
  WARPPACK_CHUNK_SNAPPY,
  WARPPACK_CHUNK_ZSTD,
  WARPPACK_CHUNK_DEFLATE,
  WARPPACK_CHUNK_ZLIB,
  WARPPACK_CHUNK_GZIP,
  WARPPACK_CHUNK_BLOSC
};
/** The tasks of a batch call. */
enum { WARPPACK_BATCH_COMPRESS, WARPPACK_BATCH_DECOMPRESS, WARPPACK_BATCH_QUERY_SIZES };
/** The statuses of a chunk, as in the C++ `batch::chunk_status`. */
enum {
  WARPPACK_CHUNK_OK,
  WARPPACK_CHUNK_MALFORMED,
  WARPPACK_CHUNK_OUTPUT_TOO_SMALL,
  WARPPACK_CHUNK_TOO_LARGE,
  WARPPACK_CHUNK_NEEDS_DICTIONARY = 7,
  WARPPACK_CHUNK_WORKSPACE_TOO_SMALL
};

/** A batch of raw chunks, as parallel arrays of `count` elements. For a GPU, both the arrays and
 * the chunks are in device memory. */
typedef struct warppack_batch {
  uint64_t struct_size; /**< Set it to `sizeof(warppack_batch)`. */
  int32_t codec;        /**< The format, such as `WARPPACK_CHUNK_LZ4`. */
  /** For ANS, the element type. For LZ4 and Snappy, its width is the step at which a GPU searches
   * for matches. */
  int32_t dtype;
  uint64_t typical_chunk_size; /**< Tunes the kernel launch. The default is 64 KiB. */
  uint64_t count;              /**< The number of chunks. */
  const void* const* inputs;   /**< The address of each input. */
  const uint64_t* input_sizes; /**< The size of each input in bytes. */
  void* const* outputs;        /**< The address of each output. */
  const uint64_t* capacities;  /**< The capacity of each output in bytes. */
  uint64_t* output_sizes;      /**< Receives the size of each output. */
  uint32_t* statuses;          /**< Receives the status of each chunk. */
  /** Device memory. Blosc requires it, Zstd is faster with it, and the CPU ignores it. */
  void* workspace;
  uint64_t workspace_size; /**< The size of `workspace` in bytes. */
} warppack_batch;

/** Gets a capacity that is always enough to compress a chunk of `input_size` bytes. */
warppack_result warppack_chunk_bound(int32_t codec, int32_t dtype, uint64_t input_size,
                                     uint64_t* capacity);
/** Gets the workspace size for a batch that decompresses to at most `total_output_size` bytes.
 * The batch's arrays are not read. */
warppack_result warppack_cuda_batch_workspace_size(const warppack_batch* batch,
                                                   uint64_t total_output_size, uint64_t* size);
/** Runs a task, one of `WARPPACK_BATCH_*`, on chunks in host memory. A bad chunk is reported in
 * its status and not in the result. */
warppack_result warppack_batch_run(int32_t task, const warppack_batch* batch, uint32_t threads);
/** Enqueues the same on the current GPU, without blocking or allocating. */
warppack_result warppack_cuda_batch_async(int32_t task, const warppack_batch* batch,
                                          struct CUstream_st* stream);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
