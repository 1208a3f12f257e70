// A call's arguments, and the traffic that they come to.
#pragma once

#include "warppack/comm/algorithm/signature.hpp"
#include "warppack/comm/communicator.hpp"

namespace warppack::comm {

struct call {
  operation what;
  input source;
  output result;
  u64 count;
  u32 peer = 0;  ///< Or the root.
  reduction op = reduction::sum;
  u32 tag = any_tag;

  bool is_point_to_point() const { return what == operation::send || what == operation::recv; }
  dtype residual_type() const { return source.type == dtype::f64 ? dtype::f64 : dtype::f32; }
};

struct rank_range {
  u32 first = 0;
  u32 count = 0;

  bool holds(u32 rank) const { return rank - first < count; }
};

/// Every call is one of these, as a rank sees it.
struct route {
  enum class means : u8 { exchange, allgather, broadcast };

  means by;
  rank_range to;    ///< Who gets a message of their own. With other means, the sender itself.
  rank_range from;  ///< Whose messages come here.
  /// The most that any rank has of those, from which all ranks work out the same pieces.
  u32 most_out;
  u32 most_in;
  bool reduces = false;
  /// Each rank reduces a shard of an allreduce, and an allgather of the results follows.
  bool is_sharded = false;

  static route of(operation what, u32 peer, u32 rank, u32 size);

  // The parts that this rank's buffers have.
  u32 source_parts() const { return is_sharded ? 1 : to.count; }
  u32 result_parts() const { return reduces ? lesser(from.count, 1U) : from.count; }
};

// These throw a usage error for what cannot be done.

void check_call(const call& asked, const call_options& options, u32 rank, u32 size);
void check_conversion(dtype from, dtype to);
void check_reduction(reduction op);
/// Each buffer has `parts` parts of `count` values.
void check_buffers(input source, u32 source_parts, output result, u32 result_parts, u64 count);

}  // namespace warppack::comm
