#include "warppack/format/header.hpp"

#include <algorithm>

#include "warppack/core/status.hpp"
#include "warppack/format/byte_stream.hpp"
#include "warppack/format/difference.hpp"
#include "warppack/format/element.hpp"

namespace warppack::format {
namespace {

constexpr u64 max_table_bytes = u64{1} << 30;

void require_known(bool known, const char* what) {
  if (!known) {
    throw error(error_kind::unsupported, "the frame uses ", what,
                " that this warppack does not know; it needs a newer one");
  }
}

void read_stages(byte_reader& reader, u32 count, header& parsed) {
  parsed.stages.resize(count);
  for (stage_record& stage : parsed.stages) {
    stage.codec = reader.read<u8>();
    stage.settings.resize(reader.read<u8>());
    for (u32& setting : stage.settings) setting = reader.read<u32>();
  }
}

}  // namespace

std::vector<std::byte> serialize(const header& value) {
  std::vector<std::byte> bytes(field::shape);
  for (const u64 extent : value.extents) append(bytes, extent);
  for (const u64 extent : value.tile) append(bytes, static_cast<u32>(extent));
  for (const stage_record& stage : value.stages) {
    append(bytes, stage.codec);
    append(bytes, static_cast<u8>(stage.settings.size()));
    for (const u32 setting : stage.settings) append(bytes, setting);
  }
  if (!value.element.empty()) append_element_name(bytes, value.element);
  if (!value.element.empty() && bytes.size() > max_header_bytes) {
    throw error(error_kind::usage, "the pipelines and the element type's name need a header of ",
                bytes.size(), " bytes, and a frame's has at most ", max_header_bytes);
  }
  bytes.resize(padded(bytes.size()));

  const int flags = (value.element.empty() ? 0 : flag_element) |
                    (value.is_difference ? flag_difference : 0) |
                    (value.checksums ? flag_checksums : 0) | (value.nullable ? flag_nullable : 0) |
                    (value.tile_checksum == checksum_kind::mixed ? flag_mixed_checksums : 0);
  store_le(&bytes[field::magic], frame_magic);
  store_le(&bytes[field::version], version);
  store_le(&bytes[field::header_bytes], static_cast<u16>(bytes.size()));
  store_le(&bytes[field::table_bytes], value.table_bytes);
  store_le(&bytes[field::bound], value.bound == bound_kind::none ? 0 : value.bound_amount);
  store_le(&bytes[field::bound_kind], value.bound);
  store_le(&bytes[field::type], value.type);
  store_le(&bytes[field::rank], static_cast<u8>(value.extents.size()));
  store_le(&bytes[field::flags], static_cast<u8>(flags));
  store_le(&bytes[field::pipeline_count], static_cast<u8>(value.pipeline_count));
  store_le(&bytes[field::stage_count], static_cast<u8>(value.stages.size()));
  return bytes;
}

u64 header_and_table_bytes(std::span<const std::byte> frame) {
  if (frame.size() >= sizeof frame_magic && load_le<u32>(frame.data()) != frame_magic) {
    throw error(error_kind::bad_data, "this is not a warppack frame");
  }
  if (frame.size() < field::shape) check(status::of_frame(fault::truncated));
  if (const auto found = load_le<u16>(&frame[field::version]); found > version) {
    throw error(error_kind::unsupported, "the frame has format version ", found,
                ", and this warppack reads up to ", version, "; it needs a newer one");
  }
  const auto header_bytes = load_le<u16>(&frame[field::header_bytes]);
  const auto table_bytes = load_le<u64>(&frame[field::table_bytes]);
  if (header_bytes < field::shape || header_bytes > max_header_bytes ||
      table_bytes > max_table_bytes || (header_bytes | table_bytes) % 16 != 0) {
    throw error(error_kind::bad_data, "the frame's header is damaged");
  }
  return header_bytes + table_bytes;
}

bound_table read_bound_table(std::span<const std::byte> frame) {
  return load_le<bound_table>(&frame[load_le<u16>(&frame[field::header_bytes])]);
}

u64 header_checksum(const std::byte* frame, std::size_t bytes) {
  return checksum(frame, bytes) -
         checksum_terms(field::checksum / 4, load_le<u64>(frame + field::checksum));
}

header parse_header(std::span<const std::byte> frame) {
  const u64 covered = header_and_table_bytes(frame);
  if (covered > frame.size()) check(status::of_frame(fault::truncated));
  if (header_checksum(frame.data(), covered) != load_le<u64>(&frame[field::checksum])) {
    check(status::of_frame(fault::header_checksum));
  }

  const auto byte_at = [&](u32 offset) { return load_le<u8>(&frame[offset]); };
  require_known(byte_at(field::type) < dtype_count, "a dtype");
  constexpr u8 known_flags =
      flag_checksums | flag_nullable | flag_mixed_checksums | flag_element | flag_difference;
  require_known((byte_at(field::flags) & ~known_flags) == 0, "a flag");
  require_known(byte_at(field::bound_kind) <= static_cast<u8>(bound_kind::pointwise),
                "a kind of error bound");

  header parsed;
  parsed.type = static_cast<dtype>(byte_at(field::type));
  parsed.checksums = (byte_at(field::flags) & flag_checksums) != 0;
  if (parsed.checksums && (byte_at(field::flags) & flag_mixed_checksums) != 0) {
    parsed.tile_checksum = checksum_kind::mixed;
  }
  parsed.nullable = (byte_at(field::flags) & flag_nullable) != 0;
  parsed.is_difference = (byte_at(field::flags) & flag_difference) != 0;
  parsed.bound = static_cast<bound_kind>(byte_at(field::bound_kind));
  parsed.bound_amount = load_le<double>(&frame[field::bound]);
  parsed.pipeline_count = byte_at(field::pipeline_count);
  parsed.table_bytes = load_le<u64>(&frame[field::table_bytes]);
  parsed.extents.resize(byte_at(field::rank));
  parsed.tile.resize(parsed.is_difference ? 0 : byte_at(field::rank));

  const auto stored = frame.first(covered - parsed.table_bytes);
  byte_reader reader(stored.subspan(field::shape), "the frame's header");
  for (u64& extent : parsed.extents) extent = reader.read<u64>();
  for (u64& extent : parsed.tile) extent = reader.read<u32>();
  read_stages(reader, byte_at(field::stage_count), parsed);
  if ((byte_at(field::flags) & flag_element) != 0) parsed.element = read_element_name(reader);

  // A header has one spelling, so that a kernel can check it by comparing bytes.
  auto canonical = serialize(parsed);
  std::copy(&stored[field::frame_bytes], &stored[field::table_bytes],
            &canonical[field::frame_bytes]);
  const bool has_bound_table =
      parsed.table_bytes >= sizeof(bound_table) && read_bound_table(frame).is(parsed.bound);
  if (!std::ranges::equal(canonical, stored) ||
      (parsed.bound != bound_kind::none && !has_bound_table)) {
    throw error(error_kind::bad_data, "the frame's header is malformed");
  }
  return parsed;
}

}  // namespace warppack::format
