// Whole arrays and selections, from files and from frames, against plain indexing.
#include "warppack/io/array_file.hpp"

#include <random>

#include "support/scratch_folder.hpp"
#include "table/fixture.hpp"
#include "warppack/array/cpu.hpp"
#include "warppack/io/pieces.hpp"
#include "warppack/io/table_scan.hpp"
#include "warppack/io/wpk_writer.hpp"
#include "warppack/slice/frame_slicer.hpp"

namespace warppack::test {
namespace {

using index_lists = std::vector<std::vector<coordinate>>;

class array_files : public on_each_executor {
 protected:
  static constexpr std::byte untouched{0x5a};

  /// In frames of `piece_bytes`.
  void store(dtype given_type, const shape& given_extents, const shape& tile, u64 piece_bytes) {
    type = given_type;
    extents = given_extents;
    values = generate(pattern::walk, type, element_count(extents).value());
    io::output_file output(path, true);
    io::wpk_writer writer(output);
    writer.begin_array({"x", type, extents});
    const io::piece_cutter cutter(type, extents, tile, piece_bytes);
    for (u64 at = 0; at < values.size();) {
      const descriptor described(type, cutter.piece_at(at / size_of(type)), {.tile = tile});
      const auto part = std::span(values).subspan(at, described.uncompressed_size());
      writer.add_frame(described, cpu::compress(described, {part}));
      at += part.size();
    }
    writer.finish();
    output.commit();
  }

  bytes result_of(const selection& chosen, const std::function<void(std::span<std::byte>)>& read) {
    const held<std::byte> result = on().allocate_bytes(chosen.elements() * size_of(type));
    on().fill(result.data(), static_cast<u8>(untouched), result.size());
    read(result.span());
    const held_bytes on_host = on().to_host(result);
    return {on_host.data(), on_host.data() + on_host.size()};
  }

  bytes read(const io::array_file& file, const selection& chosen) {
    return result_of(chosen,
                     [&](auto result) { file.read(file.array("x"), chosen, result, on()); });
  }

  /// A negative index is outside the array.
  void add_expected(const index_lists& lists, bytes& expected, std::size_t axis = 0,
                    coordinate at = 0) const {
    if (axis == lists.size()) {
      for (u32 i = 0; i < size_of(type); ++i)
        expected.push_back(at < 0 ? untouched : values[at * size_of(type) + i]);
      return;
    }
    for (const coordinate index : lists[axis]) {
      add_expected(lists, expected, axis + 1,
                   index < 0 || at < 0 ? -1 : at * static_cast<coordinate>(extents[axis]) + index);
    }
  }

  selection random_selection(index_lists& lists) {
    std::vector<selection::axis> axes;
    const u64 listed = random() % (2 * extents.size());
    const bool is_region = random() % 4 == 0;
    lists.assign(extents.size(), {});
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const auto extent = static_cast<coordinate>(extents[axis]);
      const auto first = static_cast<coordinate>(random() % extents[axis]);
      const coordinate step = is_region ? 1 : std::array{1, 2, -1, -3, 7, 40}[random() % 6];
      const u64 most = 1 + random() % extents[axis];
      std::vector<coordinate>& own = lists[axis];
      if (axis == listed) {
        for (u64 i = 0; i < most; ++i)
          own.push_back(static_cast<coordinate>(random() % extents[axis]));
        axes.emplace_back(std::vector<u64>(own.begin(), own.end()));
        continue;
      }
      for (coordinate at = first; at >= 0 && at < extent && own.size() < most; at += step)
        own.push_back(at);
      axes.emplace_back(index_range{static_cast<u64>(first), own.size(), step});
    }
    return selection::of(extents, axes);
  }

