#include "cli/shell.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

using testing::HasSubstr;

class cli_bad_input : public in_shell {
 protected:
  static constexpr u64 tile = 10'000;
  /// Stored raw, so every tile's place is easy to tell.
  const bytes values = generate(pattern::uniform, dtype::u8, 10 * tile);
  bytes packed;

  void SetUp() override {
    put("in", values);
    succeeds("warppack compress in --tile 10000 --device cpu -o good.wpk");
    packed = get("good.wpk");
  }

  u64 place_of(u64 value_offset) const {
    const auto found = std::ranges::search(packed, std::span(values).subspan(value_offset, 16));
    return static_cast<u64>(found.begin() - packed.begin());
  }

  bytes values_without(std::initializer_list<u64> tiles) const {
    bytes expected = values;
    for (const u64 lost : tiles) std::fill_n(&expected[lost * tile], tile, std::byte{});
    return expected;
  }
};

TEST_F(cli_bad_input, usage_errors_have_status_2) {
  is_refused("script -qec warppack /dev/null >&2", 2, "compress");
  is_refused("warppack squeeze in", 2, "squeeze");
  is_refused("warppack compress", 2, "IN is required");
  is_refused("warppack compress in --dtype f33", 2, "no dtype \"f33\"; the dtypes are u8");
  is_refused("warppack compress in --shape 10xx", 2, "is not a shape");
  is_refused("warppack compress in --shape 100x1000 --tile 64", 2,
             "differ in their number of axes");
  is_refused("warppack compress in --tile 64x64", 2, "needs a --shape");
  is_refused("warppack compress in --tile 0", 2, "a tile holds from one element");
  is_refused("warppack compress in --tile 2", 2, "use at least 256");
  is_refused("warppack compress in --pipeline 'float_split > ans'", 2, "float_split takes f16");
  is_refused("warppack compress in --pipeline 'ans(prob_bits=13)'", 2, "is 9 to 12, not 13");
  is_refused("warppack compress - --shape 256x17000000 --tile 256x1", 2,
             "within a frame of 1x17000000");
  is_refused("warppack compress in --threads -1", 2, "--threads");
  is_refused("warppack decompress in", 2, "name the output with -o");
}

TEST_F(cli_bad_input, a_size_that_does_not_match) {
  is_refused("warppack compress in --dtype f32 --shape 100x251", 1,
             "in: 100000 bytes is not --shape 100x251 of f32 (100400 bytes)");
  is_refused("cat in | warppack compress - --shape 100x1001 -o out", 1,
             "100000 bytes is not --shape");
  is_refused("warppack compress <(cat in) --shape 100x999 -o out", 1,
             "longer than --shape 100x999");
  is_refused("head -c 99999 in | warppack compress - --dtype f64 -o out", 1,
             "not a whole number of f64");
}

TEST_F(cli_bad_input, missing_foreign_and_newer_files) {
  is_refused("warppack compress nowhere", 1, "nowhere: cannot open: No such file");
  is_refused("warppack bench .", 1, "is a directory");
  is_refused("warppack compress in -o nowhere/out", 1, "nowhere/out: cannot create");
  packed[8] = std::byte{2};
  put("newer.wpk", packed);
  for (const char* command :
       {"decompress -o out", "decompress --salvage -o out", "inspect", "verify"}) {
    is_refused(concat("warppack ", command, " in"), 1, "in: this is not a .wpk file");
    is_refused(concat("warppack ", command, " newer.wpk"), 1, "format version 2");
    is_refused(concat("warppack ", command, " /dev/null"), 1, "the file is empty");
  }
  is_refused("cat good.wpk in | warppack decompress - -o out", 1, "other bytes follow");
}

TEST_F(cli_bad_input, bad_tiles_are_all_listed_and_the_rest_salvaged) {
  for (const u64 bad : {2, 7}) packed[place_of(bad * tile + 5)] ^= std::byte{0x10};
  put("bad.wpk", packed);
  is_refused("warppack decompress bad.wpk", 1,
             "warppack: bad.wpk: tile 2 of \"in\" fails its checksum; nothing was written");
  EXPECT_EQ(run("warppack decompress bad.wpk -o -").out, "");

  const shell_result verified = run("warppack verify bad.wpk");
  EXPECT_EQ(verified.status, 1);
  EXPECT_THAT(verified.err, testing::AllOf(HasSubstr("tile 2 of"), HasSubstr("tile 7 of"),
                                           HasSubstr("2 errors")));

  EXPECT_EQ(run("warppack decompress bad.wpk --salvage").status, 1);
  EXPECT_TRUE(same_bytes(get("bad"), values_without({2, 7})));
}

TEST_F(cli_bad_input, a_cut_file_is_refused_and_its_whole_tiles_salvaged) {
  put("cut.wpk", std::span(packed).first(place_of(8 * tile + 100)));
  is_refused("warppack decompress cut.wpk", 1, "cut short; nothing was written");
  is_refused("warppack inspect cut.wpk", 1, "cut short");
  EXPECT_EQ(run("warppack decompress cut.wpk --salvage").status, 1);
  EXPECT_TRUE(same_bytes(get("cut"), values_without({8, 9})));
}

TEST_F(cli_bad_input, asking_for_a_gpu_where_there_is_none) {
  is_refused("CUDA_VISIBLE_DEVICES= warppack compress in --device cuda", 1, "no GPU can be used");
  EXPECT_THAT(succeeds("CUDA_VISIBLE_DEVICES= warppack compress in").err, HasSubstr("on cpu"));
}

}  // namespace
}  // namespace warppack::test
