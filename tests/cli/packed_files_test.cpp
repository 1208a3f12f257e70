// .zst and .gz files, as the zstd and gzip tools write them.
#include "cli/shell.hpp"

namespace warppack::test {
namespace {

using testing::HasSubstr;

class packed_files : public in_shell {
 protected:
  bytes values = generate(pattern::phrases, dtype::u8, 300'000);

  void SetUp() override {
    if (run("command -v zstd && command -v gzip").status != 0) GTEST_SKIP() << "no zstd or gzip";
    std::ranges::copy(generate(pattern::uniform, dtype::u8, 300'000), std::back_inserter(values));
    put("in", values);
  }
};

/// Its parameter is the tool.
class each_packer : public packed_files, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    packed_files::SetUp();
    if (!IsSkipped()) succeeds(GetParam() + " <in >packed");
  }

  static bool is_zstd() { return GetParam() == "zstd"; }
  static std::string extension() { return is_zstd() ? ".zst" : ".gz"; }
};
INSTANTIATE_TEST_SUITE_P(cli, each_packer, testing::Values("zstd", "gzip"),
                         [](const auto& instance) { return instance.param; });

TEST_P(each_packer, files_and_pipes_come_back) {
  for (const char* level : {" -1", " -9"}) {
    succeeds(concat(GetParam(), level, " -c in >x && warppack -df x -o out && cmp in out"));
    succeeds(concat("cat in | ", GetParam(), level, " | warppack -d | cmp - in"));
  }
  succeeds(GetParam() + " </dev/null >x && warppack -df x -o out && test -f out -a ! -s out");
}

TEST_P(each_packer, joined_files_come_back_joined) {
  succeeds(GetParam() + " </dev/null >empty && cat empty packed empty packed >x");
  succeeds("warppack -dc x | cmp - <(cat in in)");
  EXPECT_THAT(succeeds("warppack inspect x").out,
              HasSubstr(concat(is_zstd() ? "4 frames" : "4 members", "\n  content: 1200000 ")));
  EXPECT_THAT(succeeds("cat x | warppack inspect - --json").out,
              HasSubstr("\"content_bytes\": 1200000"));
}

TEST_P(each_packer, content_may_end_with_a_piece_or_just_after_it) {
  for (const u64 size : {8 << 20, (8 << 20) + 1}) {
    succeeds(concat("head -c ", size, " <(yes words) >long && ", GetParam(),
                    " <long | warppack -d | cmp - long"));
  }
}

TEST_P(each_packer, outputs_are_named_after_their_inputs) {
  const std::string tar = is_zstd() ? "b.tzst" : "b.tgz";
  succeeds(concat("cp packed a.txt", extension(), " && cp packed ", tar));
  succeeds(concat("warppack -d --rm a.txt", extension(), ' ', tar));
  succeeds("cmp a.txt in && cmp b.tar in");
  EXPECT_THAT(folder.names(), testing::UnorderedElementsAre("in", "packed", "a.txt", "b.tar"));
  succeeds(concat("cp packed c.tar", extension(), " && cp packed c", tar.substr(1)));
  is_refused("warppack -df c.t*", 2, "nothing was done");
  is_refused("warppack -d packed", 2, "name the output with -o");
}

TEST_P(each_packer, a_cut_leaves_no_file) {
  const bytes whole = get("packed");
  for (const u64 size : {u64{4}, u64{9}, whole.size() / 2, whole.size() - 4, whole.size() - 1}) {
    put("x", std::span(whole).first(size));
    is_refused("warppack -d x -o out", 1, "at byte 0 is cut short");
    is_refused("cat x | warppack -t", 1, "cut short");
    is_refused("warppack -l x", 1, "cut short");
  }
  succeeds("cat packed <(head -c 1 packed) >x");
  is_refused("warppack -d x -o out", 1, concat("at byte ", whole.size(), " is cut short"));
}

TEST_P(each_packer, damage_leaves_no_file_but_can_be_salvaged) {
  bytes damaged = get("packed");
  damaged[damaged.size() - 1000] ^= std::byte{1};
  put("bad", damaged);
  succeeds("cat packed bad >x");
  is_refused("warppack -d --rm x -o out", 1, concat("at byte ", damaged.size(), " is damaged"));
  is_refused("warppack verify x", 1, "has 1 error");
  const shell_result salvaged = run("warppack decompress --salvage x -o out");
  EXPECT_EQ(salvaged.status, 1);
  EXPECT_THAT(salvaged.err, HasSubstr("so bytes 600000 to "));
  succeeds("cmp -n 600000 in out");
}

TEST_P(each_packer, trailing_zeros_are_padding_and_other_bytes_are_reported) {
  succeeds("cat packed <(head -c 300000 /dev/zero) >x && warppack -dc x | cmp - in");
  succeeds("printf '!' >>x");
  const shell_result result = run("warppack -dq --rm x -o out");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("is left out (300001 bytes)"));
  succeeds("cmp in out && test -f x");
  is_refused("warppack -t x", 1, "left out");
  is_refused("warppack -l x", 1, "left out");
}

TEST_P(each_packer, verify_compares_and_options_for_arrays_are_refused) {
  EXPECT_THAT(succeeds("warppack verify packed --against in").err,
              HasSubstr("is intact and equals"));
  is_refused("warppack verify packed --against packed", 1, "errors");
  const std::string subject = concat("a ", extension(), " file has no ");
  is_refused("warppack decompress packed -o out --name a", 2, subject + "names");
  is_refused("warppack decompress packed -o out --region 0:1", 2, subject + "shape");
  is_refused("warppack -d packed -o out.npy", 2, subject + "dtype");
  is_refused("warppack -d packed -o out.safetensors", 2, subject + "dtype");
}

TEST_P(each_packer, compressing_keeps_such_files_as_they_are) {
  const std::string name = "a" + extension();
  succeeds(concat("mkdir d && cp packed d/", name, " && cp in d/b && cp -r d original"));
  is_refused("warppack compress in -o " + name, 2, "give it another name");
  succeeds("warppack packed && warppack -dc packed.wpk | cmp - packed");
  succeeds("warppack d && warppack -t d.wpk && warppack -d d.wpk -o again && diff -r d again");
  succeeds(concat("warppack -r --rm d && test -f d/", name, ".wpk"));
  succeeds("warppack -dr --rm d && diff -r d original");
  succeeds("warppack -r d && warppack -drf --rm d && diff -r d original");
}

TEST_P(each_packer, recursion_reads_such_files) {
  const std::string path = "d/e/a" + extension();
  succeeds(concat("mkdir -p d/e && cp in d/b && head -c 99 packed >", path));
  is_refused("warppack -tr d", 1, "cut short");
  succeeds(concat("cp packed ", path, " && warppack -dr d && cmp d/e/a in && cmp d/b in"));
}

TEST_F(packed_files, skippable_frames_may_stand_anywhere_in_a_zst_file) {
  succeeds(R"(zstd -q in && { printf '\x5a\x2a\x4d\x18\xc0\x27\x09\0'; cat in; } >skip)");
  succeeds("cat skip skip in.zst skip in.zst skip >x && cat in in >both");
  succeeds("warppack -dc x | cmp - both && cat x | warppack -d | cmp - both");
  EXPECT_THAT(succeeds("warppack -l x").out, HasSubstr("2 frames"));
  for (const char* cut : {"head -c 99 x", "head -c -1 x"}) {
    is_refused(concat(cut, " | warppack -d -o out"), 1, "cut short");
  }
}

TEST_F(packed_files, zstd_windows_have_a_limit) {
  succeeds("cat in | zstd --long=29 | warppack -d | cmp - in");
  is_refused("cat in | zstd --long=30 | warppack -d -o out", 1, "window of over 512 MiB");
}

TEST_F(packed_files, zstd_dictionaries_are_refused) {
  succeeds(R"(printf '\x28\xb5\x2f\xfd\x21\x07\x02\x11\0\0hi' >x.zst)");
  is_refused("warppack -d x.zst", 1, "needs a dictionary");
}

}  // namespace
}  // namespace warppack::test
