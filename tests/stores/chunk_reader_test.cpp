#include "warppack/stores/chunk_reader.hpp"

#include <lz4.h>

#include <algorithm>

#include "support/scratch_folder.hpp"
#include "table/fixture.hpp"
#include "warppack/array/cpu.hpp"

namespace warppack::test {
namespace {

using stores::filter_kind;
using stores::stored_chunk;

bytes with_word(bytes plain, u32 word) {
  plain.resize(plain.size() + 4);
  store_le(&plain[plain.size() - 4], word);
  return plain;
}

bytes reordered(const bytes& plain, u64 width, bool swaps) {
  bytes made = plain;
  const u64 words = plain.size() / width;
  for (u64 at = 0; at < words * width; ++at) {
    made[swaps ? at + width - 1 - 2 * (at % width) : at % width * words + at / width] = plain[at];
  }
  return made;
}

u32 crc32c_by_bits(const bytes& plain) {
  u32 crc = ~0U;
  for (const std::byte own : plain) {
    crc ^= static_cast<u32>(own);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
  }
  return ~crc;
}

u32 fletcher32_by_words(bytes plain) {
  plain.resize(align_up<2>(plain.size()));
  u32 low = 0;
  u32 high = 0;
  for (u64 at = 0; at < plain.size(); at += 2) {
    low += 256 * static_cast<u32>(plain[at]) + static_cast<u32>(plain[at + 1]);
    if (low > 0xffff) low -= 0xffff;
    high += low;
    if (high > 0xffff) high -= 0xffff;
  }
  return high << 16 | low;
}

bytes with_lz4_after(bytes start, const bytes& plain) {
  const auto size = static_cast<int>(plain.size());
  const std::size_t first = start.size();
  start.resize(first + LZ4_compressBound(size));
  start.resize(first + LZ4_compress_default(reinterpret_cast<const char*>(plain.data()),
                                            reinterpret_cast<char*>(&start[first]), size,
                                            LZ4_compressBound(size)));
  return start;
}

bytes filtered(const stores::filter& own, const bytes& plain) {
  switch (own.kind) {
    case filter_kind::swap: return reordered(plain, own.width, true);
    case filter_kind::shuffle: return reordered(plain, own.width, false);
    case filter_kind::crc32c: return with_word(plain, crc32c_by_bits(plain));
    case filter_kind::fletcher32: return with_word(plain, fletcher32_by_words(plain));
    case filter_kind::compress: return with_lz4_after({}, plain);
    case filter_kind::sized_lz4:
      return with_lz4_after(with_word({}, static_cast<u32>(plain.size())), plain);
    case filter_kind::frame: break;
  }
  const descriptor described(dtype::u8, {plain.size()});
  bytes frame(described.max_compressed_size());
  frame.resize(cpu::compress(described, {plain}, frame));
  return frame;
}

/// 50 by 150 elements, in 3 by 3 chunks. Chunk 4 is absent, and chunk 5 skips the last filter.
class stored_chunks : public on_each_executor {
 protected:
  static constexpr u64 rows = 20;
  static constexpr u64 columns = 64;

  void store(u64 width, std::vector<u32> order, std::vector<stores::filter> filters) {
    layout = {"a",
              {50, 150},
              {rows, columns},
              std::move(order),
              generate(pattern::uniform, dtype::u8, width),
              std::move(filters)};
    plain.clear();
    stored.clear();
    table.clear();
    for (u64 number = 0; number < 9; ++number) {
      bytes own = plain.emplace_back(
          generate(pattern::phrases, dtype::u8, rows * columns * width, number + 1));
      const u64 skipped = number == 5 ? u64{1} << layout.filters.size() >> 1 : 0;
      for (std::size_t i = 0; i < layout.filters.size(); ++i) {
        if ((skipped >> i & 1) == 0) own = filtered(layout.filters[i], own);
      }
      stored.push_back(own);
      table.push_back(
          {number, number == 4 ? stored_chunk::absent : number, 0, own.size(), skipped});
    }
  }

  bytes read(index_range down, index_range across, std::vector<stores::chunk_source> sources = {}) {
    for (u64 i = sources.size(); i < stored.size(); ++i) sources.emplace_back(stored[i]);
    const selection chosen = selection::of(layout.array, {down, across});
    const held<std::byte> result = on().allocate_bytes(chosen.elements() * layout.fill.size());
    stores::read_chunks(layout, chosen, sources, table, result.span(), on());
    return values_in<std::byte>(on().to_host(result));
  }

