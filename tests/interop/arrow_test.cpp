#include "warppack/interop/arrow.hpp"

#include "table/fixture.hpp"
#include "warppack/interop/arrow_abi.hpp"

namespace warppack::test {
namespace {

using table::column_type;
using testing::ElementsAre;

struct exported {
  ArrowSchema schema{};
  ArrowDeviceArray device{};

  exported(const table::record_batch& batch, table::executor& on) {
    interop::export_batch(batch, schema, device, on);
  }
  exported(const exported&) = delete;
  exported& operator=(const exported&) = delete;
  ~exported() {
    schema.release(&schema);
    if (device.array.release != nullptr) device.array.release(&device.array);
  }

  ArrowArray& child(u32 index) const { return *device.array.children[index]; }
};

class arrow : public on_each_executor {
 protected:
  std::vector<u8> fetch_bytes(const void* from, u64 size) {
    std::vector<u8> copied(size);
    on().copy(copied.data(), from, size);
    on().wait();
    return copied;
  }
};

WARPPACK_ON_EACH_EXECUTOR(arrow);

TEST_P(arrow, a_batch_keeps_types_names_and_values) {
  for (const u64 rows : {0, 1, 600}) {
    exported made(place(sample_batch(rows)), on());
    EXPECT_EQ(difference(fetch(interop::import_batch(made.schema, made.device, on())),
                         sample_batch(rows)),
              "");
  }
}

TEST_P(arrow, nested_columns_keep_types_and_values_at_any_offset) {
  for (const u64 rows : {0, 70}) {
    const table::record_batch whole = nested_batch(rows);
    exported made(place(whole), on());
    made.device.array.offset = static_cast<std::int64_t>(rows / 10);
    made.device.array.length = static_cast<std::int64_t>(rows / 2);
    EXPECT_EQ(difference(fetch(interop::import_batch(made.schema, made.device, on())),
                         slice(whole, rows / 10, rows / 2)),
              "");
  }
}

TEST_P(arrow, views_of_strings_and_lists_are_put_end_to_end) {
  const auto place_bytes = [&](const table::held_bytes& bytes) { return on().place(bytes); };
  const std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz";
  const auto text = place_bytes(std::as_bytes(std::span(alphabet)));
  const auto sizes = place_bytes(hold<u64>({alphabet.size()}));
  const auto views = place_bytes(hold<u32>({13, 0, 0, 13, 2, 'o' | 'k' << 8, 0, 0, 14, 0, 0, 13}));
  const auto starts = place_bytes(hold<i32>({1, 0, 2}));
  const auto counts = place_bytes(hold<i32>({2, 2, 2}));
  const table::column letters = make_column("item", column_type::strings(), {"a", "b", "c"});
  const table::column lists{.field = {"l", column_type::list(letters.field)},
                            .rows = 3,
                            .offsets = hold<i32>({0, 1, 2, 3}),
                            .children = {letters}};
  std::array<const void*, 4> of_strings{nullptr, views.data(), text.data(), sizes.data()};
  std::array<const void*, 3> of_lists{nullptr, starts.data(), counts.data()};
  const auto import = [&](u32 column, std::int64_t rows) {
    exported made(place(table::record_batch{3, {letters, lists}}), on());
    made.schema.children[column]->format = column == 0 ? "vu" : "+vl";
    made.child(column).buffers = column == 0 ? of_strings.data() : of_lists.data();
    made.child(column).n_buffers = column == 0 ? 4 : 3;
    made.device.array.length = rows;
    return cells_of(fetch(interop::import_batch(made.schema, made.device, on())).columns[column]);
  };
  EXPECT_THAT(import(0, 2), ElementsAre("nopqrstuvwxyz", "ok"));
  EXPECT_THAT(import(1, 2), ElementsAre("1:b1:c", "1:a1:b"));
  for (const u32 column : {0, 1}) {
    EXPECT_THAT([&] { import(column, 3); }, throws_error(error_kind::bad_data, "points outside"));
  }
}

TEST_P(arrow, formats_are_those_of_the_specification) {
  const exported made(place(sample_batch(3)), on());
  std::vector<std::string> formats;
  for (const ArrowSchema* child : std::span(made.schema.children, made.schema.n_children)) {
    formats.emplace_back(child->format);
  }
  EXPECT_EQ(join(formats, " "),
            "I g b u Z c d:20,-2 d:60,4,256 d:9,2,32 tsu:Asia/Tokyo tdD ttm tDn n");
  EXPECT_STREQ(made.schema.children[5]->dictionary->format, "u");
  EXPECT_EQ(made.schema.children[5]->flags, ARROW_FLAG_NULLABLE | ARROW_FLAG_DICTIONARY_ORDERED);
}

TEST_P(arrow, masks_are_padded_and_null_counts_are_real) {
  cells rows(11, "\1");
  rows[1] = rows[9] = std::nullopt;
  const exported made(place(batch_with(make_column("b", {dtype::boolean}, rows))), on());
  std::vector<u8> expected(64);
  expected[0] = 0b11111101;
  expected[1] = 0b101;
  EXPECT_EQ(made.child(0).null_count, 2);
  EXPECT_EQ(fetch_bytes(made.child(0).buffers[0], 64), expected);
}

TEST_P(arrow, decoded_buffers_are_shared_and_live_until_released) {
  table::record_batch decoded = decompress(compress(place(sample_batch(40)), on()), on());
  const table::column& prices = decoded.columns[6];
  const std::weak_ptr<const void> memory = prices.values.owner();
  const std::byte* const address = prices.values.data();
  exported made(decoded, on());
  EXPECT_EQ(made.child(6).buffers[1], address);
  EXPECT_EQ(made.child(4).buffers[1], decoded.columns[4].offsets.data());
  EXPECT_EQ(made.child(4).buffers[2], decoded.columns[4].text.data());
  decoded = {};

  // A consumer may move a child out and release its parent.
  ArrowDeviceArray moved{
      made.child(6), made.device.device_id, made.device.device_type, nullptr, {}};
  made.child(6).release = nullptr;
  made.device.array.release(&made.device.array);
  table::column imported = interop::import_column(*made.schema.children[6], moved, on());
  EXPECT_EQ(moved.array.release, nullptr);
  EXPECT_EQ(imported.values.data(), address);
  EXPECT_FALSE(memory.expired());
  imported = {};
  EXPECT_TRUE(memory.expired());
}

TEST_P(arrow, offsets_of_the_batch_and_its_columns_add_up) {
  const table::record_batch whole = sample_batch(90);
  exported made(place(whole), on());
  made.device.array.offset = 13;
  made.device.array.length = 61;
  for (u32 index = 0; index < whole.columns.size(); ++index) {
    made.child(index).offset = 6;
    made.child(index).length = 80;
    made.child(index).null_count = -1;
  }
  const table::record_batch part = interop::import_batch(made.schema, made.device, on());
  EXPECT_EQ(difference(fetch(decompress(compress(part, on()), on())), slice(whole, 19, 61)), "");
}

TEST_P(arrow, unsigned_codes_become_signed_and_a_dictionarys_offset_counts) {
  cells entries;
  for (u32 entry = 0; entry < 300; ++entry) entries.emplace_back(concat(1000 + entry));
  table::column given = make_column("d", column_type::dictionary(dtype::i8), entries);
  given.rows = 2;
  given.values = hold<u8>({200, 3});
  exported made(place(batch_with(given)), on());
  made.schema.children[0]->format = "C";
  made.child(0).dictionary->offset = 10;
  made.child(0).dictionary->length = 290;
  const table::column found =
      fetch(interop::import_batch(made.schema, made.device, on())).columns[0];
  EXPECT_EQ(found.field.type.codes, dtype::i32);
  EXPECT_THAT(cells_of(found), ElementsAre("1210", "1013"));
}

TEST_P(arrow, a_device_array_has_an_event_which_an_import_follows) {
  exported made(place(sample_batch(1)), on());
  const bool on_host = on().memory() == table::memory_kind::host;
  EXPECT_EQ(made.device.device_type, on_host ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA);
  EXPECT_EQ(made.device.device_id, on_host ? -1 : 0);
  ASSERT_EQ(made.device.sync_event == nullptr, on_host);
  if (on_host) return;

  cuda_event event = *static_cast<cuda_event*>(made.device.sync_event);
  ASSERT_NE(event, nullptr);
  table::cpu_executor host;
  EXPECT_THAT([&] { interop::import_batch(made.schema, made.device, host); },
              throws_error(error_kind::usage, "needs a cuda_executor"));
  interop::import_batch(made.schema, made.device, on());
  if (const auto* watching = dynamic_cast<const fiber_executor*>(&on())) {
    EXPECT_THAT(watching->followed, ElementsAre(event));
  }
}

TEST(arrow_import, refuses_by_name_and_leaves_the_array_to_the_caller) {
  table::cpu_executor host;
  const auto refused = [&](const std::function<void(exported&)>& spoil, error_kind kind,
                           const std::string& message) {
    exported made(sample_batch(20), host);
    spoil(made);
    EXPECT_THAT([&] { interop::import_batch(made.schema, made.device, host); },
                throws_error(kind, message));
    EXPECT_NE(made.device.array.release, nullptr);
  };
  for (const auto& named : {std::pair{"+ud:0", "union"},
                            {"d:5", "decimal"},
                            {"d:5,2,48", "decimal"},
                            {"", "unknown"}}) {
    refused([&](exported& own) { own.schema.children[2]->format = named.first; },
            error_kind::unsupported, concat("column \"flag\": Arrow's ", named.second, " type"));
  }
  static constexpr u8 no_bits[8]{};
  const auto make_null = [](ArrowArray& array) {
    array.null_count = -1;
    array.buffers[0] = no_bits;
  };
  using enum error_kind;
  refused([&](exported& own) { make_null(own.device.array); }, unsupported, "null rows");
  refused([](exported& own) { own.schema.children[2]->format = "+l"; }, bad_data,
          "children of its type");
  refused([](exported& own) { own.device.device_type = ARROW_DEVICE_ROCM; }, unsupported,
          "device type 10");
  refused([](exported& own) { own.child(1).length = 19; }, bad_data, "shorter than its batch");
  refused([](exported& own) { own.child(1).offset = -1; }, bad_data, "out of range");
  refused([](exported& own) { own.child(3).n_buffers = 2; }, bad_data, "buffers of its type");
  refused([](exported& own) { own.child(0).buffers[1] = nullptr; }, bad_data, "is missing");
}

TEST(arrow_host_column, comes_back_even_if_misaligned) {
  const table::column given = make_column("n", {dtype::u16}, {"ab", "cd", "ef"});
  ArrowSchema schema{};
  ArrowArray array{};
  interop::export_column(given, schema, array);
  array.buffers[1] = given.values.data() + 1;
  array.length = 2;
  EXPECT_THAT(cells_of(interop::import_column(schema, array)), ElementsAre("bc", "de"));
  EXPECT_EQ(array.release, nullptr);
  schema.release(&schema);

  EXPECT_THAT([&] { interop::export_column(make_column("w", {dtype::bf16}, {}), schema, array); },
              throws_error(error_kind::unsupported, "\"w\" is of bf16"));
}

}  // namespace
}  // namespace warppack::test
