// Some runs of a `run_coder`'s tile, decoded by one warp for the job's sink. A value depends on all
// before it, but only through their sums, so the warp passes over the other runs without unpacking
// them. It queues the wanted ones, at most `most_read_runs`, and then gives each a lane.
#pragma once

#include "warppack/engine/cuda/coders/run_coder.cuh"

namespace warppack::engine::cuda {

/// `wanted_runs(first)` has a bit for each of 32.
/// `take(end, address of element i)` gets the wanted runs before element `end` that it has not had.
template <class Sink, class Word>
concept run_sink = requires(Sink sink, const Word* (*address_of)(u32)) {
  { sink.wanted_runs(u32{}) } -> std::same_as<u32>;
  sink.take(u32{}, address_of);
};

template <class Coder>
class run_reader;

template <class Word, class Map, class Predictor, class Packer>
class run_reader<run_coder<Word, Map, Predictor, Packer>> {
  using coder = run_coder<Word, Map, Predictor, Packer>;

 public:
  using word = Word;

  struct access {
    static constexpr bool needs_box = true;  ///< Only its number of elements.
    static constexpr auto frame_alignment = simt::alignment::natural;
  };
  static constexpr u32 warps = 1;
  static constexpr u32 encoding_blocks = 0;
  static constexpr u32 decoding_blocks = 0;

  static constexpr u32 most_runs = coder::warps * simt::warp_size;
  static constexpr u32 state_bytes = tile_state_bytes(coder::stages);

  /// All that it takes to decode a run alone.
  struct queued_run {
    decltype(Packer(0).run_in(0)) stored;
    typename Predictor::run_start start;
    typename Map::patcher patcher;
  };

  /// It follows the state. The slots overwrite the first 32 of the queue, once lanes have those.
  struct alignas(16) memory {
    static constexpr u32 slot_bytes = simt::warp_size * run_layout::pitch(sizeof(Word));
    std::byte slots[slot_bytes - simt::warp_size * sizeof(queued_run)];
    queued_run queue[most_read_runs];
    u8 place_in_queue[most_runs];
    u8 last_of_first_turn;
    u32 queued;
  };
  static constexpr u32 shared_bytes = state_bytes + sizeof(memory);

  /// Checks the tile, and queues the wanted runs.
  template <class Job, class Reader, class Team>
  WARPPACK_DEVICE static bool decode(Team team, const Job& job, tile_state& state, u64 /*tile*/,
                                     u32 pipeline, Reader& reader) {
    const simt::warp warp = team.own_warp();
    const u32 size = warp.shuffle(state.entry.size(), 0);
    for (u32 at = 128 * warp.lane(); at < size; at += 128 * simt::warp_size)
      simt::prefetch(reader.tile + at);
    paced_sum<Reader> summed{reader, format::directory_bytes(job.frame.plans[pipeline].count),
                             size};
    const bool sound = pipeline == 0
                           ? state.stages[0].section_bytes == state.box.elements * sizeof(Word)
                           : queue_runs(team, job, state, summed);
    summed.go_past(size);
    return sound;
  }

  /// Follows `decode`, if the tile has passed.
  template <class Job>
  WARPPACK_DEVICE static void hand_over(const Job& job, tile_state& state) {
    const simt::warp warp;
    warp.sync();
    const std::byte* const tile = simt::shuffle_pointer(
        warp, const_cast<std::byte*>(job.buffers.frame) + state.entry.place.begin, 0);
    simt::assume_global(tile);
    if (warp.ballot(state.entry.place.pipeline == 0) != 0) {
      const auto* const raw = reinterpret_cast<const Word*>(tile + format::directory_bytes(1));
      return job.sink.take(state.box.elements, [raw](u32 i) { return raw + i; });
    }
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first < warp.shuffle(memory_of(state).queued, 0); first += simt::warp_size)
      decode_queued(job, state, first, {tile, {}});
  }

 private:
  /// The sums over the lower lanes and all earlier rounds.
  template <class Sum>
  struct round_scan {
    Sum carried[2] = {};

    template <u32 Count>
    WARPPACK_DEVICE void operator()(Sum (&values)[Count]) {
      const simt::warp warp;
      WARPPACK_UNROLL
      for (u32 i = 0; i < Count; ++i) {
        const Sum through = carried[i] + simt::inclusive_sum(warp, values[i]);
        values[i] = through - values[i];
        carried[i] = warp.shuffle(through, simt::warp_size - 1);
      }
    }
  };

  /// The checksum keeps just ahead of the decoder, which then finds its words in the nearest cache.
  template <class Reader>
  struct paced_sum {
    Reader& reader;
    u32 done;
    u32 size;

