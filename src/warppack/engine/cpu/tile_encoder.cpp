#include "warppack/engine/cpu/tile_encoder.hpp"

#include <array>

#include "warppack/codecs/codec.hpp"
#include "warppack/engine/cpu/box_copy.hpp"

namespace warppack::engine::cpu {

tile_encoder::tile_encoder(const frame_plan& frame, const encode_buffers& buffers)
    : frame_(&frame),
      buffers_(buffers),
      arena_(make_host_bytes(frame.stream_arena)),
      trial_(make_host_bytes(frame.tile_room)) {}

void tile_encoder::load(u64 tile) {
  frame_->tiling.find(tile, box_);
  const u32 element_bytes = size_of(frame_->type);
  if (box_.joined_rank == 1 && !frame_->nullable) {
    // Encoders only read their input, so a tile in one piece needs no copy.
    values_ = const_cast<std::byte*>(buffers_.values) + box_.origin * element_bytes;
    return;
  }
  values_ = arena_.get();
  gather(box_, element_bytes, buffers_.values, values_);
  if (!frame_->nullable) return;

  std::byte* validity = arena_.get() + frame_->at(frame_->plans[0], 1).stream_at;
  gather(box_, 1, buffers_.validity, validity);
  for (std::size_t element = 0; element < box_.elements; ++element) {
    if (validity[element] != std::byte{}) {
      validity[element] = std::byte{1};
    } else {
      std::fill_n(values_ + element * element_bytes, element_bytes, std::byte{});
    }
  }
}

/// With `counters` this is a survey: it fills the streams but leaves out the last stages.
u32 tile_encoder::run(plan chosen, std::byte* out, u64* counters) {
  std::array<stage_extent, max_operations> stages{};
  stages[0].input_bytes = box_.elements * size_of(frame_->type);
  if (frame_->nullable) stages[chosen.validity_root].input_bytes = box_.elements;

  u32 size = format::directory_bytes(chosen.count);
  std::fill_n(out, size, std::byte{});
  for (u32 index = 0; index < chosen.count; ++index) {
    const operation& self = frame_->at(chosen, index);
    const codecs::codec& codec = *codecs::find(self.stage.codec);
    codecs::step work = make_step(*frame_, chosen, index, stages.data(), arena_.get(), values_,
                                  buffers_.frame, box_);
    if (counters != nullptr && self.port_count == 0) {
      if (self.has_table) codec.survey(work, counters + self.counters_at);
      continue;
    }
    const u32 section = codec.encode(work, out + size);
    for (u32 port = 0; port < self.port_count; ++port) {
      stages[self.ports[port]].input_bytes = work.ports[port].size;
    }
    store_le(out + std::size_t{8} * index, format::directory_entry{work.values.size, section});
    std::fill(out + size + section, out + size + format::padded(section), std::byte{});
    size += format::padded(section);
  }
  return size;
}

void tile_encoder::survey(u64 tile, u64* counters) {
  load(tile);
  for (u32 pipeline = 1; pipeline < frame_->plan_count; ++pipeline) {
    run(frame_->plans[pipeline], trial_.get(), counters);
  }
}

encoded_tile tile_encoder::encode(u64 tile, std::byte* out) {
  load(tile);
  encoded_tile best{0, frame_->raw_tile_bytes(box_.elements)};
  for (u32 pipeline = 1; pipeline < frame_->plan_count; ++pipeline) {
    std::byte* const attempt = best.pipeline == 0 ? out : trial_.get();
    const u32 size = run(frame_->plans[pipeline], attempt);
    if (size >= best.size) continue;
    if (attempt != out) std::copy_n(attempt, size, out);
    best = {pipeline, size};
  }
  if (best.pipeline == 0) run(frame_->plans[0], out);
  return best;
}

}  // namespace warppack::engine::cpu
