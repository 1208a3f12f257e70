/* warppack's code generation under the names of NVIDIA's libmathdx, for programs written against
 * its nvCOMPDx API. Include this in the place of <libnvcompdx.h>, and link warppack::codegen.
 *
 * LZ4 chunks are standard blocks. ANS chunks are warppack's own, which NVIDIA's code cannot read,
 * nor warppack NVIDIA's. All functions are static, so another file may still use libmathdx. */
#ifndef WARPPACK_COMPAT_NVCOMPDX_H
#define WARPPACK_COMPAT_NVCOMPDX_H

#include "warppack/compat/commondx.h"

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): C, with names that are not ours. */

typedef warppack_descriptor nvcompdxDescriptor;

typedef enum nvcompdxAlgorithm_t {
  NVCOMPDX_ALGORITHM_LZ4 = WARPPACK_ALGORITHM_LZ4,
  NVCOMPDX_ALGORITHM_ANS = WARPPACK_ALGORITHM_ANS
} nvcompdxAlgorithm;

typedef enum nvcompdxDirection_t {
  NVCOMPDX_DIRECTION_COMPRESS = WARPPACK_DIRECTION_COMPRESS,
  NVCOMPDX_DIRECTION_DECOMPRESS = WARPPACK_DIRECTION_DECOMPRESS
} nvcompdxDirection;

typedef enum nvcompdxBlockWarpCompleteness_t {
  NVCOMPDX_BLOCK_WARP_INCOMPLETE,
  NVCOMPDX_BLOCK_WARP_COMPLETE
} nvcompdxBlockWarpCompleteness;

typedef enum nvcompdxOperatorType_t {
  NVCOMPDX_OPERATOR_ALGORITHM = WARPPACK_OPERATOR_ALGORITHM,
  NVCOMPDX_OPERATOR_DIRECTION = WARPPACK_OPERATOR_DIRECTION,
  NVCOMPDX_OPERATOR_DATATYPE = WARPPACK_OPERATOR_TYPE,
  NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE = WARPPACK_OPERATOR_MAX_CHUNK_BYTES,
  NVCOMPDX_OPERATOR_SM = WARPPACK_OPERATOR_SM,
  NVCOMPDX_OPERATOR_EXECUTION = WARPPACK_OPERATOR_EXECUTION,
  NVCOMPDX_OPERATOR_BLOCK_DIM = WARPPACK_OPERATOR_BLOCK_DIMENSIONS,
  NVCOMPDX_OPERATOR_BLOCK_WARP = WARPPACK_OPERATOR_BLOCK_WARPS
} nvcompdxOperatorType;

typedef enum nvcompdxTraitType_t {
  NVCOMPDX_TRAIT_SHMEM_SIZE_GROUP = WARPPACK_TRAIT_SHARED_BYTES,
  NVCOMPDX_TRAIT_TMP_SIZE_GROUP = WARPPACK_TRAIT_GLOBAL_BYTES,
  NVCOMPDX_TRAIT_MAX_COMP_CHUNK_SIZE = WARPPACK_TRAIT_MAX_COMPRESSED_BYTES,
  NVCOMPDX_TRAIT_SHMEM_ALIGNMENT = WARPPACK_TRAIT_SHARED_ALIGNMENT,
  NVCOMPDX_TRAIT_TMP_ALIGNMENT = WARPPACK_TRAIT_GLOBAL_ALIGNMENT,
  NVCOMPDX_TRAIT_INPUT_ALIGNMENT = WARPPACK_TRAIT_INPUT_ALIGNMENT,
  NVCOMPDX_TRAIT_OUTPUT_ALIGNMENT = WARPPACK_TRAIT_OUTPUT_ALIGNMENT,
  NVCOMPDX_TRAIT_BLOCK_DIM = WARPPACK_TRAIT_BLOCK_DIMENSIONS,
  NVCOMPDX_TRAIT_SYMBOL_NAME = WARPPACK_TRAIT_SYMBOL,
  NVCOMPDX_TRAIT_BLOCK_WARP = WARPPACK_TRAIT_BLOCK_WARPS
} nvcompdxTraitType;

