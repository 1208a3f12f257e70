#include <filesystem>
#include <iostream>

#include "cli/command_line.hpp"
#include "cli/folders.hpp"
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
  return complain("out of memory", failed);
} catch (const std::exception& failure) {
  return complain(failure.what(), failed);
}

bool is_folder(const std::string& input) {
  std::error_code ignored;
  return input != "-" && std::filesystem::is_directory(input, ignored);
}

exit_status execute(command run, const options& given) {
  const bool takes_folder = run != benchmark && is_folder(given.input);
  const exit_status status = takes_folder ? run_on_folder(run, given) : run_on_file(run, given);
  if (!std::cout.flush()) throw error(error_kind::io, "standard output: cannot write");
  return status;
}

std::vector<std::string> files_of(const invocation& asked) {
  std::vector<std::string> files;
  for (const std::string& input : asked.inputs) {
    if (!asked.is_recursive || !is_folder(input)) {
      files.push_back(is_folder(input) ? ending_in_its_name(input) : input);
      continue;
    }
    for (std::string& found : files_under(input, asked.run)) files.push_back(std::move(found));
  }
  return files;
}

void refuse_one_for_several(const invocation& asked, std::span<const std::string> files) {
  const options& given = asked.given;
  if (given.against) throw error(error_kind::usage, "--against accepts only one input");
  if (asked.run != compress && asked.run != decompress) return;
  if (given.output.empty()) return refuse_clashing_outputs(given, files, asked.run == compress);
  if (given.output != "-") {
    throw error(error_kind::usage, "-o names one output, and there are several inputs");
  }
  if (asked.run == compress && given.format != "lz4") {
    throw error(error_kind::usage, ".wpk files cannot be concatenated; give one input, or use tar");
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
