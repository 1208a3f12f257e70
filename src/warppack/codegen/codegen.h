/* Generating a codec's device function, from C. The rules are those of descriptor.hpp; see
 * docs/kernels.md. Threads may call all of this at the same time, also on the same handles. */
#ifndef WARPPACK_CODEGEN_H
#define WARPPACK_CODEGEN_H

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef long long warppack_descriptor;
/** Holds the LTO-IR of one or more descriptors. */
typedef long long warppack_code;

typedef enum warppack_codegen_status {
  WARPPACK_CODEGEN_OK,
  WARPPACK_CODEGEN_INVALID_VALUE,
  WARPPACK_CODEGEN_INTERNAL_ERROR,
  WARPPACK_CODEGEN_COMPILATION_ERROR
} warppack_codegen_status;

/** Each takes one value unless it says otherwise. */
enum warppack_operator {
  WARPPACK_OPERATOR_ALGORITHM,
  WARPPACK_OPERATOR_DIRECTION,
  WARPPACK_OPERATOR_TYPE,
  WARPPACK_OPERATOR_MAX_CHUNK_BYTES,
  WARPPACK_OPERATOR_SM,
  WARPPACK_OPERATOR_EXECUTION,
  WARPPACK_OPERATOR_BLOCK_DIMENSIONS, /**< x, y and z. */
  WARPPACK_OPERATOR_BLOCK_WARPS,      /**< A count, and 1 if complete or else 0. */
  WARPPACK_OPERATOR_SIGNATURE /**< If not set: checked, with `_checked` added to the symbol. */
};

enum { WARPPACK_ALGORITHM_LZ4, WARPPACK_ALGORITHM_ANS };
enum { WARPPACK_DIRECTION_COMPRESS, WARPPACK_DIRECTION_DECOMPRESS };
enum { WARPPACK_EXECUTION_WARP, WARPPACK_EXECUTION_BLOCK };
enum { WARPPACK_SIGNATURE_TRUSTING, WARPPACK_SIGNATURE_CHECKED };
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

/** The calling thread's latest failure, valid until its next; empty if there was none. `status` may
 * be null. */
const char* warppack_codegen_last_error(warppack_codegen_status* status);
/** Makes `message` the latest failure, for wrappers that check arguments of their own. */
warppack_codegen_status warppack_codegen_refuse(const char* message);
warppack_codegen_status warppack_codegen_version(int* major, int* minor, int* patch);

warppack_codegen_status warppack_descriptor_create(warppack_descriptor* created);
warppack_codegen_status warppack_descriptor_destroy(warppack_descriptor descriptor);
warppack_codegen_status warppack_descriptor_set(warppack_descriptor descriptor, int which_operator,
                                                size_t count, const long long* values);
warppack_codegen_status warppack_descriptor_set_symbol(warppack_descriptor descriptor,
                                                       const char* name);
warppack_codegen_status warppack_descriptor_get(warppack_descriptor descriptor, int trait,
                                                size_t count, long long* values);

/* Calls that give text or bytes copy them to `to` and their size to `size`, which counts a text's
 * terminator. Either may be null, but not both. Too small a capacity is an error. */

warppack_codegen_status warppack_descriptor_get_text(warppack_descriptor descriptor, int trait,
                                                     char* to, size_t capacity, size_t* size);
/** The descriptor's function, compiled at the first call. */
warppack_codegen_status warppack_descriptor_get_lto_ir(warppack_descriptor descriptor, void* to,
                                                       size_t capacity, size_t* size);
warppack_codegen_status warppack_descriptor_get_universal_fatbin(warppack_descriptor descriptor,
                                                                 void* to, size_t capacity,
                                                                 size_t* size);

warppack_codegen_status warppack_code_create(warppack_code* created);
warppack_codegen_status warppack_code_destroy(warppack_code code);
/** The default is the highest of the descriptors'. */
warppack_codegen_status warppack_code_set_sm(warppack_code code, long long sm);
warppack_codegen_status warppack_code_get_sm(warppack_code code, long long* sm);
warppack_codegen_status warppack_code_add_nvrtc_option(warppack_code code, const char* option);
/** Compiles the descriptors' functions into one piece of LTO-IR. It locks them and the code. */
warppack_codegen_status warppack_code_generate(warppack_code code, size_t count,
                                               const warppack_descriptor* descriptors);
warppack_codegen_status warppack_code_get_lto_ir(warppack_code code, void* to, size_t capacity,
                                                 size_t* size);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */
#endif
