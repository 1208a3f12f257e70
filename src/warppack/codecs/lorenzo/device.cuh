// A block works on a tile in place, one axis after another. Along y and z each thread walks down
// lines of its own; along x, which runs through the whole tile, each warp has a share.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/lorenzo/codec.hpp"
#include "warppack/codecs/lorenzo/orders.hpp"

namespace warppack::codecs::lorenzo {

/// Two costs share a word while they are summed.
inline constexpr u32 cost_words = ceil_div(combinations, 2U);
static_assert(sample_size * 64 < 1 << 16 && 4 * max_warps * cost_words <= field::scratch_bytes);
static_assert(sample_size <= max_warps * simt::warp_size, "later warps have no samples");

/// The first half of choosing: leaves the warp's sums of its threads' `costs` in `scratch`.
template <u32 Words>
WARPPACK_DEVICE void share_costs(simt::block block, const u32 (&costs)[Words], std::byte* scratch) {
  if (simt::warp_index(block) >= max_warps) return;
  const simt::warp warp;
  u32* const sums = field::words_at<u32>(scratch) + block.thread() / simt::warp_size * Words;
  WARPPACK_UNROLL
  for (u32 i = 0; i < Words; ++i) {
    const u32 sum = warp.sum(costs[i]);
    if (warp.lane() == 0) sums[i] = sum;
  }
}

/// The second half, after a barrier.
template <u32 Combinations>
WARPPACK_DEVICE u32 cheapest(simt::block block, std::byte* scratch) {
  const simt::warp warp;
  const u32 orders = lesser(warp.lane(), Combinations - 1);
  u32 cost = 0;
  WARPPACK_UNROLL
  for (u32 i = 0; i < max_warps; ++i) {
    const u32 at = i * align_up<2>(Combinations) + orders;
    if (i < simt::warp_count(block)) cost += field::words_at<u16>(scratch)[at];
  }
  return orders_of(warp.min(ranked(cost, orders)));
}

/// A barrier must come before `scratch` is used again.
template <class Word>
WARPPACK_DEVICE model choose_model(simt::block block, const Word* values, field::grid box,
                                   std::byte* scratch) {
  u32 costs[cost_words] = {};
  WARPPACK_NO_UNROLL
  for (u32 sample = block.thread(); sample < sample_size; sample += block.size()) {
    Word residuals[combinations];
    all_residuals(values, box, sample_position(sample, box.count()), residuals);
    WARPPACK_UNROLL
    for (u32 i = 0; i < combinations; ++i) costs[i / 2] += cost_of(residuals[i]) << 16 * (i % 2);
  }
  const Word anchor = values[0];
  share_costs(block, costs, scratch);
  block.sync();
  return {anchor, cheapest<combinations>(block, scratch)};
}

/// Takes differences of order 1 or 2 along a line, or undoes them.
template <class Word>
struct line_state {
  Word value;
  Word slope;
  Word keeps_slope;  ///< All ones for order 2.

  WARPPACK_DEVICE Word subtract(Word word) {
    const auto residual = static_cast<Word>(word - value - (slope & keeps_slope));
    slope = static_cast<Word>(word - value);
    value = word;
    return residual;
  }

