#include "warppack/choose/columns.hpp"

#include <algorithm>

#include "warppack/core/text.hpp"

namespace warppack::choose {
namespace {

using lines = std::vector<std::string>;

bool may_be_decimal(dtype type) { return type == dtype::f32 || type == dtype::f64; }

/// For values with no order to exploit, such as those of a table.
std::string by_range(dtype type) {
  return may_be_decimal(type) ? "alp > for > bitpack" : "for > bitpack";
}

/// `constant` and `sequence` come first, where a tile's search looks for them.
lines without_tables(dtype type) {
  if (may_be_decimal(type)) {
    return {"constant", by_range(type), "alp > delta > zigzag > bitpack",
            "delta > zigzag > bitpack"};
  }
  if (is_float(type) || type == dtype::boolean) return {"constant", by_range(type)};
  // The first `for` finds a common divisor; the second suits sorted values, whose steps have a
  // sign.
  return {"constant", "sequence", by_range(type), "for > delta > zigzag > bitpack",
          "delta > for > bitpack"};
}

/// Its tables are what a warp holds at once, or for runs goes through once.
lines with_tables(dtype type) {
  lines all = without_tables(type);
  // A sample most often misleads where there are long runs, so a tile's search tries those first.
  all.insert(std::ranges::find(all, by_range(type)),
             concat("rle(limit=2048, ends=delta > bitpack) > ", by_range(type)));
  if (type == dtype::boolean) return all;
  const std::string dictionary = concat("dict(limit=512, values=", by_range(type), ')');
  all.push_back(dictionary + " > bitpack");
  all.push_back(dictionary + " > delta > zigzag > bitpack");
  if (may_be_decimal(type)) all.emplace_back("alp_rd > bitpack");
  return all;
}

std::vector<pipeline> trees_of(const lines& all) { return parse_pipelines(join(all, " | ")); }

}  // namespace

std::vector<pipeline> fast_column_trees(dtype type) { return trees_of(without_tables(type)); }

std::vector<pipeline> light_column_trees(dtype type) { return trees_of(with_tables(type)); }

std::vector<pipeline> small_column_trees(dtype type) {
  const std::string ans = "ans(prob_bits=12, stream_bits=15)";
  lines all = without_tables(type);
  all.push_back(concat("rle(ends=delta > bitpack) > ", by_range(type)));
  all.push_back("dict(limit=256) > " + ans);
  all.push_back("dict(limit=256) > delta > " + ans);
  if (size_of(type) > 1)
    all.push_back(
        concat("dict(values=", may_be_decimal(type) ? "alp > " : "", "delta > bitpack) > bitpack"));
  all.push_back(is_float(type) ? "float_split > " + ans : "delta > dict(limit=256) > " + ans);
  return trees_of(all);
}

}  // namespace warppack::choose
