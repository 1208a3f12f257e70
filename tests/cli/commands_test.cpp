#include <nlohmann/json.hpp>

#include "cli/shell.hpp"
#include "table/harness.hpp"
#include "warppack/io/wpk_writer.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class cli : public in_shell {
 protected:
  const bytes weights = generate(pattern::skewed, dtype::bf16, 200'000);

  void SetUp() override { put("w.bin", weights); }

  /// Three frames' worth, made by repeating.
  void make_large() const { succeeds("for i in $(seq 175); do cat w.bin; done > large"); }
};

TEST_F(cli, round_trips_under_default_names_and_keeps_its_input) {
  const auto packing = succeeds("warppack compress w.bin --dtype bf16 --shape 400x500");
  EXPECT_THAT(packing.err,
              testing::MatchesRegex("w.bin.wpk: 400 kB -> 2.. kB, ratio 1\\...., .*B/s on .*\n"));
  EXPECT_THAT(folder.names(), ElementsAre("w.bin", "w.bin.wpk"));
  EXPECT_EQ(succeeds("rm w.bin && warppack decompress -q w.bin.wpk").err, "");
  EXPECT_TRUE(same_bytes(get("w.bin"), weights));
}

TEST_F(cli, works_in_pipes_with_and_without_a_shape) {
  for (const char* flags :
       {"", "--dtype f32", "--dtype bf16 --shape 10x20x1000 --tile 4x4x100 --pipeline small"}) {
    succeeds(concat("cat w.bin | warppack compress - ", flags,
                    " | warppack decompress - | cmp - w.bin"));
  }
}

TEST_F(cli, empty_and_tiny_files) {
  succeeds(
      ": > empty && printf x > one\n"
      "for f in empty one; do\n"
      "  warppack compress $f && warppack inspect $f.wpk && warppack verify $f.wpk --against $f "
      "&&\n"
      "  warppack decompress $f.wpk -o - | cmp - $f || exit\n"
      "done\n"
      "warppack compress empty --shape 3x0x2 -o - | warppack decompress - | cmp - empty");
}

TEST_F(cli, a_large_file_becomes_several_frames) {
  make_large();
  for (const char* how : {"large --shape 175x400x500", "- --shape 1x35000000", "-"}) {
    succeeds(concat("cat large | { warppack compress ", how,
                    " --dtype bf16 -fo large.wpk; cat >/dev/null; }"));
    EXPECT_THAT(succeeds("warppack inspect large.wpk").out, HasSubstr("3 frames"));
    succeeds("cat large.wpk | warppack decompress - | cmp - large");
  }
}

TEST_F(cli, the_file_does_not_depend_on_threads) {
  succeeds(
      "warppack compress w.bin --device cpu --threads 1 --tile 4096 -o a &&"
      "warppack compress w.bin --device cpu --threads 5 --tile 4096 -o b && cmp a b");
}

TEST_F(cli, gpu_and_cpu_write_and_read_the_same_file) {
  if (const auto why = cuda::why_unavailable()) GTEST_SKIP() << "no GPU: " << *why;
  make_large();
  const auto packing = succeeds("warppack compress large --dtype bf16 --device cuda -o a");
  EXPECT_THAT(packing.err, HasSubstr(engine::cuda::device_name()));
  succeeds(
      "warppack compress large --dtype bf16 --device cpu -o b && cmp a b &&"
      "warppack decompress b --device cuda -o - | cmp - large && warppack bench w.bin --device "
      "cuda");
}

TEST_F(cli, overwrites_only_with_force_and_never_its_input) {
  succeeds("echo precious > w.bin.wpk && ln -s w.bin alias");
  is_refused("warppack compress w.bin", 1, "already exists; use -f");
  EXPECT_EQ(get("w.bin.wpk").size(), 9U);
  is_refused("warppack compress w.bin -fo alias", 2, "is the input too");
  is_refused("warppack compress w.bin -o - >> w.bin", 2, "is the input too");
  succeeds("warppack compress -f w.bin && warppack verify w.bin.wpk --against w.bin");
}

TEST_F(cli, a_private_file_stays_private) {
  EXPECT_EQ(succeeds("chmod 600 w.bin && warppack compress w.bin && stat -c %a w.bin.wpk").out,
            "600\n");
}

