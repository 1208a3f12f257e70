// Stored bytes keep their meaning. If one of these fails, mend the code and not the file.
#include <map>
#include <set>

#include "batch/harness.hpp"
#include "golden/lists.hpp"
#include "table/fixture.hpp"
#include "warppack/array/bound.hpp"
#include "warppack/array/inspect.hpp"
#include "warppack/codecs/codec.hpp"
#include "warppack/io/region_reader.hpp"
#include "warppack/io/table_scan.hpp"
#include "warppack/io/wpk_reader.hpp"

namespace warppack::test::golden {
namespace {

using item_kind = io::wpk_item::kind;
using testing::ElementsAre;

void extend(bytes& whole, std::span<const std::byte> part) {
  whole.insert(whole.end(), part.begin(), part.end());
}

/// The values, and then the validity.
bytes decode_frame(backend& target, std::span<const std::byte> frame, u32 misalignment = 0) {
  const descriptor described = descriptor::read(frame);
  const auto values = target.place_poison(described.uncompressed_size());
  const auto validity = target.place_poison(described.nullable() ? described.elements() : 0);
  check(target.decompress(described, target.place(frame, misalignment), {values, validity}));
  bytes decoded = target.fetch(values);
  extend(decoded, target.fetch(validity));
  target.release();
  return decoded;
}

chunk_result decode_chunk(backend& target, const listed_file& file, u64 capacity) {
  const batch::chunk_options options{
      .codec = file.is(".lz4") ? batch::chunk_codec::lz4 : batch::chunk_codec::ans,
      .type = parse_dtype(file.name.stem().extension().string().substr(1))};
  return code_on(target, batch::chunk_task::decompress, options, {{file.contents(), capacity}})[0];
}

void for_each_item(const std::string& path, const std::function<void(const io::wpk_item&)>& take) {
  io::input_file file(path);
  io::wpk_reader reader(file);
  bytes frame;
  const auto room = [&](std::size_t size) {
    frame.resize(size);
    return std::span(frame);
  };
  while (const auto item = reader.next(room)) take(*item);
}

void append_cells(bytes& decoded, const table::record_batch& batch) {
  for (const table::column& column : batch.columns) {
    for (const auto& cell : cells_of(column)) {
      extend(decoded, bytes_of(std::vector{cell ? static_cast<u32>(cell->size()) : ~u32{0}}));
      if (cell) extend(decoded, std::as_bytes(std::span(*cell)));
    }
  }
}

std::vector<io::array_info> arrays_in(const char* name) {
  std::vector<io::array_info> arrays;
  for_each_item(folder() / name, [&](const io::wpk_item& item) {
    if (item.what == item_kind::array_start) arrays.push_back(item.array);
  });
  return arrays;
}

void collect_codecs(const std::vector<pipeline>& trees, std::set<std::string_view>& names) {
  for (const pipeline& tree : trees) {
    names.insert(tree.codec().name);
    collect_codecs(tree.ports(), names);
  }
}

TEST(golden, no_file_is_changed_lost_or_unlisted) {
  std::map<std::string, u64> unseen;
  const auto note = [&](const listed_file& file) {
    EXPECT_TRUE(unseen.emplace(file.path(), file.hash).second) << file.name << " is listed twice";
  };
  std::ranges::for_each(listed<sound_file>(), note);
  std::ranges::for_each(listed<refused_file>(), note);
  for (const char* part : {"chunks", "files", "frames", "refused"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder() / part)) {
      const auto line = unseen.extract(entry.path());
      EXPECT_TRUE(line && line.mapped() == hash_of(read_file(entry))) << entry;
    }
  }
  EXPECT_THAT(unseen, testing::IsEmpty());
}

TEST(golden, every_codec_has_coded_a_tile) {
  std::set<std::string_view> seen;
  const auto note = [&](std::span<const std::byte> frame) {
    for (const pipeline_usage& usage : inspect(descriptor::read(frame), frame).pipelines) {
      if (usage.tiles != 0) collect_codecs(usage.trees, seen);
    }
  };
  for (const auto& file : listed<sound_file>({".frame"})) note(file.contents());
  for (const auto& file : listed<sound_file>({".wpk"})) {
    for_each_item(file.path(), [&](const io::wpk_item& item) {
      if (item.what == item_kind::frame) note(item.frame);
    });
  }
  for (const codecs::codec* codec : codecs::all()) {
    EXPECT_TRUE(seen.contains(codec->name)) << codec->name << ": see tests/golden/README.md";
  }
}

TEST(golden, frames_have_the_shape_and_dtype_in_their_names) {
  for (const auto& file : listed<sound_file>({".frame"})) {
    const descriptor described = descriptor::read(file.contents());
    EXPECT_THAT(file.name.stem().string(),
                testing::EndsWith(
                    concat('.', to_string(described.extents()), '.', to_string(described.type()))));
  }
}

TEST(golden, bounds_read_as_they_were_given) {
  for (const auto& [name, kind, amount] : {std::tuple{"absolute", bound_kind::absolute, 0.05},
                                           {"relative", bound_kind::relative, 0.01},
                                           {"pointwise", bound_kind::pointwise, 0.05}}) {
    const recorded_bound bound =
        read_bound(read_file(folder() / concat("frames/quantize-", name, ".1100.f64.frame")));
    const double range =
        kind == bound_kind::relative ? bound.range.highest - bound.range.lowest : 1;
    EXPECT_EQ(bound.kind, kind);
    EXPECT_EQ(bound.amount, amount);
    EXPECT_EQ(bound.resolved, amount * range);
    EXPECT_EQ(bound.huge, 1e20);
    EXPECT_THAT(bound.fills, ElementsAre(-999, 12345));
  }
}

TEST(golden, arrays_keep_their_names_shapes_and_flags) {
  using info = io::array_info;
  EXPECT_THAT(arrays_in("files/arrays.wpk"),
              ElementsAre(info{"température", dtype::f32, shape{5, 12, 20}},
                          info{"piped", dtype::u8, std::nullopt},
                          info{"gaps", dtype::i16, shape{600}, /*nullable=*/true},
                          info{"none", dtype::f64, shape{0, 4}}, info{"", dtype::i32, shape{}}));
  info header{"(header)", dtype::u8, shape{128}};
  header.is_framing = true;
  info grid{"grid", dtype::i32, shape{40, 30}};
  grid.big_endian = grid.is_transposed = true;
  EXPECT_THAT(arrays_in("files/big-endian-fortran-npy.wpk"), ElementsAre(header, grid));
  EXPECT_THAT(
      arrays_in("files/element.wpk"),
      ElementsAre(
          info{.name = "z", .type = dtype::f32, .extents = shape{150, 2}, .element = "complex64"}));
}

TEST(golden, a_table_keeps_its_schema) {
  using table::column_type;
  using table::metadata;
  using enum table::logical_type;
  using enum table::time_unit;
  column_type grades = column_type::dictionary(dtype::i8);
  grades.ordered = true;
  const std::vector<table::field> fields{
      {"id", {dtype::u32}, false},
      {"weight", {dtype::f64}, true, {{"unit", "kg"}, {"", ""}}},
      {"flag", {dtype::boolean}},
      {"city", column_type::strings()},
      {"note", {dtype::i64, binary}},
      {"grade", grades},
      {"price", column_type::decimal(128, 20, -2)},
      {"total", column_type::decimal(256, 60, 4)},
      {"tax", column_type::decimal(32, 9, 2)},
      {"seen", {dtype::i64, timestamp, microsecond, "Asia/Tokyo"}},
      {"born", {dtype::i32, date, day}},
      {"opens", {dtype::i32, time, millisecond}},
      {"took", {dtype::i64, duration, nanosecond}},
      {"nothing", {dtype::boolean, null}},
      {"cents", column_type::decimal(64, 18, 2)},
      {"noon", {dtype::i64, time, nanosecond}},
      {"waited", {dtype::i64, duration, second}}};
  const io::table_scan scan(folder() / "files/table-types.wpk");
  EXPECT_EQ(scan.info().name, "types");
  EXPECT_EQ(scan.info().metadata, (metadata{{"source", std::string("a\0b", 3)}}));
  EXPECT_EQ(scan.info().fields, fields);
}

TEST(golden, readers_that_seek_read_the_same_tables) {
  table::cpu_executor cpu(1);
  for (const auto& file : listed<sound_file>({".wpk"})) {
    if (!file.name.filename().string().starts_with("table-")) continue;
    io::table_scan scan(file.path());
    bytes decoded;
    while (const auto batch = scan.next(cpu)) append_cells(decoded, *batch);
    file.expect_decoded(decoded);
  }
}

TEST(golden, statistics_keep_their_meaning) {
  using namespace std::string_literals;
  const io::table_scan scan(folder() / "files/table-nested.wpk",
                            {.columns = {"n", "real", "id", "list"}});
  const std::vector<table::column_statistics> expected{
      {{0, 0, {{"\x7f\xff\xff\xff\xff\xff\xff\xfb", "\x80\0\0\0\0\0\0\x0e"s}}}},
      {{3, 4, {{"\x40\0\0\0\0\0\0\0"s, "\xbf\xf8\0\0\0\0\0\0"s}}}},
      {{3, 0, {{"\0\0\0"s, "\0\0\x13"s}}}},
      {{3, 0}}};
  EXPECT_EQ(scan.statistics(0), expected);
}

TEST(golden, readers_that_seek_pass_over_optional_records_and_no_others) {
  io::input_file optional(folder() / "files/optional-records.wpk");
  EXPECT_EQ(io::region_reader(optional, "steps").array().extents, shape{1200});
  table::cpu_executor cpu(1);
  EXPECT_EQ(cells_of(io::table_scan(optional.name()).next(cpu).value().columns.at(0)),
            (cells{"to", "be", std::nullopt, "to"}));

  io::input_file unknown(folder() / "refused/unknown-record.wpk");
  const auto is_too_new = throws_error(error_kind::unsupported, "kind of record");
  EXPECT_THAT([&] { return io::region_reader(unknown, "steps"); }, is_too_new);
  EXPECT_THAT([&] { return io::table_scan(unknown.name()); }, is_too_new);
}

class golden_frames : public on_each_backend {};
WARPPACK_ON_EACH_BACKEND(golden_frames);

TEST_P(golden_frames, decode) {
  for (const auto& file : listed<sound_file>({".frame"})) {
    // The fastest kernels need an aligned frame, so the others get one that is not.
    for (const u32 misalignment : {0, 3}) {
      SCOPED_TRACE(concat(file.name.string(), " at ", misalignment));
      EXPECT_NO_THROW(file.expect_decoded(decode_frame(target(), file.contents(), misalignment)));
    }
  }
}

TEST_P(golden_frames, are_refused) {
  for (const auto& file : listed<refused_file>({".frame"})) {
    EXPECT_THAT([&] { decode_frame(target(), file.contents()); }, file.is_refused()) << file.name;
  }
}

TEST_P(golden_frames, raw_chunks_decode_or_are_refused) {
  for (const auto& file : listed<sound_file>({".lz4", ".ans"})) {
    const chunk_result result = decode_chunk(target(), file, file.decoded_size);
    EXPECT_EQ(result.status, batch::chunk_status::ok) << file.name;
    file.expect_decoded(result.contents);
  }
  for (const auto& file : listed<refused_file>({".lz4", ".ans"})) {
    EXPECT_EQ(decode_chunk(target(), file, 1 << 16).status, batch::chunk_status::malformed)
        << file.name;
  }
}

class golden_files : public on_each_executor {
 protected:
  bytes decode_file(const listed_file& file) {
    const auto arrays = GetParam() == "cpu"      ? make_cpu_backend()
                        : GetParam() == "fibers" ? make_fiber_backend(false)
                                                 : make_gpu_backend(false);
    bytes decoded;
    for_each_item(file.path(), [&](const io::wpk_item& item) {
      if (item.what == item_kind::frame) extend(decoded, decode_frame(*arrays, item.frame));
      if (item.what != item_kind::column) return;
      const table::compressed_batch batch{item.column->rows, {*item.column}};
      append_cells(decoded, fetch(decompress(place(batch), on())));
    });
    return decoded;
  }
};
WARPPACK_ON_EACH_EXECUTOR(golden_files);

TEST_P(golden_files, decode) {
  for (const auto& file : listed<sound_file>({".wpk"})) {
    EXPECT_NO_THROW(file.expect_decoded(decode_file(file))) << file.name;
  }
}

TEST_P(golden_files, are_refused) {
  for (const auto& file : listed<refused_file>({".wpk"})) {
    EXPECT_THAT([&] { decode_file(file); }, file.is_refused()) << file.name;
  }
}

}  // namespace
}  // namespace warppack::test::golden
