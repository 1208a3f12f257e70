#include "warppack/choose/fields.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "warppack/codecs/interpolate/codec.hpp"
#include "warppack/codecs/lorenzo/codec.hpp"
#include "warppack/codecs/lorenzo8/codec.hpp"
#include "warppack/codecs/narrow/codec.hpp"
#include "warppack/codecs/planes/codec.hpp"
#include "warppack/codecs/quantize/codec.hpp"
#include "warppack/core/text.hpp"

namespace warppack::choose {
namespace {

bool uses_codec(const std::vector<pipeline>& trees, u8 id) {
  return std::ranges::any_of(trees, [id](const pipeline& tree) {
    return tree.codec().id == id || uses_codec(tree.ports(), id);
  });
}

/// Those of more than one element, fastest first.
std::vector<std::size_t> long_axes(const shape& extents) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    if (extents[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

/// The side of the largest line, square or cube of at most `elements`, but at least 1.
u64 side_of(u64 elements, std::size_t axes) {
  if (axes <= 1) return greater<u64>(elements, 1);
  u64 side = 1;
  while ((side + 1) * (side + 1) * (axes > 2 ? side + 1 : 1) <= elements) ++side;
  return side;
}

/// Starts from rows of up to `row` elements, and cuts each axis into nearly equal parts, since
/// predictors do badly on slivers.
/// `step` is what the first axis that is cut should be a multiple of.
shape even_tile(const shape& extents, u64 most, u64 row, u64 step = 8) {
  shape tile(extents.size(), 1);
  const std::vector<std::size_t> axes = long_axes(extents);
  const auto grow = [&](std::size_t index, u64 limit) {
    if (index >= axes.size()) return;
    const u64 extent = extents[axes[index]];
    u64& own = tile[axes[index]];
    own = 1;
    limit = lesser(limit, most / *element_count(tile));
    own = ceil_div(extent, ceil_div(extent, limit));
    // Rows then start at the memory's sectors, if the array's do.
    const bool is_first_cut =
        index == 0 || (step > 8 && index == 1 && tile[axes[0]] == extents[axes[0]]);
    if (!is_first_cut || own == extent) return;
    const u64 inner = index == 0 ? 1 : extents[axes[0]];
    const u64 multiple = step / std::gcd(step, inner);
    if (const u64 rounded = ceil_div(own, multiple) * multiple; rounded <= limit) {
      own = lesser(rounded, extent);
    } else if (step > 8 && own > multiple) {
      own -= own % multiple;
    }
  };
  grow(0, row);
  grow(1, side_of(most / *element_count(tile), 2));
  for (const std::size_t index : {2, 1, 0}) grow(index, most);
  for (std::size_t index = 3; index < axes.size(); ++index) grow(index, most);
  return tile;
}

/// Near to a cube, with rows of a multiple of `row_step`, or whole ones if they are not much
/// longer.
shape sector_tile(const shape& extents, u64 most, u64 row_step, u64 step) {
  const std::vector<std::size_t> axes = long_axes(extents);
  const u64 row = ceil_div(side_of(most, axes.size()), row_step) * row_step;
  const bool is_whole = !axes.empty() && extents[axes[0]] < 2 * row;
  return even_tile(extents, most, is_whole ? 2 * row : row, step);
}

/// At least two thirds of `elements`, which equal parts may fall short of.
shape ample_cubic_tile(const shape& extents, u64 elements) {
  shape tile = cubic_tile(extents, elements);
  return 3 * *element_count(tile) >= 2 * elements ? tile : cubic_tile(extents, 2 * elements);
}

/// The end of a row widens its group.
shape long_row_tile(const shape& extents, u64 most) { return even_tile(extents, most, 512); }

/// Sides of 2^k + 1 have a lattice point at both ends on every level, so nothing is extrapolated.
/// On smooth fields that more than doubles the ratio.
shape lattice_tile(const shape& extents, u64 elements) {
  shape tile(extents.size(), 1);
  std::vector<std::size_t> axes = long_axes(extents);
  const std::size_t predicted = lesser<std::size_t>(axes.size(), 3);
  std::ranges::sort(std::span(axes).first(predicted), {},
                    [&](std::size_t axis) { return std::pair(extents[axis], ~axis); });
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const u64 extent = extents[axes[index]];
    const u64 room = side_of(elements, predicted - lesser(index, predicted));
    const u64 side = std::bit_floor(room);
    const u64 cut = index < predicted ? side + 1 : side;
    const bool is_whole = extent <= greater(cut, side * 3 / 2);
    tile[axes[index]] = is_whole ? extent : cut;
    elements /= is_whole ? lesser(extent, room) : side;
  }
  return tile;
}

}  // namespace

shape cubic_tile(const shape& extents, u64 most) {
  return even_tile(extents, most, align_up<32>(side_of(most, long_axes(extents).size())));
}

shape word_tile(const shape& extents, u64 most) {
  const u64 row_step = most < 16384 ? 32 : 64;
  const shape aligned = sector_tile(extents, most, row_step, 16);
  // No cut aligns the rows of such an array, and equal parts of short ones leave fewer tiles.
  const std::vector<std::size_t> axes = long_axes(extents);
  const u64 row = axes.empty() ? 0 : extents[axes[0]];
  const bool is_odd = row % 4 != 0 && aligned[axes[0]] < row && row < 8 * row_step;
  return is_odd ? sector_tile(extents, most, row_step, 1) : aligned;
}

shape byte_tile(const shape& extents, u64 most) { return sector_tile(extents, most, 128, 32); }

std::optional<shape> aligned_rows(const shape& extents, u64 most, u32 element_bytes) {
  const std::vector<std::size_t> axes = long_axes(extents);
  if (axes.size() != 2 || extents[axes[0]] * element_bytes % 32 == 0) return std::nullopt;
  const u64 row = extents[axes[0]];
  const u64 multiple = 16 / std::gcd(u64{16}, row * element_bytes);
  shape tile = extents;
  tile[axes[1]] = lesser(most / row / multiple * multiple, extents[axes[1]]);
  return tile[axes[1]] == 0 ? std::nullopt : std::optional(tile);
}

std::optional<std::string> bounded_line(std::string_view preset, subject array) {
  if (preset == "fast") return "quantize > lorenzo(axes=1) > planes";
  if (preset == "auto") return "quantize > lorenzo > narrow > ans(stream_bits=12)";
  if (preset != "small") return std::nullopt;
  const std::string entropy = " > narrow > zero_runs > ans(prob_bits=12, stream_bits=15)";
  std::string predicted = "quantize > lorenzo" + entropy;
  if (size_of(array.type) < 4 || array.bound == bound_kind::pointwise) return predicted;
  return concat(predicted, " | interpolate", entropy);
}

std::optional<choice> field_choice(const std::vector<pipeline>& pipelines, dtype type) {
  const auto tiles_of = [&](u32 elements, auto* cut) {
    return choice{.pipelines = pipelines, .tile_bytes = elements * size_of(type), .cut_tile = cut};
  };
  // A smooth field takes a thousandth of its size, and a tile's fixed costs must be less still.
  if (uses_codec(pipelines, codecs::interpolate::id)) {
    choice large = tiles_of(1 << 18, lattice_tile);
    large.preview_divisor = 16;
    return large;
  }
  // A group for each thread of a block.
  if (uses_codec(pipelines, codecs::planes::id)) return tiles_of(8192, long_row_tile);
  // A Hopper multiprocessor's shared memory holds three encoders, and five decoders of `f32`.
  if (uses_codec(pipelines, codecs::quantize::id)) {
    const bool is_wide = size_of(type) == 8;
    if (uses_codec(pipelines, codecs::narrow::id))
      return tiles_of(is_wide ? 6656 : 10880, cubic_tile);
    // Three blocks then have room for seven whole streams of `ans` each.
    return tiles_of(is_wide ? 7168 : 14336, cubic_tile);
  }
  if (uses_codec(pipelines, codecs::lorenzo8::id)) return tiles_of(32 << 10, byte_tile);
  // A block keeps several copies of a tile there.
  if (uses_codec(pipelines, codecs::lorenzo::id))
    return tiles_of(24576 / size_of(type), ample_cubic_tile);
  return std::nullopt;
}

}  // namespace warppack::choose
