#include "bench/device/mathdx.hpp"

#include <dlfcn.h>

#include "warppack/compat/nvcompdx.h"

namespace warppack::bench {
namespace {

template <class Function, class... Arguments>
void call(void* library, const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) throw error(error_kind::io, "libmathdx has no ", name);
  if (const auto status = function(arguments...); status != COMMONDX_SUCCESS) {
    throw error(error_kind::usage, name, " gave ", commondxStatusToStr(status));
  }
}

}  // namespace

// The compatibility header has libmathdx's signatures and values, so NVIDIA's is not needed.
#define MATHDX(name, ...) call<decltype(name)>(loaded, #name, __VA_ARGS__)

generated_function generate_with_mathdx(const std::filesystem::path& library, const recipe& wanted,
                                        u32 sm) {
  void* const loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr) throw error(error_kind::io, "cannot load libmathdx: ", dlerror());

  nvcompdxDescriptor descriptor = 0;
  MATHDX(nvcompdxCreateDescriptor, &descriptor);
  const auto set = [&](nvcompdxOperatorType which, long long value) {
    MATHDX(nvcompdxSetOperatorInt64, descriptor, which, value);
  };
  const bool compresses = wanted.way == codegen::direction::compress;
  set(NVCOMPDX_OPERATOR_ALGORITHM,
      wanted.codec == codegen::algorithm::lz4 ? NVCOMPDX_ALGORITHM_LZ4 : NVCOMPDX_ALGORITHM_ANS);
  set(NVCOMPDX_OPERATOR_DIRECTION,
      compresses ? NVCOMPDX_DIRECTION_COMPRESS : NVCOMPDX_DIRECTION_DECOMPRESS);
  set(NVCOMPDX_OPERATOR_DATATYPE, wanted.type == dtype::u8 ? COMMONDX_R_8UI : COMMONDX_R_16F);
  set(NVCOMPDX_OPERATOR_SM, sm);
  set(NVCOMPDX_OPERATOR_EXECUTION,
      wanted.is_warp() ? COMMONDX_EXECUTION_WARP : COMMONDX_EXECUTION_BLOCK);
  if (compresses) set(NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE, device_chunk_bytes);
  if (!wanted.is_warp()) {
    const long long dimensions[] = {wanted.threads, 1, 1};
    MATHDX(nvcompdxSetOperatorInt64s, descriptor, NVCOMPDX_OPERATOR_BLOCK_DIM, 3, dimensions);
  }
  MATHDX(nvcompdxSetOptionStr, descriptor, COMMONDX_OPTION_SYMBOL_NAME, generated_symbol);

  const auto trait = [&](nvcompdxTraitType which) {
    long long value = 0;
    MATHDX(nvcompdxGetTraitInt64, descriptor, which, &value);
    return static_cast<u32>(value);
  };
  generated_function made{{trait(NVCOMPDX_TRAIT_SHMEM_SIZE_GROUP),
                           trait(NVCOMPDX_TRAIT_TMP_SIZE_GROUP),
                           compresses ? trait(NVCOMPDX_TRAIT_MAX_COMP_CHUNK_SIZE) : 0,
                           {}},
                          {}};
  auto& [major, minor, patch] = made.needs.version;
  MATHDX(nvcompdxGetVersion, &major, &minor, &patch);

  std::size_t size = 0;
  MATHDX(nvcompdxGetLTOIRSize, descriptor, &size);
  MATHDX(nvcompdxGetLTOIR, descriptor, size, made.parts.emplace_back(size).data());
  MATHDX(nvcompdxGetUniversalFATBINSize, descriptor, &size);
  MATHDX(nvcompdxGetUniversalFATBIN, descriptor, size, made.parts.emplace_back(size).data());
  MATHDX(nvcompdxDestroyDescriptor, descriptor);
  return made;
}

}  // namespace warppack::bench
