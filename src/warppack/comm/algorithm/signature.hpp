// What ranks tell each other about a call.
#pragma once

#include "warppack/comm/terms.hpp"

namespace warppack::comm {

enum class operation : u8 {
  send,
  recv,
  broadcast,
  scatter,
  gather,
  allgather,
  reduce,
  allreduce,
  reduce_scatter,
  alltoall,
  barrier,
};

/// All that ranks must agree on. It has no padding.
struct alignas(16) signature {
  u64 count = 0;
  u64 format_hash = 0;  ///< Of the pipeline and its bound, or of the arithmetic configuration.
  u32 root = 0;
  u32 tag = any_tag;
  operation what = operation::barrier;
  dtype source_type = dtype::u8;
  dtype result_type = dtype::u8;
  wire_type wire = wire_type::none;
  reduction op = reduction::sum;
  bool has_pipeline = false;
  u16 unused = 0;

  /// Whether the messages of a send have the sizes and the meaning that a receive expects.
  WARPPACK_HOST_DEVICE bool fits(const signature& other) const {
    return count == other.count && format_hash == other.format_hash &&
           source_type == other.source_type && wire == other.wire;
  }

  WARPPACK_HOST_DEVICE bool matches_tag(const signature& other) const {
    return tag == other.tag || tag == any_tag || other.tag == any_tag;
  }
};

/// What came of the receives so far. A send's signature travels with its first message.
struct receipts {
  u32 last_tag = any_tag;
  bool is_disputed = false;  ///< Then the rest describes the first receive that did not match.
  u32 sender = 0;
  signature sent;
  signature expected;

  WARPPACK_HOST_DEVICE void note(u32 peer, const signature& theirs, const signature& own) {
    last_tag = theirs.tag;
    if (is_disputed || (theirs.fits(own) && theirs.matches_tag(own))) return;
    is_disputed = true;
    sender = peer;
    sent = theirs;
    expected = own;
  }
};

/// Throws a usage error that names both ranks and all that they disagree on, if anything.
void require_agreement(u32 rank, const signature& own, u32 other_rank, const signature& other);

const char* to_string(operation what);

}  // namespace warppack::comm
