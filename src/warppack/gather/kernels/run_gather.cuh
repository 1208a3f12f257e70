// Windows of a frame that a `run_coder` decodes. Its tiles have long rows, so a window meets many
// and wants little of each. Each touch has a warp, which goes through the whole tile, since a value
// depends on all before it, but writes only the window's share, straight to the batch.
#pragma once

#include "warppack/engine/cuda/coders/run_reader.cuh"
#include "warppack/engine/cuda/kernels/decode_kernel.cuh"
#include "warppack/gather/kernels/piece.cuh"
#include "warppack/gather/kernels/touch.cuh"
#include "warppack/simt/team.cuh"

namespace warppack::windowing {

struct run_gather_job {
  engine::cuda::decode_job decoding;  ///< Its values are the batch.
  frame_windows where;
  fault* window_faults;  ///< These start as zeros.
};

/// The `run_sink` that moves a piece. Its units lie in order in the tile.
template <class Word>
class piece_sink {
 public:
  /// `own` is in shared memory, since the decoder has no registers to spare. So are the `marks`.
  WARPPACK_DEVICE piece_sink(const piece& own, const u32* marks, std::byte* batch)
      : own_(own), marks_(marks), batch_(batch) {}

  WARPPACK_DEVICE u32 wanted_runs(u32 first) const { return marks_[first / 32]; }

  template <class AddressOf>
  WARPPACK_DEVICE void take(u32 end, AddressOf address_of) {
    if (own_.unit_shift == 4) return move_units<simt::words<4>>(end, address_of);
    if (own_.unit_shift == 3) return move_units<simt::words<2>>(end, address_of);
    move_units<simt::words<1>>(end, address_of);
  }

 private:
  template <class Unit, class AddressOf>
  WARPPACK_DEVICE void move_units(u32 end, AddressOf address_of) {
    const simt::warp warp;
    const piece own = own_;
    Unit* const to = reinterpret_cast<Unit*>(batch_ + own.in_batch);
    simt::assume_global(to);
    constexpr u32 depth = sizeof(Unit) == 4 ? 4 : 2;
    u32 moved = 0;
    WARPPACK_NO_UNROLL
    do {
      Unit held[depth];
      bool is_due[depth];
      WARPPACK_UNROLL
      for (u32 k = 0; k < depth; ++k) {
        const u32 unit = next_ + k * simt::warp_size + warp.lane();
        const u32 i = (own.in_tile + own.offset_of(unit, own.tile_gaps) * u32{sizeof(Unit)}) /
                      u32{sizeof(Word)};
        is_due[k] = unit < own.units && i < end;
        if (is_due[k]) held[k] = *reinterpret_cast<const Unit*>(address_of(i));
      }
      moved = 0;
      WARPPACK_UNROLL
      for (u32 k = 0; k < depth; ++k) {
        if (is_due[k])
          to[own.offset_of(next_ + k * simt::warp_size + warp.lane(), own.batch_gaps)] = held[k];
        moved += is_due[k] ? 1 : 0;
      }
      moved = warp.sum(moved);
      next_ += moved;
    } while (moved == depth * simt::warp_size);
  }

  const piece& own_;
  const u32* marks_;
  std::byte* batch_;
  u32 next_ = 0;
};

/// `tile_of`, and then the touch's share, for windows of three axes and under 2^32 elements. Three
/// lanes work on an axis each.
class touch_finder {
 public:
  WARPPACK_DEVICE touch_finder(const frame_windows& where, u32 touch)
      : where_(where),
        window_(where.touches.window_of(touch)),
        along_(where.set.along(window_, axis_)) {
    const touch_table& touches = where.touches;
    const u32 choice = touch - window_ * touches.per_window;
    const u32 digit = choice / pitch_of(touches.most_along) % touches.most_along[axis_];
    index_ = touches.index_along(where.set, along_, axis_, digit);
    tile_ = warp_.sum(warp_.lane() < 3 ? index_ * pitch_of(touches.grid.along) : 0);
    if (warp_.ballot(index_ >= touch_table::outside) != 0)
      tile_ = choice == 0 ? touch_table::outside : touch_table::no_tile;
  }

  WARPPACK_DEVICE u32 tile() const { return tile_; }

  /// From the dense tile, whose `elements` it also gives, to the batch.
  WARPPACK_DEVICE transfer find_share(u32& elements) const {
    const window_set& set = where_.set;
    const u64 whole = set.array.extents[axis_];
    const u64 start = u64{index_} * where_.touches.grid.tile[axis_];
    const auto extent =
        static_cast<u32>(lesser<u64>(where_.touches.grid.tile[axis_], whole - start));
    const share own(
        along_,
        tile_ == touch_table::outside ? interval::of(0, whole) : interval::of(start, extent), whole,
        set.pad);
    const auto of_axes = [&](u64 value) {
      const auto narrow = static_cast<u32>(value);
      return position{warp_.shuffle(narrow, 0), warp_.shuffle(narrow, 1), warp_.shuffle(narrow, 2)};
    };
    const position size = of_axes(extent);
    const position in_tile = of_axes(own.in_part);
    const position in_window = of_axes(own.in_window);
    const position written = of_axes(own.taken.extent);
    const position before = of_axes(own.taken.before);
    const position count = of_axes(own.taken.count);
    elements = size.x * size.y * size.z;
    const placement dense{0, size.x, size.x * size.y};
    const placement batch{window_ * set.elements, set.extents[0], set.extents[0] * set.extents[1]};
    return {dense.moved_by(in_tile.x, in_tile.y, in_tile.z),
            batch.moved_by(in_window.x, in_window.y, in_window.z),
            {written.x, before.x, count.x},
            {written.y, before.y, count.y},
            {written.z, before.z, count.z}};
  }

