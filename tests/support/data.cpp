#include "support/data.hpp"

#include <algorithm>
#include <bit>
#include <fstream>
#include <random>

namespace warppack::test {
namespace {

void fill_phrases(std::span<std::byte> out, std::mt19937_64& random) {
  for (std::size_t at = 0; at < out.size();) {
    const std::size_t length =
        1 + random() % (std::size_t{2} << random() % (random() % 16 == 0 ? 11 : 5));
    const std::size_t distance = 1 + random() % (std::size_t{1} << random() % 18);
    const bool repeats = distance <= at && random() % 3 != 0;
    for (const std::size_t end = std::min(at + length, out.size()); at < end; ++at) {
      out[at] = repeats ? out[at - distance] : static_cast<std::byte>('a' + random() % 23);
    }
  }
}

void fill_numbers(pattern kind, dtype type, std::span<std::byte> out, std::mt19937_64& random) {
  std::int64_t number = -40;
  for (std::size_t at = 0; at < out.size(); at += size_of(type)) {
    if (kind == pattern::walk) {
      number += static_cast<std::int64_t>(random() % 7) - 3;
    } else if (random() % (at / 4096 % 2 == 0 ? 5 : 90) == 0) {
      number = 3 * static_cast<std::int64_t>(random() % 40) - 50;
    }
    auto bits = static_cast<u64>(number);
    if (type == dtype::boolean) bits &= 1;
    if (type == dtype::f32) bits = std::bit_cast<u32>(static_cast<float>(number) / 100);
    if (type == dtype::f64) bits = std::bit_cast<u64>(static_cast<double>(number) / 100);
    if (kind == pattern::walk && random() % 700 == 0) bits = random();
    std::memcpy(&out[at], &bits, size_of(type));
  }
}

void fill(pattern kind, dtype type, std::span<std::byte> out, std::mt19937_64& random) {
  if (kind == pattern::phrases) return fill_phrases(out, random);
  if (kind == pattern::walk || kind == pattern::runs) return fill_numbers(kind, type, out, random);
  const u32 width = size_of(type);
  for (std::size_t at = 0; at < out.size(); ++at) {
    const u64 dice = random();
    const auto rank = static_cast<u64>(std::countr_zero(dice >> 16 | u64{1} << 40));
    u64 value = dice;
    if (kind == pattern::one_symbol || (kind == pattern::nearly_one_symbol && rank < 8)) {
      value = 0x3c;
    } else if (kind == pattern::skewed && !is_float(type)) {
      value = 'a' + 3 * rank + dice % 3;
    } else if (kind == pattern::skewed && at % width == width - 1) {
      value = (dice & (width == 1 ? 0x87 : 0x80)) | ((0x3f - (width == 1 ? 8 : 1) * rank) & 0x7f);
    }
    out[at] = static_cast<std::byte>(value);
  }
}

}  // namespace

bytes generate(pattern kind, dtype type, u64 elements, u64 seed) {
  std::mt19937_64 random(seed);
  bytes out(elements * size_of(type));
  if (kind != pattern::patchy) {
    fill(kind, type, out, random);
    return out;
  }
  for (std::size_t at = 0; at < out.size();) {
    const std::size_t length =
        std::min<u64>((1 + random() % (elements / 4 + 1)) * size_of(type), out.size() - at);
    fill(all_patterns[random() % 4], type, std::span(out).subspan(at, length), random);
    at += length;
  }
  return out;
}

std::vector<dtype> all_dtypes() {
  std::vector<dtype> types(dtype_count);
  for (u32 id = 0; id < dtype_count; ++id) types[id] = static_cast<dtype>(id);
  return types;
}

bytes read_file(const std::filesystem::path& path) {
  bytes contents(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(contents.data()),
            static_cast<std::streamsize>(contents.size()));
  return contents;
}

void write_file(const std::filesystem::path& path, std::span<const std::byte> contents) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(contents.data()),
             static_cast<std::streamsize>(contents.size()));
}

std::filesystem::path real_data() {
  const char* folder = std::getenv("WARPPACK_TEST_DATA");
  if (folder == nullptr || !std::filesystem::is_directory(concat(folder, "/corpus"))) return {};
  return folder;
}

testing::AssertionResult same_bytes(std::span<const std::byte> actual,
                                    std::span<const std::byte> expected) {
  if (actual.size() == expected.size() &&
      (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size()) == 0)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << actual.size() << " bytes where " << expected.size() << " were expected; they differ at "
         << std::ranges::mismatch(actual, expected).in1 - actual.begin();
}

}  // namespace warppack::test
