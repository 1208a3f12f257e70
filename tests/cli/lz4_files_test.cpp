// Against the `lz4` tool, and against liblz4's frame API where that is missing.
#include <lz4frame.h>

#include "cli/shell.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

using testing::HasSubstr;

class lz4_files : public in_shell, public testing::WithParamInterface<std::string> {
 protected:
  bytes values = generate(pattern::phrases, dtype::u8, 300'000);

  void SetUp() override {
    if (const auto why = cuda::why_unavailable(); why && GetParam() == "cuda")
      GTEST_SKIP() << "no GPU: " << *why;
    std::ranges::copy(generate(pattern::uniform, dtype::u8, 200'000), std::back_inserter(values));
    put("in", values);
  }

  static std::string program(const std::string& arguments) {
    return concat("warppack ", arguments, " --device ", GetParam());
  }

  bytes framed(LZ4F_frameInfo_t info) const {
    LZ4F_preferences_t preferences{};
    preferences.frameInfo = info;
    bytes frame(LZ4F_compressFrameBound(values.size(), &preferences));
    frame.resize(
        LZ4F_compressFrame(frame.data(), frame.size(), values.data(), values.size(), &preferences));
    return frame;
  }

  static LZ4F_frameInfo_t checked_blocks() {
    LZ4F_frameInfo_t info{};
    info.blockMode = LZ4F_blockIndependent;
    info.blockChecksumFlag = LZ4F_blockChecksumEnabled;
    info.contentSize = 1;
    return info;
  }
};
INSTANTIATE_TEST_SUITE_P(, lz4_files, testing::Values("cpu", "cuda"),
                         [](const auto& instance) { return instance.param; });

TEST_P(lz4_files, liblz4_reads_what_we_write) {
  succeeds(program("compress in --format lz4"));
  const bytes frame = get("in.lz4");
  EXPECT_LT(frame.size(), values.size() * 3 / 4);
  LZ4F_dctx* context = nullptr;
  ASSERT_EQ(LZ4F_createDecompressionContext(&context, LZ4F_VERSION), 0U);
  bytes restored(values.size());
  std::size_t written = restored.size();
  std::size_t read = frame.size();
  EXPECT_EQ(LZ4F_decompress(context, restored.data(), &written, frame.data(), &read, nullptr), 0U);
  LZ4F_freeDecompressionContext(context);
  EXPECT_TRUE(same_bytes(restored, values));
  succeeds(concat("rm in && ", program("decompress in.lz4")));
  EXPECT_TRUE(same_bytes(get("in"), values));
}

TEST_P(lz4_files, the_lz4_tool_reads_ours_and_we_read_all_of_its) {
  if (run("command -v lz4").status != 0) GTEST_SKIP() << "the lz4 tool is not installed";
  succeeds(concat(": > empty; for i in $(seq 70); do cat in; done > large\n",
                  "for f in empty large; do\n  cat $f | ",
                  program("compress - --format lz4 --dtype u32"),
                  " | lz4 -d | cmp - $f || exit\ndone"));
  succeeds(
      concat("for how in -B4 -B5 -B6 '-B7 -BX' '-B4 -BD' '-B5 -BD -9' --content-size "
             "--no-frame-crc -l; do\n"
             "  lz4 -qc $how in >> all.lz4 && cat in >> all\n"
             "  printf '\\x5a\\x2a\\x4d\\x18\\x03\\0\\0\\0abc' >> all.lz4\n"
             "done\n"
             "for how in -l '-B4 -BD'; do lz4 -qc $how large empty -m >> all.lz4 && cat large >> "
             "all; done\n",
             program("decompress all.lz4 -o -"), " | cmp - all"));
}

TEST_P(lz4_files, every_kind_of_frame_in_one_file) {
  bytes all;
  bytes expected;
  for (u32 kind = 0; kind < 8; ++kind) {
    LZ4F_frameInfo_t info = kind % 3 == 0 ? checked_blocks() : LZ4F_frameInfo_t{};
    info.blockSizeID = static_cast<LZ4F_blockSizeID_t>(LZ4F_max64KB + kind / 2);
    info.blockMode = kind % 2 == 0 ? LZ4F_blockLinked : LZ4F_blockIndependent;
    info.contentChecksumFlag = LZ4F_contentChecksumEnabled;
    std::ranges::copy(framed(info), std::back_inserter(all));
    expected.insert(expected.end(), values.begin(), values.end());
  }
  put("all.lz4", all);
  succeeds(program("decompress all.lz4"));
  EXPECT_TRUE(same_bytes(get("all"), expected));
  EXPECT_THAT(succeeds("warppack inspect all.lz4").out,
              HasSubstr("blocks 8, block_bytes 65536, legacy false, linked true"));
}

TEST_P(lz4_files, files_from_other_writers) {
  const auto others = real_data() / "formats" / "lz4";
  if (real_data().empty() || !std::filesystem::is_directory(others))
    GTEST_SKIP() << "no formats/lz4 in WARPPACK_TEST_DATA";
  // Nearly all of them carry a checksum of their content.
  succeeds(concat("for f in '", others.string(), "'/*.lz4; do\n  ",
                  program("decompress \"$f\" -fo out"),
                  " && { ! command -v lz4 || lz4 -dc \"$f\" | cmp - out; } || exit\ndone"));
}

TEST_P(lz4_files, damage_is_named_and_other_blocks_are_salvaged) {
  bytes frame = framed(checked_blocks());
  put("cut.lz4", std::span(frame).first(frame.size() - 2));
  is_refused(program("decompress cut.lz4"), 1, "cut short; nothing was written");
  frame[100] ^= std::byte{1};
  put("bad.lz4", frame);
  is_refused(program("decompress bad.lz4"), 1, "block 0 fails its checksum");
  EXPECT_EQ(run(program("decompress bad.lz4 --salvage")).status, 1);
  std::fill_n(values.begin(), 65536, std::byte{});
  EXPECT_TRUE(same_bytes(get("bad"), values));
}

TEST_P(lz4_files, bad_framing_and_content_are_refused) {
  succeeds("warppack compress in --format lz4 --device cpu");
  const bytes good = get("in.lz4");
  for (const auto& [place, message] : {std::pair<u64, const char*>{7, "header fails its checksum"},
                                       {17, "larger than its frame allows"},
                                       {good.size() - 100, "block 7 fails its checksum"},
                                       {good.size() - 1, "content fails its checksum"}}) {
    bytes frame = good;
    frame[place] ^= std::byte{0x40};
    put("bad.lz4", frame);
    is_refused(program("verify bad.lz4"), 1, message);
  }
  is_refused(concat("cat in.lz4 in | ", program("decompress - -o out")), 1, "is not an LZ4 frame");
  is_refused("warppack compress in --format lz4 --pipeline small -o out", 2,
             "--format lz4 cannot be used with");
}

}  // namespace
}  // namespace warppack::test
