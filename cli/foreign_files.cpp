#include "cli/foreign_files.hpp"

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/lz4_files.hpp"
#include "warppack/io/lz4_frame.hpp"
#include "warppack/io/packed_stream.hpp"

namespace warppack::cli {
namespace {

constexpr std::size_t packed_piece_bytes = 4 << 20;

/// Nothing for LZ4. It shares its skippable frames with Zstd, so what follows those decides.
std::optional<io::packed_format> start_reading(io::input_file& input) {
  const bool may_be_gzip = !io::starts_as_lz4(input);
  io::pass_skippable_frames(input);
  const auto format = io::packed_format_of(input.peek(4));
  return format == io::packed_format::zstd || may_be_gzip ? format : std::nullopt;
}

/// Decoding is serial, so it is a piece's reading, and only writing runs beside it.
void restore_packed(io::input_file& input, io::packed_format format, device& chosen,
                    progress& shown, const value_sink& sink) {
  chosen.take_cpu();
  io::packed_stream stream(input, format);
  chosen.convey(input, [&]() -> std::optional<file_piece> {
    const auto own =
        std::make_shared<held<std::byte>>(chosen.on().allocate_on_host(packed_piece_bytes));
    const auto values = own->span().first(stream.read(own->span()));
    if (values.empty()) return std::nullopt;
    const auto write = [&, own, values, end = input.position()] {
      sink.take(values);
      shown.advance_to(end);
    };
    return file_piece{values.size(), {own->size(), [](executor&) {}, write}};
  });
  if (stream.stray_tail()) shown.complain(*stream.stray_tail());
}

}  // namespace

std::optional<std::string_view> foreign_kind(io::input_file& input) {
  const auto start = input.peek(4);
  if (io::starts_as_skippable(start)) return "an .lz4 or .zst file";
  if (io::starts_as_lz4(start)) return "an .lz4 file";
  const auto format = io::packed_format_of(start);
  if (!format) return std::nullopt;
  return format == io::packed_format::zstd ? "a .zst file" : "a .gz file";
}

void restore_foreign(io::input_file& input, device& chosen, bool salvage, progress& shown,
                     const value_sink& sink) try {
  const auto format = start_reading(input);
  if (!format) return restore_lz4(input, chosen, salvage, shown, sink);
  restore_packed(input, *format, chosen, shown, sink);
} catch (const error& failure) {
  if (failure.kind() != error_kind::bad_data) throw;
  damage_handler(salvage, shown)(failure.what());
}

void inspect_foreign(io::input_file& input, bool as_json, progress& shown) {
  const auto format = start_reading(input);
  if (!format) return inspect_lz4(input, as_json);
  // Neither format need state its size, and gzip does not even say where a member ends.
  io::packed_stream stream(input, *format);
  std::vector<std::byte> room(packed_piece_bytes);
  u64 bytes = 0;
  while (const u64 more = stream.read(room)) bytes += more;
  if (stream.stray_tail()) shown.complain(*stream.stray_tail());

  const bool is_zstd = format == io::packed_format::zstd;
  const std::string part = is_zstd ? "frame" : "member";
  if (as_json) {
    const nlohmann::ordered_json all{{"format", is_zstd ? "zstd" : "gzip"},
                                     {"file_bytes", input.position()},
                                     {"content_bytes", bytes},
                                     {part + "_count", stream.parts()}};
    std::cout << all.dump(2) << '\n';
    return;
  }
  const double ratio = static_cast<double>(bytes) / static_cast<double>(input.position());
  std::cout << input.name() << (is_zstd ? ": Zstd, " : ": gzip, ") << input.position() << " bytes, "
            << stream.parts() << ' ' << part << (stream.parts() == 1 ? "" : "s")
            << "\n  content: " << bytes << " bytes, ratio " << format_fixed(ratio, 3) << '\n';
}

}  // namespace warppack::cli
