// What passes a limit of docs/limits.md is refused before it takes much memory or time.
#include "cli/shell.hpp"
#include "fibers/context.hpp"
#include "support/containers.hpp"
#include "warppack/format/header.hpp"
#include "warppack/io/wpk_writer.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

class cli_limits : public in_shell {
 protected:
  /// With 1 GiB of memory and 20 s of a CPU.
  static std::string capped(const std::string& arguments) {
#ifdef WARPPACK_ASAN
    const char* cap = "export ASAN_OPTIONS=hard_rss_limit_mb=1024:max_allocation_size_mb=1024";
#else
    const char* cap = "ulimit -v 1048576";
#endif
    return concat(cap, "; ulimit -t 20; warppack ", arguments, " --device cpu --threads 2");
  }

  static std::string repeated(std::string_view part, u64 count) {
    std::string text;
    while (count-- > 0) text += part;
    return text;
  }

  void refuses_input(const bytes& contents, const std::string& message) const {
    put("big", contents);
    is_refused(capped("compress big"), 1, message);
  }

  void refuses_toml(const std::string& text, const std::string& message) const {
    put("p.toml", followed_by(text, {}));
    is_refused(capped("compress /dev/null -o out --pipeline p.toml"), 2, message);
  }

  /// A file that is sound but for its one frame's header, which `change` gets.
  void refuses_frame(const std::function<void(format::header&)>& change,
                     const std::string& message) const {
    const descriptor described(dtype::u8, {1000}, {.pipeline = "store"});
    format::header header = format::parse_header(cpu::compress(described, {bytes(1000)}));
    change(header);
    bytes frame = format::serialize(header);
    const u64 header_bytes = frame.size();
    frame.resize(1 << 14);
    store_le(&frame[format::field::frame_bytes], u64{frame.size()});
    store_le(&frame[format::field::checksum], format::header_checksum(frame.data(), header_bytes));

    io::output_file file(folder / "claim.wpk", true);
    io::wpk_writer writer(file);
    writer.begin_array({"a", dtype::u8, shape{1000}});
    writer.add_frame(described, frame);
    writer.finish();
    file.commit();
    for (const char* command : {"decompress", "decompress --region 1:", "verify", "inspect"}) {
      is_refused(capped(concat(command, " claim.wpk")), 1, message);
    }
  }
};

TEST_F(cli_limits, of_options_and_pipelines) {
  const auto refuses = [&](const std::string& options, const char* message) {
    is_refused(capped("compress /dev/zero -o out " + options), 2, message);
  };
  refuses("--pipeline '" + repeated("delta>", 20'000) + "ans'", "more than 48 stages");
  refuses("--pipeline '" + repeated("ans|", 15) + "ans'", "at most 15 pipelines");
  refuses("--shape " + repeated("2x", 8) + "2", "more than 8 axes");
  refuses("--shape 16777216x16777217", "2^48 elements");
  refuses("--tile 16777217", "to 16 MiB");
  refuses_toml(repeated("[[stage]]\ntype = 'delta'\n", 20'000), "more than 48 stages");
  refuses_toml(repeated("a.", 400'000) + "a = 1", "over 4000 dots");
  refuses_toml(repeated("a.", 4000) + "a = 1", R"(no key "a")");
  refuses_toml("a = " + repeated("[", 400'000), "depth");
  refuses_toml(repeated("#", (1 << 20) + 1), "too long for a pipeline");
}

TEST_F(cli_limits, of_npy_and_safetensors_headers) {
  refuses_input(npy("'<f4'", "False", "(" + repeated("1,", 1'000'000) + ")", {}), "too many keys");
  refuses_input(npy("'<f4'", "False", "(" + std::string(32 << 20, ' ') + ")", {}), "than 32 MiB");
  refuses_input(safetensors(R"({"__metadata__":)" + repeated("[", 1'000'000), {}), "too deeply");
  refuses_input(
      safetensors(R"({"a":{"data_offsets":[0,0],"shape":[)" + repeated("1,", 1'000'000), {}),
      "too many keys or axes");

  std::string tensors = "{";
  for (u32 i = 0; i < 60'000; ++i) {
    tensors += '"' + std::to_string(i) + R"(":{"dtype":"?","data_offsets":[0,1]},)";
  }
  tensors.back() = '}';
  refuses_input(safetensors(tensors, bytes(1)), "overlaps another");
}

TEST_F(cli_limits, of_frames) {
  using format::header;
  refuses_frame([](header& own) { own.extents = own.tile = shape(9, 1); }, "more than 8 axes");
  refuses_frame([](header& own) { own.extents = {max_elements + 1}; }, "2^48 elements");
  refuses_frame([](header& own) { own.extents = own.tile = {1 << 30}; }, "to 16 MiB");
  refuses_frame([](header& own) { own.stages.resize(49); }, "48 stages");
  refuses_frame([](header& own) { own.pipeline_count = 16; }, "15 pipelines");
  refuses_frame([](header& own) { own.stages[0].settings.resize(255); }, "header is damaged");
  refuses_frame([](header& own) { own.table_bytes = u64{1} << 40; }, "header is damaged");
  // The first lacks the index that it would need. The second has one, and claims 8 GiB.
  refuses_frame([](header& own) { own.extents = {max_elements}; }, "cut short");
  refuses_frame(
      [](header& own) {
        own.extents = {u64{1} << 33};
        own.tile = {format::max_tile_bytes};
      },
      "does not match its record");
}

TEST_F(cli_limits, of_files) {
  constexpr u64 claimed = u64{1} << 40;
  io::output_file file(folder / "claim.wpk", false);
  io::wpk_writer(file).begin_array({"a", dtype::u8, shape{claimed}});
  file.write(io::record_header{io::record_kind::frame, ~15U}.serialize(file.position()));
  file.commit();
  is_refused(capped("decompress claim.wpk"), 1, "is damaged; nothing was written");
  is_refused(capped("verify claim.wpk"), 1, concat(claimed, " of \"a\" are lost"));
  EXPECT_EQ(run(capped("decompress --salvage claim.wpk")).status, 1);
  EXPECT_EQ(std::filesystem::file_size(folder / "claim"), claimed);
}

}  // namespace
}  // namespace warppack::test
