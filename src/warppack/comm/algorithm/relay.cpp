#include "warppack/comm/algorithm/relay.hpp"

#include <numeric>

namespace warppack::comm {

relay::relay(processor& worker, transport& link, std::span<std::byte> workspace, const call& asked,
             void* residual, coder& out, coder& back)
    : worker_(&worker),
      rank_(link.rank()),
      size_(link.size()),
      call_(asked),
      residual_(static_cast<std::byte*>(residual)),
      out_(&out),
      back_(&back),
      way_(route::of(asked.what, asked.peer, rank_, size_)),
      plugin_(way_.reduces ? out.plugin_for(asked.op) : nullptr),
      first_(worker, link, out, way_, 0,
             [this](u64 piece, u32 /*sender*/, u32 to) { return share(piece, to).count; }),
      second_(worker, link, back, route::of(operation::allgather, 0, rank_, size_), 2,
              [this](u64 piece, u32 from, u32 /*receiver*/) { return share(piece, from).count; }),
      granule_(std::lcm<u64>(std::lcm<u64>(out.config().block_elements, 32),
                             back.config().block_elements)) {
  const wire_type wire = out.folds_as();
  if (residual != nullptr && (wire == wire_type::none || wire == wire_of(out.type()) ||
                              wire == wire_type::f64 || plugin_ != nullptr)) {
    throw error(error_kind::usage, "error feedback needs a built-in cast or block format, and a ",
                "built-in reduction");
  }
  cut(workspace);
}

u64 relay::lay_out(std::byte* workspace, u64 values, bool has_several_pieces) {
  carver memory{workspace};
  first_.lay_out(memory, values, has_several_pieces);
  if (way_.is_sharded) second_.lay_out(memory, values, has_several_pieces);
  const bool is_fused = out_->folds_as() != wire_type::none && plugin_ == nullptr &&
                        back_->folds_as() != wire_type::none;
  if (is_fused) return memory.used;

  operand_stride_ = align_up<16>(values * size_of(out_->type()));
  if (way_.reduces) operands_ = memory.take(size_ * operand_stride_);
  // A sender cannot know whether its receiver converts, and both must cut alike.
  if (way_.reduces || call_.is_point_to_point() || call_.source.type != call_.result.type) {
    spare_ = memory.take(values * greater(size_of(out_->type()), size_of(back_->type())));
  }
  return memory.used;
}

void relay::cut(std::span<std::byte> workspace) {
  const u64 granules = ceil_div(call_.count, granule_ * (way_.is_sharded ? size_ : 1));
  u64 each = granules;
  if (lay_out(nullptr, granules * granule_, false) > workspace.size()) {
    each = 0;
    for (u64 step = u64{1} << bit_length(lesser<u64>(granules, workspace.size())); step /= 2;) {
      if (lay_out(nullptr, (each + step) * granule_, true) <= workspace.size()) each += step;
    }
    if (each == 0) {
      throw error(error_kind::usage, "this call needs ", lay_out(nullptr, granule_, true),
                  " bytes of workspace for its messages, and there are ", workspace.size());
    }
    pieces_ = ceil_div(granules, each);
    each = ceil_div(granules, pieces_);
  }
  values_ = each * granule_;
  lay_out(workspace.data(), values_, pieces_ > 1);
}

relay::run_of_values relay::share(u64 piece, u32 owner) const {
  const u64 shards = way_.is_sharded ? size_ : 1;
  const u64 first = piece * shards * values_;
  const u64 left = call_.count - first;
  const u64 each = lesser(values_, ceil_div(left, shards * granule_) * granule_);
  const u64 before = way_.is_sharded ? lesser(owner * each, left) : 0;
  return {first + before, lesser(each, left - before)};
}

input relay::source_at(u64 index) const {
  const auto [data, type] = call_.source;
  return {static_cast<const std::byte*>(data) + index * size_of(type), type};
}

output relay::result_at(u64 index) const {
  const auto [data, type] = call_.result;
  return {static_cast<std::byte*>(data) + index * size_of(type), type};
}

feedback relay::feedback_at(u64 index, u32 deferred_weight) const {
  if (residual_ == nullptr) return {};
  const bool is_double = call_.source.type == dtype::f64;
  return {residual_ + index * (is_double ? 8 : 4), is_double, deferred_weight};
}

void relay::run() {
  for (u64 turn = 0; turn < pieces_ + 2; ++turn) {
    if (turn < pieces_) {
      encode(turn);
      first_.start(turn);
    }
    if (const u64 piece = turn - 1; piece < pieces_) {
      first_.finish(piece);
      way_.reduces ? reduce(piece) : decode(piece);
      if (way_.is_sharded) second_.start(piece);
    }
    if (const u64 piece = turn - 2; piece < pieces_ && way_.is_sharded) {
      second_.finish(piece);
      decode_reduced(piece);
    }
  }
}

void relay::encode(u64 piece) {
  for (u32 part = 0; part < way_.to.count; ++part) {
    const u32 receiver = way_.to.first + part;
    const auto [first, count] = share(piece, receiver);
    const u64 index = first + (way_.is_sharded ? 0 : part * call_.count);
    out_->encode(source_at(index), count, first_.outgoing(piece, receiver), spare_,
                 feedback_at(index, 0));
  }
}

void relay::decode(u64 piece) {
  const auto [first, count] = share(piece, rank_);
  for (u32 part = 0; part < way_.from.count; ++part) {
    out_->decode(first_.incoming(piece, way_.from.first + part),
                 result_at(first + part * call_.count), count, spare_);
  }
}

void relay::decode_reduced(u64 piece) {
  for (u32 owner = 0; owner < size_; ++owner) {
    const auto [first, count] = share(piece, owner);
    back_->decode(second_.incoming(piece, owner), result_at(first), count, spare_);
  }
}

void relay::widen(u64 piece, u32 operands, u64 count) {
  for (u32 sender = 0; sender < operands; ++sender) {
    out_->decode(first_.incoming(piece, sender),
                 {operands_ + sender * operand_stride_, out_->type()}, count, spare_);
  }
}

input relay::reduce_by_plugin(u64 piece, u64 count) {
  const bool is_narrow = out_->config().reduce_in == precision::narrow;
  if (!is_narrow) widen(piece, size_, count);
  std::byte* const total = is_narrow ? first_.incoming(piece, 0).data() : operands_;
  const u64 stride = is_narrow ? first_.stride(piece) : operand_stride_;
  for (u32 sender = 1; sender < size_; ++sender) {
    worker_->run(*plugin_, total, total + sender * stride, total, count);
  }
  if (is_narrow) widen(piece, 1, count);
  return {operands_, out_->type()};
}

void relay::reduce(u64 piece) {
  const auto [first, count] = share(piece, rank_);
  if (way_.from.count == 0 || count == 0) return;
  std::byte* const onward = way_.is_sharded ? second_.outgoing(piece, rank_) : nullptr;
  if (plugin_ != nullptr) {
    const input total = reduce_by_plugin(piece, count);
    if (way_.is_sharded) return back_->encode(total, count, onward, spare_);
    return worker_->convert(total, result_at(first), count);
  }

  fold_job job{.from = first_.incoming(piece, 0).data(),
               .from_type = out_->folds_as(),
               .to = spare_,
               .to_type = wire_of(back_->type()),
               .count = count,
               .operands = size_,
               .stride = first_.stride(piece),
               .op = call_.op,
               .is_narrow = out_->config().reduce_in == precision::narrow};
  if (job.from_type == wire_type::none) {
    widen(piece, size_, count);
    job.from = operands_;
    job.from_type = wire_of(out_->type());
    job.stride = operand_stride_;
  }
  if (!way_.is_sharded) {
    job.to = static_cast<std::byte*>(result_at(first).data);
    job.to_type = wire_of(call_.result.type);
    job.saturates = out_->saturates(call_.result.type);
  } else if (back_->folds_as() != wire_type::none) {
    job.to = onward;
    job.to_type = back_->folds_as();
    job.feedback = feedback_at(first, call_.op == reduction::average ? size_ : 1);
  }
  worker_->fold(job);
  if (way_.is_sharded && job.to != onward) {
    back_->encode({spare_, back_->type()}, count, onward, nullptr);
  }
}

}  // namespace warppack::comm
