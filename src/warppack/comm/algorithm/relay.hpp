// The algorithm of every call that moves values, over any transport and processor.
#pragma once

#include "warppack/comm/algorithm/leg.hpp"

namespace warppack::comm {

/// A call goes in pieces. While one travels, the next is encoded and the one before is decoded or
/// reduced. A piece of a sharded allreduce is cut into a shard for each rank, which reduces it and
/// sends the result to all.
class relay {
 public:
  /// `back` codes an allreduce's results. Throws a usage error, before anything is sent, for what
  /// cannot be done.
  relay(processor& worker, transport& link, std::span<std::byte> workspace, const call& asked,
        void* residual, coder& out, coder& back);
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  ~relay() = default;

  leg& first_leg() { return first_; }
  void run();

 private:
  struct run_of_values {
    u64 first;
    u64 count;
  };

  void cut(std::span<std::byte> workspace);
  u64 lay_out(std::byte* workspace, u64 values, bool has_several_pieces);

  /// The values of a part that a piece brings to the rank `owner`.
  run_of_values share(u64 piece, u32 owner) const;
  input source_at(u64 index) const;
  output result_at(u64 index) const;
  feedback feedback_at(u64 index, u32 deferred_weight) const;

  void encode(u64 piece);
  void decode(u64 piece);
  void reduce(u64 piece);
  input reduce_by_plugin(u64 piece, u64 count);
  void widen(u64 piece, u32 operands, u64 count);
  void decode_reduced(u64 piece);

  processor* worker_;
  u32 rank_;
  u32 size_;
  call call_;
  std::byte* residual_;
  coder* out_;
  coder* back_;
  route way_;
  const reduction_plugin* plugin_;
  leg first_;
  leg second_;

  u64 granule_;     ///< Messages begin at its multiples, so blocks are the same however it is cut.
  u64 values_ = 0;  ///< The most in a message.
  u64 pieces_ = 1;
  // For formats and reductions that are not fused.
  std::byte* operands_ = nullptr;
  u64 operand_stride_ = 0;
  std::byte* spare_ = nullptr;
};

}  // namespace warppack::comm
