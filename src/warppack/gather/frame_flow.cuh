// A data flow over a compressed frame, in your own kernel.
#pragma once

#include "warppack/gather/flow.hpp"
#include "warppack/gather/flows/tile_buffer.cuh"
#include "warppack/gather/kernels/slot_decoder.cuh"
#include "warppack/gather/kernels/workspace.hpp"

namespace warppack::cuda {

namespace detail {

/// Fills windows from a frame through the block's slot, which keeps the last tile.
class frame_reader {
 public:
  WARPPACK_DEVICE frame_reader(const frame_view* source, std::byte* scratch)
      : source_(source), scratch_(scratch) {}

  WARPPACK_DEVICE status check_header() const {
    const windowing::decode_job& job = *source_->job;
    const fault cause =
        engine::cuda::check_header({}, job.frame, job.buffers.frame, job.buffers.frame_bytes);
    return cause == fault::none ? status{} : status::of_frame(cause);
  }

  /// Returns the first fault among the tiles that it read.
  WARPPACK_DEVICE status fill(const due_tile& window, std::byte* buffer, u32 width, padding pad) {
    using windowing::interval;
    const windowing::tile_grid& grid = source_->grid;
    u32 first[3];
    u32 counts[3];
    bool is_outside = false;
    WARPPACK_UNROLL
    for (u32 axis = 0; axis < 3; ++axis) {
      const interval own = window.along(axis, source_->extents[axis]);
      const interval array = interval::of(0, source_->extents[axis]);
      is_outside |= !pad.repeats_edge && !own.meets(array);
      first[axis] = static_cast<u32>(array.nearest(own.begin) / grid.tile[axis]);
      counts[axis] =
          static_cast<u32>(array.nearest(own.end - 1) / grid.tile[axis]) - first[axis] + 1;
    }

    status earliest;
    const windowing::box_walk walk(counts[0], counts[1]);
    const u32 steps = is_outside ? 1 : counts[0] * counts[1] * counts[2];
    WARPPACK_NO_UNROLL
    for (u32 step = 0; step < steps; ++step) {
      const windowing::position at = walk(step);
      const u32 tile =
          first[0] + at.x + grid.along[0] * (first[1] + at.y + grid.along[1] * (first[2] + at.z));
      if (!is_outside) {
        if (tile != held_tile_) load(tile);
        if (earliest.ok() && held_fault_ != fault::none)
          earliest = status::of_tile(held_fault_, tile);
      }
      const auto share_along = [&](u32 axis) {
        const u64 extent = source_->extents[axis];
        if (is_outside) return window.share_of_whole(axis, extent, pad);
        return windowing::share(window.along(axis, extent),
                                interval::of(part().start[axis], part().extents[axis]), extent,
                                pad);
      };
      windowing::placement slot{slot_start(), 0, 0};
      if (!is_outside)
        slot = {slot.first, part().extents[0], part().extents[0] * part().extents[1]};
      windowing::move(
          windowing::movers::of({}),
          make_transfer(slot, window.in_buffer, share_along(0), share_along(1), share_along(2)),
          source_->job->buffers.values, buffer, width, pad);
    }
    return earliest;
  }

 private:
  WARPPACK_DEVICE windowing::visit_state& visit() const {
    return *reinterpret_cast<windowing::visit_state*>(simt::as_shared(scratch_));
  }
  WARPPACK_DEVICE const windowing::array_part& part() const { return visit().part; }
  WARPPACK_DEVICE u64 slot_start() const {
    return u64{simt::block{}.index()} * source_->slot_elements;
  }

  WARPPACK_DEVICE void load(u32 tile) {
    const simt::block block;
    const windowing::decode_job& job = *source_->job;
    auto& state = *reinterpret_cast<windowing::tile_state*>(&visit() + 1);
    block.sync();  // All threads are done with the tile before.
    if (block.thread() == 0) {
      source_->grid.locate(job.frame.tiling, tile, slot_start(), visit().part, state.box);
      windowing::open_entry(job, state, windowing::entry_of(job, tile));
    }
    block.sync();
    held_fault_ = windowing::decode_to_slot<windowing::interpreter>(block, job, state, tile);
    held_tile_ = tile;
  }

  const frame_view* source_;
  std::byte* scratch_;
  u32 held_tile_ = ~0U;
  fault held_fault_ = fault::none;
};

}  // namespace detail

/// Runs a data flow from a compressed frame inside a kernel. It has the rules and the inherited
/// members of `flow_handle`, and needs blocks of 256 threads. Only the frame's tiles that a window
/// touches are decoded.
template <class Pixel>
class frame_flow_handle : public detail::tile_buffer<Pixel> {
 public:
  /// Opens the flow on a buffer of `pixels` pixels in shared memory. `scratch` is a further
  /// `flow.source.shared_bytes` of shared memory, aligned to 16, that only this handle uses. `flow`
  /// must outlive the handle.
  WARPPACK_DEVICE frame_flow_handle(const frame_flow_ref<Pixel>& flow, Pixel* buffer, u32 pixels,
                                    std::byte* scratch)
      : detail::tile_buffer<Pixel>(flow.tiles, buffer, pixels),
        scratch_(scratch),
        scratch_bytes_(flow.source.shared_bytes),
        reader_(&flow.source, scratch) {
    this->require_shared(scratch, 16);
    reset(flow.source);
  }

  /// Decodes the windows into the buffer before it returns. Nulls and elements of a corrupt tile
  /// are zeros. If `faults` is given, it receives for each window the fault of the header or of a
  /// tile in it, or `fault::none`.
  WARPPACK_DEVICE void trigger(fault* faults = nullptr) {
    this->for_each_due([&](u32 number, const detail::due_tile& window) {
      const status found = reader_.fill(window, this->bytes(), sizeof(Pixel), this->pad());
      this->record(found);
      if (faults != nullptr) faults[number] = header_.ok() ? found.cause() : header_.cause();
    });
  }

  /// Synchronizes the block.
  WARPPACK_DEVICE void sync() const { simt::block{}.sync(); }

  /// Makes later triggers read another frame, which must not need more scratch. `source` must stay
  /// valid while it is in use.
  WARPPACK_DEVICE void reset(const frame_view& source) {
    const simt::block block;
    this->require(source.job != nullptr && source.pixel_bytes == sizeof(Pixel),
                  flow_misuse::bad_base);
    this->require(source.shared_bytes <= scratch_bytes_, flow_misuse::buffer_too_small);
    if (!this->require(block.size() == frame_view::threads && block.grid_size() <= source.blocks,
                       flow_misuse::wrong_launch)) {
      return;
    }
    reader_ = {&source, scratch_};
    header_ = reader_.check_header();
    this->record(header_);
  }

  /// Closes the flow and returns the outcome.
  [[nodiscard]] WARPPACK_DEVICE flow_outcome close() { return this->finish(); }

 private:
  std::byte* scratch_;
  u32 scratch_bytes_;
  detail::frame_reader reader_;
  status header_;
};

}  // namespace warppack::cuda
