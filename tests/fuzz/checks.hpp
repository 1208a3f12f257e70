// What several targets do and expect.
#pragma once

#include "fuzz/targets.hpp"
#include "warppack/format/header.hpp"
#include "warppack/pipeline/plan.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {

/// No control character but the line feed, in ASCII or as UTF-8.
inline void expect_printable(std::string_view text) {
  u8 before = 0;
  for (const char letter : text) {
    const auto code = static_cast<u8>(letter);
    ASSERT_FALSE((code < 0x20 && code != '\n') || code == 0x7f || (before == 0xc2 && code < 0xa0))
        << quote(text);
    before = code;
  }
}

/// False if `work` throws the library's error, which must be one printable line.
template <class Work>
bool is_accepted(const Work& work) {
  try {
    work();
    return true;
  } catch (const error& failure) {
    expect_printable(failure.what());
    EXPECT_EQ(std::string_view(failure.what()).find('\n'), std::string_view::npos)
        << failure.what();
    return false;
  }
}

/// Puts a checksum right, so that a mutation gets past it. One that starts with two zero bytes is
/// left wrong, so that the refusals are reached too.
inline void mend_checksum(std::byte* field, u64 right) {
  if (load_le<u16>(field) != 0) store_le(field, right);
}

/// Mends the header's checksum. Nothing if the header is refused even so.
inline std::optional<descriptor> mend_header(std::span<std::byte> frame) {
  std::optional<descriptor> described;
  is_accepted([&] {
    if (const u64 covered = format::header_and_table_bytes(frame); covered <= frame.size()) {
      mend_checksum(&frame[format::field::checksum],
                    format::header_checksum(frame.data(), covered));
    }
    described = descriptor::read(frame);
  });
  return described;
}

/// About what decoding allocates. Targets pass over large arrays, which would take all their time.
inline u64 decoding_bytes(const descriptor& described) {
  return described.uncompressed_size() + described.plan().stream_arena / 16;
}

}  // namespace warppack::test
