// .wpk files: read from the front by the program, and through the directory by regions and scans.
#include "conformance/random_case.hpp"
#include "fuzz/commands.hpp"
#include "support/wpk_forgery.hpp"
#include "table/harness.hpp"
#include "warppack/io/table_scan.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::test {
namespace {

using io::record_header;
using io::record_kind;

/// The fields of a record, whatever its checksum.
record_header unchecked_record(const std::byte* stored, bool is_sealed) {
  record_header record{load_le<record_kind>(stored), load_le<u32>(stored + 4),
                       load_le<u32>(stored + 8),     load_le<u32>(stored + 12),
                       load_le<u64>(stored + 16),    load_le<u64>(stored + 24),
                       load_le<u64>(stored + 32)};
  if (!is_sealed) return record;
  record.seal = load_le<io::record_seal>(stored + record_header::plain_bytes);
  record.body_bytes -= record_header::sealed_bytes - record_header::plain_bytes;
  return record;
}

/// Mends the checksums of whatever starts as a record. Returns what its frames take to decode.
u64 mend_records(std::span<std::byte> file) {
  constexpr u32 body_checksum_at = 32;
  constexpr u32 checksum_at = 40;
  io::directory seen;
  bool has_seals = false;
  u64 claimed = 0;
  for (u64 at = 0; at + record_header::sealed_bytes <= file.size(); at += 16) {
    const auto kind = load_le<record_kind>(&file[at]);
    const bool is_plain = kind == record_kind::seal || kind == record_kind::directory;
    if (!io::is_known(kind)) continue;
    has_seals = has_seals || kind == record_kind::seal || kind == record_kind::more;
    const bool is_sealed = has_seals && !is_plain;
    if (is_sealed) mend_checksum(&file[at + record_header::plain_bytes], seen.last_checksum());
    const record_header record = unchecked_record(&file[at], is_sealed);
    auto body = file.subspan(at + record.stored_bytes());
    body = body.first(lesser<u64>(record.body_bytes, body.size()) / 16 * 16);
    if (kind == record_kind::frame || kind == record_kind::column) {
      if (const auto described = mend_header(body)) {
        claimed += decoding_bytes(*described);
        body = body.first(described->plan().first_tile_at);
      }
    }
    for (u64 i = 0; kind == record_kind::sums && i < lesser(seen.section().size(), body.size() / 8);
         ++i) {
      mend_checksum(&body[8 * i], seen.section()[i].checksum);
    }
    mend_checksum(&file[at + body_checksum_at], record.checksum_of(body));
    seen.add(unchecked_record(&file[at], is_sealed), at);
    mend_checksum(&file[at + checksum_at], seen.last_checksum());
  }
  return claimed;
}

/// The CPU's executor and the kernels' must give the same verdict and the same cells.
void scan_on_both(const std::string& path, const table::decode_options& decoding) {
  io::table_scan on_cpu(path, {.decoding = decoding});
  table::cpu_executor host(1);
  std::optional<table::record_batch> expected;
  std::optional<table::record_batch> actual;
  for (u64 group = 0; group + 1 < on_cpu.group_count(); ++group) {
    is_accepted([&] { on_cpu.next(host); });
  }
  const bool accepted = is_accepted([&] { expected = on_cpu.next(host); });
  if (on_cpu.rows() != 0) {
    const std::vector<u64> rows{on_cpu.rows() - 1, 0, on_cpu.rows() / 2};
    is_accepted([&] { io::table_scan(path, {.indices = rows}).next(host); });
  }
  if (!on_cpu.info().fields.empty()) {
    const table::filter some{{on_cpu.info().fields[0].name, ">", {5}}};
    is_accepted([&] { io::table_scan(path, {.filter = some}).next(host); });
  }
  if (on_cpu.group_count() != 1 || on_cpu.rows() == 0) return;
  const auto device = make_fiber_executor();
  ASSERT_EQ(
      is_accepted([&] { actual = io::table_scan(path, {.decoding = decoding}).next(*device); }),
      accepted);
  if (!accepted) return;
  EXPECT_EQ(
      difference(copy_to(table::memory_kind::host, actual.value(), *device), expected.value()), "");
}

bytes written_file(const std::function<void(io::wpk_writer&)>& fill) {
  const std::string path = fresh_path("seed");
  io::output_file file(path, false);
  io::wpk_writer writer(file);
  fill(writer);
  writer.finish();
  file.commit();
  return read_file(path);
}

/// Its frame twice over, so that the array is twice as long.
void add_doubled_array(io::wpk_writer& writer, const random_case& made, u64 seed) {
  io::array_info info{seed % 2 == 0 ? "a" : "b\x1b", made.described.type(),
                      made.described.extents(), made.described.nullable(), seed % 3 == 0};
  info.extents.value().front() *= 2;
  if (made.described.extents().size() == 1 && seed % 4 < 2) info.extents.reset();
  writer.begin_array(info);
  writer.add_frame(made.described, made.frame);
  writer.add_frame(made.described, made.frame);
}

}  // namespace

bool fuzz_wpk_file(fuzz_input input) {
  bytes file(input.begin(), input.end());
  const u64 claimed = mend_records(file);
  if (claimed > 1 << 20) return false;
  program::options given = options_for_file(file);
  const bool is_sound = verify_and_inspect(given);

  given.name = "a";
  const auto whole = restored_by_program(given);
  given.region = ":";
  const auto region = restored_by_program(given);
  if (whole && region) {
    EXPECT_TRUE(same_bytes(*region, *whole));
  }
  // Expanding a dictionary may square the size.
  is_accepted([&] { scan_on_both(given.input, {.keep_dictionaries = claimed > 16 << 10}); });
  return is_sound;
}

std::vector<bytes> wpk_file_seeds() {
  std::vector<bytes> seeds;
  std::optional<random_case> before;
  for (u64 seed = 0; seeds.size() < 16; ++seed) {
    const random_case made = random_case::of(seed, false);
    if (!made.is_coded() || made.frame.size() > 600) continue;
    seeds.push_back(written_file([&](io::wpk_writer& writer) {
      add_doubled_array(writer, made, 2 * seed);
      if (before && seed % 2 == 0) add_doubled_array(writer, *before, seed + 1);
    }));
    before = made;
  }
  table::record_batch all = sample_batch(40);
  std::ranges::copy(nested_batch(40).columns, std::back_inserter(all.columns));
  table::cpu_executor host(1);
  for (std::size_t i = 0; i < 2 * all.columns.size(); ++i) {
    table::record_batch batch = batch_with(all.columns[i / 2]);
    if (i % 2 != 0) batch = {all.rows, {all.columns[0], all.columns[i / 2]}, all.metadata};
    seeds.push_back(written_file([&](io::wpk_writer& writer) {
      writer.begin_table(io::table_info::of("t", batch));
      writer.add_rows(batch, host, {.checksums = false}, i % 2 == 0 ? 40 : 20);
      if (i % 8 == 1) add_doubled_array(writer, before.value(), 0);
    }));
  }
  for (std::size_t i = 0, sealed = seeds.size(); i < sealed; i += 5) {
    seeds.push_back(without_seals(seeds[i]));
  }
  return seeds;
}

}  // namespace warppack::test