  WARPPACK_DEVICE Word add(Word residual) {
    slope = static_cast<Word>((slope & keeps_slope) + residual);
    return value += slope;
  }
};

template <class Word>
WARPPACK_DEVICE Word ones_if(bool condition) {
  return static_cast<Word>(condition ? ~Word{} : 0);
}

/// Takes differences, or with `Sums` undoes them, along an axis of `length` whose elements are
/// `stride` apart. Ends with a barrier, if it does anything.
template <bool Sums, field::home Home, class Word>
WARPPACK_DEVICE void along_axis(simt::block block, Word* words, u32 lines, u32 stride, u32 length,
                                u32 order) {
  // Loads run ahead, since the compiler may not move them past the stores.
  constexpr u32 batch = sizeof(Word) == 8 ? 8 : field::depth_for(Home, 8);
  if (order == 0) return;
  WARPPACK_NO_UNROLL
  for (u32 line = block.thread(); line < lines; line += block.size()) {
    u32 at = line + line / stride * stride * (length - 1);
    line_state<Word> state{words[at], 0, ones_if<Word>(order == 2)};
    const auto change = [&](u32 count) {
      Word loaded[batch];
      WARPPACK_UNROLL
      for (u32 i = 0; i < batch; ++i) loaded[i] = i < count ? words[at + (i + 1) * stride] : 0;
      WARPPACK_UNROLL
      for (u32 i = 0; i < batch; ++i) {
        const Word changed = Sums ? state.add(loaded[i]) : state.subtract(loaded[i]);
        if (i < count) words[at + (i + 1) * stride] = changed;
      }
      at += batch * stride;
    };
    u32 left = length - 1;
    WARPPACK_NO_UNROLL
    for (; left >= batch; left -= batch) change(batch);
    if (left != 0) change(left);
  }
  block.sync();
}

/// Replaces a tile that is not empty with its residuals. Ends with a barrier.
template <field::home Home = field::home::shared, class Word>
WARPPACK_DEVICE model predict(simt::block block, Word* words, field::grid box, std::byte* scratch) {
  using wide = decltype(Word{} + 0U);
  const simt::warp warp;
  const field::share own(block, box.count());
  // The last lane hands the first what precedes the row.
  const bool is_last = warp.lane() == simt::warp_size - 1;
  wide carried[] = {words[greater(own.begin, 2U) - 2], words[greater(own.begin, 1U) - 1]};
  const model chosen = choose_model(block, words, box, scratch);
  const u32 order = chosen.along_x();
  own.for_each_quad<Home>(words, [&](u32 i, field::quad<Word> quad) {
    Word before[2];
    WARPPACK_UNROLL
    for (u32 k = 0; k < 2; ++k) {
      before[k] = static_cast<Word>(
          warp.shuffle(is_last ? carried[k] : quad.at[2 + k], (warp.lane() - 1) % simt::warp_size));
      carried[k] = quad.at[2 + k];
    }
    line_state<Word> state{before[1], static_cast<Word>(before[1] - before[0]),
                           ones_if<Word>(order == 2)};
    WARPPACK_UNROLL
    for (Word& word : quad.at) {
      word = order == 0 ? static_cast<Word>(word - chosen.anchor) : state.subtract(word);
    }
    field::store_quad(words, i, own.end, quad);
  });
  block.sync();
  along_axis<false, Home>(block, words, box.x * box.z, box.x, box.y, chosen.along_y());
  along_axis<false, Home>(block, words, box.x * box.y, box.x * box.y, box.z, chosen.along_z());
  return chosen;
}

/// The value and the slope just before a thread's elements, from `begin` to `end`, whose residuals
/// along x sum to `once`, and whose running sums sum to `twice`.
template <class Sum>
struct running_state {
  Sum value;
  Sum slope = 0;

