#include "warppack/engine/cpu/tile_encoder.hpp"

#include "warppack/codecs/codec.hpp"
#include "warppack/engine/cpu/box_copy.hpp"
#include "warppack/engine/cpu/nulls.hpp"
#include "warppack/engine/cpu/steps.hpp"

namespace warppack::engine::cpu {

tile_encoder::tile_encoder(const frame_plan& frame, const encode_buffers& buffers)
    : frame_(&frame),
      buffers_(buffers),
      arena_(make_host_bytes(frame.stream_arena)),
      trial_(make_host_bytes(frame.tile_room)) {}

void tile_encoder::load() {
  const u32 element_bytes = size_of(frame_->type);
  if (box_.joined_rank == 1 && !frame_->nullable) {
    // Encoders only read their input, so a tile in one piece needs no copy.
    values_ = const_cast<std::byte*>(buffers_.values) + box_.origin * element_bytes;
    return;
  }
  values_ = arena_.get();
  gather(box_, element_bytes, buffers_.values, values_);
  if (!frame_->nullable) return;

  std::byte* validity = validity_in(*frame_, arena_.get());
  gather(box_, 1, buffers_.validity, validity);
  fill_nulls(values_, validity, box_.elements, element_bytes);
}

template <class EncodeStage>
u32 tile_encoder::run_stages(plan chosen, EncodeStage encode_stage) {
  stages_ = {};
  stages_[0].input_bytes = box_.elements * size_of(frame_->type);
  if (frame_->nullable) stages_[chosen.validity_root].input_bytes = box_.elements;

  u32 size = format::directory_bytes(chosen.count);
  for (u32 index = 0; index < chosen.count; ++index) {
    const operation& self = frame_->at(chosen, index);
    codecs::step work = make_step(*frame_, chosen, index, stages_.data(), arena_.get(), values_,
                                  buffers_.frame, box_);
    const u32 section = encode_stage(self, work, size);
    if (section == codecs::refused) return section;
    for (u32 port = 0; port < self.port_count; ++port) {
      stages_[index + self.ports[port]].input_bytes = work.ports[port].size;
    }
    stages_[index].section_bytes = section;
    size += format::padded(section);
  }
  return size;
}

u32 tile_encoder::run(plan chosen, std::byte* out) {
  std::fill_n(out, format::directory_bytes(chosen.count), std::byte{});
  std::byte* entry = out;
  return run_stages(chosen, [&](const operation& self, codecs::step& work, u32 offset) {
    const u32 section = codecs::find(self.stage.codec)->encode(work, out + offset);
    if (section == codecs::refused) return section;
    store_le(entry, format::directory_entry{work.values.size, section});
    entry += sizeof(format::directory_entry);
    std::fill(out + offset + section, out + offset + format::padded(section), std::byte{});
    return section;
  });
}

void tile_encoder::survey(u64 tile, u64* counters) {
  frame_->tiling.find(tile, box_);
  load();
  for (u32 pipeline = 1; pipeline < frame_->plan_count; ++pipeline) {
    run_stages(frame_->plans[pipeline], [&](const operation& self, codecs::step& work, u32) {
      const codecs::codec& codec = *codecs::find(self.stage.codec);
      if (self.has_table) codec.survey(work, counters + self.counters_at);
      // A last stage that cannot refuse changes nothing for the others.
      const bool is_needless = self.port_count == 0 && codec.kind == codecs::role::heavy;
      return is_needless ? 0 : codec.encode(work, trial_.get());
    });
  }
}

u32 tile_encoder::run_trial(trial own) {
  own.find_sample(*frame_, box_);
  load();
  u32 fixed = 0;
  const u32 size = run_stages(
      frame_->plans[own.pipeline(*frame_)], [&](const operation& self, codecs::step& work, u32) {
        const codecs::codec& codec = *codecs::find(self.stage.codec);
        if (codec.estimate == nullptr) return codec.encode(work, trial_.get());
        const codecs::size_estimate estimated = codec.estimate(work, trial_.get());
        fixed += estimated.fixed;
        return estimated.growing;
      });
  return own.tile_bytes(*frame_, box_.elements, size, fixed, stages_.data());
}

encoded_tile tile_encoder::encode(u64 tile, const region* regions, std::byte* out) {
  frame_->tiling.find(tile, box_);
  search among(*frame_, tile, box_.elements, regions, frame_->previews);
  if (among.is_preview()) {
    frame_->tiling.find(tile, box_, frame_->preview);
    load();
    while (among.is_preview()) among.record(run(frame_->plans[among.next()], trial_.get()));
    frame_->tiling.find(tile, box_);
  }
  return encode_best(among, out);
}

encoded_tile tile_encoder::encode(const format::tile_box& box, std::byte* out) {
  box_ = box;
  return encode_best({*frame_, 0, box_.elements, nullptr}, out);
}

encoded_tile tile_encoder::encode_best(search among, std::byte* out) {
  load();
  while (const u32 pipeline = among.next()) {
    std::byte* const attempt = among.best() == 0 ? out : trial_.get();
    if (among.record(run(frame_->plans[pipeline], attempt)) && attempt != out) {
      std::copy_n(attempt, among.best_size(), out);
    }
  }
  if (among.best() == 0) run(frame_->plans[0], out);
  return {among.best(), among.best_size()};
}

}  // namespace warppack::engine::cpu
