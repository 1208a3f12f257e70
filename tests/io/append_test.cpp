// Files that were added to, and what a kill or damage leaves of them.
#include "support/scratch_folder.hpp"
#include "support/wpk_forgery.hpp"
#include "warppack/array/cpu.hpp"
#include "warppack/io/array_file.hpp"
#include "warppack/io/wpk_reader.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class appends : public testing::Test {
 protected:
  static bytes values_of(const std::string& name, u64 salt = 0) {
    return generate(pattern::uniform, dtype::u8, 100, static_cast<u64>(name[0]) + salt);
  }

  void add(io::wpk_writer& writer, const std::string& name, u64 salt = 0) {
    const bytes values = values_of(name, salt);
    const io::array_source source{
        {name, dtype::u8, shape{values.size()}}, values, {.pipeline = "store"}};
    writer.add_arrays({&source, 1}, host);
  }

  bytes create(const std::string& name, u64 salt = 0) {
    io::output_file output(path, true);
    io::wpk_writer writer(output);
    add(writer, name, salt);
    writer.finish();
    output.commit();
    return read_file(path);
  }

  bytes append(const std::string& name) {
    io::output_file output(path, io::output_file::in_place{});
    io::wpk_writer writer = io::wpk_writer::appending(output);
    writer.add_metadata("{}");
    add(writer, name);
    writer.finish();
    output.commit();
    return read_file(path);
  }

  bytes read(const io::array_file& file, const std::string& name) {
    bytes values(100);
    const io::array_file::target target{&file.array(name), values};
    file.read({&target, 1}, host);
    return values;
  }

  /// The names, once all arrays are found to be right.
  std::vector<std::string> loaded() {
    const io::array_file file(path);
    file.catalog().require_sound();
    for (const std::string& name : file.catalog().names())
      EXPECT_EQ(read(file, name), values_of(name));
    return file.catalog().names();
  }

  /// From front to back, the names of the arrays that are right, and all damage.
  std::pair<std::vector<std::string>, std::vector<std::string>> salvaged() const {
    std::pair<std::vector<std::string>, std::vector<std::string>> found;
    io::input_file input(path);
    io::wpk_reader reader(input,
                          [&](const std::string& damage) { found.second.push_back(damage); });
    bytes room;
    while (const auto item =
               reader.next([&](std::size_t size) { return std::span(room = bytes(size)); })) {
      bytes values(item->values_bytes);
      if (!item->described) continue;
      if (!cpu::try_decompress(*item->described, item->frame, {values}, 1).ok()) {
        found.second.emplace_back("a tile");
      } else if (!item->array.name.empty() && values == values_of(item->array.name)) {
        found.first.push_back(item->array.name);
      }
    }
    return found;
  }

  const scratch_folder folder;
  const std::string path = folder / "file";
  cpu_executor host{1};
};

TEST_F(appends, leave_the_old_bytes_and_cost_the_same_each_time) {
  for (const bool is_plain : {false, true}) {
    bytes before = create("a");
    if (is_plain) write_file(path, before = without_seals(before));
    std::vector<u64> costs;
    for (const char* name : {"b", "c", "d"}) {
      const bytes after = append(name);
      EXPECT_TRUE(same_bytes(std::span(after).first(before.size()), before));
      costs.push_back(after.size() - std::exchange(before, after).size());
    }
    EXPECT_THAT(costs, testing::Each(costs[0]));
    EXPECT_THAT(loaded(), ElementsAre("a", "b", "c", "d"));
    EXPECT_THAT(salvaged(), testing::Pair(ElementsAre("a", "b", "c", "d"), IsEmpty()));
  }
}

TEST_F(appends, make_the_file_if_there_is_none) {
  append("a");
  EXPECT_THAT(loaded(), ElementsAre("a"));
}

TEST_F(appends, that_are_killed_at_any_byte_leave_the_last_whole_directory) {
  create("a");
  const u64 whole = append("b").size();
  const bytes finished = append("c");
  for (u64 size = whole + 1; size < finished.size(); ++size) {
    SCOPED_TRACE(size);
    write_file(path, std::span(finished).first(size));
    ASSERT_EQ(io::whole_bytes(io::input_file(path)), whole);
    ASSERT_THAT(loaded(), ElementsAre("a", "b"));
    if (size % 61 == 0) {
      ASSERT_EQ(append("c"), finished);
    }
  }
  // A crash may leave the size that the file was to have, with zeros in it.
  bytes crashed = finished;
  std::ranges::fill(std::span(crashed).subspan(whole + 200), std::byte{});
  write_file(path, crashed);
  EXPECT_THAT(loaded(), ElementsAre("a", "b"));
}

TEST_F(appends, that_fail_change_nothing_and_an_open_reader_sees_none) {
  const bytes before = create("a");
  const io::array_file reader(path);
  {
    io::output_file output(path, io::output_file::in_place{});
    io::wpk_writer writer = io::wpk_writer::appending(output);
    add(writer, "b");
    EXPECT_THAT(loaded(), ElementsAre("a"));
    EXPECT_THAT([&] { add(writer, "a"); }, throws_error(error_kind::usage, "has \"a\" already"));
  }
  EXPECT_EQ(read_file(path), before);
  append("b");
  EXPECT_THAT(reader.catalog().names(), ElementsAre("a"));
  EXPECT_EQ(read(reader, "a"), values_of("a"));
}

TEST_F(appends, refuse_a_file_that_is_foreign_cut_or_padded) {
  const bytes sound = create("a");
  bytes padded = sound;
  padded.resize(sound.size() + 512);
  for (const bytes& file : {values_of("x"), bytes(sound.begin(), sound.end() - 1), padded}) {
    write_file(path, file);
    EXPECT_THAT([&] { append("b"); }, throws_error(error_kind::bad_data, path));
    EXPECT_EQ(read_file(path), file);
  }
}

TEST_F(appends, a_changed_byte_is_noticed_and_costs_one_array_at_most) {
  create("a");
  append("b");
  const bytes sound = append("c");
  for (u64 at = io::wpk_signature_bytes; at < sound.size(); at += 3) {
    SCOPED_TRACE(at);
    bytes damaged = sound;
    damaged[at] ^= std::byte{2};
    write_file(path, damaged);
    ASSERT_EQ(io::whole_bytes(io::input_file(path)), sound.size());
    const auto [names, damage] = salvaged();
    ASSERT_GE(names.size(), 2);
    ASSERT_THAT(damage, testing::Not(IsEmpty()));
    ASSERT_THAT(damage, testing::Each(testing::Not(testing::HasSubstr("another file"))));
    const io::array_file file(path);
    for (const std::string& name : names) ASSERT_EQ(read(file, name), values_of(name));
  }
}

TEST_F(appends, bytes_that_are_dropped_cost_no_later_section) {
  const u64 first_end = create("a").size();
  append("b");
  bytes file = append("c");
  const auto within_a = file.begin() + static_cast<std::ptrdiff_t>(first_end) - 300;
  file.erase(within_a, within_a + 5);
  write_file(path, file);
  EXPECT_THAT(salvaged().first, ElementsAre("b", "c"));
}

TEST_F(appends, do_not_follow_the_start_of_another_file) {
  const bytes other = create("a", 1);
  create("a");
  bytes both = append("b");
  std::ranges::copy(other, both.begin());
  write_file(path, both);
  EXPECT_THAT([&] { loaded(); }, throws_error(error_kind::bad_data, "another file"));
}

}  // namespace
}  // namespace warppack::test
