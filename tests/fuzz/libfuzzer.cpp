// libFuzzer's way in. It leaves the arguments that start with two dashes to us:
//   --target=NAME    what to run; without it, the names are printed
//   --seeds=FOLDER   where to write that target's seeds first
#include <iostream>

#include "fuzz/targets.hpp"

namespace warppack::test {
namespace {

const fuzz_target* chosen_fuzz_target = nullptr;

std::string argument_after(std::string_view start, std::span<char* const> arguments) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(start)) return std::string(argument.substr(start.size()));
  }
  return "";
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char** const* values) {
  const std::span arguments(*values, *count);
  const std::string name = argument_after("--target=", arguments);
  const auto* const found = std::ranges::find(fuzz_targets, name, &fuzz_target::name);
  if (found == fuzz_targets.end()) {
    for (const fuzz_target& target : fuzz_targets) std::cout << target.name << '\n';
    std::exit(name.empty() ? 0 : 2);
  }
  chosen_fuzz_target = found;
  if (const std::string folder = argument_after("--seeds=", arguments); !folder.empty()) {
    u64 number = 0;
    for (const bytes& seed : found->seeds()) write_file(concat(folder, "/seed-", number++), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  chosen_fuzz_target->run({data, size});
  if (testing::Test::HasFailure()) std::abort();
  return 0;
}

}  // namespace warppack::test
