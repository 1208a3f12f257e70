// .lz4, .zst, .gz, .npy, .safetensors, PyTorch and GGUF files, which the program tells apart by
// content.
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include "cli/foreign_files.hpp"
#include "fuzz/commands.hpp"
#include "support/model_files.hpp"
#include "warppack/batch/cpu.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/lz4_frame.hpp"
#include "warppack/io/packed_stream.hpp"
#include "warppack/io/stored_model.hpp"
#include "warppack/io/view_reader.hpp"

namespace warppack::test {
namespace {

/// Nothing if it refuses the file, as it does legacy frames.
std::optional<bytes> restored_by_liblz4(fuzz_input file) {
  LZ4F_dctx* context = nullptr;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  bytes values;
  std::array<std::byte, 4096> piece{};
  std::size_t wanted = 1;
  for (bool moved = true; moved && LZ4F_isError(wanted) == 0 && (wanted != 0 || !file.empty());) {
    std::size_t made = piece.size();
    std::size_t taken = file.size();
    wanted = LZ4F_decompress(context, piece.data(), &made, file.data(), &taken, nullptr);
    values.insert(values.end(), piece.data(), piece.data() + made);
    file = file.subspan(taken);
    moved = made + taken != 0;
  }
  LZ4F_freeDecompressionContext(context);
  return wanted == 0 ? std::optional(values) : std::nullopt;
}

bool check_lz4_file(const program::options& given, fuzz_input file) {
  const auto ours = restored_by_program(given);
  EXPECT_EQ(verify_and_inspect(given), ours.has_value());
  if (const auto theirs = ours ? restored_by_liblz4(file) : std::nullopt) {
    EXPECT_TRUE(same_bytes(*ours, *theirs));
  }
  return ours.has_value();
}

constexpr u64 most_packed_content = 2 << 20;

/// A few bytes of Zstd can hold more than a fuzzer has time for.
bool is_bomb(io::input_file& input, io::packed_format format) {
  bytes room(most_packed_content);
  u64 size = 0;
  is_accepted([&] { size = io::packed_stream(input, format).read(room); });
  return size == room.size();
}

/// A batch decodes the whole file in one call, and with no buffers between.
std::optional<bytes> restored_as_chunk(fuzz_input file, io::packed_format format) {
  bytes values(most_packed_content);
  const void* const input = file.data();
  void* const output = values.data();
  const u64 input_size = file.size();
  u64 size = 0;
  batch::chunk_status status{};
  using enum batch::chunk_codec;
  batch::cpu::decompress({.codec = format == io::packed_format::zstd ? zstd : gzip},
                         {1, &input, &input_size, &output, &most_packed_content, &size, &status});
  if (status != batch::chunk_status::ok) return std::nullopt;
  values.resize(size);
  return values;
}

bool check_packed_file(const program::options& given, fuzz_input file, io::packed_format format) {
  const bool is_sound = verify_and_inspect(given);
  const auto theirs = restored_as_chunk(file, format);
  // As a stream, Zstd is also held to its window.
  EXPECT_TRUE(is_sound || !theirs || format == io::packed_format::zstd);
  if (!is_sound) return false;
  const auto ours = restored_by_program(given);
  EXPECT_TRUE(ours.has_value());
  if (ours && theirs) {
    EXPECT_TRUE(same_bytes(*ours, *theirs));
  }
  return true;
}

/// A model's tensors must be read to their ends. They are not found again if one lay over the
/// source's own records.
void check_stored_model(const std::string& path) {
  const io::array_file file(path);
  std::optional<io::model_layout> model;
  is_accepted([&] { model = io::read_stored_model(file); });
  if (!model) return;
  cpu_executor on(1);
  u64 budget = 1 << 20;  // A stride of 0 can claim any size.
  for (const io::model_tensor& own : model->tensors) {
    if (own.view.bytes() > budget) continue;
    budget -= own.view.bytes();
    u64 taken = 0;
    io::read_view(file, *file.catalog().arrays().at(own.block), own.view, on,
                  [&](std::span<const std::byte> values) { taken += values.size(); });
    EXPECT_EQ(taken, own.view.bytes());
  }
}

/// Whatever is taken for a container must come back byte for byte.
bool check_container(program::options given, io::input_file& input, fuzz_input file) {
  std::optional<io::container> found;
  is_accepted([&] { found = io::read_container(input, "a"); });
  if (!found) return false;
  given.output = fresh_path("packed");
  given.pipeline = "fast";
  EXPECT_TRUE(command_succeeds(program::compress, given));
  given.input = given.output;
  EXPECT_TRUE(same_bytes(restored_by_program(given).value(), file));
  if (!found->why_unread.empty()) return false;
  check_stored_model(given.input);
  return true;
}

/// Of two blocks. Each bit of `options` turns one feature on.
bytes lz4_frame_seed(u32 options) {
  const bytes values = generate(pattern::phrases, dtype::u8, 300, options);
  LZ4F_preferences_t preferences{};
  preferences.autoFlush = 1;
  LZ4F_frameInfo_t& info = preferences.frameInfo;
  if ((options & 1) != 0) info.blockMode = LZ4F_blockIndependent;
  if ((options & 2) != 0) info.contentSize = 2 * values.size();
  if ((options & 4) != 0) info.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  if ((options & 8) != 0) info.blockChecksumFlag = LZ4F_blockChecksumEnabled;
  LZ4F_cctx* context = nullptr;
  LZ4F_createCompressionContext(&context, LZ4F_VERSION);
  bytes frame(1000);
  std::size_t size = LZ4F_compressBegin(context, frame.data(), frame.size(), &preferences);
  for (u32 block = 0; block < 2; ++block) {
    size += LZ4F_compressUpdate(context, &frame.at(size), frame.size() - size, values.data(),
                                values.size(), nullptr);
  }
  frame.resize(size + LZ4F_compressEnd(context, &frame.at(size), frame.size() - size, nullptr));
  LZ4F_freeCompressionContext(context);
  return frame;
}

/// It states its size or has a checksum.
bytes zstd_frame_seed(bool states_size) {
  const bytes values = generate(pattern::phrases, dtype::u8, 600);
  ZSTD_CCtx* const context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, states_size ? 1 : 0);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, states_size ? 0 : 1);
  bytes frame(1000);
  frame.resize(ZSTD_compress2(context, frame.data(), frame.size(), values.data(), values.size()));
  ZSTD_freeCCtx(context);
  return frame;
}

