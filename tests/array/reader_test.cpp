// A user's kernel on fibers. examples/filter_and_sum.cu is the same on a GPU.
#include "warppack/array/reader.cuh"

#include "fibers/scheduler.hpp"
#include "support/data.hpp"
#include "warppack/array/cpu.hpp"

namespace warppack::test {
namespace {

static_assert(std::is_trivially_copyable_v<cuda::column_reader<float>>);

struct read_rows {
  bytes values;
  bytes validity;
  status outcome;
};

/// A block of one warp reads each tile, from its last group to its first.
template <class Value>
read_rows read_backwards(cuda::column_reader<Value> column) {
  using reader = cuda::tile_reader<Value>;
  read_rows found{bytes(column.rows() * sizeof(Value)), bytes(column.rows()), {}};
  const auto kernel = [&] {
    const simt::block block;
    reader tile(column, block.index(),
                *reinterpret_cast<typename reader::scratch*>(block.shared_memory()));
    for (u32 group = tile.groups(); group-- > 0;) {
      const cuda::lane_rows<Value> own = tile.read(group);
      for (u32 i = 0; i < own.count; ++i) {
        if (!own.has(i)) continue;
        const u64 row = u64{block.index()} * column.tile_rows() + group * reader::group_rows +
                        own.row_in_group(i);
        found.validity.at(row) = std::byte{1};
        store_le(&found.values[row * sizeof(Value)], own.values[i]);
      }
    }
    simt::atomic_max(&found.outcome.word, tile.finish().word);
  };
  fibers::launch({.blocks = static_cast<u32>(column.tile_count()),
                  .threads = 32,
                  .shared_bytes = sizeof(typename reader::scratch),
                  .shared_limit = 48 << 10,
                  .seed = 1},
                 kernel);
  return found;
}

template <class Value>
void expect_readable(dtype type, const char* line, pattern kind) {
  SCOPED_TRACE(concat(to_string(type), ": ", line));
  constexpr u32 rows = 9001;
  const descriptor described(type, {rows}, {.pipeline = line, .nullable = true, .column = true});
  bytes values = generate(kind, type, rows);
  bytes validity(rows, std::byte{1});
  for (u32 row = 3; row < rows; row += 11) {
    validity[row] = {};
    store_le(&values[row * sizeof(Value)], Value{});
  }
  const bytes frame = cpu::compress(described, {values, validity});
  const read_rows found = read_backwards(cuda::column_reader<Value>(described, frame));
  EXPECT_TRUE(found.outcome.ok());
  EXPECT_TRUE(same_bytes(found.values, values));
  EXPECT_TRUE(same_bytes(found.validity, validity));
}

TEST(reader, gives_every_row_of_what_auto_emits_in_any_order) {
  for (const pattern kind : {pattern::walk, pattern::runs, pattern::one_symbol, pattern::uniform}) {
    expect_readable<std::int8_t>(dtype::i8, "auto", kind);
    expect_readable<float>(dtype::f32, "auto", kind);
    expect_readable<u64>(dtype::f64, "auto", kind);
  }
  expect_readable<u16>(dtype::u16, "rle(ends=delta > bitpack)", pattern::runs);
}

TEST(reader, reports_damage) {
  const descriptor described(dtype::i32, {20'000}, {.column = true});
  const bytes sound = cpu::compress(described, {generate(pattern::walk, dtype::i32, 20'000)});
  for (const auto& [at, expected] :
       {std::pair{sound.size() - 100, status::of_tile(fault::tile_checksum, 2)},
        {50, status::of_frame(fault::wrong_header)}}) {
    bytes frame = sound;
    frame[at] ^= std::byte{4};
    EXPECT_EQ(read_backwards(cuda::column_reader<i32>(described, frame)).outcome.word,
              expected.word);
  }
}

TEST(reader, refuses_what_it_cannot_read) {
  const descriptor described(dtype::i32, {1000}, {.column = true});
  const bytes frame(5000);
  const auto expect_refusal = [](const descriptor& how, std::span<const std::byte> given,
                                 error_kind kind, const char* part) {
    EXPECT_THAT([&] { cuda::column_reader<i32>(how, given).rows(); }, throws_error(kind, part));
  };
  expect_refusal({dtype::i64, {1000}}, frame, error_kind::usage, "values of 4 bytes");
  expect_refusal({dtype::i32, {1000}, {.pipeline = "small"}}, frame, error_kind::usage,
                 "light codecs");
  expect_refusal(described, std::span(frame).subspan(4), error_kind::usage, "multiple of 16");
  expect_refusal(described, std::span(frame).first(48), error_kind::bad_data, "cut short");
}

}  // namespace
}  // namespace warppack::test
