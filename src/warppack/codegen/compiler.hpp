// NVRTC and nvJitLink, with warppack's device headers built in. Nothing here needs a GPU or a file,
// and threads may call it at the same time.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "warppack/core/error.hpp"

namespace warppack::codegen {

/// Compiled code: LTO-IR, a fatbin or a cubin.
using image = std::vector<std::byte>;

/// Thrown when compiling or linking fails. The message contains the log.
struct compilation_error : error {
  /// @cond INTERNAL
  compilation_error(std::string_view failure, std::string_view log)
      : error(error_kind::usage, failure, log.empty() ? "" : ":\n", log) {}
  /// @endcond
};

/// A header that is passed to NVRTC in memory.
struct header {
  const char* name;  ///< The name in the `#include` line.
  const char* text;  ///< The contents.
};

/// Returns `<warppack/device/codec.cuh>` and all that it includes, for `nvrtcCreateProgram`.
std::span<const header> device_headers();

/// Returns `sm`, such as 900 for compute capability 9.0. Throws a usage error unless both NVRTC and
/// warppack support it.
u32 checked_sm(u64 sm);

/// Compiles CUDA C++20 to LTO-IR. The source may include `device_headers()` and `headers`. Throws
/// `compilation_error`. Compiling and linking are thread-safe, and need no GPU and no files.
image compile(const std::string& source, u32 sm, std::span<const std::string> options = {},
              std::span<const header> headers = {});

/// Like `compile`, but makes a cubin from a source that needs no linking.
image compile_to_cubin(const std::string& source, u32 sm, std::span<const std::string> options = {},
                       std::span<const header> headers = {});

/// Links and optimises LTO-IR and fatbins into one cubin. Throws `compilation_error`.
image link(std::span<const image> parts, u32 sm);

/// Returns LTO-IR, for every supported GPU, of the function that all generated code shares:
///
///     extern "C" __device__ const char* warppack_explain_chunk_status(int status);
std::span<const std::byte> universal_fatbin();

}  // namespace warppack::codegen
