// What the fuzzers run. A target is a plain function of bytes, so the tests replay it without them.
#pragma once

#include "support/data.hpp"

namespace warppack::test {

using fuzz_input = std::span<const std::byte>;

struct fuzz_target {
  std::string_view name;
  /// Returns whether the input was accepted. A fault is a failed expectation, an exception or a
  /// sanitizer's report.
  bool (*run)(fuzz_input);
  /// Inputs that it accepts.
  std::vector<bytes> (*seeds)();
};

bool fuzz_frame(fuzz_input input);
bool fuzz_frame_on_fibers(fuzz_input input);
bool fuzz_wpk_file(fuzz_input input);
bool fuzz_foreign_file(fuzz_input input);
bool fuzz_chunk(fuzz_input input);
bool fuzz_foreign_chunk(fuzz_input input);
bool fuzz_pipeline(fuzz_input input);

std::vector<bytes> frame_seeds();
std::vector<bytes> wpk_file_seeds();
std::vector<bytes> foreign_file_seeds();
std::vector<bytes> chunk_seeds();
std::vector<bytes> foreign_chunk_seeds();
std::vector<bytes> pipeline_seeds();

inline constexpr std::array<fuzz_target, 7> fuzz_targets{{
    {"frame", fuzz_frame, frame_seeds},
    {"frame_on_fibers", fuzz_frame_on_fibers, frame_seeds},
    {"wpk_file", fuzz_wpk_file, wpk_file_seeds},
    {"foreign_file", fuzz_foreign_file, foreign_file_seeds},
    {"chunk", fuzz_chunk, chunk_seeds},
    {"foreign_chunk", fuzz_foreign_chunk, foreign_chunk_seeds},
    {"pipeline", fuzz_pipeline, pipeline_seeds},
}};

}  // namespace warppack::test
