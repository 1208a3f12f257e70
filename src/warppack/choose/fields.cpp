#include "warppack/choose/fields.hpp"

#include <algorithm>
#include <bit>

#include "warppack/codecs/interpolate/codec.hpp"
#include "warppack/codecs/lorenzo/codec.hpp"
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
shape even_tile(const shape& extents, u64 most, u64 row) {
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
    if (index == 0 && own < extent && align_up<8>(own) <= limit) own = align_up<8>(own);
  };
  grow(0, row);
  grow(1, side_of(most / *element_count(tile), 2));
  for (const std::size_t index : {2, 1, 0}) grow(index, most);
  for (std::size_t index = 3; index < axes.size(); ++index) grow(index, most);
  return tile;
}

shape cubic_tile(const shape& extents, u64 most) {
  return even_tile(extents, most, align_up<32>(side_of(most, long_axes(extents).size())));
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

std::optional<std::string> bounded_line(std::string_view preset, subject array) {
  if (preset == "fast") return "quantize > lorenzo(axes=1) > planes";
  if (preset == "auto") return "quantize > lorenzo > narrow > ans(stream_bits=12)";
  if (preset != "small") return std::nullopt;
  const std::string entropy = " > narrow > zero_runs > ans(prob_bits=12, stream_bits=15)";
  std::string predicted = "quantize > lorenzo" + entropy;
  if (size_of(array.type) < 4 || array.bound == bound_kind::pointwise) return predicted;
  return concat(predicted, " | interpolate", entropy);
}

std::optional<std::string> lossless_field_line(std::string_view preset) {
  if (preset == "auto") return "float_split > ans | lorenzo > narrow > ans";
  if (preset != "small") return std::nullopt;
  const std::string fine = "ans(prob_bits=12, stream_bits=15)";
  return concat(fine, " | float_split(mantissa=", fine, ") > ", fine, " | float_split > ", fine,
                " | lorenzo > narrow > ", fine);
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
  // A Hopper multiprocessor's shared memory holds three encoders, and four decoders of `f32`.
  if (uses_codec(pipelines, codecs::quantize::id)) {
    const bool is_wide = size_of(type) == 8;
    if (uses_codec(pipelines, codecs::narrow::id))
      return tiles_of(is_wide ? 6656 : 10880, cubic_tile);
    // Three blocks then have room for seven whole streams of `ans` each.
    return tiles_of(is_wide ? 7168 : 14336, cubic_tile);
  }
  // A block keeps several copies of a tile there.
  if (uses_codec(pipelines, codecs::lorenzo::id))
    return tiles_of(24576 / size_of(type), ample_cubic_tile);
  return std::nullopt;
}

}  // namespace warppack::choose
