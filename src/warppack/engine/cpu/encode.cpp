#include <algorithm>

#include "warppack/codecs/codec.hpp"
#include "warppack/codecs/field/bound.hpp"
#include "warppack/engine/adviser.hpp"
#include "warppack/engine/cpu/engine.hpp"
#include "warppack/engine/cpu/range.hpp"
#include "warppack/engine/cpu/tile_encoder.hpp"
#include "warppack/engine/cpu/tile_runs.hpp"

namespace warppack::engine::cpu {
namespace {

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

void encode_run(tile_run tiles, std::span<const region> regions, worker& own,
                frame_assembly& assembly) {
  u64 bytes = 0;
  for (u64 tile = tiles.begin; tile < tiles.end; ++tile) {
    own.tiles[tile - tiles.begin] = own.encoder.encode(
        tile, regions.empty() ? nullptr : regions.data(), own.output.get() + bytes);
    bytes += own.tiles[tile - tiles.begin].size;
  }
  assembly.add(tiles, own.tiles.data(), own.output.get());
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
  frame_assembly assembly(frame, buffers);
  run_workers(count, [&](u32 index) {
    while (const auto tiles = queue.take()) encode_run(*tiles, regions, workers[index], assembly);
  });
  return assembly.finish();
}

}  // namespace warppack::engine::cpu
