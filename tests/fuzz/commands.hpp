// The program's commands, called on a file that holds a fuzzer's input.
#pragma once

#include <iostream>

#include "cli/region.hpp"
#include "fuzz/checks.hpp"
#include "support/scratch_folder.hpp"

namespace warppack::test {

namespace program = warppack::cli;

/// The same for a name throughout the process, and free of any earlier file.
inline std::string fresh_path(const std::string& name) {
  static const scratch_folder folder;
  std::filesystem::remove(folder / name);
  return folder / name;
}

inline program::options options_for_file(fuzz_input contents) {
  program::options given;
  given.input = fresh_path("input");
  given.device = "cpu";
  given.threads = 1;
  write_file(given.input, contents);
  return given;
}

/// Takes what is printed while it lives, and expects it to be printable.
class watched_output {
 public:
  watched_output() = default;
  watched_output(const watched_output&) = delete;
  watched_output& operator=(const watched_output&) = delete;
  ~watched_output() {
    std::cout.rdbuf(out_);
    std::cerr.rdbuf(err_);
    expect_printable(text_.view());
  }

 private:
  std::stringbuf text_;
  std::streambuf* out_ = std::cout.rdbuf(&text_);
  std::streambuf* err_ = std::cerr.rdbuf(&text_);
};

inline bool command_succeeds(program::exit_status (*command)(const program::options&,
                                                             io::input_file&),
                             program::options given) {
  given.quiet = io::is_terminal(stderr);  // The progress bar has control characters of its own.
  const watched_output watched;
  io::input_file input(given.input);
  program::exit_status status = program::failed;
  is_accepted([&] { status = command(given, input); });
  return status == program::done;
}

/// What `decompress` would write, or nothing if it refuses.
inline std::optional<bytes> restored_by_program(program::options given) {
  given.quiet = true;
  io::input_file input(given.input);
  program::device chosen(given);
  program::progress shown(given, input);
  bytes values;
  const program::value_sink sink{
      [&](fuzz_input more) { values.insert(values.end(), more.begin(), more.end()); },
      [](u64) { ADD_FAILURE() << "values were lost with no error"; }};
  const bool accepted = is_accepted([&] {
    if (given.region) {
      program::restore_region(given, input, chosen, shown, sink);
    } else {
      program::restore(given, input, chosen, false, shown, sink);
    }
  });
  return accepted ? std::optional(values) : std::nullopt;
}

/// Verifies and inspects. Returns whether the file is sound.
inline bool verify_and_inspect(program::options given) {
  const bool is_sound = command_succeeds(program::verify, given);
  given.json = std::filesystem::file_size(given.input) % 32 < 16;
  EXPECT_TRUE(command_succeeds(program::inspect, given) || !is_sound);
  return is_sound;
}

}  // namespace warppack::test
