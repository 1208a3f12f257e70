// The ceiling of the suite `files`: moving a file's bytes to or from the GPU with no coding.
#pragma once

#include <filesystem>

#include "bench/measure.hpp"

namespace warppack::bench {

/// Each is the median of the fastest of several ways, with 1 to 16 threads.
double seconds_to_upload(const std::filesystem::path& file);
/// To a new file, with a sync.
double seconds_to_download(u64 bytes, const std::filesystem::path& file);

/// The median of `write`, which finds no such file. Removing it is not timed.
double median_of_writing(const std::filesystem::path& file, const action& write);

}  // namespace warppack::bench
