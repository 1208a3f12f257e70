#include "warppack/io/wpk_fingerprint.hpp"

#include <array>
#include <iomanip>
#include <sstream>

#include "warppack/io/record_stream.hpp"

namespace warppack::io {

namespace {

/// The last record before `DIRS`. If that is damaged or not at the end, it goes through the file.
std::optional<directory::entry> last_record(const input_file& file) {
  std::optional<directory> listed = directory::read_last(file);
  if (!listed) {
    input_file own = file.from_start();
    record_stream stream(own, [](const std::string& /*damage*/, damage_reach /*reach*/) {});
    while (stream.next()) {
    }
    listed = stream.seen();
  }
  return listed->entries.empty() ? std::nullopt : std::optional(listed->entries.back());
}

}  // namespace

std::optional<std::string> fingerprint_of(const input_file& file) {
  const std::optional<directory::entry> last = last_record(file);
  if (!last || !last->is_sealed) return std::nullopt;
  const u64 offset = last->written_offset();
  std::array<std::byte, record_header::sealed_bytes> stored{};
  file.read_at(last->offset, stored);
  const auto sums = record_header::parse(stored, offset);
  if (!sums || sums->kind != record_kind::sums) return std::nullopt;
  std::ostringstream digits;
  digits.imbue(std::locale::classic());
  digits << std::hex << std::setfill('0') << std::setw(16) << sums->checksum(offset);
  return digits.str();
}

}  // namespace warppack::io