    static constexpr u32 step = 16 * simt::warp_size;
    simt::words<4> ahead[2] = {fetch(done), fetch(done + step)};

    WARPPACK_DEVICE simt::words<4> fetch(u32 first) const {
      const u32 at = first + 16 * simt::warp{}.lane();
      return at < size ? reader.template fetch<4>(at) : simt::words<4>{};
    }

    WARPPACK_DEVICE void go_past(u32 end) {
      WARPPACK_NO_UNROLL
      for (; done < end; done += 2 * step) {
        WARPPACK_UNROLL
        for (u32 i = 0; i < 2; ++i) {
          reader.checksum.add(done + i * step + 16 * simt::warp{}.lane(), ahead[i]);
          ahead[i] = fetch(done + (i + 2) * step);
        }
      }
    }
  };

  using unchecked_reader = format::tile_reader<access::frame_alignment>;

  WARPPACK_DEVICE static memory& memory_of(tile_state& state) {
    return *reinterpret_cast<memory*>(reinterpret_cast<std::byte*>(&state) + state_bytes);
  }

  WARPPACK_DEVICE static simt::words<4> model_of(const tile_state& state, unchecked_reader reader) {
    return reader.template fetch<4>(state.stages[coder::predictor_stage].section_at);
  }

  /// Returns false if the tile is malformed.
  template <class Job, class Team, class Reader>
  WARPPACK_DEVICE static bool queue_runs(Team team, const Job& job, tile_state& state,
                                         paced_sum<Reader>& summed) {
    memory& own = memory_of(state);
    const simt::warp warp = team.own_warp();
    const unchecked_reader reader{summed.reader.tile, {}};
    const u32 count = warp.shuffle(state.box.elements, 0);
    const codecs::section_place packed = section_of(state, coder::packer_stage);
    Packer packer(count);
    if (!coder::sizes_agree(state) || packer.section_bytes() > packed.size) return false;
    packer.request(warp.lane(), reader.tile + packed.offset);
    const simt::words<4> model = model_of(state, reader);
    if (!Predictor::is_sound(model)) return false;

    const bool has_marks = warp.ballot(state.stages[0].section_bytes != 0) != 0;
    round_scan<Word> residuals;
    round_scan<u32> outliers;
    u32 queued = 0;
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first * run_length < count; first += simt::warp_size) {
      const u32 number = first + warp.lane();
      packer.locate(team, nullptr);
      if (packer.section_bytes() > packed.size) return false;
      const auto stored = packer.run_in(packed.offset);
      packer.request(number + simt::warp_size, reader.tile + packed.offset);
      summed.go_past(packed.offset + packer.section_bytes());
      queued_run run{stored,
                     Predictor::template pass_over<run_length>(model, number * run_length, stored,
                                                               reader, residuals),
                     {}};
      if (has_marks && !team.all(run.patcher.read(reader, section_of(state, 0),
                                                  section_of(state, coder::exception_stage), count,
                                                  number, outliers))) {
        return false;
      }
      const u32 wanted = job.sink.wanted_runs(first);
      if ((wanted >> warp.lane() & 1) != 0) {
        const u32 place = queued + simt::popcount(wanted & simt::lower_lanes(warp));
        own.queue[place] = run;
        own.place_in_queue[number] = static_cast<u8>(place);
        if (place == simt::warp_size - 1) own.last_of_first_turn = static_cast<u8>(number);
      }
      queued += simt::popcount(wanted);
    }
    if (warp.lane() == 0) own.queued = queued;
    return packer.section_bytes() == packed.size;
  }

  /// A lane to each, from the queue's `first` on.
  template <class Job>
  WARPPACK_DEVICE static void decode_queued(const Job& job, tile_state& state, u32 first,
                                            unchecked_reader reader) {
    memory& own = memory_of(state);
    static_assert(most_read_runs == 2 * simt::warp_size);
    const simt::warp warp;
    warp.sync();
    const queued_run taken = own.queue[lesser(first + warp.lane(), own.queued - 1)];
    warp.sync();
    Word run[run_length];
    taken.stored.unpack(reader, run);
    Predictor::restore_from(model_of(state, reader), taken.start, run);
    const run_slots<Word> slots{reinterpret_cast<Word*>(&own)};
    coder::put_run(Map(job.buffers.frame + job.frame.header_bytes), taken.patcher, reader, run,
                   slots, warp.lane());
    warp.sync();
    const u32 end = first + simt::warp_size < own.queued ? own.last_of_first_turn + 1U : most_runs;
    job.sink.take(end * run_length, [&](u32 i) -> const Word* {
      return &slots((own.place_in_queue[i / run_length] - first) * run_length) + i % run_length;
    });
  }
};

}  // namespace warppack::engine::cuda
