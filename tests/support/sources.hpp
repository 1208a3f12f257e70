#pragma once

#include <filesystem>

namespace warppack::test {

/// The checkout's tests/, as it was when this program was built.
std::filesystem::path sources_folder();

}  // namespace warppack::test