  const scratch_folder folder;
  const std::string path = folder / "file";
  std::mt19937_64 random{7};
  dtype type = dtype::u8;
  shape extents;
  bytes values;
};

WARPPACK_ON_EACH_EXECUTOR(array_files);

struct file_layout {
  dtype type;
  shape extents;
  shape tile;
  u64 piece_bytes;
};

std::vector<file_layout> file_layouts() {
  return {{dtype::u8, {3001}, {256}, 700},
          {dtype::i16, {61, 45}, {8, 16}, 1500},
          {dtype::f32, {7, 19, 23}, {2, 5, 9}, 8000},
          {dtype::f64, {3, 4, 21, 10}, {1, 1, 4, 7}, 900}};
}

TEST_P(array_files, give_steps_and_lists_as_frames_do) {
  for (const file_layout& own : file_layouts()) {
    store(own.type, own.extents, own.tile, own.piece_bytes);
    const io::array_file file(path);
    const descriptor described(type, extents, {.tile = own.tile});
    const bytes whole = cpu::compress(described, {values});
    const held_bytes frame = on().place(std::span(whole));
    EXPECT_TRUE(same_bytes(read(file, selection::of(extents, {})), values));
    for (u32 round = 0; round < 25; ++round) {
      index_lists lists;
      const selection chosen = random_selection(lists);
      SCOPED_TRACE(testing::PrintToString(lists));
      bytes expected;
      add_expected(lists, expected);
      ASSERT_TRUE(same_bytes(read(file, chosen), expected));
      const auto from_frame = [&](auto result) {
        decompress(described, frame.span(), chosen, result, on());
      };
      ASSERT_TRUE(same_bytes(result_of(chosen, from_frame), expected));
    }
  }
}

TEST_P(array_files, give_selections_of_many_tiles) {
  store(dtype::i32, {1500, 2000}, {}, 4 << 20);
  const io::array_file file(path);
  index_lists lists{{1499, 0, 3, 300, 200, 100, 700, 400, 700}, {}};
  for (coordinate at = 1998; at >= 0; at -= 9) lists[1].push_back(at);
  bytes expected;
  add_expected(lists, expected);
  const std::vector<u64> rows(lists[0].begin(), lists[0].end());
  EXPECT_TRUE(
      same_bytes(read(file, selection::of(extents, {rows, index_range{1998, 223, -9}})), expected));
  EXPECT_TRUE(same_bytes(read(file, selection::of(extents, {index_range{1, 1400}})),
                         std::span(values).subspan(8000, 1400 * 8000)));
}

TEST_P(array_files, give_windows_across_frames_and_edges) {
  for (const file_layout& own : file_layouts()) {
    store(own.type, own.extents, own.tile, own.piece_bytes);
    const io::array_file file(path);
    for (const bool repeats_edge : {false, true}) {
      shape window;
      for (const u64 extent : extents) window.push_back(extent < 8 ? extent + 2 : extent / 3);
      std::vector<coordinate> origins;
      bytes expected;
      for (u32 number = 0; number < 12; ++number) {
        index_lists lists(extents.size());
        for (std::size_t axis = 0; axis < extents.size(); ++axis) {
          const auto last = static_cast<coordinate>(extents[axis] - 1);
          const auto side = static_cast<coordinate>(window[axis]);
          origins.push_back(static_cast<coordinate>(random() % (extents[axis] + window[axis] + 3)) -
                            side - 1);
          for (coordinate at = origins.back(); at < origins.back() + side; ++at) {
            const coordinate nearest = std::clamp<coordinate>(at, 0, last);
            lists[axis].push_back(repeats_edge || nearest == at ? nearest : -1);
          }
        }
        add_expected(lists, expected);
      }
      const selection chosen = selection::of_windows(extents, origins, window, repeats_edge);
      EXPECT_EQ(chosen.leaves_gaps(), !repeats_edge);
      EXPECT_TRUE(same_bytes(read(file, chosen), expected));
    }
  }
}

TEST_P(array_files, read_only_the_touched_tiles_and_meet_only_their_damage) {
  store(dtype::f32, {1024, 1024}, {}, 1 << 20);
  const selection rows = selection::of(extents, {std::vector<u64>{1023, 3}, index_range{1000, 24}});
  const selection first = selection::of(extents, {index_range{3, 1}, index_range{0, 9}});
  const io::array_file file(path);
  const u64 before = file.records().bytes_read();
  read(file, rows);
  const u64 tiles = 4 * descriptor(type, {256, 1024}).tile_count();
  EXPECT_LT(file.records().bytes_read() - before, 3 * std::filesystem::file_size(path) / tiles);

  bytes damaged = read_file(path);
  damaged[file.array("x").frames.back().end() - 100] ^= std::byte{4};
  write_file(path, damaged);
  const io::array_file hurt(path);
  EXPECT_TRUE(same_bytes(read(hurt, first), std::span(values).subspan(3 * 4096, 36)));
  const auto names_the_last_tile =
      throws_error(error_kind::bad_data, concat("\"x\": tile ", tiles - 1));
  EXPECT_THAT([&] { read(hurt, rows); }, names_the_last_tile);
  EXPECT_THAT([&] { read(hurt, selection::of(extents, {})); }, names_the_last_tile);
}

TEST_P(array_files, never_give_wrong_values_for_a_changed_byte) {
  store(dtype::u8, {900}, {64}, 500);
  const bytes sound = read_file(path);
  const selection chosen = selection::of(extents, {index_range{899, 7, -130}});
  const bytes expected = read(io::array_file(path), chosen);
  u64 refused = 0;
  for (u64 at = 0; at < sound.size(); at += GetParam() == "cpu" ? 1 : 13) {
    bytes damaged = sound;
    damaged[at] ^= std::byte{0x10};
    write_file(path, damaged);
    try {
      ASSERT_EQ(read(io::array_file(path), chosen), expected) << at;
    } catch (const error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST_P(array_files, take_many_arrays_in_one_call_each_way) {
  // More than a frame, and than the ring of page-locked buffers, except where that would be slow.
  const u64 largest = GetParam() == "gpu" ? 100 << 20 : 9 << 20;
  const bytes pattern_bytes = generate(pattern::patchy, dtype::u8, (1 << 20) + 77);
  bytes all(largest);
  for (u64 at = 0; at < all.size(); ++at) all[at] = pattern_bytes[at % pattern_bytes.size()];
  const held_bytes placed = on().place(std::span<const std::byte>(all));
  std::vector<io::array_source> sources;
  for (u64 number = 0; number < 30; ++number) {
    const u64 size = number == 20 ? largest - number : number * number * 997;
    sources.push_back({{concat(number), dtype::u8, shape{size}},
                       placed.span().subspan(number, size),
                       {.pipeline = "ans"}});
  }
  // A file in memory is written out of order, and must come out the same.
  const std::string in_memory = concat("/dev/shm/warppack-test-", std::random_device()());
  for (const std::string& own : {path, in_memory}) {
    io::output_file output(own, false);
    io::wpk_writer writer(output);
    writer.add_arrays(sources, on());
    writer.finish();
    output.commit();
  }
  EXPECT_TRUE(same_bytes(read_file(in_memory), read_file(path)));
  std::filesystem::remove(in_memory);

  const io::array_file file(path);
  std::vector<held<std::byte>> results;
  std::vector<io::array_file::target> targets;
  for (const io::array_source& own : sources) {
    results.push_back(on().allocate_bytes(own.values.size()));
    targets.push_back({&file.array(own.info.name), results.back().span()});
  }
  file.read(targets, on());
  for (u64 number = 0; number < sources.size(); ++number) {
    EXPECT_TRUE(same_bytes(on().to_host(results[number]).span(),
                           std::span(all).subspan(number, sources[number].values.size())));
  }

  // The batches after the damaged one are under way when it is found.
  bytes damaged = read_file(path);
  damaged[damaged.size() / 3] ^= std::byte{1};
  write_file(path, damaged);
  const io::array_file changed(path);
  for (u64 number = 0; number < targets.size(); ++number)
    targets[number].array = &changed.array(concat(number));
  EXPECT_THAT([&] { changed.read(targets, on()); },
              throws_error(error_kind::bad_data, quote("20")));
}

TEST_P(array_files, a_scan_that_decodes_ahead_tells_of_damage_in_its_turn) {
  const u64 group_rows = GetParam() == "gpu" ? 1 << 19 : 1 << 16;
  constexpr u64 groups = 9;
  const bytes noise = generate(pattern::uniform, dtype::u64, groups * group_rows);
  const table::record_batch batch = batch_with(
      {.field = {"id", {dtype::u64}}, .rows = groups * group_rows, .values = std::span(noise)});
  io::output_file output(path, false);
  io::wpk_writer writer(output);
  writer.begin_table(io::table_info::of("table", batch));
  writer.add_rows(batch, on(), {.preset = "fast"}, group_rows);
  writer.finish();
  output.commit();
  bytes file = read_file(path);
  file[file.size() / 2] ^= std::byte{1};
  write_file(path, file);

  io::table_scan scan(path);
  for (u64 group = 0; group < groups; ++group) {
    if (group == groups / 2) {
      EXPECT_THAT([&] { scan.next(on()); }, throws_error(error_kind::bad_data, "row group 4"));
      continue;
    }
    EXPECT_TRUE(same_bytes(fetch(scan.next(on()).value()).columns[0].values.span(),
                           std::span(noise).subspan(8 * group * group_rows, 8 * group_rows)));
  }
  EXPECT_FALSE(scan.next(on()));
}

TEST(selections, refuse_what_passes_the_array) {
  const auto is_refused = [](const std::vector<selection::axis>& axes, const std::string& why) {
    EXPECT_THAT([&] { selection::of({5, 6}, axes); }, throws_error(error_kind::usage, why));
  };
  is_refused({index_range{5, 1}}, "passes axis 0");
  is_refused({index_range{0, 1}, index_range{1, 3, 3}}, "passes axis 1");
  is_refused({index_range{2, 4, -1}}, "passes axis 0");
  is_refused({index_range{2, 2, 0}}, "step");
  is_refused({std::vector<u64>{1, 5}}, "passes axis 0");
  is_refused({std::vector<u64>{1}, std::vector<u64>{1}}, "only one axis");
  is_refused({index_range{0, 1}, index_range{0, 1}, index_range{0, 1}}, "too many");
}

}  // namespace
}  // namespace warppack::test
