// A block of threads decodes the frames of one Zstd chunk, a Zstd block at a time.
//
// A block's literals are decoded into the far end of the room that its output may take. The output
// never overtakes them, so they need no workspace.
#pragma once

#include "warppack/batch/decoding/checksums.cuh"
#include "warppack/batch/decoding/decoder.cuh"
#include "warppack/batch/zstd/literals.cuh"
#include "warppack/batch/zstd/recent_offsets.cuh"
#include "warppack/batch/zstd/skimmer.cuh"
#include "warppack/codecs/matching/expander.cuh"

namespace warppack::batch::zstd {

class frame_decoder {
 public:
  /// The literals' four streams need a warp each.
  static constexpr u32 fewest_threads = 4 * simt::warp_size;

  static constexpr u32 shared_bytes(u32 threads) {
    return matching::expander_layout(threads, matching::reach::far).total_bytes +
           u32{sizeof(shared_state)};
  }

  /// Output past `capacity` is only measured, and its literals are not checked.
  WARPPACK_DEVICE frame_decoder(simt::block block, byte_string input, std::byte* out, u32 capacity)
      : block_(block),
        input_(input),
        out_(out),
        capacity_(capacity),
        output_(block, block.shared_memory(), nullptr, out, capacity) {}

  /// Moves `at` from the first block's header past the last block.
  WARPPACK_DEVICE verdict run(u32& at, u32 block_limit, skimmed_blocks& skimmed) {
    if (block_.thread() == 0) state().latest_offsets = recent_offsets::at_frame_start();
    WARPPACK_NO_UNROLL
    for (bool is_done = false; !is_done;) {
      block_.sync();
      if (block_.thread() == 0) state().header = read_block_header(input_, at, block_limit);
      block_.sync();
      const u32 start = output_.size();
      if (!header().sound || !read_tables() || !decode_literals(block_limit)) return {};
      const bool sound = expand(header().sequences == 0 ? nullptr : skimmed.rows_for(section()));
      if (output_.size() - start > block_limit) return {};
      if (output_.size() > max_chunk_bytes) return {chunk_status::too_large};
      if (!sound) return {};
      at = header().end;
      is_done = header().is_last;
    }
    return verdict::of_size(output_.size());
  }

 private:
  static constexpr u32 tree_warp = fields;
  static constexpr u32 has_tree = 1 << fields;
  static constexpr u32 own_bits = matching::sequences_per_thread * most_sequence_bits;

  struct alignas(16) shared_state {
    sequence_tables tables;
    huffman_table literal_codes;
    block_header header;
    u32 tree_bytes;
    u32 first_byte;  ///< Of the sequences' bits, in their section.
    cursor next_batch;
    recent_offsets latest_offsets;
    /// Those before a batch, and then what each warp's sequences do to them.
    recent_offsets offsets_by_warp[1 + matching::most_warps];
    u32 sums[matching::most_warps];
  };

  /// This, the staged bits and the threads' exits or checkpoints lie in the expander's memory,
  /// which is idle while they are used.
  struct table_scratch {
    huffman_tree tree;
    distribution shares[fields];
    fse_builder builders[fields];
  };
  static_assert(sizeof(table_scratch) <= sizeof(matching::window_sequence) *
                                             matching::sequences_per_thread * fewest_threads);

  WARPPACK_DEVICE matching::expander_layout layout() const {
    return matching::expander_layout(block_.size(), matching::reach::far);
  }
  WARPPACK_DEVICE std::byte* staging() const { return block_.shared_memory() + layout().entries; }
  template <class T>
  WARPPACK_DEVICE T* scratch() const {
    return reinterpret_cast<T*>(block_.shared_memory() + layout().sequences);
  }
  WARPPACK_DEVICE shared_state& state() const {
    return *reinterpret_cast<shared_state*>(block_.shared_memory() + layout().total_bytes);
  }
  WARPPACK_DEVICE const block_header& header() const { return state().header; }
  WARPPACK_DEVICE byte_string section() const {
    return input_.part(header().modes_at, header().end);
  }
  WARPPACK_DEVICE byte_string stream() const {
    return input_.part(header().modes_at + state().first_byte, header().end);
  }

