#include "warppack/comm/algorithm/leg.hpp"

#include <algorithm>

namespace warppack::comm {

void leg::lay_out(carver& memory, u64 most_values, bool has_several_pieces) {
  room_ = format_->room(most_values);
  has_several_pieces_ = has_several_pieces;
  for (flight& boxes : std::span(flights_).first(has_several_pieces ? 2 : 1)) {
    boxes.outbox = memory.take(way_.by == route::means::broadcast ? 0 : way_.most_out * room_);
    boxes.inbox = memory.take(way_.most_in * room_);
  }
}

void leg::set_envelope(u32 tag, message envelope) {
  tag_ = tag;
  envelope_ = envelope;
}

std::byte* leg::outgoing(u64 piece, u32 receiver) const {
  const flight& boxes = flights_[piece % 2];
  if (receiver == link_->rank() && way_.by != route::means::allgather) {
    return boxes.inbox + (receiver - way_.from.first) * room_;
  }
  return boxes.outbox + (receiver - way_.to.first) * room_;
}

std::span<std::byte> leg::incoming(u64 piece, u32 sender) const {
  const flight& boxes = flights_[piece % 2];
  const u32 index = sender - way_.from.first;
  return {boxes.inbox + index * boxes.stride, boxes.sizes_in[index]};
}

void leg::start(u64 piece) {
  flight& boxes = flights_[piece % 2];
  const auto first_size = [&](u32 sender, u32 receiver) -> u64 {
    const u64 count = count_(piece, sender, receiver);
    return format_->has_frames() && count != 0 ? sizeof(compress_result) : format_->room(count);
  };
  boxes.sizes_out.resize(way_.to.count);
  boxes.sizes_in.resize(way_.from.count);
  for (u32 i = 0; i < way_.to.count; ++i) {
    boxes.sizes_out[i] = first_size(link_->rank(), way_.to.first + i);
  }
  for (u32 i = 0; i < way_.from.count; ++i) {
    boxes.sizes_in[i] = first_size(way_.from.first + i, link_->rank());
  }
  launch(piece);
  if (!format_->has_frames()) return;

  finish(piece);
  link_->wait();
  for (u32 i = 0; i < way_.to.count; ++i) {
    if (boxes.sizes_out[i] != 0) boxes.sizes_out[i] = read_size(outgoing(piece, way_.to.first + i));
  }
  for (u32 i = 0; i < way_.from.count; ++i) {
    if (boxes.sizes_in[i] != 0) boxes.sizes_in[i] = read_size(boxes.inbox + i * boxes.stride);
  }
  launch(piece);
}

u32 leg::lane_of(u64 piece) const {
  return has_several_pieces_ ? first_lane_ + static_cast<u32>(piece % 2) : transport::alone;
}

void leg::finish(u64 piece) { link_->finish(lane_of(piece)); }

u64 leg::read_size(const std::byte* message) const {
  compress_result result;
  worker_->fetch(&result, message, sizeof result);
  if (!result.status.ok() || result.frame_bytes > room_ - sizeof result) {
    throw error(error_kind::bad_data, "a message is not a frame of the size that was expected");
  }
  return align_up<16>(sizeof result + result.frame_bytes);
}

void leg::launch(u64 piece) {
  flight& boxes = flights_[piece % 2];
  const u32 lane = lane_of(piece);
  boxes.stride = room_;
  if (way_.by == route::means::broadcast) {
    return link_->broadcast(lane, boxes.inbox, boxes.sizes_in.front(), way_.from.first);
  }
  if (way_.by == route::means::allgather) {
    boxes.stride = std::ranges::max(boxes.sizes_in);
    return link_->allgather(lane, boxes.outbox, boxes.inbox, boxes.stride);
  }
  std::vector<message> sends;
  std::vector<message> receives;
  const auto add = [&](std::vector<message>& list, message next) {
    if (next.bytes != 0 && next.peer != link_->rank()) list.push_back(next);
  };
  add(way_.to.count != 0 ? sends : receives, std::exchange(envelope_, {}));
  for (u32 i = 0; i < way_.to.count; ++i) {
    add(sends, {boxes.outbox + i * room_, boxes.sizes_out[i], way_.to.first + i});
  }
  for (u32 i = 0; i < way_.from.count; ++i) {
    add(receives, {boxes.inbox + i * room_, boxes.sizes_in[i], way_.from.first + i});
  }
  link_->exchange(lane, sends, receives, tag_);
}

}  // namespace warppack::comm
