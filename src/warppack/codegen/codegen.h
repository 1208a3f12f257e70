/* Generating a codec's device function, from C. The rules are those of descriptor.hpp; see
 * docs/kernels.md. Threads may call all of this at the same time, also on the same handles. */
#ifndef WARPPACK_CODEGEN_H
#define WARPPACK_CODEGEN_H

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A handle to the description of one device function, like the C++ `codegen::descriptor`. All
 * code generation calls are thread-safe, even on the same handle. */
typedef long long warppack_descriptor;
/** A handle to the LTO-IR of one or more descriptors. */
typedef long long warppack_code;

/** The result of a code generation call. `warppack_codegen_last_error` gives the message. */
typedef enum warppack_codegen_status {
  WARPPACK_CODEGEN_OK,
  WARPPACK_CODEGEN_INVALID_VALUE,
  WARPPACK_CODEGEN_INTERNAL_ERROR,
  WARPPACK_CODEGEN_COMPILATION_ERROR
} warppack_codegen_status;

/** The settings of a descriptor. Each has one value unless noted. */
enum warppack_operator {
  WARPPACK_OPERATOR_ALGORITHM,
  WARPPACK_OPERATOR_DIRECTION,
  WARPPACK_OPERATOR_TYPE,
  WARPPACK_OPERATOR_MAX_CHUNK_BYTES,
  WARPPACK_OPERATOR_SM,
  WARPPACK_OPERATOR_EXECUTION,
  WARPPACK_OPERATOR_BLOCK_DIMENSIONS, /**< x, y and z. */
  WARPPACK_OPERATOR_BLOCK_WARPS,      /**< A count, and 1 if complete or else 0. */
  WARPPACK_OPERATOR_SIGNATURE /**< The default is checked, with `_checked` appended to the symbol.
                               */
};

/** The values of `WARPPACK_OPERATOR_ALGORITHM`. */
enum { WARPPACK_ALGORITHM_LZ4, WARPPACK_ALGORITHM_ANS };
/** The values of `WARPPACK_OPERATOR_DIRECTION`. */
enum { WARPPACK_DIRECTION_COMPRESS, WARPPACK_DIRECTION_DECOMPRESS };
/** The values of `WARPPACK_OPERATOR_EXECUTION`. */
enum { WARPPACK_EXECUTION_WARP, WARPPACK_EXECUTION_BLOCK };
/** The values of `WARPPACK_OPERATOR_SIGNATURE`. */
enum { WARPPACK_SIGNATURE_TRUSTING, WARPPACK_SIGNATURE_CHECKED };
/** The values of `WARPPACK_OPERATOR_TYPE`. */
enum {
  WARPPACK_TYPE_U8 = 0,
  WARPPACK_TYPE_U16 = 2,
  WARPPACK_TYPE_U32 = 4,
  WARPPACK_TYPE_F16 = 8,
  WARPPACK_TYPE_BF16 = 9,
  WARPPACK_TYPE_F32 = 10,
  WARPPACK_TYPE_F64 = 11,
  WARPPACK_TYPE_F8E4M3 = 12,
  WARPPACK_TYPE_F8E5M2 = 13
};

/** The properties that can be queried from a descriptor. Each has one value unless noted. */
enum warppack_trait {
  WARPPACK_TRAIT_SHARED_BYTES,
  WARPPACK_TRAIT_GLOBAL_BYTES,
  WARPPACK_TRAIT_MAX_COMPRESSED_BYTES,
  WARPPACK_TRAIT_SHARED_ALIGNMENT,
  WARPPACK_TRAIT_GLOBAL_ALIGNMENT,
  WARPPACK_TRAIT_INPUT_ALIGNMENT,
  WARPPACK_TRAIT_OUTPUT_ALIGNMENT,
  WARPPACK_TRAIT_BLOCK_DIMENSIONS, /**< Three values. */
  WARPPACK_TRAIT_SYMBOL,           /**< Text. */
  WARPPACK_TRAIT_BLOCK_WARPS       /**< Two values. */
};

/** Returns the message of this thread's last failure, or an empty string if there was none. It is
 * valid until the thread's next failure. `status` receives the status, and may be null. */
const char* warppack_codegen_last_error(warppack_codegen_status* status);
/** Records `message` as the last failure, for wrappers that check their own arguments. */
warppack_codegen_status warppack_codegen_refuse(const char* message);
/** Gets the library's version. */
warppack_codegen_status warppack_codegen_version(int* major, int* minor, int* patch);

/** Creates a descriptor with no settings. */
warppack_codegen_status warppack_descriptor_create(warppack_descriptor* created);
/** Destroys a descriptor. Handles are never reused, so a stale one is always rejected. */
warppack_codegen_status warppack_descriptor_destroy(warppack_descriptor descriptor);
/** Sets a `warppack_operator` to `count` values. */
warppack_codegen_status warppack_descriptor_set(warppack_descriptor descriptor, int which_operator,
                                                size_t count, const long long* values);
/** Sets the function's name. */
warppack_codegen_status warppack_descriptor_set_symbol(warppack_descriptor descriptor,
                                                       const char* name);
/** Gets the `count` values of a `warppack_trait`. The first query validates and locks the
 * settings. */
warppack_codegen_status warppack_descriptor_get(warppack_descriptor descriptor, int trait,
                                                size_t count, long long* values);

/** Copies a text trait to `to`, and its size, including the terminator, to `size`. Either may be
 * null, but not both, and too small a capacity is an error. The other calls with `to` and `size`
 * follow the same rules. */
warppack_codegen_status warppack_descriptor_get_text(warppack_descriptor descriptor, int trait,
                                                     char* to, size_t capacity, size_t* size);
/** Copies the function's LTO-IR, which is compiled at the first call. */
warppack_codegen_status warppack_descriptor_get_lto_ir(warppack_descriptor descriptor, void* to,
                                                       size_t capacity, size_t* size);
/** Copies the fatbin that defines `warppack_explain_chunk_status`. */
warppack_codegen_status warppack_descriptor_get_universal_fatbin(warppack_descriptor descriptor,
                                                                 void* to, size_t capacity,
                                                                 size_t* size);

/** Creates an empty code object. */
warppack_codegen_status warppack_code_create(warppack_code* created);
/** Destroys a code object. */
warppack_codegen_status warppack_code_destroy(warppack_code code);
/** Sets the target architecture, such as 900. The default is the highest of the descriptors'. */
warppack_codegen_status warppack_code_set_sm(warppack_code code, long long sm);
/** Gets the target architecture. */
warppack_codegen_status warppack_code_get_sm(warppack_code code, long long* sm);
/** Adds an option for NVRTC. */
warppack_codegen_status warppack_code_add_nvrtc_option(warppack_code code, const char* option);
/** Compiles the descriptors' functions into one piece of LTO-IR, and locks the descriptors and
 * the code object. */
warppack_codegen_status warppack_code_generate(warppack_code code, size_t count,
                                               const warppack_descriptor* descriptors);
/** Copies the LTO-IR that `warppack_code_generate` made. */
warppack_codegen_status warppack_code_get_lto_ir(warppack_code code, void* to, size_t capacity,
                                                 size_t* size);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */
#endif
