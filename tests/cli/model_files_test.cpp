// Malformed PyTorch and GGUF files. The Python tests have those that the real libraries write.
#include "support/model_files.hpp"

#include "cli/shell.hpp"
#include "warppack/io/model_file.hpp"

namespace warppack::test {
namespace {

class cli_model_files : public in_shell {
 protected:
  static std::optional<io::container> parts_of(const bytes& file) {
    const io::byte_source source{file.size(), [&](u64 offset, std::span<std::byte> to) {
                                   ASSERT_LE(offset + to.size(), file.size());
                                   std::copy_n(file.data() + offset, to.size(), to.begin());
                                 }};
    const auto kind = io::model_kind_of(source);
    return kind ? std::optional(io::model_as_container(source, *kind)) : std::nullopt;
  }

  static void has_all_its_bytes_in_parts(const bytes& file) {
    const auto found = parts_of(file);
    if (!found) return;
    u64 total = 0;
    for (const io::array_info& part : found->parts) total += part.bytes().value();
    EXPECT_EQ(total, file.size());
  }

  void is_taken_as_bytes(const bytes& file, const std::string& why) const {
    put("in", file);
    EXPECT_THAT(succeeds("warppack compress -f in").err, testing::HasSubstr(why));
    succeeds("warppack decompress in.wpk -o - | cmp - in");
    is_refused("warppack decompress in.wpk -o out.safetensors", 1, why);
  }

  static std::string many(u64 count, std::string_view part) {
    std::string text;
    while (count-- > 0) text += part;
    return text;
  }
};

TEST_F(cli_model_files, any_cut_or_changed_byte_leaves_the_file_whole) {
  for (bytes file : {torch_archive(pickled_state()), torch_legacy(pickled_state()), sound_gguf()}) {
    ASSERT_EQ(parts_of(file).value().why_unread, "");
    for (std::size_t at = 0; at < file.size(); ++at) {
      has_all_its_bytes_in_parts({file.data(), file.data() + at});
      for (const std::byte change : {std::byte{1}, std::byte{0x10}, std::byte{0xff}}) {
        file[at] ^= change;
        has_all_its_bytes_in_parts(file);
        file[at] ^= change;
      }
    }
  }
}

TEST_F(cli_model_files, views_are_written_out_under_their_names) {
  put("in", torch_archive(pickled_state()));
  EXPECT_THAT(succeeds("warppack compress in && warppack decompress in.wpk -o out.safetensors && "
                       "cat out.safetensors")
                  .out,
              testing::HasSubstr(R"("views.0":{"data_offsets":[96,144],"dtype":"F32",)"));
}

TEST_F(cli_model_files, a_tensor_must_lie_within_its_storage) {
  for (const std::string& tensor : {pickled_tensor(1, {24}, {1}), pickled_tensor(0, {2, 2}, {1}),
                                    pickled_tensor(0, {1 << 20, 2}, {max_elements, 1}),
                                    pickled_tensor(0, {max_elements, max_elements}, {0, 0})}) {
    is_taken_as_bytes(torch_archive(tensor), "passes its storage's end");
  }
}

TEST_F(cli_model_files, a_pickle_takes_bounded_time_and_memory) {
  const std::string tensor = pickled_tensor(0, {24}, {1});
  is_taken_as_bytes(torch_legacy(tensor + many(100'000, "\x85")), "too deep");
  is_taken_as_bytes(torch_legacy(tensor + many(100, "q\1h\1\x86")), "state is too large");
  is_taken_as_bytes(torch_legacy(many(3'000'000, "]")), "pickle is too large");
  is_taken_as_bytes(torch_legacy("Nr\xff\xff\xff\xff"), "pickle is malformed");
  is_taken_as_bytes(torch_legacy("\x8e" + little_endian(~u64{0})), "cut short");
}

TEST_F(cli_model_files, a_gguf_header_must_agree_with_the_file) {
  const std::string number = little_endian(u32{4}, u32{7});
  const std::string matrix = gguf_matrix("a", 4, 4, 0, 0);
  is_taken_as_bytes(gguf_file(number, {matrix, gguf_matrix("b", 1, 1, 0, 32)}), "overlaps another");
  is_taken_as_bytes(gguf_file(number, {gguf_matrix("a", 9, 9, 0, 0)}), "passes its end");
  is_taken_as_bytes(gguf_file(number, {matrix, matrix}), "a name twice");
  is_taken_as_bytes(gguf_file(number, {gguf_matrix("a", 1, 33, 8, 0)}), "row that is cut");
  is_taken_as_bytes(gguf_file(little_endian(u32{9}, u32{8}, max_elements), {}), "cut short");
  is_taken_as_bytes(
      gguf_file(little_endian(u32{9}) + many(100'000, little_endian(u32{9}, u64{1})), {}),
      "malformed");
}

}  // namespace
}  // namespace warppack::test
