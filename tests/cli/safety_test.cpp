// Whatever stops the program, and whatever a file calls its arrays, no other file suffers.
#include <fcntl.h>
#include <unistd.h>

#include "cli/shell.hpp"
#include "support/containers.hpp"

namespace warppack::test {
namespace {

class cli_safety : public in_shell {
 protected:
  struct writing_command {
    std::string start;  ///< The input and the output follow.
    std::string input;
  };

  /// Every command that writes.
  const std::array<writing_command, 4> commands{{{"compress --pipeline store", "in"},
                                                 {"compress --format lz4", "in"},
                                                 {"decompress", "in.wpk"},
                                                 {"decompress --salvage", "in.lz4"}}};
  const bytes earlier = generate(pattern::skewed, dtype::u8, 5000);

  void SetUp() override {
    put("in", generate(pattern::uniform, dtype::u8, 300'000));
    put("out", earlier);
    succeeds(
        "warppack compress in --pipeline store && warppack compress in --format lz4 && "
        "mkfifo pipe && cksum in in.wpk in.lz4 out > sums");
  }

  /// The inputs and the earlier output must stay whole.
  void is_stopped(const std::string& script, int status, const std::string& message) const {
    is_refused(script, status, message);
    succeeds("cksum in in.wpk in.lz4 out | cmp - sums");
  }

  /// The pipe holds less than is sent, so the program has opened its output when the signal comes.
  static std::string signalled(const writing_command& command, const char* signal) {
    return concat("warppack ", command.start, " pipe -fo out & exec 3>pipe; head -c 250000 ",
                  command.input, " >&3; kill -", signal, " $!; wait $!");
  }

  bool has_unnamed_files() const {
#ifdef O_TMPFILE
    return close(open((folder / "").c_str(), O_TMPFILE | O_WRONLY, 0600)) == 0;
#else
    return false;
#endif
  }
};

TEST_F(cli_safety, a_full_disk_or_a_closed_pipe_is_an_error) {
  for (const auto& [start, input] : commands) {
    const std::string command = concat("warppack ", start, ' ', input);
    is_stopped(command + " -o /dev/full", 1, "cannot write: No space left");
    is_stopped("ulimit -f 20; " + command + " -fo out", 1, "out: cannot write");
    is_stopped(command + " -o - | true", 1, "cannot write: Broken pipe");
  }
  is_stopped("ulimit -f 20; warppack decompress in.wpk --region 9: -fo out", 1, "cannot write");
  is_stopped("warppack inspect in.wpk > /dev/full", 1, "standard output: cannot write");
}

TEST_F(cli_safety, an_interrupt_leaves_nothing_behind) {
  for (const writing_command& command : commands) {
    is_stopped(signalled(command, "TERM"), 128 + 15, "");
  }
}

TEST_F(cli_safety, a_kill_leaves_nothing_behind) {
  const std::string then = has_unnamed_files() ? "" : "; s=$?; rm .warppack-*.partial; exit $s";
  for (const writing_command& command : commands) {
    is_stopped(signalled(command, "KILL") + then, 128 + 9, "");
  }
}

TEST_F(cli_safety, a_name_from_a_file_is_escaped_and_is_never_a_path) {
  const auto tensor = [](const std::string& name, u32 at) {
    return concat('"', name, R"(":{"dtype":"F32","shape":[2000],"data_offsets":[)", at, ',',
                  at + 8000, "]}");
  };
  const std::string path = folder / "out";
  put("t", safetensors(concat('{', tensor(R"(\u001b[2J\u009b\r)", 0), ',', tensor(path, 8000), '}'),
                       generate(pattern::walk, dtype::f32, 4000)));
  for (const char* command :
       {"compress t --abs 0.1", "bench t --device cpu", "inspect t.wpk", "inspect t.wpk --json",
        "verify t.wpk --against t", "decompress t.wpk --region 0 -o none"}) {
    const shell_result result = run(concat("warppack ", command, " 2>&1"));
    EXPECT_THAT(result.out, testing::HasSubstr("1b[2J")) << command;
    EXPECT_EQ(result.out.find_first_of("\x1b\x9b\r"), std::string::npos) << command;
  }

  const auto names = folder.names();
  succeeds(
      concat("warppack decompress -f t.wpk --name '", path, "' && warppack decompress -f t.wpk"));
  EXPECT_EQ(folder.names(), names);
  EXPECT_TRUE(same_bytes(get("out"), earlier));
}

}  // namespace
}  // namespace warppack::test