bytes gzip_member_seed(int level) {
  bytes values = generate(pattern::phrases, dtype::u8, 600);
  bytes member(1000);
  z_stream stream{};
  deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  stream.next_in = reinterpret_cast<Bytef*>(values.data());
  stream.avail_in = static_cast<uInt>(values.size());
  stream.next_out = reinterpret_cast<Bytef*>(member.data());
  stream.avail_out = static_cast<uInt>(member.size());
  deflate(&stream, Z_FINISH);
  member.resize(stream.total_out);
  deflateEnd(&stream);
  return member;
}

}  // namespace

bool fuzz_foreign_file(fuzz_input input) {
  const program::options given = options_for_file(input);
  io::input_file file(given.input);
  if (!program::foreign_kind(file)) return check_container(given, file, input);
  is_accepted([&] { io::pass_skippable_frames(file); });
  const auto format = io::packed_format_of(file.peek(4));
  if (!format) return check_lz4_file(given, input);
  return !is_bomb(file, *format) && check_packed_file(given, input, *format);
}

std::vector<bytes> foreign_file_seeds() {
  using namespace std::string_view_literals;
  std::vector<bytes> seeds;
  for (const u32 options : {0, 1, 2, 3, 5, 8, 15}) seeds.push_back(lz4_frame_seed(options));
  seeds.push_back(followed_by("\x50\x2a\x4d\x18\3\0\0\0skp"sv, lz4_frame_seed(0)));
  seeds.push_back(followed_by("\x02\x21\x4c\x18\4\0\0\0\x30old"sv, lz4_frame_seed(1)));
  seeds.push_back(zstd_frame_seed(true));
  seeds.push_back(followed_by("\x50\x2a\x4d\x18\3\0\0\0skp"sv, zstd_frame_seed(false)));
  seeds.push_back(followed_by("\x28\xb5\x2f\xfd\x20\2\x11\0\0hi"sv, zstd_frame_seed(false)));
  seeds.push_back(gzip_member_seed(0));
  // After an empty member that has a name.
  seeds.push_back(
      followed_by("\x1f\x8b\x08\x08\0\0\0\0\0\3n\0\3\0\0\0\0\0\0\0\0\0"sv, gzip_member_seed(6)));

  const bytes values = generate(pattern::walk, dtype::u8, 96);
  for (const char* descr : {"'<f4'", "'>i2'", "'|b1'", "'<c16'", "'<M8[ns]'", "[('a', '<u1')]"}) {
    seeds.push_back(npy(descr, "False", "(6,)", values));
    seeds.push_back(npy(descr, "True", "(1,1,1,1,1,1,1,2L,3)", values));
  }
  for (const char* type : {"F32", "I32", "F99"}) {
    seeds.push_back(
        safetensors(concat(R"({"__metadata__":{"k":"v"},"a\u001b":{"dtype":")", type,
                           R"(","shape":[2,3],"data_offsets":[0,24]},)",
                           R"("e":{"dtype":"U8","shape":[0],"data_offsets":[24,24]},)",
                           R"("b":{"dtype":"BF16","shape":[],"data_offsets":[32,34]}})"),
                    values));
  }
  seeds.push_back(torch_archive(pickled_state()));
  seeds.push_back(torch_legacy(pickled_state()));
  seeds.push_back(sound_gguf());
  return seeds;
}

}  // namespace warppack::test
