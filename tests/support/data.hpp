// Seeded data for tests.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <span>
#include <vector>

#include "warppack/core/dtype.hpp"
#include "warppack/core/error.hpp"

namespace warppack::test {

using bytes = std::vector<std::byte>;

enum class pattern : u8 {
  one_symbol,
  nearly_one_symbol,
  skewed,   ///< Like text, or like weights if the dtype is a float.
  uniform,  ///< Incompressible, and with every kind of NaN.
  patchy,   ///< Stretches of each of the others.
  phrases,  ///< Repeats at all distances and lengths.
  // For the light codecs. These are numbers, and in f32 and f64 they have two decimals.
  walk,  ///< Small steps either way, and now and then any bits at all.
  runs,  ///< Runs of all lengths, of a few dozen values.
};

inline constexpr std::array all_patterns{pattern::one_symbol, pattern::nearly_one_symbol,
                                         pattern::skewed,     pattern::uniform,
                                         pattern::patchy,     pattern::phrases};

bytes generate(pattern kind, dtype type, u64 elements, u64 seed = 1);

template <class T>
bytes bytes_of(const std::vector<T>& values) {
  const auto all = std::as_bytes(std::span(values));
  return {all.begin(), all.end()};
}

std::vector<dtype> all_dtypes();

bytes read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::span<const std::byte> contents);

/// The folder of real data that WARPPACK_TEST_DATA names, with corpus/ in it; empty if none.
std::filesystem::path real_data();

/// Says where they first differ, instead of printing them.
testing::AssertionResult same_bytes(std::span<const std::byte> actual,
                                    std::span<const std::byte> expected);

inline auto throws_error(error_kind kind, const std::string& part) {
  return testing::Throws<error>(
      testing::AllOf(testing::Property(&error::kind, kind),
                     testing::Property(&error::what, testing::HasSubstr(part))));
}

}  // namespace warppack::test