/** warppack's number for an operator's value. What has none becomes -1, which is refused. */
static inline long long warppack_compat_value(nvcompdxOperatorType which, long long value) {
  if (which == NVCOMPDX_OPERATOR_EXECUTION) {
    if (value == COMMONDX_EXECUTION_WARP) return WARPPACK_EXECUTION_WARP;
    return value == COMMONDX_EXECUTION_BLOCK ? WARPPACK_EXECUTION_BLOCK : -1;
  }
  if (which != NVCOMPDX_OPERATOR_DATATYPE) return value;
  switch (value) {
    case COMMONDX_R_8UI: return WARPPACK_TYPE_U8;
    case COMMONDX_R_16UI: return WARPPACK_TYPE_U16;
    case COMMONDX_R_32UI: return WARPPACK_TYPE_U32;
    case COMMONDX_R_8F_E4M3: return WARPPACK_TYPE_F8E4M3;
    case COMMONDX_R_8F_E5M2: return WARPPACK_TYPE_F8E5M2;
    case COMMONDX_R_16F: return WARPPACK_TYPE_F16;
    case COMMONDX_R_16BF: return WARPPACK_TYPE_BF16;
    case COMMONDX_R_32F: return WARPPACK_TYPE_F32;
    case COMMONDX_R_64F: return WARPPACK_TYPE_F64;
    default: return -1;
  }
}

/** Gives warppack's version. */
static inline commondxStatusType nvcompdxGetVersion(int* major, int* minor, int* patch) {
  return (commondxStatusType)warppack_codegen_version(major, minor, patch);
}

/** Its function has nvCOMPDx's signature, which has no capacity. A decompressor writes at most the
 * maximum chunk size, or 16 MiB if that is not set. */
static inline commondxStatusType nvcompdxCreateDescriptor(nvcompdxDescriptor* created) {
  const long long signature = WARPPACK_SIGNATURE_TRUSTING;
  const warppack_codegen_status status = warppack_descriptor_create(created);
  if (status != WARPPACK_CODEGEN_OK) return (commondxStatusType)status;
  return (commondxStatusType)warppack_descriptor_set(*created, WARPPACK_OPERATOR_SIGNATURE, 1,
                                                     &signature);
}

static inline commondxStatusType nvcompdxDestroyDescriptor(nvcompdxDescriptor descriptor) {
  return (commondxStatusType)warppack_descriptor_destroy(descriptor);
}

static inline commondxStatusType nvcompdxSetOperatorInt64s(nvcompdxDescriptor descriptor,
                                                           nvcompdxOperatorType which, size_t count,
                                                           const long long* values) {
  long long translated = 0;
  if (count == 1 && values != NULL) {
    translated = warppack_compat_value(which, *values);
    values = &translated;
  }
  return (commondxStatusType)warppack_descriptor_set(descriptor, (int)which, count, values);
}

static inline commondxStatusType nvcompdxSetOperatorInt64(nvcompdxDescriptor descriptor,
                                                          nvcompdxOperatorType which,
                                                          long long value) {
  return nvcompdxSetOperatorInt64s(descriptor, which, 1, &value);
}

static inline commondxStatusType nvcompdxSetOptionStr(nvcompdxDescriptor descriptor,
                                                      commondxOption option, const char* text) {
  if (option != COMMONDX_OPTION_SYMBOL_NAME) {
    return warppack_compat_refuse("a descriptor's only option is COMMONDX_OPTION_SYMBOL_NAME");
  }
  return (commondxStatusType)warppack_descriptor_set_symbol(descriptor, text);
}

static inline commondxStatusType nvcompdxSetOptionStrs(nvcompdxDescriptor descriptor,
                                                       commondxOption option, size_t count,
                                                       const char** texts) {
  if (count != 1 || texts == NULL) return warppack_compat_refuse("the symbol name is one text");
  return nvcompdxSetOptionStr(descriptor, option, *texts);
}

static inline commondxStatusType nvcompdxGetTraitInt64s(nvcompdxDescriptor descriptor,
                                                        nvcompdxTraitType trait, size_t count,
                                                        long long* values) {
  return (commondxStatusType)warppack_descriptor_get(descriptor, (int)trait, count, values);
}

static inline commondxStatusType nvcompdxGetTraitInt64(nvcompdxDescriptor descriptor,
                                                       nvcompdxTraitType trait, long long* value) {
  return nvcompdxGetTraitInt64s(descriptor, trait, 1, value);
}

static inline commondxStatusType nvcompdxGetTraitStrSize(nvcompdxDescriptor descriptor,
                                                         nvcompdxTraitType trait, size_t* size) {
  return (commondxStatusType)warppack_descriptor_get_text(descriptor, (int)trait, NULL, 0, size);
}

