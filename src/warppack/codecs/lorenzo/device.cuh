// A block works on a tile in place, one axis after another. Along y and z each thread walks down
// lines of its own; along x, which runs through the whole tile, it has a share.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/lorenzo/codec.hpp"
#include "warppack/codecs/lorenzo/orders.hpp"

namespace warppack::codecs::lorenzo {

/// Two costs share a word while they are summed.
inline constexpr u32 cost_words = ceil_div(combinations, 2U);
static_assert(sample_size * 64 < 1 << 16 && 4 * max_warps * cost_words <= field::scratch_bytes);

/// The first half of choosing: leaves the warp's sums of its threads' `costs` in `scratch`.
template <u32 Words>
WARPPACK_DEVICE void share_costs(simt::block block, const u32 (&costs)[Words], std::byte* scratch) {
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

/// Replaces `count` words, `stride` apart, with `change(word)`, in order. Loads run ahead, since
/// the compiler may not move them past the stores.
template <class Word, class Change>
WARPPACK_DEVICE void walk(Word* word, u32 stride, u32 count, Change&& change) {
  constexpr u32 batch = 8;
  WARPPACK_NO_UNROLL
  for (; count >= batch; count -= batch, word += batch * stride) {
    Word loaded[batch];
    WARPPACK_UNROLL
    for (u32 i = 0; i < batch; ++i) loaded[i] = word[i * stride];
    WARPPACK_UNROLL
    for (u32 i = 0; i < batch; ++i) word[i * stride] = change(loaded[i]);
  }
  WARPPACK_NO_UNROLL
  for (; count != 0; --count, word += stride) *word = change(*word);
}

/// Takes differences, or with `Sums` undoes them, `order` times over, along an axis of `length`
/// whose elements are `stride` apart. Ends with a barrier, if it does anything.
template <bool Sums, class Word>
WARPPACK_DEVICE void along_axis(simt::block block, Word* words, u32 lines, u32 stride, u32 length,
                                u32 order) {
  if (order == 0) return;
  WARPPACK_NO_UNROLL
  for (u32 line = block.thread(); line < lines; line += block.size()) {
    Word* const first = words + line + line / stride * stride * (length - 1);
    WARPPACK_NO_UNROLL
    for (u32 turn = 0; turn < order; ++turn) {
      const u32 pass = Sums ? order - turn : turn + 1;
      if (pass >= length) continue;
      Word before = first[(pass - 1) * stride];
      walk(first + pass * stride, stride, length - pass, [&](Word word) {
        const auto changed = static_cast<Word>(Sums ? word + before : word - before);
        before = Sums ? changed : word;
        return changed;
      });
    }
  }
  block.sync();
}

/// Replaces a tile that is not empty with its residuals. Ends with a barrier.
template <class Word>
WARPPACK_DEVICE model predict(simt::block block, Word* words, field::grid box, std::byte* scratch) {
  const field::share own(block, box.count());
  Word before = words[greater(own.begin, 1U) - 1];
  auto slope = static_cast<Word>(before - words[greater(own.begin, 2U) - 2]);
  const model chosen = choose_model(block, words, box, scratch);
  const auto change = [&](auto&& each) { walk(words + own.begin, 1, own.end - own.begin, each); };
  const auto difference = [](Word word, Word& last) {
    const auto made = static_cast<Word>(word - last);
    last = word;
    return made;
  };
  if (chosen.along_x() == 0) {
    change([&](Word word) { return static_cast<Word>(word - chosen.anchor); });
  } else if (chosen.along_x() == 1) {
    change([&](Word word) { return difference(word, before); });
  } else {
    change([&](Word word) { return difference(difference(word, before), slope); });
  }
  block.sync();
  along_axis<false>(block, words, box.x * box.z, box.x, box.y, chosen.along_y());
  along_axis<false>(block, words, box.x * box.y, box.x * box.y, box.z, chosen.along_z());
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

/// The reverse of `predict`.
template <class Word>
WARPPACK_DEVICE void restore(simt::block block, Word* words, field::grid box, model chosen,
                             std::byte* scratch) {
  along_axis<true>(block, words, box.x * box.y, box.x * box.y, box.z, chosen.along_z());
  along_axis<true>(block, words, box.x * box.z, box.x, box.y, chosen.along_y());
  using sum = decltype(Word{} + 0U);
  const field::share own(block, box.count());
  sum once = 0;
  sum twice = 0;
  for (u32 i = own.begin; i < own.end; ++i) twice += once += words[i];
  running_state<sum> at(block, scratch, chosen, own.begin, own.end, once, twice);
  const auto change = [&](auto&& each) { walk(words + own.begin, 1, own.end - own.begin, each); };
  if (chosen.along_x() == 0) {
    change([&](Word word) { return static_cast<Word>(at.value + word); });
  } else if (chosen.along_x() == 1) {
    change([&](Word word) { return static_cast<Word>(at.value += word); });
  } else {
    change([&](Word word) { return static_cast<Word>(at.value += at.slope += word); });
  }
  block.sync();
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

/// Ends with a barrier.
template <class Word>
WARPPACK_DEVICE void copy_words(simt::block block, const Word* from, Word* to, u32 count) {
  for (u32 i = block.thread(); i < count; i += block.size()) to[i] = from[i];
  block.sync();
}

template <class Word>
WARPPACK_DEVICE_COLD void encode_stream(Word* values, Word* residuals, field::grid box,
                                        device_memory memory) {
  const simt::block block;
  copy_words(block, values, residuals, box.count());
  const model chosen = box.count() == 0 ? model{} : predict(block, residuals, box, memory.scratch);
  if (block.thread() == 0) simt::store(memory.staging, padded_section(chosen));
}

template <class Word>
WARPPACK_DEVICE_COLD void decode_stream(Word* residuals, Word* values, field::grid box,
                                        model chosen, std::byte* scratch) {
  if (box.count() == 0) return;
  restore({}, residuals, box, chosen, scratch);
  copy_words({}, residuals, values, box.count());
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
