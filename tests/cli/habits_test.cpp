// The program as people who know zstd call it.
#include "cli/shell.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::test {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

class cli_habits : public in_shell {
 protected:
  void SetUp() override {
    put("a", generate(pattern::phrases, dtype::u8, 90'000));
    put("b", generate(pattern::skewed, dtype::u8, 999));
  }
};

TEST_F(cli_habits, take_several_inputs_and_go_on_after_one_that_fails) {
  const shell_result result =
      run("mv b '[b,c]' && cp a ./-a && warppack compress a none '[b,c]' -- -a");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("none: cannot open"));
  succeeds(
      "warppack -t ./*.wpk && warppack -dc -- a.wpk '[b,c].wpk' -a.wpk | cmp - <(cat a '[b,c]' a)");
  is_refused("warppack -f a ./-a -o both", 2, "several inputs");
  is_refused("warppack -c a ./-a", 2, "cannot be concatenated");
  is_refused("warppack -T2 verify a.wpk", 2, "comes before its options");
  is_refused("warppack compres a", 2, "no such command or file");
}

TEST_F(cli_habits, go_through_folders_but_not_links) {
  succeeds(
      "mkdir -p d/e && cp a d && cp b d/e && : > d/empty && ln -s ../a d/link && ln -s .. d/up && "
      "cp -a d copy");
  EXPECT_EQ(succeeds("warppack -r --rm d && warppack -r d && find d -type f | sort").out,
            "d/a.wpk\nd/e/b.wpk\nd/empty.wpk\n");
  succeeds("warppack decompress -r --rm d && diff -r --no-dereference d copy && test ! -e a.wpk");
  is_refused("warppack -d d -o restored", 1, "not a compressed folder");
}

TEST_F(cli_habits, remove_an_input_only_when_its_output_is_safe) {
  succeeds("warppack --rm -c a > /dev/null && warppack --rm a -o /dev/null && warppack -k --rm a");
  is_refused("warppack --rm a", 1, "already exists");
  is_refused("ulimit -f 1; warppack --rm -f a", 1, "cannot write");
  is_refused("warppack decompress --rm a.wpk --region 0:5 -o part", 2, "--rm needs all");
  succeeds("head -c 500 a.wpk > cut.wpk && warppack --rm b");
  is_refused("warppack -d --rm cut.wpk", 1, "cut short");
  EXPECT_THAT(folder.names(), UnorderedElementsAre("a", "a.wpk", "b.wpk", "cut.wpk"));
}

TEST_F(cli_habits, let_no_output_replace_an_input_or_another_output) {
  succeeds("warppack a -o x.wpk && warppack b -o x.lz4 && cp b a.wpk && ln -s a link");
  is_refused("warppack -df --rm x.wpk ./x.lz4", 2, "another's output");
  is_refused("warppack -f --rm a a.wpk", 2, "also an input");
  EXPECT_THAT(run("warppack --rm link").err, HasSubstr("not removed"));
  succeeds("test -L link && cmp a.wpk b");
}

TEST_F(cli_habits, levels_are_presets) {
  for (const auto& [level, preset] : {std::pair{"-1", "fast"},
                                      {"--fast", "fast"},
                                      {"-3 -T2", "auto"},
                                      {"-k19T0", "small"},
                                      {"-1 --best", "small"},
                                      {"-zv --ultra -22 --long=27", "small"},
                                      {"--fast=3", "fast"}}) {
    succeeds(concat("cmp <(warppack -c ", level, " a) <(warppack compress a -o - --pipeline ",
                    preset, ")"));
  }
  succeeds("head -c 400 a > f && warppack f --dtype f32 --abs 1 --fill -9 -T 1");
  is_refused("warppack -23 a", 2, "--level");
  is_refused("warppack -3 --pipeline ans a", 2, "excludes");
}

TEST_F(cli_habits, serve_tar_in_silence) {
  for (const char* program : {"warppack", "'warppack -1 -T2'", "'warppack --format lz4'"}) {
    const std::string tar = concat("tar -I ", program);
    EXPECT_EQ(succeeds(concat(tar, " -cf t a b && ", tar, " -xOf t | cmp - <(cat a b)")).err, "");
  }
}

TEST_F(cli_habits, pass_over_an_unfinished_append_that_verify_reports) {
  succeeds("warppack a");
  {
    io::output_file output(folder / "a.wpk", io::output_file::in_place{});
    io::wpk_writer writer = io::wpk_writer::appending(output);
    const bytes values = get("b");
    const io::array_source source{{"b", dtype::u8, shape{values.size()}}, values};
    cpu_executor host;
    writer.add_metadata(R"({"step": 2})");
    writer.add_arrays({&source, 1}, host);
    writer.finish();
    output.commit();
  }
  succeeds("warppack -t a.wpk && cat a.wpk | warppack -d | cmp - <(cat a b)");
  EXPECT_THAT(succeeds("warppack -l a.wpk").out, HasSubstr(R"(metadata: {"step":2})"));
  EXPECT_THAT(run("warppack -d --rm a.wpk -o both").err, HasSubstr("not removed"));
  succeeds("truncate -s -20 a.wpk && warppack -dc a.wpk | cmp - a");
  is_refused("warppack -df --rm a.wpk", 1, "--rm would lose");
  is_refused("warppack verify a.wpk", 1, "of an append that is unfinished");
  succeeds("(warppack decompress --salvage -c a.wpk || true) | cmp - both");
}

TEST_F(cli_habits, write_the_same_to_memory_on_any_number_of_threads) {
  if (!std::filesystem::is_directory("/dev/shm")) GTEST_SKIP() << "no /dev/shm";
  put("large", generate(pattern::uniform, dtype::u8, 5'000'001));
  succeeds(
      "m=$(mktemp -d -p /dev/shm) && trap 'rm -r $m' EXIT && warppack -1 -T1 large && "
      "warppack -1 -T5 large -o $m/x.wpk && cmp large.wpk $m/x.wpk && "
      "warppack -d -T5 $m/x.wpk && cmp large $m/x");
}

TEST_F(cli_habits, write_the_same_to_memory_within_a_bound) {
  if (!std::filesystem::is_directory("/dev/shm")) GTEST_SKIP() << "no /dev/shm";
  // The ends of the range lie in parts that different threads read.
  std::vector<float> values(3'000'000);
  for (u32 i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * 2654435761U >> 22);
  values[5] = -7;
  values[2'999'990] = 2000;
  put("large", bytes_of(values));
  for (const char* bound : {"--abs 0.1", "--rel 1e-4"}) {
    const auto made = succeeds(concat(
        "m=$(mktemp -d -p /dev/shm) && trap 'rm -r $m' EXIT && w='warppack large --dtype f32 ",
        bound, "' && $w -qf -T1 && $w -T5 -o $m/x.wpk && cmp large.wpk $m/x.wpk && ",
        "warppack verify -q $m/x.wpk --against large"));
    EXPECT_THAT(made.err, testing::HasSubstr("range -7 to 2000"));
  }
}

}  // namespace
}  // namespace warppack::test