  bytes expected(index_range down, index_range across) const {
    bytes all;
    for (u64 i = 0; i < down.count * across.count; ++i) {
      const u64 y = down.first + i / across.count * down.step;
      const u64 x = across.first + i % across.count * across.step;
      const u64 number = y / rows * 3 + x / columns;
      const u64 place =
          layout.order[0] == 0 ? y % rows * columns + x % columns : x % columns * rows + y % rows;
      const bool is_absent = table[number].source == stored_chunk::absent;
      std::copy_n(is_absent ? layout.fill.data() : &plain[number][place * layout.fill.size()],
                  layout.fill.size(), std::back_inserter(all));
    }
    return all;
  }

  stores::chunk_layout layout;
  std::vector<bytes> plain;
  std::vector<bytes> stored;
  std::vector<stored_chunk> table;
};

constexpr index_range all_rows{0, 50};
constexpr index_range all_columns{0, 150};

TEST_P(stored_chunks, are_placed_at_any_width_order_and_step) {
  for (const u64 width : {1, 3, 4, 16}) {
    for (const auto& order : {std::vector<u32>{0, 1}, {1, 0}}) {
      store(width, order, {});
      for (const auto& [down, across] : {std::pair(all_rows, all_columns),
                                         {{1, 3, 20}, {16, 128}},
                                         {{3, 45}, {5, 20, 7}},
                                         {{49, 16, -3}, {149, 150, -1}}}) {
        EXPECT_TRUE(same_bytes(read(down, across), expected(down, across))) << width;
      }
    }
  }
}

TEST_P(stored_chunks, come_through_any_two_filters) {
  const std::vector<stores::filter> all{{filter_kind::swap, 8},    {filter_kind::shuffle, 4},
                                        {filter_kind::shuffle, 3}, {filter_kind::crc32c},
                                        {filter_kind::fletcher32}, {filter_kind::compress},
                                        {filter_kind::sized_lz4},  {filter_kind::frame}};
  for (std::size_t i = 0; i < all.size() * all.size(); ++i) {
    store(8, {0, 1}, {all[i / all.size()], all[i % all.size()]});
    EXPECT_TRUE(same_bytes(read({0, 3, 20}, all_columns), expected({0, 3, 20}, all_columns))) << i;
  }
}

TEST_P(stored_chunks, are_named_if_they_are_damaged) {
  for (const filter_kind kind :
       {filter_kind::crc32c, filter_kind::fletcher32, filter_kind::sized_lz4, filter_kind::frame}) {
    store(8, {0, 1}, {{kind}});
    stored[7][1] ^= std::byte{1};
    EXPECT_THAT([&] { read(all_rows, all_columns); },
                throws_error(error_kind::bad_data, "a: chunk (2, 1) "));
  }
}

TEST_P(stored_chunks, lie_in_files_that_may_be_missing) {
  const scratch_folder folder;
  store(4, {0, 1}, {{filter_kind::compress}});
  write_file(folder / "0", stored[0]);
  table[0].size = table[1].size = stored_chunk::whole;
  const std::vector<stores::chunk_source> files{folder / "0", folder / "1"};
  const bytes found = read(all_rows, all_columns, files);
  table[1].source = stored_chunk::absent;
  EXPECT_TRUE(same_bytes(found, expected(all_rows, all_columns)));

  table[0] = {0, 0, 1, stored[0].size()};
  EXPECT_THAT([&] { read(all_rows, all_columns, files); },
              throws_error(error_kind::bad_data, "chunk (0, 0) is cut short"));
}

TEST_P(stored_chunks, must_belong_to_the_selection) {
  store(4, {0, 1}, {});
  EXPECT_THAT([&] { read({0, 1}, all_columns); },
              throws_error(error_kind::usage, "is no part of the selection"));
  layout.order = {1, 1};
  EXPECT_THAT([&] { read(all_rows, all_columns); }, throws_error(error_kind::usage, "malformed"));
}

WARPPACK_ON_EACH_EXECUTOR(stored_chunks);

}  // namespace
}  // namespace warppack::test
