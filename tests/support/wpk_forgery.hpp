// Files that the writer does not make.
#pragma once

#include "support/data.hpp"
#include "warppack/array/descriptor.hpp"
#include "warppack/io/wpk_directory.hpp"
#include "warppack/io/wpk_tables.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::test {

/// The file with another header for its record at `offset`, and all later records tied to that.
inline bytes with_record(bytes file, u64 offset, const io::record_header& forged) {
  io::directory seen;
  for (u64 at = io::wpk_signature_bytes; at < file.size(); at = seen.entries.back().end()) {
    const auto rest = std::span(file).subspan(at);
    io::record_header record = at == offset ? forged : io::record_header::parse(rest, at).value();
    if (record.seal) record.seal->previous = seen.last_checksum();
    if (record.kind == io::record_kind::sums) {
      const bytes sums = seen.serialize_sums();
      std::ranges::copy(sums, &rest[record.stored_bytes()]);
      record.body_checksum = record.checksum_of(sums);
    }
    std::ranges::copy(record.serialize(at), rest.begin());
    seen.add(record, at);
  }
  return file;
}

/// The same arrays and tables in plain records.
inline bytes without_seals(const bytes& file) {
  bytes plain(file.begin(), file.begin() + io::wpk_signature_bytes);
  io::directory seen;
  for (u64 at = plain.size(); at < file.size();) {
    io::record_header record = io::record_header::parse(std::span(file).subspan(at), at).value();
    const auto stored = std::span(file).subspan(at + record.stored_bytes(), record.body_bytes);
    at += record.stored_bytes() + record.body_bytes;
    const bool is_last = record.kind == io::record_kind::directory;
    if (!io::is_content(record.kind) && !is_last) continue;
    const bytes body = is_last ? seen.serialize(plain.size()) : bytes(stored.begin(), stored.end());
    const bool is_frame =
        record.kind == io::record_kind::frame ||
        (record.kind == io::record_kind::column && record.frame_role() != io::repeated_frame::role);
    record.seal.reset();
    record.body_bytes = static_cast<u32>(body.size());
    record.body_checksum = record.checksum_of(std::span(body).first(
        is_frame ? descriptor::read(body).plan().first_tile_at : body.size()));
    seen.add(record, plain.size());
    std::ranges::copy(record.serialize(plain.size()), std::back_inserter(plain));
    std::ranges::copy(body, std::back_inserter(plain));
  }
  return plain;
}

}  // namespace warppack::test
