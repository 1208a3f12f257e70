#include "warppack/choose/lossless.hpp"

#include "warppack/choose/columns.hpp"
#include "warppack/choose/fields.hpp"
#include "warppack/codecs/fsst/codec.hpp"
#include "warppack/core/text.hpp"

namespace warppack::choose {
namespace {

bool is_short_float(dtype type) { return is_float(type) && size_of(type) < 4; }

/// Bytes are more often text than numbers, and short floats are weights. Neither suits light trees.
bool holds_numbers(subject array) {
  return array.is_column ||
         (array.is_flat && array.type != dtype::u8 && !is_short_float(array.type));
}

bool may_be_text(subject array) { return array.is_flat && array.type == dtype::u8; }

/// A block keeps a tile in shared memory, with room for four on a Hopper multiprocessor. Text needs
/// more for its matches.
u32 usual_tile_bytes(subject array) {
  return size_of(array.type) == 8 || may_be_text(array) ? 64 << 10 : 32 << 10;
}

/// An 8-bit float is a symbol already. Splitting makes it faster but not smaller.
std::string entropy_coded(dtype type, std::string_view settings) {
  return concat(is_float(type) && size_of(type) > 1 ? "float_split > " : "", "ans", settings);
}

/// The trees that do tolerably on anything, with the streamed one first.
candidates generalists(dtype type, goal wanted) {
  const bool is_fine = wanted == goal::size;
  const char* const fine = "(prob_bits=12, stream_bits=15)";
  // Shorter streams would cost weights a hundredth.
  const char* const usual = is_float(type) && size_of(type) == 2 ? "(stream_bits=13)" : "";
  const candidate streamed{entropy_coded(type, is_fine ? fine : usual), pace::streamed};
  if (size_of(type) == 1)
    return {streamed,
            {concat("lorenzo8 > ans", is_fine ? fine : "(stream_bits=12)"), pace::predicted}};
  return {streamed,
          {concat("bins", is_fine ? fine : ""), pace::binned},
          {concat("lorenzo > bins", is_fine ? fine : "(common=no)"), pace::predicted}};
}

/// For packed records, few distinct values, decimals, sparse values, flags, and masks and labels.
/// Each tree lengthens the header, so a short array lists only those that gain most.
candidates specialists(subject array, goal wanted) {
  const std::string ans = wanted == goal::size ? "ans(prob_bits=12, stream_bits=15)" : "ans";
  const dtype type = array.type;
  const u32 width = size_of(type);
  const bool is_long = array.bytes >= 64 << 10;
  candidates all;
  if (is_long && width > 1) {
    all.push_back({concat("byte_planes(byte1=", ans,
                          width > 2 ? concat(", byte2=", ans, ", byte3=", ans) : "",
                          width > 4 ? ", upper=" + ans : "", ") > ", ans),
                   pace::special});
  }
  if (is_float(type) && width > 1 && (is_long || width > 2))
    all.push_back({"dict(limit=256) > lorenzo8 > " + ans, pace::special});
  if (may_be_decimal(type)) all.push_back({"alp > lorenzo > bins(common=no)", pace::special});
  if (!is_long) return all;
  for (const char* before :
       {"", "bitshuffle > ", width == 1 ? "lorenzo8 > " : "lorenzo > narrow > "})
    all.push_back({concat(before, "zero_runs > ", ans), pace::sparse});
  return all;
}

void append(candidates& list, const candidates& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// Weights gain nothing from a box, and a GPU is slow on one whose rows are not aligned.
template <u32 Bytes>
shape weight_tile(const shape& extents, u64 most) {
  return aligned_rows(extents, most, Bytes)
      .value_or((Bytes == 1 ? byte_tile : word_tile)(extents, most));
}

/// Less text does not pay for a table of symbols.
constexpr u64 symbol_text_bytes = 2 << 10;

/// Tables and headers decide here, which estimates miss, and one tile can afford to try all.
choice for_short_text(subject array) {
  const char* const matched = array.bytes < 8 << 10 ? "lz > ans" : lz_then_ans;
  // A symbol table costs less than the five tables of matching. On longer text, matching wins.
  const char* const symbols = array.is_text && array.bytes >= symbol_text_bytes ? " | fsst" : "";
  return choice_for(parse_pipelines(concat("ans | lz4 | ", matched, symbols)), array);
}

/// A symbol table gains on words and markup, and `ans` on digits and ids.
choice for_fast_text(subject array) {
  if (array.bytes < symbol_text_bytes) return choice_for(parse_pipelines("ans"), array);
  return {parse_pipelines("ans | fsst"), codecs::fsst::tile_bytes};
}

choice for_array(subject array, goal wanted) {
  if (may_be_text(array) && array.bytes < (array.is_text ? 64U : 16U) << 10)
    return for_short_text(array);
  candidates list = generalists(array.type, wanted);
  list.push_back({"constant", pace::light});
  if (array.bytes >= 16 << 10) append(list, specialists(array, wanted));
  if (array.bytes >= 32 << 10 || !is_float(array.type))
    list.push_back({lz_then_ans, pace::matching});

  // Larger tiles spread the cost of tables, and keep the matcher's window full.
  const u32 for_size = may_be_text(array) ? 256 << 10 : 64 << 10;
  choice made =
      choose_among(list, wanted, array, wanted == goal::size ? for_size : usual_tile_bytes(array));
  if (array.is_flat) return made;
  const bool is_byte = size_of(array.type) == 1;
  if (wanted != goal::size && (is_short_float(array.type) || array.type == dtype::i8)) {
    made.cut_tile = is_byte ? weight_tile<1> : weight_tile<2>;
  } else {
    made.cut_tile = is_byte ? byte_tile : word_tile;
  }
  return made;
}

choice for_numbers(subject array, bool is_fast) {
  const candidates light = is_fast ? fast_column_trees(array.type) : light_column_trees(array.type);
  if (array.is_column && (is_fast || array.stays_light))
    return choose_among(light, goal::size_and_time, array, column_tile_bytes(array));

  const candidates general = generalists(array.type, goal::size_and_time);
  candidates list{general.front()};
  append(list, light);
  if (!is_fast) {
    list.insert(list.end(), general.begin() + 1, general.end());
    if (size_of(array.type) == 1) list.push_back({"lorenzo8 > zero_runs > ans", pace::sparse});
    // The floats' light trees leave room for one more stage.
    list.push_back({is_float(array.type) ? "lz4" : lz_then_ans, pace::matching});
  }
  if (!array.is_column)
    return choose_among(list, goal::size_and_time, array, usual_tile_bytes(array));
  // Sampling so many trees for every eight tiles would be half of a table's writing.
  choice made = choose_among(list, goal::size_and_time, array, column_tile_bytes(array));
  made.least_region_shift = 5;
  return made;
}

}  // namespace

u32 column_tile_bytes(subject array) {
  return column_tile_rows *
         (array.is_column ? size_of(array.type) : greater(size_of(array.type), 2U));
}

std::optional<choice> lossless_choice(std::string_view preset, subject array) {
  if (preset == "fast" && array.is_text) return for_fast_text(array);
  if (preset == "fast" && !holds_numbers(array)) {
    return choice_for(parse_pipelines(is_float(array.type) ? "float_split > ans" : "ans"), array);
  }
  if (preset == "fast" || preset == "auto") {
    return holds_numbers(array) ? for_numbers(array, preset == "fast")
                                : for_array(array, goal::size_and_time);
  }
  if (preset != "small") return std::nullopt;
  if (!holds_numbers(array)) return for_array(array, goal::size);
  // Larger tiles spread the cost of dictionaries and entropy tables.
  return choose_among(small_column_trees(array), goal::size, array,
                      column_tile_bytes(array) * (array.is_column ? 1 : 8));
}

}  // namespace warppack::choose
