// NVRTC and nvJitLink, with warppack's device headers built in. Nothing here needs a GPU or a file,
// and threads may call it at the same time.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "warppack/core/error.hpp"

namespace warppack::codegen {

/// LTO-IR, a fatbin or a cubin.
using image = std::vector<std::byte>;

/// Its message holds the compiler's or the linker's log.
struct compilation_error : error {
  compilation_error(std::string_view failure, std::string_view log)
      : error(error_kind::usage, failure, log.empty() ? "" : ":\n", log) {}
};

struct header {
  const char* name;  ///< As it is included.
  const char* text;
};

/// All that <warppack/device/codec.cuh> needs, for `nvrtcCreateProgram`.
std::span<const header> device_headers();

/// Throws a usage error unless NVRTC and warppack both support `sm`, such as 900.
u32 checked_sm(u64 sm);

/// Compiles CUDA C++20 to LTO-IR. It may include the device headers and `headers`. Throws
/// `compilation_error`.
image compile(const std::string& source, u32 sm, std::span<const std::string> options = {},
              std::span<const header> headers = {});

/// The same for a source that needs nothing linked to it.
image compile_to_cubin(const std::string& source, u32 sm, std::span<const std::string> options = {},
                       std::span<const header> headers = {});

/// Links and optimises LTO-IR and fatbins into one cubin. Throws `compilation_error`.
image link(std::span<const image> parts, u32 sm);

/// LTO-IR for every supported card of what all generated functions share:
///
///   extern "C" __device__ const char* warppack_explain_chunk_status(int status);
std::span<const std::byte> universal_fatbin();

}  // namespace warppack::codegen