TEST_F(cli, writes_through_to_pipes_and_devices) {
  succeeds(
      "warppack compress w.bin -o /dev/null && test -c /dev/null && mkfifo pipe &&"
      "{ warppack compress w.bin -o pipe & warppack verify pipe --against w.bin; } && test -p "
      "pipe");
}

TEST_F(cli, dev_stdout_appends_where_the_shell_does) {
  succeeds(
      "warppack compress w.bin && echo first > log && warppack decompress w.bin.wpk -fo "
      "/dev/stdout >> log &&"
      "{ echo first; cat w.bin; } | cmp - log");
}

TEST_F(cli, inspect_accounts_for_every_byte) {
  succeeds("warppack compress w.bin --dtype bf16 --shape 400x500");
  const std::string text = succeeds("warppack inspect w.bin.wpk").out;
  EXPECT_THAT(text, HasSubstr("\"w\": 400x500 of bf16"));
  EXPECT_THAT(text, ContainsRegex("[0-9]+ B .*├─ exponent: ans.prob_bits=10"));
  EXPECT_THAT(text, ContainsRegex("200000 B .*└─ mantissa: store"));

  const auto array =
      nlohmann::json::parse(succeeds("warppack inspect --json w.bin.wpk").out)["arrays"][0];
  EXPECT_EQ(array["shape"], nlohmann::json({400, 500}));
  u64 sum = 0;
  for (const char* part : {"header_bytes", "table_bytes", "index_bytes", "directory_bytes"}) {
    sum += array[part].get<u64>();
  }
  for (const auto& port : array["pipelines"][0]["tree"]["ports"]) sum += port["bytes"].get<u64>();
  EXPECT_EQ(sum, array["stored_bytes"]);
}

TEST_F(cli, inspect_shows_the_route) {
  for (const auto& [line, route] : {std::pair{"float_split > ans", "compiled"},
                                    {"delta > bitpack", "light"},
                                    {"delta > bitshuffle > ans", "interpreted"}}) {
    succeeds(concat("warppack compress w.bin -f --dtype bf16 --pipeline '", line, "'"));
    EXPECT_THAT(succeeds("warppack inspect w.bin.wpk").out,
                HasSubstr(concat("route on a GPU: ", route, " to encode, ", route, " to decode")));
    EXPECT_EQ(nlohmann::json::parse(
                  succeeds("warppack inspect --json w.bin.wpk").out)["arrays"][0]["route"],
              nlohmann::json({{"encode", route}, {"decode", route}}));
  }
}

TEST_F(cli, verify_compares_with_an_original) {
  succeeds("warppack compress w.bin && head -c 1000 w.bin > short");
  bytes changed = weights;
  changed[123'456] ^= std::byte{1};
  put("changed", changed);
  is_refused("warppack verify w.bin.wpk --against changed", 1, "first at byte 123456");
  is_refused("warppack verify w.bin.wpk --against short", 1,
             "holds 400000 bytes, and short has 1000");
}

TEST_F(cli, bench_reports_both_directions) {
  const auto rows = nlohmann::json::parse(succeeds("warppack bench w.bin --dtype bf16 --json").out);
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[1]["op"], "decode");
  EXPECT_EQ(rows[1]["bytes"], weights.size());
  EXPECT_GT(rows[0]["ratio"], 1.2);
  EXPECT_THAT(succeeds("warppack bench w.bin").out, HasSubstr("GB/s, decode"));
}

