#include <bit>

#include "warppack/core/host_bytes.hpp"
#include "warppack/engine/cpu/frame_assembly.hpp"
#include "warppack/engine/difference/cpu_tiles.hpp"
#include "warppack/engine/difference/engine.hpp"
#include "warppack/engine/difference/survey.hpp"

namespace warppack::engine::difference {
namespace {

template <class Word>
format::change_model choose_model(const frame_plan& frame, const std::byte* base,
                                  const std::byte* values) {
  const sample taken(frame.tiling.elements * sizeof(Word));
  survey counted{};
  for (u32 number = 0; number < taken.pieces; ++number) {
    for (u64 at = taken.offset_of(number), end = at + piece_bytes; at < end; at += sizeof(Word)) {
      counted.count(mantissa_bits(frame.type), load_le<Word>(base + at), load_le<Word>(values + at),
                    [](u32& counter, u32 amount) { counter += amount; });
    }
  }
  model_pricer<Word> pricer{counted, taken.pieces * geometry<Word>::in_piece, survey::levels, 0};
  for (u32 level = 0; level < survey::levels; ++level) {
    if (counted.elements[level] == 0) continue;
    pricer.first_level = lesser(pricer.first_level, level);
    pricer.end_level = level + 1;
  }
  u32 threshold_bid = ~0U;
  u32 code_bid = ~0U;
  for (u32 i = 0; i < pricer.thresholds; ++i)
    threshold_bid = lesser(threshold_bid, pricer.bid_for_threshold(i));
  for (u32 i = 0; i < pricer.codes; ++i) code_bid = lesser(code_bid, pricer.bid_for_code(i));
  return pricer.model_of(threshold_bid, code_bid);
}

/// One thread's. It has all its memory from the start, so that no thread fails while others wait
/// for its tiles.
template <class Word>
class change_encoder {
 public:
  /// A word is ORed in as 8 bytes, which may pass the tile's end.
  static constexpr u32 slack_bytes = 16;

  change_encoder(dtype type, format::change_model model) : type_(type), coder_(type, model) {
    base_room_.reserve(geometry<Word>::tile_bytes);
    values_room_.reserve(geometry<Word>::tile_bytes);
    changes_.reserve(geometry<Word>::in_tile);
  }

  cpu::encoded_tile encode(u64 tile, std::span<const std::byte> base,
                           std::span<const std::byte> values, std::byte* to) {
    const std::byte* const whole_base = as_whole_tile<Word>(base, base_room_);
    const std::byte* const whole_values = as_whole_tile<Word>(values, values_room_);
    add_hash(whole_base, geometry<Word>::rows, tile, hash_);
    find_changed(whole_base, whole_values, type_, changed_.data());
    find_small(whole_base, type_, coder_.small_limit(), small_.data());

    const change_counts all = find_changes(whole_base, whole_values);
    const bool has_marks = all.gains_from_marks(geometry<Word>::in_tile);
    const auto is_listed = [&](const change& own) { return !(has_marks && own.is_small); };
    const auto last = std::find_if(changes_.rbegin(), changes_.rend(), is_listed);
    const tile_writer<Word> writer(all, has_marks, last == changes_.rend() ? 0 : last->place);
    const u32 raw_bytes = format::padded(static_cast<u32>(values.size()));
    if (writer.bytes() >= raw_bytes) {
      std::copy_n(whole_values, raw_bytes, to);
      return {static_cast<u32>(difference_tile::raw), raw_bytes};
    }
    if (all.changes != 0) write(writer, is_listed, to);
    return {static_cast<u32>(difference_tile::changes), writer.bytes()};
  }

  const format::base_hash& hash() const { return hash_; }

 private:
  struct change {
    change_code<Word> code;
    u32 place;
    u32 small_before;
    bool is_small;
  };

  change_counts find_changes(const std::byte* base, const std::byte* values) {
    const auto count_of = [](element_set set) { return static_cast<u32>(std::popcount(set)); };
    change_counts all{};
    changes_.clear();
    for (u32 strand = 0; strand < strands; ++strand) {
      const element_set small = small_[strand];
      for_each_in(changed_[strand], [&](u32 element) {
        const u32 place = strand * geometry<Word>::in_strand + element;
        const u32 at = geometry<Word>::offset_at(place);
        const element_set own = element_set{1} << element;
        changes_.push_back({coder_.encode(load_le<Word>(base + at), load_le<Word>(values + at)),
                            place, all.small + count_of(small & (own - 1)), (small & own) != 0});
        all.add(changes_.back().code);
        all.small_changes += changes_.back().is_small ? 1 : 0;
      });
      all.small += count_of(small);
    }
    all.changes = static_cast<u32>(changes_.size());
    return all;
  }

  template <class IsListed>
  void write(const tile_writer<Word>& writer, const IsListed& is_listed, std::byte* to) const {
    std::fill_n(to, writer.bytes() + slack_bytes, std::byte{});
    const auto put = [to](u32 position, u32 bits) {
      std::byte* const word = to + position / 32 * sizeof(u32);
      store_le(word, load_le<u64>(word) | u64{bits} << position % 32);
    };
    put(0, writer.head());
    change_counts before{};
    u32 listed = 0;
    for (const change& own : changes_) {
      if (is_listed(own)) {
        writer.write_listed(listed++, own.place, put);
      } else {
        writer.write_mark(own.small_before, put);
      }
      writer.write_code(own.code, before, put);
    }
  }

  dtype type_;
  change_coder<Word> coder_;
  format::base_hash hash_{};
  strand_array small_{};
  strand_array changed_{};
  std::vector<change> changes_;
  std::vector<std::byte> base_room_;
  std::vector<std::byte> values_room_;
};

template <class Word>
compress_result encode_words(const frame_plan& frame, const encode_buffers& buffers,
                             const std::byte* base, u32 threads) {
  struct worker {
    change_encoder<Word> encoder;
    host_bytes output;
    std::vector<cpu::encoded_tile> tiles;
  };
  const format::change_model model = choose_model<Word>(frame, base, buffers.values);
  cpu::run_queue queue(frame);
  const u64 output_bytes =
      u64{queue.run_tiles()} * frame.largest_tile_bytes + change_encoder<Word>::slack_bytes;
  const u32 count = queue.workers(threads, 2 * output_bytes);
  std::vector<worker> workers;
  workers.reserve(count);
  for (u32 i = 0; i < count; ++i) {
    workers.push_back({{frame.type, model},
                       make_host_bytes(output_bytes),
                       std::vector<cpu::encoded_tile>(queue.run_tiles())});
  }

  cpu::frame_assembly assembly(frame, buffers);
  hash_total hash;
  run_workers(count, [&](u32 index) {
    worker& own = workers[index];
    while (const auto run = queue.take()) {
      std::byte* to = own.output.get();
      for (u64 tile = run->begin; tile < run->end; ++tile) {
        own.tiles[tile - run->begin] = own.encoder.encode(tile, tile_in(base, frame, tile),
                                                          tile_in(buffers.values, frame, tile), to);
        to += own.tiles[tile - run->begin].size;
      }
      assembly.add(*run, own.tiles.data(), own.output.get());
    }
    hash.add(own.encoder.hash());
  });
  store_le(buffers.frame + frame.header_bytes, format::difference_table{hash.sum(), model, {}});
  return assembly.finish();
}

}  // namespace

compress_result encode(const frame_plan& frame, const encode_buffers& buffers,
                       const std::byte* base, u32 threads) {
  return with_word_of(frame.type, [&]<class Word>(Word) {
    return encode_words<Word>(frame, buffers, base, threads);
  });
}

}  // namespace warppack::engine::difference
