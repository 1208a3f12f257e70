#include <filesystem>
#include <iostream>

#include "cli/command_line.hpp"
#include "cli/inputs.hpp"

namespace warppack::cli {
namespace {

exit_status complain(const std::string& message, exit_status status) {
  std::cerr << "warppack: " << message << '\n';
  return status;
}

template <class Work>
exit_status status_of(const Work& work) try {
  return work();
} catch (const error& failure) {
  return complain(failure.what(), failure.kind() == error_kind::usage ? bad_usage : failed);
} catch (const std::bad_alloc&) {
  return complain("too little memory", failed);
} catch (const std::exception& failure) {
  return complain(failure.what(), failed);
}

exit_status execute(command run, const options& given) {
  io::input_file input(given.input);
  try {
    const exit_status status = run(given, input);
    if (!std::cout.flush()) throw error(error_kind::io, "standard output: cannot write");
    return status;
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data && failure.kind() != error_kind::unsupported) throw;
    return complain(concat(input.name(), ": ", failure.what()), failed);
  }
}

std::vector<std::string> files_of(const invocation& asked) {
  std::vector<std::string> files;
  for (const std::string& input : asked.inputs) {
    if (std::error_code ignored;
        !asked.is_recursive || !std::filesystem::is_directory(input, ignored)) {
      files.push_back(input);
      continue;
    }
    const bool compressed = asked.run != compress && asked.run != benchmark;
    for (std::string& found : files_under(input, compressed)) files.push_back(std::move(found));
  }
  return files;
}

void refuse_one_for_several(const invocation& asked, std::span<const std::string> files) {
  const options& given = asked.given;
  if (given.against) throw error(error_kind::usage, "--against goes with one input");
  if (asked.run != compress && asked.run != decompress) return;
  if (given.output.empty()) return refuse_clashing_outputs(given, files, asked.run == compress);
  if (given.output != "-") {
    throw error(error_kind::usage, "-o names one output, and there are several inputs");
  }
  if (asked.run == compress && given.format != "lz4") {
    throw error(error_kind::usage, ".wpk files cannot be joined; give one input, or use tar");
  }
}

/// An input that fails does not stop the others.
exit_status run(std::vector<std::string> words) {
  const std::optional<invocation> asked = read_command_line(std::move(words));
  if (!asked) return done;
  const std::vector<std::string> files = files_of(*asked);
  if (files.size() > 1) refuse_one_for_several(*asked, files);
  io::install_signal_handlers();
  options given = asked->given;
  exit_status worst = done;
  for (const std::string& file : files) {
    given.input = file;
    worst = std::max(worst, status_of([&] { return execute(asked->run, given); }));
  }
  return worst;
}

}  // namespace
}  // namespace warppack::cli

int main(int argc, char** argv) {
  return warppack::cli::status_of([&] { return warppack::cli::run({argv + 1, argv + argc}); });
}
