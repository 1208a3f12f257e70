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
    codes_.reserve(geometry<Word>::in_tile);
  }

  cpu::encoded_tile encode(u64 tile, std::span<const std::byte> base,
                           std::span<const std::byte> values, std::byte* to) {
    const std::byte* const whole_base = as_whole_tile<Word>(base, base_room_);
    const std::byte* const whole_values = as_whole_tile<Word>(values, values_room_);
    add_hash(whole_base, geometry<Word>::rows, tile, hash_);
    find_changed(whole_base, whole_values, type_, changed_.data());
    find_small(whole_base, type_, coder_.small_limit(), small_.data());

    const change_counts all = make_codes(whole_base, whole_values);
    const bool has_marks = all.gains_from_marks(geometry<Word>::in_tile);
    const tile_writer<Word> writer(all, has_marks, last_listed_place(has_marks));
    const u32 raw_bytes = format::padded(static_cast<u32>(values.size()));
    if (writer.bytes() >= raw_bytes) {
      std::copy_n(whole_values, raw_bytes, to);
      return {static_cast<u32>(difference_tile::raw), raw_bytes};
    }
    if (all.changes != 0) write(writer, to);
    return {static_cast<u32>(difference_tile::changes), writer.bytes()};
  }

  const format::base_hash& hash() const { return hash_; }

 private:
  void count_sets(u32 strand, change_counts& counts) const {
    counts.small += static_cast<u32>(std::popcount(small_[strand]));
    if (changed_[strand] == 0) return;
    counts.small_changes += static_cast<u32>(std::popcount(small_[strand] & changed_[strand]));
    counts.changes += static_cast<u32>(std::popcount(changed_[strand]));
  }

  change_counts make_codes(const std::byte* base, const std::byte* values) {
    change_counts all{};
    codes_.clear();
    for (u32 strand = 0; strand < strands; ++strand) {
      before_[strand] = all;
      count_sets(strand, all);
      for_each_in(changed_[strand], [&](u32 element) {
        const u32 at = strand * piece_bytes + geometry<Word>::offset_of(element);
        const change_code<Word> code =
            coder_.encode(load_le<Word>(base + at), load_le<Word>(values + at));
        codes_.push_back(code);
        all.add(code);
      });
    }
    return all;
  }

  u32 last_listed_place(bool has_marks) const {
    for (u32 strand = strands; strand-- > 0;) {
      const element_set listed = strand_sets{small_[strand], changed_[strand]}.listed(has_marks);
      if (listed != 0) return strand * geometry<Word>::in_strand + bit_length(listed) - 1;
    }
    return 0;
  }

  void write(const tile_writer<Word>& writer, std::byte* to) const {
    std::fill_n(to, writer.bytes() + slack_bytes, std::byte{});
    const auto put = [to](u32 position, u32 bits) {
      std::byte* const word = to + position / 32 * sizeof(u32);
      store_le(word, load_le<u64>(word) | u64{bits} << position % 32);
    };
    put(0, writer.head());
    for (u32 strand = 0; strand < strands; ++strand) {
      writer.write_places(strand, {small_[strand], changed_[strand]}, before_[strand], put);
    }
    change_counts before{};
    for (const change_code<Word>& code : codes_) writer.write_code(code, before, put);
  }

  dtype type_;
  change_coder<Word> coder_;
  format::base_hash hash_{};
  strand_array small_{};
  strand_array changed_{};
  std::array<change_counts, strands> before_{};
  std::vector<change_code<Word>> codes_;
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
