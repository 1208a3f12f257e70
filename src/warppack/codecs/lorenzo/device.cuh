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
WARPPACK_DEVICE u32 cheapest(simt::block block, std::byte* scratch, u32 tried = Combinations) {
  const simt::warp warp;
  const u32 orders = lesser(warp.lane(), tried - 1);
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
    for_each_residual(values, box, sample_position(sample, box.count()), [&](u32 i, Word residual) {
      costs[i / 2] += cost_of(residual) << 16 * (i % 2);
    });
  }
  const Word anchor = values[0];
  share_costs(block, costs, scratch);
  block.sync();
  return {anchor, cheapest<combinations>(block, scratch, combinations_in(box))};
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
/// `stride` apart. A thread has `Width` neighbouring lines, in which unit `lines` and `stride`
/// count.
template <bool Sums, field::home Home, u32 Width, class Word>
WARPPACK_DEVICE void along_lines(simt::block block, Word* first, u32 lines, u32 stride, u32 length,
                                 u32 order) {
  struct alignas(Width * sizeof(Word)) piece {
    Word at[Width];
  };
  // Loads run ahead, since the compiler may not move them past the stores.
  constexpr u32 depth = Width > 1 ? 4 : sizeof(Word) == 8 ? 8 : field::depth_for(Home, 8);
  auto* const pieces = reinterpret_cast<piece*>(first);
  WARPPACK_NO_UNROLL
  for (u32 line = block.thread(); line < lines; line += block.size()) {
    u32 at = line + line / stride * stride * (length - 1);
    const piece start = pieces[at];
    line_state<Word> states[Width];
    WARPPACK_UNROLL
    for (u32 k = 0; k < Width; ++k) states[k] = {start.at[k], 0, ones_if<Word>(order == 2)};
    const auto change = [&](u32 count) {
      piece loaded[depth];
      WARPPACK_UNROLL
      for (u32 i = 0; i < depth; ++i)
        loaded[i] = i < count ? pieces[at + (i + 1) * stride] : piece{};
      WARPPACK_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        WARPPACK_UNROLL
        for (u32 k = 0; k < Width; ++k) {
          Word& word = loaded[i].at[k];
          word = Sums ? states[k].add(word) : states[k].subtract(word);
        }
        if (i < count) pieces[at + (i + 1) * stride] = loaded[i];
      }
      at += depth * stride;
    };
    u32 left = length - 1;
    WARPPACK_NO_UNROLL
    for (; left >= depth; left -= depth) {
      // Neighbouring lanes have neighbouring lines, so each can fetch another row for all.
      const u32 ahead = depth + 1 + block.thread() % depth;
      field::look_ahead<Home>(pieces, at + ahead * stride, at + left * stride + 1);
      change(depth);
    }
    if (left != 0) change(left);
  }
}

/// Ends with a barrier, if it does anything.
template <bool Sums, field::home Home, class Word>
WARPPACK_DEVICE void along_axis(simt::block block, Word* words, u32 lines, u32 stride, u32 length,
                                u32 order) {
  constexpr u32 widest = Home == field::home::shared && sizeof(Word) == 4 ? 4 : 1;
  if (order == 0) return;
  // Wide lines take fewer instructions, but not if they leave most threads without one.
  if (widest > 1 && stride % widest == 0 && 3 * lines >= widest * block.size()) {
    along_lines<Sums, Home, widest>(block, words, lines / widest, stride / widest, length, order);
  } else {
    along_lines<Sums, Home, 1>(block, words, lines, stride, length, order);
  }
  block.sync();
}

/// Replaces a tile that is not empty with its residuals. Ends with a barrier.
template <field::home Home, class Word>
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

  template <class Scan>
  WARPPACK_DEVICE running_state(Scan&& scan, model chosen, u32 begin, u32 end, Sum once, Sum twice)
      : value(static_cast<Sum>(chosen.anchor)) {
    if (chosen.along_x() == 1) {
      Sum sums[] = {once};
      scan(sums);
      value += sums[0];
    } else if (chosen.along_x() == 2) {
      // A lower thread adds `twice`, and `once` for each element from its end to this beginning.
      Sum sums[] = {once, twice - end * once};
      scan(sums);
      slope = sums[0];
      value += sums[1] + begin * slope;
    }
  }
};