 private:
  WARPPACK_DEVICE u32 pitch_of(const u32* counts) const {
    return (axis_ > 0 ? counts[0] : 1) * (axis_ > 1 ? counts[1] : 1);
  }

  simt::warp warp_;
  const frame_windows& where_;
  u32 axis_ = lesser(warp_.lane(), 2U);
  u32 window_;
  interval along_;
  u32 index_;
  u32 tile_;
};

template <class Coder>
struct run_gather_kernel {
  using job_type = run_gather_job;
  using reader = engine::cuda::run_reader<Coder>;
  using word = typename reader::word;
  using sink_type = piece_sink<word>;
  static_assert(engine::cuda::run_sink<sink_type, word>);

  /// Each block is one touch, so those that meet no tile make room at once.
  static constexpr u32 max_threads = simt::warp_size;
  static constexpr u32 min_blocks = engine::cuda::compiled_tuning.run_gatherer.of(sizeof(word));

  struct alignas(16) touch_state {
    piece taken;
    transfer share;
    u32 wanted[reader::most_runs / 32];  ///< A bit for each run.
  };
  static constexpr u32 shared_bytes = sizeof(touch_state) + reader::shared_bytes;

  WARPPACK_DEVICE static void run(const run_gather_job& job) {
    const simt::warp warp;
    const engine::cuda::decode_job& decoding = job.decoding;
    const window_set& set = job.where.set;
    // The first block has no touch, so that it holds up none.
    if (simt::block{}.index() == 0) {
      const fault cause = engine::cuda::check_header(warp, decoding.frame, decoding.buffers.frame,
                                                     decoding.buffers.frame_bytes);
      return report_header(warp, cause, decoding.outcome, job.window_faults, set.count);
    }
    const u32 touch = simt::block{}.index() - 1;
    const touch_finder found(job.where, touch);
    const u32 tile = found.tile();
    if (tile == touch_table::no_tile) return;

    auto& own = *reinterpret_cast<touch_state*>(simt::block{}.shared_memory());
    auto& state = *reinterpret_cast<engine::cuda::tile_state*>(&own + 1);
    const bool is_outside = tile == touch_table::outside;
    if (!is_outside)
      simt::prefetch(decoding.buffers.frame + engine::index_entry_at(decoding.frame, tile));
    u32 elements = 0;
    const transfer share = found.find_share(elements);
    if (warp.lane() == 0) {
      const transfer back = share.reversed();
      own.share = share;
      own.taken = is_outside ? piece{}
                             : make_piece({back.x.extent, back.y.extent, back.z.extent}, back.to,
                                          back.from, decoding.buffers.values, sizeof(word));
      state.box.elements = elements;
    }
    if (warp.lane() < reader::most_runs / 32) own.wanted[warp.lane()] = 0;
    warp.sync();

    const fault cause = is_outside ? fault::none : decode(decoding, own, state, tile);
    if (cause != fault::none) {
      report_touch(decoding.outcome, job.window_faults, job.where.touches.window_of(touch), tile,
                   cause);
    }
    if (warp.ballot(cause != fault::none || own.share.is_padded()) != 0)
      complete_share(own.share, decoding.buffers.values, sizeof(word), cause != fault::none,
                     set.pad);
  }

 private:
  struct reading {
    const frame_plan& frame;
    const engine::decode_buffers& buffers;
    sink_type& sink;
  };

  WARPPACK_DEVICE static fault decode(const engine::cuda::decode_job& job, touch_state& own,
                                      engine::cuda::tile_state& state, u32 tile) {
    using decoder = engine::cuda::decode_kernel<reader>;
    const simt::warp warp;
    decoder::template open_tile<false>(warp, job, state, tile);
    mark_piece(warp, own.taken, simt::lowest_bit(engine::cuda::run_length * sizeof(word)),
               own.wanted);
    warp.sync();
    sink_type sink(own.taken, own.wanted, job.buffers.values);
    const reading task{job.frame, job.buffers, sink};
    const fault cause =
        decoder::decode_tile(simt::team<1, 1, false>{0, warp.lane()}, task, state, tile);
    if (cause == fault::none) reader::hand_over(task, state);
    return cause;
  }
};

template <class Coder, class Queue>
void enqueue_run_gather(Queue& queue, const gather_call& call, const frame_plan& routed,
                        status* outcome) {
  using kernel = run_gather_kernel<Coder>;
  clear_faults(queue, call, outcome);
  queue.template launch<kernel>(
      {call.where.touches.count + 1, kernel::max_threads, kernel::shared_bytes},
      {decoding_to_batch(call, routed, outcome), call.where,
       data_or_null(call.output.window_faults)});
}

}  // namespace warppack::windowing
