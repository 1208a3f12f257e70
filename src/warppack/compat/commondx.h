/* The part of libmathdx's common API that nvcompdx.h needs: statuses, value types and code handles.
 * Enumerators have libmathdx's values. Code is always LTO-IR. */
#ifndef WARPPACK_COMPAT_COMMONDX_H
#define WARPPACK_COMPAT_COMMONDX_H

#include <string.h>

#include "warppack/codegen/codegen.h"

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): C, with names that are not ours. */

#define WARPPACK_COMPAT_NAME(enumerator) \
  case enumerator: return #enumerator

typedef warppack_code commondxCode;

typedef enum commondxStatusType_t {
  COMMONDX_SUCCESS = WARPPACK_CODEGEN_OK,
  COMMONDX_INVALID_VALUE = WARPPACK_CODEGEN_INVALID_VALUE,
  COMMONDX_INTERNAL_ERROR = WARPPACK_CODEGEN_INTERNAL_ERROR,
  COMMONDX_COMPILATION_ERROR = WARPPACK_CODEGEN_COMPILATION_ERROR
} commondxStatusType;

/** Those that some codec takes. */
typedef enum commondxValueType_t {
  COMMONDX_R_8UI = 24,
  COMMONDX_R_16UI = 26,
  COMMONDX_R_32UI = 28,
  COMMONDX_R_8F_E4M3 = 2,
  COMMONDX_R_8F_E5M2 = 0,
  COMMONDX_R_16F = 7,
  COMMONDX_R_16BF = 4,
  COMMONDX_R_32F = 12,
  COMMONDX_R_64F = 14
} commondxValueType;

typedef enum commondxExecution_t {
  COMMONDX_EXECUTION_THREAD, /**< No codec runs this way. */
  COMMONDX_EXECUTION_BLOCK,
  COMMONDX_EXECUTION_WARP
} commondxExecution;

typedef enum commondxOption_t {
  COMMONDX_OPTION_SYMBOL_NAME = 0,     /**< Of a descriptor. */
  COMMONDX_OPTION_TARGET_SM = 1,       /**< Of a code. */
  COMMONDX_OPTION_EXTRA_NVRTC_ARGS = 4 /**< Of a code. */
} commondxOption;

static inline commondxStatusType warppack_compat_refuse(const char* message) {
  return (commondxStatusType)warppack_codegen_refuse(message);
}

static inline commondxStatusType commondxCreateCode(commondxCode* created) {
  return (commondxStatusType)warppack_code_create(created);
}

static inline commondxStatusType commondxDestroyCode(commondxCode code) {
  return (commondxStatusType)warppack_code_destroy(code);
}

static inline commondxStatusType commondxSetCodeOptionInt64(commondxCode code,
                                                            commondxOption option,
                                                            long long value) {
  if (option != COMMONDX_OPTION_TARGET_SM) {
    return warppack_compat_refuse("a code's only number is COMMONDX_OPTION_TARGET_SM");
  }
  return (commondxStatusType)warppack_code_set_sm(code, value);
}

static inline commondxStatusType commondxGetCodeOptionInt64(commondxCode code,
                                                            commondxOption option,
                                                            long long* value) {
  if (option != COMMONDX_OPTION_TARGET_SM) {
    return warppack_compat_refuse("a code's only number is COMMONDX_OPTION_TARGET_SM");
  }
  return (commondxStatusType)warppack_code_get_sm(code, value);
}

static inline commondxStatusType commondxSetCodeOptionStr(commondxCode code, commondxOption option,
                                                          const char* text) {
  if (option != COMMONDX_OPTION_EXTRA_NVRTC_ARGS) {
    return warppack_compat_refuse("a code's only text is COMMONDX_OPTION_EXTRA_NVRTC_ARGS");
  }
  return (commondxStatusType)warppack_code_add_nvrtc_option(code, text);
}

static inline commondxStatusType commondxSetCodeOptionStrs(commondxCode code, commondxOption option,
                                                           size_t count, const char** texts) {
  commondxStatusType status = COMMONDX_SUCCESS;
  if (texts == NULL) return warppack_compat_refuse("the pointer for the texts is null");
  for (size_t i = 0; i < count && status == COMMONDX_SUCCESS; ++i) {
    status = commondxSetCodeOptionStr(code, option, texts[i]);
  }
  return status;
}

static inline commondxStatusType commondxGetCodeLTOIRSize(commondxCode code, size_t* size) {
  return (commondxStatusType)warppack_code_get_lto_ir(code, NULL, 0, size);
}

static inline commondxStatusType commondxGetCodeLTOIR(commondxCode code, size_t capacity,
                                                      void* to) {
  return (commondxStatusType)warppack_code_get_lto_ir(code, to, capacity, NULL);
}

/* A code has one piece of LTO-IR, however many descriptors went into it. */

static inline commondxStatusType commondxGetCodeNumLTOIRs(commondxCode code, size_t* count) {
  const commondxStatusType status = commondxGetCodeLTOIRSize(code, count);
  if (status == COMMONDX_SUCCESS) *count = 1;
  return status;
}

static inline commondxStatusType commondxGetCodeLTOIRSizes(commondxCode code, size_t count,
                                                           size_t* sizes) {
  if (count != 1) return warppack_compat_refuse("a code has one piece of LTO-IR");
  return commondxGetCodeLTOIRSize(code, sizes);
}

static inline commondxStatusType commondxGetCodeLTOIRs(commondxCode code, size_t count, void** to) {
  if (count != 1 || to == NULL) return warppack_compat_refuse("a code has one piece of LTO-IR");
  return commondxGetCodeLTOIR(code, (size_t)-1, *to);
}

/* These two leave the calling thread's latest failure as it is, even when they fail. */

static inline commondxStatusType commondxGetLastErrorStrSize(size_t* size) {
  warppack_codegen_status latest;
  const char* message = warppack_codegen_last_error(&latest);
  if (latest == WARPPACK_CODEGEN_OK || size == NULL) return COMMONDX_INVALID_VALUE;
  *size = strlen(message) + 1;
  return COMMONDX_SUCCESS;
}

static inline commondxStatusType commondxGetLastErrorStr(commondxStatusType* status,
                                                         size_t capacity, char* to) {
  warppack_codegen_status latest;
  const char* message = warppack_codegen_last_error(&latest);
  if (latest == WARPPACK_CODEGEN_OK || to == NULL || capacity <= strlen(message)) {
    return COMMONDX_INVALID_VALUE;
  }
  if (status != NULL) *status = (commondxStatusType)latest;
  memcpy(to, message, strlen(message) + 1);
  return COMMONDX_SUCCESS;
}

static inline const char* commondxStatusToStr(commondxStatusType status) {
  switch (status) {
    WARPPACK_COMPAT_NAME(COMMONDX_SUCCESS);
    WARPPACK_COMPAT_NAME(COMMONDX_INVALID_VALUE);
    WARPPACK_COMPAT_NAME(COMMONDX_INTERNAL_ERROR);
    WARPPACK_COMPAT_NAME(COMMONDX_COMPILATION_ERROR);
  }
  return "unknown";
}

/* NOLINTEND(modernize-*, readability-identifier-naming) */
#endif
