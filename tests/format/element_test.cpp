// The name of an element type passes through frames and files, and no back end minds it.
#include "golden/lists.hpp"
#include "support/data.hpp"
#include "warppack/io/wpk_records.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

TEST(element, a_frame_keeps_the_name) {
  const bytes values = generate(pattern::uniform, dtype::f32, 600);
  const descriptor described(dtype::f32, {300, 2}, {.element = "complex64"});
  const bytes frame = cpu::compress(described, {values});
  EXPECT_EQ(descriptor::read(frame).element(), "complex64");
  EXPECT_EQ(descriptor::read(frame), described);
  EXPECT_NE(descriptor(dtype::f32, {300, 2}), described);
  EXPECT_TRUE(same_bytes(cpu::decompress(frame), values));
  EXPECT_EQ(
      descriptor::read(read_file(golden::folder() / "frames/element.150x2.f32.frame")).element(),
      "complex64");
}

TEST(element, a_name_must_be_printable_and_fit_the_header) {
  const auto with_name = [](const std::string& name) {
    return [name] { descriptor(dtype::u8, {9}, {.element = name}); };
  };
  EXPECT_THAT(with_name("a\x1b[2J"), throws_error(error_kind::usage, "printable"));
  EXPECT_THAT(with_name(std::string(1000, 'a')), throws_error(error_kind::usage, "at most 1024"));
}

TEST(element, an_arrays_record_keeps_a_long_name) {
  const io::array_info info{
      .name = "log", .extents = shape{4, 9}, .element = std::string(5000, 'a')};
  auto body = info.serialize();
  EXPECT_EQ(io::array_info::parse(body), info);
  body[100] = std::byte{'\n'};
  EXPECT_THAT([&] { io::array_info::parse(body); }, throws_error(error_kind::bad_data, "element"));
}

}  // namespace
}  // namespace warppack::test
