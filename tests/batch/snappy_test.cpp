#include "batch/foreign_fixture.hpp"

namespace warppack::test {
namespace {

class snappy_chunks : public foreign_fixture {};
WARPPACK_ON_EACH_BACKEND(snappy_chunks);

TEST_P(snappy_chunks, may_have_elements_that_libsnappy_never_writes) {
  const bytes noise = generate(pattern::uniform, dtype::u8, 70'000);
  const bytes start(noise.begin(), noise.begin() + 64);
  expect_decoded(
      {chunk_codec::snappy},
      {// Literals in a row, with lengths in one to four more bytes, and a copy of one byte.
       {spelled(
            {5, 0xf0, 0, 'a', 0xf4, 0, 0, 'b', 0xf8, 0, 0, 0, 'c', 0xfc, 0, 0, 0, 0, 'd', 2, 3, 0}),
        spelled({'a', 'b', 'c', 'd', 'b'})},
       // 70,000 literals, and 64 bytes from 70,000 back.
       {joined({spelled({0xb0, 0xa3, 4, 0xf8, 0x6f, 0x11, 1}), noise,
                spelled({0xff, 0x70, 0x11, 1, 0})}),
        joined({noise, start})}});
}

TEST_P(snappy_chunks, are_malformed_if_a_copy_has_no_source_or_the_size_is_wrong) {
  ASSERT_EQ(status_of(chunk_codec::snappy, spelled({5, 0, 'a', 1, 1})), chunk_status::ok);
  for (const bytes& packed :
       {spelled({5, 0, 'a', 1, 0}), spelled({5, 0, 'a', 1, 2}), spelled({4, 0, 'a', 1, 1}),
        spelled({6, 0, 'a', 1, 1}), spelled({0x80, 0x80, 0x80, 0x80, 0x10})}) {
    EXPECT_EQ(status_of(chunk_codec::snappy, packed), chunk_status::malformed);
  }
}

TEST_P(snappy_chunks, that_claim_more_than_they_can_hold_have_no_size) {
  const bytes boast = spelled({0x80, 0x80, 0x80, 8, 0, 'a'});
  EXPECT_EQ(code_on(target(), chunk_task::measure, {chunk_codec::snappy}, {{boast}})[0].status,
            chunk_status::malformed);
}

TEST_P(snappy_chunks, shrink_about_as_much_as_libsnappys) {
  const bytes values = generate(pattern::phrases, dtype::u8, 60'000);
  const chunk_result packed =
      code_on(target(), chunk_task::compress, {chunk_codec::snappy}, {{values, values.size()}})[0];
  ASSERT_EQ(packed.status, chunk_status::ok);
  EXPECT_LT(packed.size, libsnappy_encode(values).size() * 11 / 10);
}

}  // namespace
}  // namespace warppack::test
