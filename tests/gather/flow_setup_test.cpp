#include "support/data.hpp"
#include "warppack/gather/flow.hpp"

namespace warppack::test {
namespace {

using cuda::buffer_kind;
using float_flow = cuda::data_flow<float>;

class flow_setup : public testing::Test {
 protected:
  static void expect_refusal(const std::function<void(float_flow&)>& set_up, const char* part) {
    float_flow flow([](const void* address) { return address != &unreachable; });
    EXPECT_THAT([&] { set_up(flow); }, throws_error(error_kind::usage, part));
  }

  static constexpr float unreachable = 0;
  std::vector<float> memory = std::vector<float>(100);
  float* pixels = memory.data();
  cuda::pitched_geometry square{10, 10};
  cuda::surface image{1, simt::surface_layout::image, 4, 10, 10};
  cuda::planar_geometry unequal{2, {{0, 8, 8}, {64, 4, 4}}};
};

TEST_F(flow_setup, has_a_source_or_a_destination) {
  expect_refusal([&](auto& flow) { flow.source(pixels, square).destination(pixels, square); },
                 "already has a source");
  expect_refusal([&](auto& flow) { flow.destination(image).source(pixels, unequal); },
                 "already has a destination");
  expect_refusal([&](auto& flow) { flow.destination(image).source(cuda::frame_view{}); },
                 "already has a destination");
  expect_refusal([](auto& flow) { flow.tile(2).ref(); }, "neither");
}

TEST_F(flow_setup, refuses_invalid_pointers_and_geometry) {
  expect_refusal([&](auto& flow) { flow.source(nullptr, square); }, "null");
  expect_refusal([&](auto& flow) { flow.source(&unreachable, square); }, "cannot reach");
  auto* const odd = reinterpret_cast<float*>(reinterpret_cast<std::byte*>(pixels) + 2);
  expect_refusal([&](auto& flow) { flow.destination(odd, square); }, "not aligned");
  for (const cuda::pitched_geometry bad :
       {cuda::pitched_geometry{}, {10, 2, 9}, {4, 4, 4, 2, 15}, {u64{1} << 40, u64{1} << 40}}) {
    expect_refusal([&](auto& flow) { flow.source(pixels, bad).tile(1).ref(); }, "a buffer needs");
  }
  expect_refusal([&](auto& flow) { flow.source(pixels, cuda::planar_geometry{7}); },
                 "1 to 6 planes");
  expect_refusal([&](auto& flow) { flow.source(pixels, unequal).tile(2).ref(); },
                 "differ in pitch");
}

TEST_F(flow_setup, refuses_tiles_out_of_range) {
  expect_refusal([](auto& flow) { flow.tile(0); }, "out of range");
  expect_refusal([](auto& flow) { flow.tile(~0U, ~0U, ~0U); }, "out of range");
  expect_refusal([](auto& flow) { flow.tile(512, 512); }, "out of range");
  expect_refusal([](auto& flow) { flow.tiles_per_trigger(0); }, "at least one");
  expect_refusal([](auto& flow) { flow.pad(padding::constant(1.0)); }, "8 bytes cannot pad");
  expect_refusal([&](auto& flow) { flow.source(pixels, square).ref(); }, "no tile size");
  expect_refusal([&](auto& flow) { flow.source(pixels, square).tile(11).ref(); }, "cannot hold");
  expect_refusal([&](auto& flow) { flow.source(image).tile(2, 2, 2).ref(); }, "cannot hold");
  expect_refusal([&](auto& flow) { flow.source(image).tile(8, 8).tiles_per_trigger(2000).ref(); },
                 "do not fit");
}

TEST_F(flow_setup, holds_a_buffer_to_its_type) {
  cuda::offset_pointer<float> pointer;
  pointer.set_base(image);
  expect_refusal([&](auto& flow) { flow.source(pointer).tile(2).ref(); }, "buffer_type is raw");
  expect_refusal(
      [&](auto& flow) {
        flow.source(pixels, square).buffer_type(buffer_kind::surface).tile(2).ref();
      },
      "buffer_type is surface");
  expect_refusal(
      [&](auto& flow) {
        flow.source(pointer, unequal).buffer_type(buffer_kind::surface).tile(2).ref();
      },
      "only a raw buffer");
  image.pixel_bytes = 2;
  expect_refusal([&](auto& flow) { flow.source(image).tile(2).ref(); }, "pixels of 2 bytes");
  expect_refusal([&](auto& flow) { flow.source(pixels, square).tile(2).frame_ref(); }, "no frame");
  expect_refusal([&](auto& flow) { flow.source(cuda::frame_view{.pixel_bytes = 8}); }, "8 bytes");
}

TEST(flow_outcome, names_its_misuse) {
  EXPECT_NO_THROW(cuda::check_flow({}));
  EXPECT_THAT([] { cuda::check_flow({cuda::flow_misuse::no_base}); },
              throws_error(error_kind::usage, "before it had a base"));
}

}  // namespace
}  // namespace warppack::test
