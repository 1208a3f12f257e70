// Runs the built program as a user would: from a shell, in a folder of its own.
#pragma once

#include <sys/wait.h>

#include "support/data.hpp"
#include "support/scratch_folder.hpp"

namespace warppack::test {

struct shell_result {
  int status;
  std::string out;
  std::string err;
};

class in_shell : public testing::Test {
 protected:
  shell_result run(const std::string& script) const {
    write_file(logs_ / "script", std::as_bytes(std::span(script)));
    // The program lies beside the tests.
    const auto programs =
        std::filesystem::canonical(testing::internal::GetArgvs()[0]).parent_path();
    const std::string command =
        concat("cd '", folder / "", "' && PATH='", programs.string(), "':$PATH bash -o pipefail '",
               logs_ / "script", "' </dev/null >'", logs_ / "out", "' 2>'", logs_ / "err", "'");
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, text_of(logs_ / "out"),
            text_of(logs_ / "err")};
  }

  shell_result succeeds(const std::string& script) const {
    shell_result result = run(script);
    EXPECT_EQ(result.status, 0) << script << '\n' << result.err;
    return result;
  }

  /// Also checks that the folder's files are what they were.
  void is_refused(const std::string& script, int status, const std::string& message) const {
    const auto before = folder.names();
    const shell_result result = run(script);
    EXPECT_EQ(result.status, status) << script;
    EXPECT_THAT(result.err, testing::HasSubstr(message)) << script;
    EXPECT_EQ(folder.names(), before) << script;
  }

  void put(const std::string& name, std::span<const std::byte> contents) const {
    write_file(folder / name, contents);
  }
  bytes get(const std::string& name) const { return read_file(folder / name); }

  scratch_folder folder;

 private:
  static std::string text_of(const std::string& path) {
    const bytes contents = read_file(path);
    return {reinterpret_cast<const char*>(contents.data()), contents.size()};
  }

  scratch_folder logs_;
};

}  // namespace warppack::test