/// Replaces rows with their running sums, from `carry` on, which moves to their end.
template <class Word, u32 Rows, class Sum>
WARPPACK_DEVICE void sum_rows(simt::warp warp, field::quad<Word> (&rows)[Rows], Sum& carry) {
  Sum through[Rows];
  WARPPACK_UNROLL
  for (u32 row = 0; row < Rows; ++row) {
    WARPPACK_UNROLL
    for (u32 k = 1; k < 4; ++k) rows[row].at[k] += rows[row].at[k - 1];
    through[row] = rows[row].at[3];
  }
  simt::inclusive_sums(warp, through);
  WARPPACK_UNROLL
  for (u32 row = 0; row < Rows; ++row) {
    const auto before = static_cast<Word>(carry + through[row] - rows[row].at[3]);
    carry += warp.shuffle(through[row], simt::warp_size - 1);
    WARPPACK_UNROLL
    for (Word& word : rows[row].at) word += before;
  }
}

/// The reverse of `predict`, which uses up the residuals.
template <field::home Home, class Word, field::quad_sink Sink>
WARPPACK_DEVICE void restore(simt::block block, Word* words, field::grid box, model chosen,
                             std::byte* scratch, const Sink& sink) {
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
  const running_state<sum> start(field::block_scan{scratch}, chosen, own.begin, own.end, once,
                                 twice);
  sum value = warp.shuffle(start.value, 0);
  sum slope = warp.shuffle(start.slope, 0);
  sink.with_put([&](auto put) {
    own.for_each_rows<Home>(words, [&]<u32 Rows>(u32 i, field::quad<Word>(&rows)[Rows]) {
      if (order == 2) sum_rows(warp, rows, slope);
      if (order != 0) {
        sum_rows(warp, rows, value);
      } else {
        WARPPACK_UNROLL
        for (u32 k = 0; k < 4 * Rows; ++k) rows[k / 4].at[k % 4] += static_cast<Word>(value);
      }
      WARPPACK_UNROLL
      for (u32 row = 0; row < Rows; ++row) put(i + row * field::row_elements, rows[row]);
    });
  });
}

WARPPACK_DEVICE simt::words<4> padded_section(model chosen) {
  return {static_cast<u32>(chosen.anchor), static_cast<u32>(chosen.anchor >> 32), chosen.orders, 0};
}

WARPPACK_DEVICE model model_of(const simt::words<4>& stored) {
  return {u64{stored.at[1]} << 32 | stored.at[0], simt::warp{}.shuffle(stored.at[2], 0)};
}

/// The codec as a `run_predictor`, with one axis.
template <class Word>
class along_runs {
 public:
  static constexpr u32 section_size = section_bytes;

  template <class At>
  WARPPACK_DEVICE void look(simt::block block, At at, u32 count, u32 first, std::byte* scratch) {
    anchor_ = at(0);
    u32 costs[2] = {};
    WARPPACK_NO_UNROLL
    for (u32 sample = block.thread(); sample < sample_size; sample += block.size()) {
      Word residuals[3];
      residuals_along_x(at, sample_position(sample, count), anchor_, residuals);
      WARPPACK_UNROLL
      for (u32 i = 0; i < 3; ++i) costs[i / 2] += cost_of(residuals[i]) << 16 * (i % 2);
    }
    share_costs(block, costs, scratch);
    before_ = at(greater(first, 1U) - 1);
    slope_ = before_ - at(greater(first, 2U) - 2);
  }

  template <u32 Length>
  WARPPACK_DEVICE simt::words<4> predict(simt::block block, Word (&run)[Length],
                                         std::byte* scratch) const {
    const u32 order = cheapest<3>(block, scratch);
    const auto take_differences = [&](Word last) {
      WARPPACK_UNROLL
      for (u32 i = Length; i-- > 0;) run[i] -= i == 0 ? last : run[i - 1];
    };
    if (order == 0) {
      WARPPACK_UNROLL
      for (Word& word : run) word -= anchor_;
    } else {
      take_differences(before_);
      if (order == 2) take_differences(slope_);
    }
    return padded_section({anchor_, order});
  }

  WARPPACK_DEVICE static bool is_sound(const simt::words<4>& section) {
    return model_of(section).orders < combinations;
  }

