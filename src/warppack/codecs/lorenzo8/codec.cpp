#include "warppack/codecs/lorenzo8/codec.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "warppack/codecs/field/slices.hpp"
#include "warppack/codecs/lorenzo8/axes.hpp"

namespace warppack::codecs::lorenzo8 {
namespace {

constexpr std::array<std::string_view, 1> ports{"residuals"};
constexpr std::array<std::string_view, 2> differences{"subtract", "xor"};
constexpr std::array settings{setting{
    "difference", 0, 1,
    [](const stage& self) { return self.input.type == dtype::boolean ? 1U : 0U; }, differences}};

needs needs_of(const stage& self) {
  return {.ports = {{dtype::u8, self.input.capacity}},
          .section = section_bytes,
          .staging = format::padded(section_bytes),
          .encode_scratch = field::scratch_bytes,
          .decode_scratch = field::scratch_bytes,
          .in_place = true,
          .revisits = true,
          .is_flat = false};
}

u32 choose_axes(const u8* values, field::grid box, byte_arithmetic bytes) {
  axes_costs costs;
  for (u32 sample = 0; sample < most_samples; ++sample) {
    if (sample == first_samples && costs.cheapest().is_clear()) break;
    costs.add_sample(values, box, bytes, sample);
  }
  return costs.cheapest().axes;
}

template <class Subtract>
void predict(const u8* __restrict values, field::grid box, u32 axes, u8* __restrict out,
             Subtract subtract) {
  const std::size_t count = box.count();
  std::copy_n(values, (axes & along_x) != 0 ? 1 : count, out);
  for (std::size_t i = 1; i < count && (axes & along_x) != 0; ++i)
    out[i] = static_cast<u8>(subtract(values[i], values[i - 1]));
  if ((axes & along_y) != 0)
    field::for_each_slice<true>(out, box.count(), box.x, box.y, 1, subtract);
  if ((axes & along_z) != 0)
    field::for_each_slice<true>(out, box.count(), box.x * box.y, box.z, 1, subtract);
}

/// Of eight bytes that follow `before`. Neighbours share 16 bits, in which a product adds them up.
u64 running_sums(u64 eight, u8 before, std::plus<>) {
  constexpr u64 lanes = 0x0001000100010001;
  constexpr u64 low_bytes = 0xff * lanes;
  const u64 odd = eight >> 8 & low_bytes;
  const u64 sums = ((eight & low_bytes) + odd + before) * lanes;
  return ((sums - odd) & low_bytes) | (sums & low_bytes) << 8;
}

u64 running_sums(u64 eight, u8 before, std::bit_xor<>) {
  for (const u32 distance : {8, 16, 32}) eight ^= eight << distance;
  return eight ^ before * u64{0x0101010101010101};
}

/// Uses up the residuals.
template <class Add>
void restore(u8* residuals, field::grid box, u32 axes, u8* values, Add add) {
  const u32 count = box.count();
  if ((axes & along_z) != 0)
    field::for_each_slice<false>(residuals, count, box.x * box.y, box.z, 1, add);
  if ((axes & along_y) != 0) field::for_each_slice<false>(residuals, count, box.x, box.y, 1, add);
  if ((axes & along_x) == 0) {
    std::copy_n(residuals, count, values);
    return;
  }
  u8 value = 0;
  std::size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    const auto eight = load_le<u64>(reinterpret_cast<std::byte*>(residuals + i));
    store_le(reinterpret_cast<std::byte*>(values + i), running_sums(eight, value, add));
    // Taken from the line above, it would make each word wait for the one before.
    value = static_cast<u8>(add(value, running_sums(eight, 0, add) >> 56));
  }
  for (; i < count; ++i) values[i] = value = static_cast<u8>(add(value, residuals[i]));
}

/// Compilers vectorise these, which they would not `byte_arithmetic`.
template <class Operation, class Visit>
void with_xor_or(const step& work, Visit visit) {
  if (work.values.size == 0) return;
  return work.stage->settings[0] == 0 ? visit(Operation{}) : visit(std::bit_xor{});
}

u32 encode(step& work, std::byte* section) {
  work.ports[0].size = work.values.size;
  u32 axes = 0;
  with_xor_or<std::minus<>>(work, [&](auto subtract) {
    const u8* const values = field::words_at<u8>(work.values.data);
    axes = choose_axes(values, grid_of(work), byte_arithmetic(*work.stage));
    predict(values, grid_of(work), axes, field::words_at<u8>(work.ports[0].data), subtract);
  });
  store_le(section, axes);
  return section_bytes;
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (section.size() != section_bytes || work.ports[0].size != work.values.size) return false;
  const auto axes = load_le<u32>(section.data());
  if (axes >= combinations) return false;
  with_xor_or<std::plus<>>(work, [&](auto add) {
    restore(field::words_at<u8>(work.ports[0].data), grid_of(work), axes,
            field::words_at<u8>(work.values.data), add);
  });
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "lorenzo8",
    .ports = ports,
    .settings = settings,
    .accepts = [](dtype type) { return size_of(type) == 1; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::lorenzo8
