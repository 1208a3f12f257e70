#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/shell.hpp"
#include "support/containers.hpp"
#include "warppack/io/containers.hpp"

namespace warppack::test {
namespace {

using nlohmann::json;

class cli_containers : public in_shell {
 protected:
  static bytes wave(u64 count) {
    std::vector<float> values(count);
    for (u64 i = 0; i < count; ++i) values[i] = 5 + std::sin(static_cast<float>(i % 4000) / 40);
    return bytes_of(values);
  }

  /// Through a file and through pipes. Returns the arrays that are no framing.
  json round_trip(const bytes& file) const {
    put("in", file);
    succeeds(
        "warppack compress -f in && warppack decompress in.wpk -o - | cmp - in && "
        "cat in | warppack compress - | warppack decompress - | cmp - in");
    const json inspected = json::parse(succeeds("warppack inspect --json in.wpk").out);
    json arrays = json::array();
    for (const json& array : inspected.at("arrays")) {
      if (array.at("framing") == false) arrays.push_back(array);
    }
    return arrays;
  }

  static std::string kind_of(const json& array) {
    return concat(array.at("dtype").get<std::string>(), array.at("shape").dump());
  }
};

TEST_F(cli_containers, npy_headers_give_the_dtype_and_the_shape) {
  const bytes values = wave(24);
  for (const auto& [descr, order, extents, kind] : std::vector<std::array<const char*, 4>>{
           {"'<f4'", "False", "(2, 3, 4)", "f32[2,3,4]"},
           {"'<f4'", "True", "(2, 3, 4)", "f32[4,3,2]"},
           {"'>i8'", "False", "(3L, 4L)", "i64[3,4]"},
           {"'|b1'", "False", "(96,)", "bool[96]"},
           {"'<c8'", "True", "(3, 4)", "f32[4,3,2]"},
           {"'<M8[ns]'", "False", "(12,)", "i64[12]"},
           {"'<f4'", "False", "(2, 1, 3, 1, 1, 1, 1, 1, 1, 4)", "f32[6,1,1,1,1,1,1,4]"},
           {"'<U3'", "False", "(8,)", "u8[96]"},
           {"[('shape', '<i4'), ('a:,', '<f4', (2,))]", "False", "(8,)", "u8[96]"},
           {"'<f8'", "False", "()", "f64[]"},  // The rest is kept as a trailer.
           {"'<f4'", "False", "(0, 5)", "f32[0,5]"}}) {
    const json arrays = round_trip(npy(descr, order, extents, values));
    ASSERT_EQ(arrays.size(), 1U) << descr;
    EXPECT_EQ(kind_of(arrays[0]), kind);
  }
}

TEST_F(cli_containers, real_files_come_back) {
  const auto folder_of_formats = real_data() / "formats";
  if (real_data().empty()) GTEST_SKIP() << "no real data";
  u32 files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of_formats / "npy")) {
    EXPECT_EQ(round_trip(read_file(entry.path())).size(), 1U) << entry.path();
    ++files;
  }
  EXPECT_GT(files, 0U);
  const json tensors = round_trip(read_file(folder_of_formats / "silero_vad_16k.safetensors"));
  EXPECT_EQ(kind_of(tensors.at(0)), "f32[258,1,256]");
}

TEST_F(cli_containers, a_bound_holds_in_either_byte_order_and_over_several_frames) {
  bytes values = wave(9'000'000);
  store_le(values.data(), 104.0F);
  put("little", npy("'<f4'", "False", "(9000, 1000)", values));
  io::swap_bytes(dtype::f32, values);
  put("big", npy("'>f4'", "True", "(1000, 9000)", values));
  put("raw", values);
  for (const std::string input : {"little", "big", "raw --dtype '>f4' --shape 9000,1000"}) {
    const std::string name = input.substr(0, input.find(' '));
    EXPECT_THAT(succeeds("warppack compress --pipeline fast --rel 1e-3 " + input).err,
                testing::HasSubstr(" to 104, error at most 0.1 "));
    EXPECT_LT(get(name + ".wpk").size(), values.size() / 8);
    succeeds(concat("warppack decompress -f -o out ", name, ".wpk && warppack verify ", name,
                    ".wpk --against ", name, " && warppack verify ", name, ".wpk --against out"));
  }
  is_refused("warppack compress -f big --dtype f32 --abs 1", 2, "leave out --dtype");
  put("whole", npy("'<i4'", "False", "(24,)", wave(24)));
  is_refused("warppack compress whole --abs 1", 2, "it holds none");
}

TEST_F(cli_containers, an_empty_tensor_may_have_a_long_axis_and_another_the_name_of_a_header) {
  const bytes values = wave(100);
  put("t",
      safetensors(R"j({"none": {"dtype": "F32", "shape": [0, 100000000], "data_offsets": [0, 0]},
      "(header)": {"dtype": "F32", "shape": [100], "data_offsets": [0, 400]}})j",
                  values));
  succeeds("warppack compress t && warppack decompress t.wpk -o - | cmp - t");
  succeeds("warppack decompress t.wpk --name '(header)' -o out");
  EXPECT_TRUE(same_bytes(get("out"), values));
}

