// What a reader of the manual has: a folder to work in, the guide's data, and a terminal.
#pragma once

#include "support/data.hpp"
#include "support/scratch_folder.hpp"

namespace manual {

/// An empty folder that is the current one for as long as it lives.
class working_folder {
 public:
  working_folder() { std::filesystem::current_path(folder_ / "."); }
  working_folder(const working_folder&) = delete;
  working_folder& operator=(const working_folder&) = delete;
  ~working_folder() {
    std::error_code ignored;
    std::filesystem::current_path(home_, ignored);
  }

 private:
  std::filesystem::path home_ = std::filesystem::current_path();
  warppack::test::scratch_folder folder_;
};

/// The weights.f32 of docs/guides/cuda.md, or nothing without real data. test_manual_kernels.py
/// checks that the guide saves these bytes.
inline warppack::test::bytes guide_weights() {
  const auto folder = warppack::test::real_data();
  const auto model = folder / "formats/silero_vad_16k.safetensors";
  if (folder.empty() || !std::filesystem::exists(model)) return {};
  const auto file = warppack::test::read_file(model);
  const auto tensor = std::span(file).subspan(710'848, 262'144);
  return {tensor.begin(), tensor.end()};
}

template <class Run>
std::string printed_by(const Run& run) {
  testing::internal::CaptureStdout();
  try {
    run();
  } catch (const std::exception& failure) {
    return testing::internal::GetCapturedStdout() + "exception: " + failure.what();
  }
  return testing::internal::GetCapturedStdout();
}

}  // namespace manual
