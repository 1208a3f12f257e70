#include "warppack/io/wpk_fingerprint.hpp"

#include <array>
#include <iomanip>
#include <sstream>

#include "warppack/io/wpk_directory.hpp"

namespace warppack::io {

std::optional<std::string> fingerprint_of(const input_file& file) {
  const std::optional<directory> listed = directory::read(file);
  if (!listed || !listed->is_sealed()) return std::nullopt;
  const u64 offset = listed->entries.back().offset;
  std::array<std::byte, record_header::sealed_bytes> stored{};
  file.read_at(offset, stored);
  const auto sums = record_header::parse(stored, offset);
  if (!sums || sums->kind != record_kind::sums) return std::nullopt;
  std::ostringstream digits;
  digits.imbue(std::locale::classic());
  digits << std::hex << std::setfill('0') << std::setw(16) << sums->checksum(offset);
  return digits.str();
}

}  // namespace warppack::io