TEST_F(cli_containers, tensors_keep_their_names_and_each_has_its_own_bound) {
  const bytes values = wave(20'000);
  const bytes file = safetensors(R"({"__metadata__": {"format": "pt"},
      "ids": {"dtype": "I64", "shape": [1000], "data_offsets": [40000, 48000]},
      "w": {"dtype": "F32", "shape": [100, 100], "data_offsets": [0, 40000]},
      "none": {"dtype": "BF16", "shape": [0, 3], "data_offsets": [40000, 40000]},
      "packed": {"dtype": "F4", "shape": [2000], "data_offsets": [50000, 51000]}}  )",
                                 values);
  std::vector<std::string> found;
  for (const json& array : round_trip(file)) {
    found.push_back(concat(array.at("name").get<std::string>(), ' ', kind_of(array)));
  }
  EXPECT_THAT(found, testing::ElementsAre("w f32[100,100]", "none bf16[0,3]", "ids i64[1000]",
                                          "packed u8[1000]"));
  EXPECT_THAT(succeeds("warppack bench in").out, testing::HasSubstr("\"w\", 40.0 kB"));
  succeeds(
      "warppack compress -f in --rel 0.01 && warppack verify in.wpk --against in && "
      "warppack decompress in.wpk --name ids -o ids");
  EXPECT_TRUE(same_bytes(get("ids"), bytes(values.begin() + 40'000, values.begin() + 48'000)));
}

TEST_F(cli_containers, a_mask_among_weights_shrinks) {
  std::vector<float> mask(256 * 256);
  for (u64 i = 0; i < mask.size(); ++i) mask[i] = i % 256 <= i / 256 ? 1 : 0;
  round_trip(
      safetensors(R"({"m": {"dtype": "F32", "shape": [256, 256], "data_offsets": [0, 262144]}})",
                  bytes_of(mask)));
  EXPECT_LT(get("in.wpk").size(), 262'144U / 20);
}

TEST_F(cli_containers, a_header_that_lies_is_refused) {
  const auto tensors = [](std::string_view extents, std::string_view offsets) {
    return safetensors(concat(R"({"a": {"dtype": "U8", "shape": [8], "data_offsets": [0, 8]},)",
                              R"("b": {"dtype": "F32", "shape": )", extents,
                              R"(, "data_offsets": )", offsets, "}}"),
                       wave(24));
  };
  bytes huge_header = tensors("[2]", "[8, 16]");
  store_le(huge_header.data(), ~u64{0} - 3);
  for (const auto& [file, why] : std::vector<std::pair<bytes, const char*>>{
           {npy("'<f4'", "False", "(1000000, 1000000)", wave(24)), "promises"},
           {npy("'<f8'", "False", "(4294967296, 4294967296)", {}), "2^48"},
           {npy("'<f4'", "False", "(-1,)", {}), "an extent of"},
           {followed_by("\x93NUMPY\x02\x01\xff\xff\xff\x7f{}", {}), "claims"},
           {huge_header, "claims"},
           {tensors("[1000000000]", "[8, 4000000008]"), "promises"},
           {tensors("[3]", "[8, 16]"), "3 of F32 is not 8 bytes"},
           {tensors("[-2]", "[8, 16]"), "no list of counts"},
           {tensors("[2]", "[16, 8]"), "no range"},
           {tensors("[2]", "[4, 12]"), "overlaps"},
           {tensors("[2", "[8, 16]"), "not JSON"}}) {
    put("in", file);
    is_refused("warppack compress in", 1, why);
    is_refused("cat in | warppack compress - -o out", 1, why);
    succeeds("warppack compress in --dtype u8 -o - | warppack decompress - | cmp - in");
  }
}

TEST_F(cli_containers, text_that_mentions_tensors_is_bytes) {
  const json arrays = round_trip(followed_by(R"(tensor: {"data_offsets": [0, 8]})", {}));
  EXPECT_EQ(kind_of(arrays.at(0)), "u8[32]");
}

TEST(stored_type, may_be_spelled_as_numpy_does) {
  for (const auto& [text, type] : {std::pair{"float32", dtype::f32},
                                   {"BF16", dtype::bf16},
                                   {"f8", dtype::f64},
                                   {"i8", dtype::i8},
                                   {"<i8", dtype::i64},
                                   {"|u1", dtype::u8},
                                   {">u1", dtype::u8}}) {
    EXPECT_EQ(io::parse_stored_type(text).type, type) << text;
    EXPECT_FALSE(io::parse_stored_type(text).big_endian) << text;
  }
  EXPECT_TRUE(io::parse_stored_type(">f2").big_endian);
  for (const char* text : {"", "<", ">f3", "<f32"})
    EXPECT_THROW(io::parse_stored_type(text), error);
}

}  // namespace
}  // namespace warppack::test
