// nvCOMPDx as a peer, through the public C API of a libmathdx that is loaded at run time.
#pragma once

#include <filesystem>

#include "bench/device/builds.hpp"

namespace warppack::bench {

/// Its symbol is `generated_symbol`.
generated_function generate_with_mathdx(const std::filesystem::path& library, const recipe& wanted,
                                        u32 sm);

}  // namespace warppack::bench
