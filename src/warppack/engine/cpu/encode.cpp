#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "warppack/codecs/codec.hpp"
#include "warppack/codecs/field/bound.hpp"
#include "warppack/engine/adviser.hpp"
#include "warppack/engine/cpu/engine.hpp"
#include "warppack/engine/cpu/range.hpp"
#include "warppack/engine/cpu/tile_encoder.hpp"
#include "warppack/engine/cpu/tile_runs.hpp"
#include "warppack/format/header.hpp"

namespace warppack::engine::cpu {
namespace {

/// Gives runs their place in the frame in tile order, whichever thread finishes first.
class placer {
 public:
  explicit placer(u64 first_tile_at) : end_(first_tile_at) {}

  u64 place(tile_run tiles, u64 bytes) {
    std::unique_lock lock(mutex_);
    turn_.wait(lock, [&] { return next_tile_ == tiles.begin; });
    next_tile_ = tiles.end;
    end_ += bytes;
    turn_.notify_all();
    return end_ - bytes;
  }

  /// Only once all threads are done.
  u64 end() const { return end_; }

 private:
  std::mutex mutex_;
  std::condition_variable turn_;
  u64 next_tile_ = 0;
  u64 end_;
};

/// All of a thread's memory, taken before any thread starts so that none can fail.
struct worker {
  tile_encoder encoder;
  host_bytes output;
  std::vector<encoded_tile> tiles;
  std::vector<u64> counters;
};

void make_bound_table(const frame_plan& frame, const encode_buffers& buffers, u32 threads) {
  format::bound_table table = frame.wanted_bound;
  if (frame.finds_range) {
    const value_range range = find_range(frame.type, buffers.values, buffers.validity,
                                         frame.tiling.elements, table, threads);
    table.lowest = range.lowest;
    table.highest = range.highest;
  }
  store_le(buffers.frame + frame.header_bytes, codecs::field::resolve(table, frame.type));
}

void make_shared_tables(const frame_plan& frame, std::byte* bytes, std::vector<worker>& workers) {
  run_queue queue(frame);
  run_workers(static_cast<u32>(workers.size()), [&](u32 index) {
    while (const auto tiles = queue.take()) {
      for (u64 tile = tiles->begin; tile < tiles->end; ++tile) {
        workers[index].encoder.survey(tile, workers[index].counters.data());
      }
    }
  });
  std::vector<u64> counters(frame.counters);
  for (const worker& own : workers) {
    std::ranges::transform(counters, own.counters, counters.begin(), std::plus{});
  }
  for (const operation& step : frame.operations) {
    if (!step.has_table) continue;
    codecs::find(step.stage.codec)
        ->make_table(step.stage, &counters[step.counters_at], bytes + step.table_at);
  }
}

/// Empty if the frame does not choose by sample.
std::vector<region> advise_regions(const frame_plan& frame, std::vector<worker>& workers) {
  std::vector<region> regions(region_count(frame));
  if (regions.empty()) return regions;
  const adviser advising(frame, regions.data());
  std::atomic<u64> next = 0;
  run_workers(static_cast<u32>(lesser(workers.size(), regions.size())), [&](u32 index) {
    for (u64 at = next++; at < regions.size(); at = next++) {
      watch::check();
      trial_sizes sizes{};
      for (const bool is_later : {false, true}) {
        for_each_pipeline([&](u32 number) {
          if (!contains(trials_of(frame), number) ||
              contains(later_trials(frame), number) != is_later)
            return;
          sizes.of[number] = !is_later || is_worth_running(frame, number, sizes)
                                 ? workers[index].encoder.run_trial({at, number})
                                 : frame.largest_tile_bytes;
        });
      }
      advising.set_costs(at, sizes);
    }
  });
  tier_costs sums;
  for (u64 at = 0; at < regions.size(); ++at) advising.add_to(sums, at);
  for (u64 at = 0; at < regions.size(); ++at) advising.advise(at, advising.choose_tier(sums));
  return regions;
}

void encode_run(const frame_plan& frame, const encode_buffers& buffers, tile_run tiles,
                std::span<const region> regions, worker& own, placer& places) {
  u64 bytes = 0;
  for (u64 tile = tiles.begin; tile < tiles.end; ++tile) {
    own.tiles[tile - tiles.begin] = own.encoder.encode(
        tile, regions.empty() ? nullptr : regions.data(), own.output.get() + bytes);
    bytes += own.tiles[tile - tiles.begin].size;
  }
  const u64 start = places.place(tiles, bytes);
  if (start + bytes > buffers.capacity) return;
  std::copy_n(own.output.get(), bytes, buffers.frame + start);

  for (u64 tile = tiles.begin, offset = 0; tile < tiles.end; ++tile) {
    const auto [pipeline, size] = own.tiles[tile - tiles.begin];
    const format::tile_place place{start + offset, start + offset + size, pipeline};
    u64 checksum = 0;
    if (frame.checksums) {
      checksum = place.checksum_seed(tile, frame.tile_checksum) +
                 format::checksum(own.output.get() + offset, size, format::first_tile_position,
                                  frame.tile_checksum);
    }
    store_le(buffers.frame + index_entry_at(frame, tile), place.index_word());
    store_le(buffers.frame + index_entry_at(frame, tile) + 8, checksum);
    offset += size;
  }
}

}  // namespace

compress_result encode(const frame_plan& frame, const encode_buffers& buffers, u32 threads) {
  run_queue queue(frame);
  const u64 output_bytes =
      u64{queue.run_tiles()} * frame.raw_tile_bytes(frame.tiling.tile_elements) + frame.tile_room;
  const u32 count = queue.workers(threads, output_bytes + frame.stream_arena + frame.tile_room);
  std::vector<worker> workers;
  workers.reserve(count);
  for (u32 i = 0; i < count; ++i) {
    workers.push_back({tile_encoder(frame, buffers), make_host_bytes(output_bytes),
                       std::vector<encoded_tile>(queue.run_tiles()),
                       std::vector<u64>(frame.counters)});
  }

  if (frame.has_bound) make_bound_table(frame, buffers, threads);
  if (frame.counters != 0) make_shared_tables(frame, buffers.frame, workers);
  const std::vector<region> regions = advise_regions(frame, workers);
  placer places(frame.first_tile_at);
  run_workers(count, [&](u32 index) {
    while (const auto tiles = queue.take()) {
      encode_run(frame, buffers, *tiles, regions, workers[index], places);
      count_done(frame, *tiles);
    }
  });
  if (places.end() > buffers.capacity) {
    return {places.end(), status::of_frame(fault::output_too_small)};
  }

  std::copy_n(frame.header, frame.header_bytes, buffers.frame);
  store_le(buffers.frame + format::field::frame_bytes, places.end());
  store_le(buffers.frame + format::field::checksum,
           format::header_checksum(buffers.frame, frame.index_at));
  return {places.end(), {}};
}

}  // namespace warppack::engine::cpu