  /// A warp makes each of the four tables that the block describes.
  WARPPACK_DEVICE bool read_tables() {
    const simt::warp warp = block_.own_warp();
    const u32 own_warp = simt::warp_index(block_);
    table_scratch& made = *scratch<table_scratch>();
    const bool has_sequences = header().sequences != 0;
    const u32 modes = input_.byte(header().modes_at);
    u32 needed = header().form >= literal_form::huffman ? has_tree : 0;
    u32 described = header().form == literal_form::huffman ? has_tree : 0;
    WARPPACK_UNROLL
    for (u32 field = 0; field < fields; ++field) {
      needed |= u32{has_sequences} << field;
      described |= u32{has_sequences && mode_of(modes, field) != repeat_mode} << field;
    }
    known_tables_ |= described;
    if ((needed & ~known_tables_) != 0) return false;

    bool sound = true;
    if (own_warp == tree_warp && (described & has_tree) != 0) {
      const u32 size =
          made.tree.read(warp, input_.part(header().literals_begin, header().literals_end));
      if (warp.lane() == 0) state().tree_bytes = size;
      sound = size != 0;
    } else if (block_.thread() == 0 && has_sequences) {
      state().first_byte = read_distributions(section(), made.shares);
      sound = state().first_byte != 0;
    }
    if (!block_.all(sound)) return false;
    if (own_warp < fields && (described >> own_warp & 1) != 0) {
      state().tables.build(warp, made.builders[own_warp], own_warp, made.shares[own_warp]);
    }
    if ((described & has_tree) != 0) state().literal_codes.fill(block_, made.tree);
    block_.sync();
    if (block_.thread() == 0 && has_sequences)
      state().next_batch = state().tables.first_cursor(stream());
    return true;
  }

  /// Tells the expander where they are, and ends with a barrier.
  WARPPACK_DEVICE bool decode_literals(u32 block_limit) {
    const block_header& block = header();
    const bool fits = output_.size() + block.literals <= capacity_;
    if (!fits) output_.only_measure();
    if (block.form == literal_form::raw || !fits) {
      output_.take_literals_from(input_.data + block.literals_begin);
      block_.sync();
      return true;
    }
    std::byte* const to = out_ + (lesser(output_.size() + block_limit, capacity_) - block.literals);
    output_.take_literals_from(to);
    if (block.form == literal_form::repeated) {
      const std::byte value = input_.data[block.literals_begin];
      for (u32 i = block_.thread(); i < block.literals; i += block_.size()) to[i] = value;
      block_.sync();
      return true;
    }
    const u32 begin =
        block.literals_begin + (block.form == literal_form::huffman ? state().tree_bytes : 0);
    return state().literal_codes.decode(block_, input_, input_.part(begin, block.literals_end),
                                        block.has_four_streams, to, block.literals,
                                        {staging(), scratch<u32>(), state().sums});
  }

  /// The literals that the sequences leave over are one more sequence.
  WARPPACK_DEVICE bool expand(const checkpoint_row* rows) {
    using matching::sequences_per_thread;
    const simt::warp warp = block_.own_warp();
    const u32 count = warp.shuffle(header().sequences, 0);
    u32 literals_taken = 0;
    WARPPACK_NO_UNROLL
    for (u32 done = 0; done <= count; done += sequences_per_thread * block_.size()) {
      const u32 first = done + sequences_per_thread * block_.thread();
      matching::thread_sequences own = {};
      bool sound = done == count || read_batch(rows, done, own);

      recent_offsets recent = recent_offsets::stand_ins();
      WARPPACK_UNROLL
      for (u32 i = 0; i < sequences_per_thread; ++i) {  // NOLINT(modernize-loop-convert)
        if (own[i].match != 0) own[i].offset = recent.use(own[i].offset, own[i].literals != 0);
      }
      recent = recent.scan(warp);
      const u32 own_warp = simt::warp_index(block_);
      if (warp.lane() == simt::warp_size - 1) state().offsets_by_warp[1 + own_warp] = recent;
      if (block_.thread() == 0) state().offsets_by_warp[0] = state().latest_offsets;
      matching::place_literals(block_, state().sums, own, literals_taken);

      const recent_offsets before_warp =
          state().offsets_by_warp[warp.lane() <= own_warp ? warp.lane() : 0].scan(warp).of_lane(
              warp, own_warp);
      recent = before_warp.then(recent);
      if (block_.thread() + 1 == block_.size()) state().latest_offsets = recent;
      recent = recent.of_lane(warp, warp.lane() - 1);
      if (warp.lane() == 0) recent = before_warp;

      sound &= literals_taken <= header().literals;
      WARPPACK_UNROLL
      for (u32 i = 0; i < sequences_per_thread; ++i) {
        own[i].offset = recent.resolve(own[i].offset);
        if (first + i == count && sound) own[i].literals = header().literals - literals_taken;
      }
      if (!output_.append(own, sound)) return false;
    }
    return true;
  }

