// A block turns bytes into sequences.
//
// It goes through the input in slabs of one region a warp. Each warp parses its region as if
// nothing reached into it; matches that do are then honoured by trimming what they cover.
//
// A `Writer` gives the sequences their form:
//
//   extent_of(sequence)          an `output_extent`, whose first `measures` are summed
//   write(at, sequence)          all but the literals; returns where those go
//   fits(extent)                 whether output up to there may be written
#pragma once

#include "warppack/codecs/matching/region_parser.cuh"

namespace warppack::codecs::matching {

WARPPACK_DEVICE output_extent operator+(output_extent a, output_extent b) {
  return {{a.of[0] + b.of[0], a.of[1] + b.of[1], a.of[2] + b.of[2]}};
}

/// One warp's matches, trimmed to start at or after `covered`.
struct trimmed_matches {
  const found_match* matches;
  u32 count;
  u32 region;
  u32 covered;
  u32 input_size;

  WARPPACK_DEVICE static bool survives(u32 start, u32 end, u32 covered, u32 input_size) {
    start = greater(start, covered);
    return end >= start + min_match && start + last_match_distance <= input_size;
  }

  WARPPACK_DEVICE bool survives(found_match match) const {
    return survives(region + match.start_in_region, match.end, covered, input_size);
  }

  /// Its match is 0 if there is none or nothing is left of it.
  WARPPACK_DEVICE sequence at(u32 index) const {
    if (index >= count || !survives(matches[index])) return {};
    const found_match own = matches[index];
    const u32 literals_at =
        index > 0 && survives(matches[index - 1]) ? matches[index - 1].end : covered;
    const u32 start = greater(region + own.start_in_region, covered);
    return {literals_at, start - literals_at, own.end - start, own.offset};
  }
};

template <class Writer>
WARPPACK_DEVICE output_extent extent_or_nothing(const sequence& one) {
  return one.match == 0 ? output_extent{} : Writer::extent_of(one);
}

template <class Writer>
WARPPACK_DEVICE output_extent measure_region(simt::warp warp, const trimmed_matches& matches) {
  output_extent sum{};
  for (u32 index = warp.lane(); index < matches.count; index += 32) {
    sum = sum + extent_or_nothing<Writer>(matches.at(index));
  }
  WARPPACK_UNROLL
  for (u32 i = 0; i < Writer::measures; ++i) sum.of[i] = warp.sum(sum.of[i]);
  return sum;
}

/// Each lane copies its own literals if they are few, and the warp copies the others.
WARPPACK_DEVICE void copy_literals(simt::warp warp, const std::byte* data, const sequence& own,
                                   std::byte* to) {
  constexpr u32 few = 16;
  constexpr u32 at_once = 4;
  WARPPACK_NO_UNROLL
  for (u32 done = 0; own.literals <= few && done < own.literals; done += at_once) {
    std::byte some[at_once];
    // A match follows, so these are all inside the input.
    WARPPACK_UNROLL
    for (u32 i = 0; i < at_once; ++i) some[i] = data[own.literals_at + done + i];
    WARPPACK_UNROLL
    for (u32 i = 0; i < at_once; ++i) {
      if (done + i < own.literals) to[done + i] = some[i];
    }
  }
  WARPPACK_NO_UNROLL
  for (u32 waiting = warp.ballot(own.literals > few); waiting != 0; waiting &= waiting - 1) {
    const u32 lane = simt::lowest_bit(waiting);
    simt::copy_bytes(warp.lane(), 32, simt::shuffle_pointer(warp, to, lane),
                     data + warp.shuffle(own.literals_at, lane), warp.shuffle(own.literals, lane));
  }
}

template <class Writer>
WARPPACK_DEVICE void write_region(simt::warp warp, const std::byte* data,
                                  const trimmed_matches& matches, const Writer& writer,
                                  output_extent at) {
  WARPPACK_NO_UNROLL
  for (u32 first = 0; first < matches.count; first += 32) {
    const sequence own = matches.at(first + warp.lane());
    const output_extent extent = extent_or_nothing<Writer>(own);
    output_extent own_at{};
    WARPPACK_UNROLL
    for (u32 i = 0; i < Writer::measures; ++i) {
      own_at.of[i] = at.of[i] + simt::exclusive_sum(warp, extent.of[i]);
      at.of[i] += warp.sum(extent.of[i]);
    }
    copy_literals(warp, data, own, own.match == 0 ? nullptr : writer.write(own_at, own));
  }
}

struct matched {
  output_extent extent;
  u32 covered;  ///< The input from here on is the closing literals, which are left to the caller.
};

/// Needs a group of no more warps than `layout` is for.
template <class Writer, class Group>
WARPPACK_DEVICE matched find_sequences(Group block, match_input input, const Writer& writer,
                                       std::byte* scratch,
                                       matcher_layout layout = matcher_layout()) {
  const simt::warp warp = block.own_warp();
  auto* const summaries = reinterpret_cast<region_summary*>(scratch + layout.summaries);
  const u32 own_warp = simt::warp_index(block);
  region_scratch& own_scratch =
      reinterpret_cast<region_scratch*>(scratch + layout.regions)[own_warp];
  const candidate_finder<Group> finder(block, reinterpret_cast<u32*>(scratch), layout.table_bits,
                                       input);
  block.sync();

  matched done{};
  WARPPACK_NO_UNROLL
  for (u32 slab = 0; slab + last_match_distance <= input.size;
       slab = greater(slab + region_bytes * simt::warp_count(block), done.covered)) {
    const u32 region = slab + region_bytes * own_warp;
    const u32 long_rows = finder.find(region, own_scratch.candidates());
    trimmed_matches own{own_scratch.matches,
                        parse_region(warp, input, region, long_rows, own_scratch), region, 0,
                        input.size};
    extend_backwards(warp, input.data, region, own_scratch.matches, own.count);
    if (warp.lane() == 0) {
      const found_match last = own.count == 0 ? found_match{} : own.matches[own.count - 1];
      summaries[own_warp].last_start = region + last.start_in_region;
      summaries[own_warp].last_end = last.end;
    }
    block.sync();

    // If a region's last match does not survive, none of its matches does.
    for (u32 other = 0; other < simt::warp_count(block); ++other) {
      if (other == own_warp) own.covered = done.covered;
      const region_summary& summary = summaries[other];
      if (trimmed_matches::survives(summary.last_start, summary.last_end, done.covered,
                                    input.size)) {
        done.covered = summary.last_end;
      }
    }
    done.covered = warp.shuffle(done.covered, 0);
    const output_extent own_extent = measure_region<Writer>(warp, own);
    if (warp.lane() == 0) summaries[own_warp].extent = own_extent;
    block.sync();

    output_extent own_at{};
    for (u32 other = 0; other < simt::warp_count(block); ++other) {
      if (other == own_warp) own_at = done.extent;
      done.extent = done.extent + summaries[other].extent;
    }
    if (warp.ballot(writer.fits(done.extent)) != 0)
      write_region(warp, input.data, own, writer, own_at);
    warp.sync();  // The next slab's matches will replace these.
  }
  return done;
}

}  // namespace warppack::codecs::matching