TEST_F(cli, picks_an_array_by_name_and_escapes_names) {
  io::output_file file(folder / "two.wpk", false);
  io::wpk_writer writer(file);
  for (const u64 size : {1000, 2000}) {
    const descriptor described(dtype::u8, {size});
    writer.begin_array({size == 1000 ? "first\x1b[2J" : "second", dtype::u8, shape{size}});
    writer.add_frame(described, cpu::compress(described, {std::span(weights).first(size)}));
  }
  writer.finish();
  file.commit();
  succeeds("warppack decompress two.wpk --name second");
  EXPECT_TRUE(same_bytes(get("two"), std::span(weights).first(2000)));
  is_refused("warppack decompress two.wpk --name third -o out", 2,
             R"(it has "first\x1b[2J", "second")");
}

TEST_F(cli, a_repeated_name_selects_all_its_arrays_or_is_refused) {
  io::output_file file(folder / "two.wpk", false);
  io::wpk_writer writer(file);
  const descriptor described(dtype::u8, {1000});
  for (const u64 first : {0, 1000}) {
    writer.begin_array({"a", dtype::u8, shape{1000}});
    writer.add_frame(described,
                     cpu::compress(described, {std::span(weights).subspan(first, 1000)}));
  }
  writer.finish();
  file.commit();
  succeeds("warppack decompress two.wpk --name a");
  EXPECT_TRUE(same_bytes(get("two"), std::span(weights).first(2000)));
  for (const char* how : {"--region : -o out", "-o out.npy", "-o out.safetensors"}) {
    is_refused(concat("warppack decompress two.wpk --name a ", how), 2, "several arrays are named");
  }
}

TEST_F(cli, on_a_terminal_it_shows_a_bar_and_withholds_binary) {
  if (run("command -v script").status != 0) GTEST_SKIP() << "no `script` to make a terminal with";
  EXPECT_THAT(succeeds("script -qec 'warppack compress w.bin' /dev/null").out,
              HasSubstr("#] 100%"));
  EXPECT_THAT(succeeds("warppack compress -f w.bin").err, testing::Not(HasSubstr("%")));
  const auto refused = run("script -qec 'warppack compress w.bin -o -' /dev/null");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.out, HasSubstr("will not write compressed data to a terminal"));
}

class table_commands : public in_shell {
 protected:
  void SetUp() override {
    io::output_file output(folder / "t.wpk", false);
    io::wpk_writer writer(output);
    table::cpu_executor host;
    const table::record_batch batch = sample_batch(250);
    writer.begin_table(io::table_info::of("sales", batch));
    writer.add_rows(batch, host, {}, 200);
    table_end = output.position();
    const bytes values(40, std::byte{1});
    for (const bool nullable : {true, false}) {
      const descriptor described(dtype::u8, {40}, {.nullable = nullable});
      writer.begin_array({nullable ? "holes" : "dense", dtype::u8, shape{40}, nullable});
      writer.add_frame(described, cpu::compress(described, {values, nullable ? values : bytes{}}));
    }
    writer.finish();
    output.commit();
  }

  u64 table_end = 0;
};

TEST_F(table_commands, inspect_shows_columns_and_nulls) {
  const std::string shown = succeeds("warppack inspect - < t.wpk").out;
  for (const char* part : {"2 arrays, 1 table", "\"holes\": 40 of u8 with nulls",
                           "validity: ", "table \"sales\": 250 rows in 2 row groups, 14 columns",
                           R"(column "seen": timestamp[us, "Asia/Tokyo"])", "decimal128(20, -2)"}) {
    EXPECT_THAT(shown, testing::HasSubstr(part));
  }
  const auto listed = nlohmann::json::parse(succeeds("warppack inspect t.wpk --json").out);
  const auto& grade = listed["tables"][0]["columns"][5];
  EXPECT_EQ(grade["type"], "dictionary<i8, string>");
  EXPECT_EQ(grade["parts"][0]["bytes"], 250);
}

TEST_F(table_commands, verify_names_a_damaged_column) {
  EXPECT_THAT(succeeds("cat t.wpk | warppack verify -").err, testing::HasSubstr("is intact"));
  bytes file = get("t.wpk");
  file[table_end - 1] ^= std::byte{1};
  put("t.wpk", file);
  is_refused("warppack verify t.wpk", 1,
             R"("sales" from row 0, the values of column "nothing": tile 0 fails)");
}

TEST_F(table_commands, decompress_refuses_what_raw_bytes_cannot_hold) {
  is_refused("warppack decompress t.wpk --device cpu", 2, "\"sales\" is a table");
  is_refused("warppack decompress t.wpk --device cpu --name holes", 2, "\"holes\" has nulls");
  succeeds("warppack decompress t.wpk --device cpu --name dense");
  EXPECT_EQ(get("t"), bytes(40, std::byte{1}));
}

}  // namespace
}  // namespace warppack::test