  /// Reads the thread's sequences of the batch that follows `done`, and returns whether they are
  /// sound.
  WARPPACK_DEVICE bool read_batch(const checkpoint_row* rows, u32 done,
                                  matching::thread_sequences& own) const {
    using matching::sequences_per_thread;
    const u32 count = lesser(header().sequences - done, sequences_per_thread * block_.size());
    const u32 row_count = ceil_div(count, checkpoint_row::sequences);
    const u32 first = sequences_per_thread * block_.thread();
    const u32 own_row = block_.thread() / checkpoint_row::count;
    const u32 in_row = block_.thread() % checkpoint_row::count;
    cursor at{};
    if (rows != nullptr && first < count)
      at = rows[done / checkpoint_row::sequences + own_row].get(in_row);

    // All that the rows could read is staged, and what lies before the stream reads as zeros.
    const i32 top = state().next_batch.place;
    if (top < 0) return false;
    const i32 bottom = top - static_cast<i32>(row_count * checkpoint_row::count * own_bits);
    const byte_string bytes = stream();
    const u32 origin = bytes.aligned_place((bottom - 64) >> 3);
    const flat_words bits{reinterpret_cast<const u32*>(staging()), 0 - 8 * origin};
    bytes.stage(block_.thread(), block_.size(), staging(), origin, top / 8 - origin + 8);
    block_.sync();

    if (rows == nullptr) {
      if (block_.thread() == 0) {
        cursor ahead = state().next_batch;
        WARPPACK_NO_UNROLL
        for (u32 row = 0; row < row_count; ++row) {
          scratch<checkpoint_row>()[row] = state().tables.skim_row(bits, ahead);
        }
      }
      block_.sync();
      if (first < count) at = scratch<checkpoint_row>()[own_row].get(in_row);
    }
    if (first >= count) return true;
    // Only checkpoints past the stream's start lie elsewhere.
    if (at.place > top || at.place < bottom + static_cast<i32>(own_bits)) return false;

    const u32 left = header().sequences - done - first;
    WARPPACK_UNROLL
    for (u32 i = 0; i < sequences_per_thread; ++i) {
      if (i < left) own[i] = state().tables.read(bits, at, i + 1 == left);
    }
    if (block_.thread() + 1 == block_.size()) state().next_batch = at;
    return left <= sequences_per_thread ? at.place == 0 : at.place >= 0;
  }

  simt::block block_;
  byte_string input_;
  std::byte* out_;
  u32 capacity_;
  matching::expander<simt::block, matching::reach::far> output_;
  u32 known_tables_ = 0;  ///< A bit for each field, and `has_tree`.
};

class decoder {
 public:
  static constexpr u32 fewest_threads = frame_decoder::fewest_threads;

  static constexpr u32 shared_bytes(u32 threads) { return frame_decoder::shared_bytes(threads); }

  WARPPACK_DEVICE explicit decoder(const decoder_context& context)
      : skimmed_(context.space, context.part) {}

  WARPPACK_DEVICE verdict decode(simt::block block, const chunk& one) {
    const byte_string input{one.input, one.size};
    u32 at = 0;
    u32 made = 0;
    WARPPACK_NO_UNROLL
    do {
      const frame_header frame = read_frame_header(input, at);
      if (frame.status != chunk_status::ok) return {frame.status};
      at = frame.end;
      if (frame.is_skippable) continue;

      const u32 filled = lesser(made, one.capacity);
      const u32 room = one.capacity - filled;
      const bool is_sized = frame.content_size != frame_header::unknown_size;
      if (is_sized && frame.content_size > room) {
        if (!pass_blocks(input, at, frame.block_limit)) return {};
        made += frame.content_size;
      } else {
        std::byte* const out = one.output + filled;
        block.sync();
        const verdict content = frame_decoder(block, input, out, lesser(room, frame.content_size))
                                    .run(at, frame.block_limit, skimmed_);
        if (is_sized && (!content.ok() || content.size != frame.content_size)) return {};
        if (!content.ok()) return content;
        if (frame.has_checksum && content.size <= room &&
            !has_checksum(block, {out, content.size}, input.word(at))) {
          return {};
        }
        made += content.size;
      }
      if (made > max_chunk_bytes) return {chunk_status::too_large};
      if (frame.has_checksum) at += 4;
    } while (at < input.size);
    return at == input.size ? verdict::of_size(made) : verdict{};
  }

 private:
  WARPPACK_DEVICE static bool pass_blocks(byte_string input, u32& at, u32 limit) {
    block_header block;
    WARPPACK_NO_UNROLL
    do {
      block = read_block_header(input, at, limit);
      at = block.end;
    } while (block.sound && !block.is_last);
    return block.sound;
  }

  WARPPACK_DEVICE static bool has_checksum(simt::block block, byte_string content, u32 stated) {
    static_assert(sizeof(xxh::tile_pair) <= matching::expander_layout(fewest_threads).total_bytes);
    const u64 hash =
        xxh_checksum(block, content, *reinterpret_cast<xxh::tile_pair*>(block.shared_memory()));
    return block.all(block.thread() != 0 || static_cast<u32>(hash) == stated);
  }

  skimmed_blocks skimmed_;
};

}  // namespace warppack::batch::zstd