  template <u32 Length>
  WARPPACK_DEVICE static void restore(simt::block, const simt::words<4>& section, u32 first,
                                      Word (&run)[Length], std::byte* scratch) {
    const model chosen = model_of(section);
    const u32 order = chosen.along_x();
    Word once = 0;
    Word twice = 0;
    if (order == 2) {
      WARPPACK_UNROLL
      for (const Word residual : run) twice += once += residual;
    } else if (order == 1) {
      once = accumulate(run);
    }
    finish(order, {field::block_scan{scratch}, chosen, first, first + Length, once, twice}, run);
  }

  // For a reader that passes over most runs.

  using run_start = running_state<Word>;

  /// What precedes a stored run, from the sums of its residuals.
  template <u32 Length, class Stored, class Reader, class Scan>
  WARPPACK_DEVICE static run_start pass_over(const simt::words<4>& section, u32 first,
                                             const Stored& run, const Reader& reader, Scan& scan) {
    const model chosen = model_of(section);
    const auto [once, twice] = run.sum(reader);
    return {scan, chosen, first, first + Length, once, twice};
  }

  template <u32 Length>
  WARPPACK_DEVICE static void restore_from(const simt::words<4>& section, run_start start,
                                           Word (&run)[Length]) {
    const u32 order = model_of(section).along_x();
    if (order == 1) accumulate(run);
    finish(order, start, run);
  }

 private:
  template <u32 Length>
  WARPPACK_DEVICE static Word accumulate(Word (&run)[Length]) {
    Word sum = 0;
    WARPPACK_UNROLL
    for (Word& word : run) word = sum += word;
    return sum;
  }

  /// With order 1, the run has been accumulated.
  template <u32 Length>
  WARPPACK_DEVICE static void finish(u32 order, run_start start, Word (&run)[Length]) {
    if (order == 2) {
      Word sum = 0;
      WARPPACK_UNROLL
      for (Word& word : run) word = sum += start.slope += word;
    }
    WARPPACK_UNROLL
    for (Word& word : run) word += start.value;
  }

  Word anchor_;
  Word before_;  ///< The word before the run, and how much that rose.
  Word slope_;
};

struct emits_model {
  WARPPACK_DEVICE static void emit(simt::block block, const step&, std::byte* staging,
                                   any_writer& writer, section_place section) {
    if (block.thread() == 0) writer.write(section.offset, simt::load<4>(staging));
  }
};

template <class Word, field::home Home>
struct coder : emits_model {
  using run_form = along_runs<Word>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    work.ports[0].size = work.values.size;
    const field::grid box = grid_of(work);
    Word* const words = field::words_at<Word>(work.ports[0].data);
    if (work.ports[0].data != work.values.data) {
      const field::share own(block, box.count());
      own.for_each_quad<field::home::workspace>(field::words_at<Word>(work.values.data),
                                                [&](u32 i, const field::quad<Word>& quad) {
                                                  field::store_quad(words, i, own.end, quad);
                                                });
      block.sync();
    }
    const model chosen =
        work.values.size == 0 ? model{} : predict<Home>(block, words, box, memory.scratch);
    if (block.thread() == 0) simt::store(memory.staging, padded_section(chosen));
    return section_bytes;
  }

  template <field::quad_sink Sink>
  WARPPACK_DEVICE static bool decode_into(simt::block block, const step& work,
                                          stored_section section, std::byte* scratch,
                                          const Sink& sink) {
    if (section.size != section_bytes || work.ports[0].size != work.values.size) return false;
    const model chosen = model_of(simt::load<4, simt::alignment::unknown>(section.data));
    if (chosen.orders >= combinations) return false;
    if (work.values.size == 0) return true;
    restore<Home>(block, field::words_at<Word>(work.ports[0].data), grid_of(work), chosen, scratch,
                  sink);
    return true;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    return decode_into(block, work, section, scratch, field::stream_sink<Word>{work.values});
  }

 private:
  WARPPACK_DEVICE static field::grid grid_of(const step& work) {
    return field::grid::of(*work.box, work.values.size / u32{sizeof(Word)},
                           work.stage->settings[axes_setting]);
  }
};

struct device : field::by_word<coder>, emits_model {};

}  // namespace warppack::codecs::lorenzo
