// Windows into a frame, on CPU threads.
#include "warppack/engine/cpu/tile_encoder.hpp"
#include "warppack/format/header.hpp"
#include "warppack/gather/cpu.hpp"
#include "warppack/gather/host/move.hpp"
#include "warppack/gather/host/tiles.hpp"
#include "warppack/gather/kernels/workspace.hpp"

namespace warppack::windowing {
namespace {

class tile_rewriter {
 public:
  explicit tile_rewriter(const scatter_call& call)
      : call_(&call),
        frame_(call.plan),
        slot_(*frame_),
        trial_(*frame_),
        written_(frame_->tiling.tile_elements),
        room_(make_host_bytes(frame_->tile_room)),
        encoder_(call.encoding, {slot_.values.data(), slot_.validity.data(),
                                 const_cast<std::byte*>(call.frame.data()), 0}) {}

  /// Writes the new tile to `out`, which has room for a raw one.
  fault rewrite(const touched_tile& touched, staged_tile& made, std::byte* out) {
    call_->where.touches.grid.locate(frame_->tiling, touched.tile, 0, slot_.part, slot_.box);
    const fault cause = slot_.decode(*frame_, call_->frame, touched.tile);
    if (cause != fault::none) return cause;
    std::ranges::fill(written_, std::byte{});
    for (const u32 window : touched.windows) write_window(window);

    const engine::cpu::encoded_tile coded = encoder_.encode(slot_.box, room_.get());
    made = {0, coded.size, call_->encoding.pipeline_numbers.at(coded.pipeline)};
    if (made.pipeline != 0 && (!frame_->has_bound || keeps_unwritten(made))) {
      std::copy_n(room_.get(), made.size, out);
    } else {
      made = {0, write_raw(out), 0};
    }
    made.sum = format::checksum(out, made.size, format::first_tile_position, frame_->tile_checksum);
    return fault::none;
  }

 private:
  void write_window(u32 window) {
    const window_set& set = call_->where.set;
    set.for_each_transfer(window, slot_.part, [&](const transfer& gathered) {
      const transfer back = gathered.reversed();
      move_on_host(back, call_->batch.data(), slot_.values.data(), set.element_bytes);
      for_each_row(back, [&](position row) {
        const u64 first = back.to.first + back.to.offset_of(row);
        std::fill_n(&written_[first], back.x.extent, std::byte{1});
        if (frame_->nullable) std::fill_n(&slot_.validity[first], back.x.extent, std::byte{1});
      });
    });
  }

  bool keeps_unwritten(const staged_tile& made) {
    if (!engine::cpu::decode_unplaced(*frame_, trial_.buffers(call_->frame),
                                      {room_.get(), made.size}, made.pipeline, slot_.box,
                                      trial_.arena.get())) {
      return false;
    }
    const std::size_t width = size_of(frame_->type);
    for (std::size_t i = 0; i < slot_.box.elements; ++i) {
      if (written_[i] != std::byte{}) continue;
      if (memcmp(&slot_.values[i * width], &trial_.values[i * width], width) != 0) return false;
    }
    return true;
  }

  u32 write_raw(std::byte* out) const {
    const u32 elements = slot_.box.elements;
    const u32 bytes = elements * size_of(frame_->type);
    const u32 size = frame_->raw_tile_bytes(elements);
    std::byte* const sections = out + format::directory_bytes(frame_->plans[0].count);
    std::fill_n(out, size, std::byte{});
    store_le(out, format::directory_entry{bytes, bytes});
    std::copy_n(slot_.values.data(), bytes, sections);
    if (frame_->nullable) {
      store_le(out + sizeof(format::directory_entry), format::directory_entry{elements, elements});
      std::copy_n(slot_.validity.data(), elements, sections + format::padded(bytes));
    }
    return size;
  }

  const scatter_call* call_;
  const frame_plan* frame_;
  host_slot slot_;
  host_slot trial_;
  std::vector<std::byte> written_;
  host_bytes room_;
  engine::cpu::tile_encoder encoder_;
};

/// Appends a tile to a frame, and enters it in the index.
void append_tile(const frame_plan& frame, u64 tile, const staged_tile& own, const std::byte* bytes,
                 std::vector<std::byte>& made) {
  const format::tile_place place{made.size(), made.size() + own.size, own.pipeline};
  made.insert(made.end(), bytes, bytes + own.size);
  std::byte* const entry = &made[engine::index_entry_at(frame, tile)];
  store_le(entry, place.index_word());
  store_le(entry + 8,
           frame.checksums ? own.sum + place.checksum_seed(tile, frame.tile_checksum) : 0);
}

}  // namespace
}  // namespace warppack::windowing

namespace warppack::cpu {

std::vector<std::byte> scatter(const descriptor& described, std::span<const std::byte> frame,
                               const windows& chosen, std::span<const std::byte> batch,
                               u32 threads) {
  using namespace windowing;
  const scatter_call call(described, frame, chosen, batch);
  const frame_plan& plan = *call.plan;
  if (const fault cause = header_fault(plan, frame); cause != fault::none) {
    check(status::of_frame(cause));
  }
  std::vector<touched_tile> touched = sort_touches(call.where);
  if (!touched.empty() && touched.back().tile == touch_table::outside) touched.pop_back();

  std::vector<fault> causes(touched.size());
  std::vector<staged_tile> staged(touched.size());
  const host_bytes staging = make_host_bytes(touched.size() * plan.largest_tile_bytes);
  const auto bytes_of = [&](u64 index) { return &staging[index * plan.largest_tile_bytes]; };
  const auto make_rewriter = [&] { return std::make_unique<tile_rewriter>(call); };
  for_each_visit(plan, touched.size(), threads, make_rewriter, [&](tile_rewriter& own, u64 index) {
    causes[index] = own.rewrite(touched[index], staged[index], bytes_of(index));
  });

  std::vector<std::byte> made(frame.data(), frame.data() + plan.first_tile_at);
  made.reserve(load_le<u64>(&frame[format::field::frame_bytes]) +
               touched.size() * plan.largest_tile_bytes);
  for (u64 tile = 0, index = 0; tile < plan.tiling.tile_count; ++tile) {
    if (index < touched.size() && touched[index].tile == tile) {
      if (causes[index] != fault::none) check(status::of_tile(causes[index], tile));
      append_tile(plan, tile, staged[index], bytes_of(index), made);
      ++index;
      continue;
    }
    const auto old = engine::read_index_entry(plan, frame.data(), frame.size(), tile);
    if (!old.sound) check(status::of_tile(fault::tile_index, tile));
    append_tile(plan, tile, staged_tile::of(old, tile, plan.tile_checksum), &frame[old.place.begin],
                made);
  }
  store_le(&made[format::field::frame_bytes], u64{made.size()});
  store_le(&made[format::field::checksum], format::header_checksum(made.data(), plan.index_at));
  return made;
}

}  // namespace warppack::cpu