static inline commondxStatusType nvcompdxGetTraitStr(nvcompdxDescriptor descriptor,
                                                     nvcompdxTraitType trait, size_t capacity,
                                                     char* to) {
  return (commondxStatusType)warppack_descriptor_get_text(descriptor, (int)trait, to, capacity,
                                                          NULL);
}

static inline commondxStatusType nvcompdxGetLTOIRSize(nvcompdxDescriptor descriptor, size_t* size) {
  return (commondxStatusType)warppack_descriptor_get_lto_ir(descriptor, NULL, 0, size);
}

static inline commondxStatusType nvcompdxGetLTOIR(nvcompdxDescriptor descriptor, size_t capacity,
                                                  void* to) {
  return (commondxStatusType)warppack_descriptor_get_lto_ir(descriptor, to, capacity, NULL);
}

static inline commondxStatusType nvcompdxGetUniversalFATBINSize(nvcompdxDescriptor descriptor,
                                                                size_t* size) {
  return (commondxStatusType)warppack_descriptor_get_universal_fatbin(descriptor, NULL, 0, size);
}

static inline commondxStatusType nvcompdxGetUniversalFATBIN(nvcompdxDescriptor descriptor,
                                                            size_t capacity, void* to) {
  return (commondxStatusType)warppack_descriptor_get_universal_fatbin(descriptor, to, capacity,
                                                                      NULL);
}

static inline commondxStatusType nvcompdxFinalizeCodes(commondxCode code, size_t count,
                                                       const nvcompdxDescriptor* descriptors) {
  return (commondxStatusType)warppack_code_generate(code, count, descriptors);
}

static inline commondxStatusType nvcompdxFinalizeCode(commondxCode code,
                                                      nvcompdxDescriptor descriptor) {
  return nvcompdxFinalizeCodes(code, 1, &descriptor);
}

static inline const char* nvcompdxAlgorithmToStr(nvcompdxAlgorithm algorithm) {
  switch (algorithm) {
    WARPPACK_COMPAT_NAME(NVCOMPDX_ALGORITHM_LZ4);
    WARPPACK_COMPAT_NAME(NVCOMPDX_ALGORITHM_ANS);
  }
  return "unknown";
}

static inline const char* nvcompdxDirectionToStr(nvcompdxDirection direction) {
  switch (direction) {
    WARPPACK_COMPAT_NAME(NVCOMPDX_DIRECTION_COMPRESS);
    WARPPACK_COMPAT_NAME(NVCOMPDX_DIRECTION_DECOMPRESS);
  }
  return "unknown";
}

static inline const char* nvcompdxOperatorTypeToStr(nvcompdxOperatorType which) {
  switch (which) {
    WARPPACK_COMPAT_NAME(NVCOMPDX_OPERATOR_ALGORITHM);
    WARPPACK_COMPAT_NAME(NVCOMPDX_OPERATOR_DIRECTION);
    WARPPACK_COMPAT_NAME(NVCOMPDX_OPERATOR_DATATYPE);
    WARPPACK_COMPAT_NAME(NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE);
    WARPPACK_COMPAT_NAME(NVCOMPDX_OPERATOR_SM);
    WARPPACK_COMPAT_NAME(NVCOMPDX_OPERATOR_EXECUTION);
    WARPPACK_COMPAT_NAME(NVCOMPDX_OPERATOR_BLOCK_DIM);
    WARPPACK_COMPAT_NAME(NVCOMPDX_OPERATOR_BLOCK_WARP);
  }
  return "unknown";
}

static inline const char* nvcompdxTraitTypeToStr(nvcompdxTraitType trait) {
  switch (trait) {
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_SHMEM_SIZE_GROUP);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_TMP_SIZE_GROUP);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_MAX_COMP_CHUNK_SIZE);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_SHMEM_ALIGNMENT);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_TMP_ALIGNMENT);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_INPUT_ALIGNMENT);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_OUTPUT_ALIGNMENT);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_BLOCK_DIM);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_SYMBOL_NAME);
    WARPPACK_COMPAT_NAME(NVCOMPDX_TRAIT_BLOCK_WARP);
  }
  return "unknown";
}

/* NOLINTEND(modernize-*, readability-identifier-naming) */
#endif