  /// A barrier must come before `scratch` is used again.
  WARPPACK_DEVICE running_state(simt::block block, std::byte* scratch, model chosen, u32 begin,
                                u32 end, Sum once, Sum twice)
      : value(static_cast<Sum>(chosen.anchor)) {
    if (chosen.along_x() == 1) {
      Sum sums[] = {once};
      field::sums_before(block, scratch, sums);
      value += sums[0];
    } else if (chosen.along_x() == 2) {
      // A lower thread adds `twice`, and `once` for each element from its end to this beginning.
      Sum sums[] = {once, twice - end * once};
      field::sums_before(block, scratch, sums);
      slope = sums[0];
      value += sums[1] + begin * slope;
    }
  }
};

/// Replaces a row with its running sums, from `carry` on, which moves to the row's end.
template <class Word, class Sum>
WARPPACK_DEVICE void sum_row(simt::warp warp, field::quad<Word>& quad, Sum& carry) {
  WARPPACK_UNROLL
  for (u32 k = 1; k < 4; ++k) quad.at[k] += quad.at[k - 1];
  const Sum through = simt::inclusive_sum(warp, Sum{quad.at[3]});
  const auto before = static_cast<Word>(carry + through - quad.at[3]);
  carry += warp.shuffle(through, simt::warp_size - 1);
  WARPPACK_UNROLL
  for (Word& word : quad.at) word += before;
}

/// The reverse of `predict`, which uses up the residuals. All lanes of a warp call `put(i, quad)`
/// for each row of its share, even past the end.
template <field::home Home = field::home::shared, class Word, class Put>
WARPPACK_DEVICE void restore(simt::block block, Word* words, field::grid box, model chosen,
                             std::byte* scratch, Put&& put) {
  along_axis<true, Home>(block, words, box.x * box.y, box.x * box.y, box.z, chosen.along_z());
  along_axis<true, Home>(block, words, box.x * box.z, box.x, box.y, chosen.along_y());
  using sum = decltype(Word{} + 0U);
  const simt::warp warp;
  const field::share own(block, box.count());
  const u32 order = chosen.along_x();
  sum once = 0;
  sum twice = 0;
  if (order != 0) {
    own.for_each_quad<Home>(words, [&](u32 i, const field::quad<Word>& quad) {
      sum through = 0;
      WARPPACK_UNROLL
      for (const Word residual : quad.at) twice += through += residual;
      once += through;
      twice += (sum{own.end} - i - 4) * through;
    });
  }
  const running_state<sum> start(block, scratch, chosen, own.begin, own.end, once, twice);
  sum value = warp.shuffle(start.value, 0);
  sum slope = warp.shuffle(start.slope, 0);
  own.for_each_quad<Home>(words, [&](u32 i, field::quad<Word> quad) {
    if (order == 2) sum_row(warp, quad, slope);
    if (order != 0) {
      sum_row(warp, quad, value);
    } else {
      WARPPACK_UNROLL
      for (Word& word : quad.at) word += static_cast<Word>(value);
    }
    put(i, quad);
  });
}

WARPPACK_DEVICE simt::words<4> padded_section(model chosen) {
  return {static_cast<u32>(chosen.anchor), static_cast<u32>(chosen.anchor >> 32), chosen.orders, 0};
}

/// Every thread gets the model, and the first adds it to the checksum.
template <class Reader>
WARPPACK_DEVICE model read_model(simt::block block, Reader& reader, u32 offset) {
  const auto stored = reader.template fetch<4>(offset);
  if (block.thread() == 0) reader.checksum.add(offset, stored);
  return {u64{stored.at[1]} << 32 | stored.at[0], simt::warp{}.shuffle(stored.at[2], 0)};
}

template <class Word>
WARPPACK_DEVICE_COLD void encode_stream(Word* values, Word* residuals, field::grid box,
                                        device_memory memory) {
  const simt::block block;
  const field::share own(block, box.count());
  own.for_each_quad<field::home::shared>(values, [&](u32 i, const field::quad<Word>& quad) {
    field::store_quad(residuals, i, own.end, quad);
  });
  block.sync();
  const model chosen = box.count() == 0 ? model{} : predict(block, residuals, box, memory.scratch);
  if (block.thread() == 0) simt::store(memory.staging, padded_section(chosen));
}

template <class Word>
WARPPACK_DEVICE_COLD void decode_stream(Word* residuals, Word* values, field::grid box,
                                        model chosen, std::byte* scratch) {
  if (box.count() == 0) return;
  restore({}, residuals, box, chosen, scratch, [&](u32 i, const field::quad<Word>& quad) {
    field::store_quad(values, i, box.count(), quad);
  });
}

struct device {
  static constexpr bool stages_its_section = true;

  WARPPACK_DEVICE static field::grid grid_of(const step& work) {
    return field::grid::of(*work.box, work.values.size / size_of(work.stage->input.type),
                           work.stage->settings[axes_setting]);
  }

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    work.ports[0].size = work.values.size;
    const field::grid box = grid_of(work);
    field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      encode_stream(field::words_at<Word>(work.values.data),
                    field::words_at<Word>(work.ports[0].data), box, memory);
    });
    return section_bytes;
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader& reader,
                                     section_place section, std::byte* scratch) {
    if (section.size != section_bytes || work.ports[0].size != work.values.size) return false;
    const model chosen = read_model(block, reader, section.offset);
    if (chosen.orders >= combinations) return false;
    const field::grid box = grid_of(work);
    field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      decode_stream(field::words_at<Word>(work.ports[0].data),
                    field::words_at<Word>(work.values.data), box, chosen, scratch);
    });
    return true;
  }
};

}  // namespace warppack::codecs::lorenzo
