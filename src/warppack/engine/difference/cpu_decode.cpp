#include <bit>

#include "warppack/engine/cpu/engine.hpp"
#include "warppack/engine/cpu/tile_runs.hpp"
#include "warppack/engine/difference/cpu_tiles.hpp"
#include "warppack/engine/difference/engine.hpp"
#include "warppack/engine/difference/tile.hpp"

namespace warppack::engine::difference {
namespace {

template <class Word>
class change_decoder {
 public:
  change_decoder(const frame_plan& frame, const decode_buffers& buffers, const std::byte* base)
      : frame_(frame),
        buffers_(buffers),
        base_(base),
        table_(load_le<format::difference_table>(buffers.frame + frame.header_bytes)),
        coder_(frame.type, table_.model) {}

  /// Checks the tiles and the base. Unless that is the output too, it decodes on the way.
  status first_pass(u32 threads) const {
    cpu::run_queue queue(frame_);
    std::vector<u64> outcomes(queue.workers(threads, geometry<Word>::tile_bytes));
    hash_total hash;
    run_workers(static_cast<u32>(outcomes.size()), [&](u32 worker) {
      format::base_hash own{};
      std::vector<std::byte> room;
      while (const auto run = queue.take()) {
        for (u64 tile = run->begin; tile < run->end; ++tile) {
          add_hash(as_whole_tile<Word>(tile_in(base_, frame_, tile), room), geometry<Word>::rows,
                   tile, own);
          outcomes[worker] = greater(outcomes[worker], check_and_decode(tile).word);
        }
        cpu::count_done(frame_, *run);
      }
      hash.add(own);
    });
    const bool is_base = std::ranges::equal(hash.sum().words, table_.base.words);
    return is_base ? status{std::ranges::max(outcomes)} : status::of_frame(fault::wrong_base);
  }

  /// Nothing may stop it: the base would be neither the old values nor the new.
  void apply_in_place(u32 threads) const {
    const watch::guest unwatched(nullptr);
    cpu::run_queue queue(frame_);
    run_workers(queue.workers(threads, geometry<Word>::tile_bytes), [&](u32 /*worker*/) {
      while (const auto run = queue.take()) {
        for (u64 tile = run->begin; tile < run->end; ++tile) apply(tile, entry_of(tile));
      }
    });
  }

 private:
  index_entry entry_of(u64 tile) const {
    return read_entry(frame_, buffers_.frame, buffers_.frame_bytes, tile);
  }

  auto reader_of(const index_entry& entry) const {
    const auto load = [stored = buffers_.frame + entry.place.begin](u32 number) {
      return load_le<u32>(stored + number * sizeof(u32));
    };
    return tile_reader<Word, decltype(load)>(load, entry.size());
  }

  fault check(u64 tile, const index_entry& entry) const {
    if (!entry.sound) return fault::tile_index;
    const u64 sum = entry.place.checksum_seed(tile, frame_.tile_checksum) +
                    format::checksum(buffers_.frame + entry.place.begin, entry.size(),
                                     format::first_tile_position, frame_.tile_checksum);
    if (sum != entry.checksum) return fault::tile_checksum;
    return is_raw(entry) || reader_of(entry).is_sound() ? fault::none : fault::tile_malformed;
  }

  status check_and_decode(u64 tile) const {
    const index_entry entry = entry_of(tile);
    const fault cause = check(tile, entry);
    if (buffers_.tile_faults != nullptr) buffers_.tile_faults[tile] = cause;
    const bool is_in_place = base_ == buffers_.values;
    const std::span values = tile_in(buffers_.values, frame_, tile);
    if (cause != fault::none) {
      if (!is_in_place) std::ranges::fill(values, std::byte{});
      return status::of_tile(cause, tile);
    }
    if (is_in_place) return {};
    if (!is_raw(entry)) std::ranges::copy(tile_in(base_, frame_, tile), values.data());
    apply(tile, entry);
    return {};
  }

  /// To the output, which holds the base.
  void apply(u64 tile, const index_entry& entry) const {
    const std::span values = tile_in(buffers_.values, frame_, tile);
    if (is_raw(entry)) {
      std::copy_n(buffers_.frame + entry.place.begin, values.size(), values.data());
    } else if (entry.size() != 0) {
      std::vector<std::byte> room;
      std::byte* const whole = as_whole_tile<Word>(values, room);
      apply_changes(reader_of(entry), whole);
      if (whole != values.data()) std::copy_n(whole, values.size(), values.data());
    }
  }

  template <class Reader>
  void apply_changes(const Reader& reader, std::byte* values) const {
    const tile_head head = reader.head();
    strand_array changed{};
    u32 marks = 0;
    if (head.has_marks) {
      find_small(values, frame_.type, coder_.small_limit(), changed.data());
      for (element_set& set : changed) {
        if (set == 0) continue;
        const auto small = static_cast<u32>(std::popcount(set));
        set = reader.marked(set, tile_parts<Word>(head, 0).marks + marks, small);
        marks += small;
      }
    }
    const tile_parts<Word> parts(head, marks);
    u32 in_unary = 0;
    for (u32 number = 0; number < head.listed; ++number) {
      reader.take_unary(in_unary);
      const u32 place = reader.listed_place(parts, number, in_unary - 1);
      if (place >= geometry<Word>::in_tile) continue;
      changed[place / geometry<Word>::in_strand] |= u64{1} << place % geometry<Word>::in_strand;
    }
    u32 in_suffixes = parts.suffixes;
    for (u32 strand = 0; strand < strands; ++strand) {
      for_each_in(changed[strand], [&](u32 element) {
        std::byte* const own = values + (strand * piece_bytes + geometry<Word>::offset_of(element));
        store_le(own, reader.take_value(coder_, load_le<Word>(own), in_unary, in_suffixes));
      });
    }
  }

  const frame_plan& frame_;
  const decode_buffers& buffers_;
  const std::byte* base_;
  format::difference_table table_;
  change_coder<Word> coder_;
};

}  // namespace

status decode(const frame_plan& frame, const decode_buffers& buffers, const std::byte* base,
              u32 threads) {
  const fault of_header = cpu::check_header(frame, buffers);
  if (buffers.frame_bytes < frame.first_tile_at) return status::of_frame(of_header);
  return with_word_of(frame.type, [&]<class Word>(Word) {
    const change_decoder<Word> decoder(frame, buffers, base);
    status outcome = decoder.first_pass(threads);
    if (of_header != fault::none) outcome = status::of_frame(of_header);
    if (outcome.ok() && base == buffers.values) decoder.apply_in_place(threads);
    return outcome;
  });
}

}  // namespace warppack::engine::difference
