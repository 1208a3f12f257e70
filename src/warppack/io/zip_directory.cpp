// The layout is that of PKWARE's APPNOTE.TXT. Sizes come from the central directory, since a local
// header may leave them to a data descriptor.
#include "warppack/io/zip_directory.hpp"

#include "warppack/io/containers.hpp"

namespace warppack::io {
namespace {

constexpr u64 zip_local_header_bytes = 30;
constexpr u64 zip_local_name_size_at = 26;
constexpr u64 zip_end_bytes = 22;
constexpr u64 zip64_locator_bytes = 20;

[[noreturn]] void refuse_zip() {
  throw error(error_kind::bad_data, "its zip directory is damaged");
}

template <class T>
T zip_field(std::string_view record, u64 at) {
  if (at + sizeof(T) > record.size()) refuse_zip();
  return load_le<T>(reinterpret_cast<const std::byte*>(&record[at]));
}

/// Its offset and its size.
std::pair<u64, u64> find_zip_directory(const byte_source& zip) {
  constexpr u64 longest_comment = 0xffff;
  const u64 tail_bytes = lesser(zip.size, zip64_locator_bytes + zip_end_bytes + longest_comment);
  const std::string tail = zip.text_at(zip.size - tail_bytes, tail_bytes);
  const std::size_t end = tail.rfind("PK\5\6", tail.size() - zip_end_bytes);
  if (end == std::string::npos) refuse_zip();
  if (end < zip64_locator_bytes || tail.compare(end - zip64_locator_bytes, 4, "PK\6\7") != 0) {
    return {zip_field<u32>(tail, end + 16), zip_field<u32>(tail, end + 12)};
  }
  const std::string end64 = zip.text_at(zip_field<u64>(tail, end - zip64_locator_bytes + 8), 56);
  if (!end64.starts_with("PK\6\6")) refuse_zip();
  return {zip_field<u64>(end64, 48), zip_field<u64>(end64, 40)};
}

/// The body of the extra field that has the sizes and the offset which 32 bits do not hold.
std::string_view zip64_extra_field(std::string_view extra) {
  while (extra.size() >= 4) {
    const std::string_view body = extra.substr(4, zip_field<u16>(extra, 2));
    if (zip_field<u16>(extra, 0) == 1) return body;
    extra.remove_prefix(4 + body.size());
  }
  return {};
}

std::pair<std::string, zip_member> read_zip_member(byte_cursor& directory) {
  const std::string header(directory.take(46));
  if (!header.starts_with("PK\1\2")) refuse_zip();
  std::string name(directory.take(zip_field<u16>(header, 28)));
  const std::string_view wide = zip64_extra_field(directory.take(zip_field<u16>(header, 30)));
  u64 wide_fields = 0;
  const auto widened = [&](u64 at) -> u64 {
    const u32 narrow = zip_field<u32>(header, at);
    return narrow == ~u32{0} ? zip_field<u64>(wide, sizeof(u64) * wide_fields++) : narrow;
  };
  const u64 bytes = widened(24);
  const u64 compressed_bytes = widened(20);
  const u64 header_at = widened(42);
  const bool is_encrypted = (zip_field<u16>(header, 8) & 1) != 0;
  const bool is_stored = zip_field<u16>(header, 10) == 0 && compressed_bytes == bytes;
  directory.skip(zip_field<u16>(header, 32));
  return {std::move(name), zip_member{header_at, bytes, is_stored && !is_encrypted}};
}

}  // namespace

u64 zip_member::contents_at(const byte_source& zip) const {
  const std::string header = zip.text_at(header_at, zip_local_header_bytes);
  if (!starts_as_zip(header)) refuse_zip();
  return header_at + zip_local_header_bytes + zip_field<u16>(header, zip_local_name_size_at) +
         zip_field<u16>(header, zip_local_name_size_at + 2);
}

std::map<std::string, zip_member> read_zip_directory(const byte_source& zip) {
  const auto [offset, bytes] = find_zip_directory(zip);
  if (bytes > max_container_header_bytes) refuse_zip();
  std::map<std::string, zip_member> members;
  for (byte_cursor directory(zip, offset); directory.position() < offset + bytes;) {
    if (!members.insert(read_zip_member(directory)).second) refuse_zip();
  }
  return members;
}

bool starts_as_zip(std::string_view start) {
  return start.starts_with("PK\3\4") && start.size() >= zip_local_header_bytes;
}

std::string_view from_first_extra_field(std::string_view start) {
  if (!starts_as_zip(start) || zip_field<u16>(start, zip_local_name_size_at + 2) == 0) return {};
  const u64 at = zip_local_header_bytes + zip_field<u16>(start, zip_local_name_size_at);
  return start.substr(lesser<u64>(at, start.size()));
}

}  // namespace warppack::io
