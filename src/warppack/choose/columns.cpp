#include "warppack/choose/columns.hpp"

#include <algorithm>

#include "warppack/choose/lossless.hpp"
#include "warppack/core/text.hpp"

namespace warppack::choose {
namespace {

/// For values with no order to exploit, such as those of a table.
std::string by_range(dtype type) {
  return may_be_decimal(type) ? "alp > for > bitpack" : "for > bitpack";
}

candidates all_light(std::initializer_list<std::string> lines) {
  candidates all;
  for (const std::string& line : lines) all.push_back({line, pace::light});
  return all;
}

}  // namespace

/// `constant` and `sequence` come first, where a tile's search looks for them.
candidates fast_column_trees(dtype type) {
  if (may_be_decimal(type)) {
    return all_light(
        {"constant", by_range(type), "alp > delta > zigzag > bitpack", "delta > zigzag > bitpack"});
  }
  if (is_float(type) || type == dtype::boolean) return all_light({"constant", by_range(type)});
  // The first `for` finds a common divisor; the second suits sorted values, whose steps have a
  // sign.
  return all_light({"constant", "sequence", by_range(type), "for > delta > zigzag > bitpack",
                    "delta > for > bitpack"});
}

candidates light_column_trees(dtype type) {
  candidates all = fast_column_trees(type);
  // A sample most often misleads where there are long runs, so a tile's search tries those first.
  all.insert(std::ranges::find(all, by_range(type), &candidate::line),
             {concat("rle(limit=2048, ends=delta > bitpack) > ", by_range(type)), pace::light});
  if (type == dtype::boolean) return all;
  const std::string dictionary = concat("dict(limit=512, values=", by_range(type), ')');
  all.push_back({dictionary + " > bitpack", pace::looked_up});
  all.push_back({dictionary + " > delta > zigzag > bitpack", pace::looked_up});
  if (may_be_decimal(type)) all.push_back({"alp_rd > bitpack", pace::light});
  return all;
}

/// Matching finds the patterns in which a column repeats, and sees further on a dictionary's codes.
/// A frame with nulls has no room for the last trees.
candidates small_column_trees(subject array) {
  const dtype type = array.type;
  const bool has_short_tiles = array.is_column || array.most_tile_elements <= column_tile_rows;
  const std::string fine = "(prob_bits=12, stream_bits=14)";
  const std::string digits = may_be_decimal(type) ? "alp > " : "";
  const std::string predicted = (size_of(type) == 1 ? "lorenzo8 > ans" : "lorenzo > bins") + fine;
  const std::string dictionary =
      concat("dict(limit=", has_short_tiles ? 4096 : 8192, ", values=", digits, "delta > bins) > ");
  candidates all;
  const auto add = [&](pace speed, const auto&... parts) {
    all.push_back({concat(parts...), speed});
  };

  // The fixed costs of entropy coding count in a short tile, and bit-packing has none.
  if (has_short_tiles || size_of(type) == 1) {
    all = fast_column_trees(type);
  } else if (is_float(type)) {
    all = all_light({"constant", "alp > delta > zigzag > bitpack"});
  } else {
    all = all_light({"constant", "sequence", by_range(type)});
  }
  if (has_short_tiles || !is_float(type))
    add(pace::light, "rle(ends=delta > bitpack) > ", by_range(type));
  add(pace::binned, size_of(type) == 1 ? "ans" : "bins", "(prob_bits=12, stream_bits=15)");
  add(pace::predicted, predicted);
  if (size_of(type) == 1) {
    add(pace::sparse, "lorenzo8 > zero_runs > ans", fine);
    add(pace::matching, lz_then_ans);
  } else {
    add(pace::special, may_be_decimal(type) ? digits + predicted : "for > delta > bins" + fine);
    if (!is_float(type)) add(pace::special, "ans", fine);
    if (is_float(type) || has_short_tiles)
      add(pace::special, "dict(limit=256) > lorenzo8 > ans", fine);
    // A shorter tile has codes of one byte.
    if (array.most_tile_elements > 256) add(pace::special, dictionary, predicted);
    if (!has_short_tiles)
      add(pace::special, "rle(ends=delta > bins) > ", digits,
          is_float(type) ? "bins" : "delta > bins");
    add(pace::matching, "dict(limit=4096, values=delta > bins) > ", lz_then_ans);
    add(pace::matching, "lz4");
  }
  add(pace::matching, "dict(limit=16) > bitpack > ", lz_then_ans);
  return all;
}

}  // namespace warppack::choose
