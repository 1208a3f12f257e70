#include "warppack/choose/fields.hpp"

#include <algorithm>

#include "warppack/codecs/lorenzo/codec.hpp"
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

/// The side of the largest square or cube of at most `elements`.
u64 side_of(u64 elements, std::size_t axes) {
  u64 side = 1;
  while ((side + 1) * (side + 1) * (axes > 2 ? side + 1 : 1) <= elements) ++side;
  return side;
}

u64 even_part(u64 extent, u64 most) { return ceil_div(extent, ceil_div(extent, greater<u64>(most, 1))); }

}  // namespace

std::optional<std::string> bounded_line(std::string_view preset, subject /*array*/) {
  if (preset == "fast") return "quantize > lorenzo(axes=1) > planes";
  if (preset == "auto") return "quantize > lorenzo > narrow > ans(stream_bits=12)";
  if (preset != "small") return std::nullopt;
  return "quantize > lorenzo > narrow > ans";
}

std::optional<choice> field_choice(const std::vector<pipeline>& pipelines, dtype type) {
  const auto tiles_of = [&](u32 elements, u32 row) {
    return choice{.pipelines = pipelines, .tile_bytes = elements * size_of(type), .even_rows = row};
  };
  // A group for each thread of a block. The end of a row widens a group, so rows are long.
  if (uses_codec(pipelines, codecs::planes::id)) return tiles_of(8192, 512);
  if (!uses_codec(pipelines, codecs::lorenzo::id) && !uses_codec(pipelines, codecs::quantize::id)) {
    return std::nullopt;
  }
  // Two or three of these fit a multiprocessor's shared memory.
  return tiles_of(size_of(type) == 8 ? 8192 : 12288, 0);
}

shape even_tile(const shape& extents, u64 most, u64 row) {
  shape tile(extents.size(), 1);
  std::vector<std::size_t> axes;  // Fastest first.
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    if (extents[axis] > 1) axes.push_back(axis);
  }
  const auto grow = [&](std::size_t index, u64 limit) {
    if (index >= axes.size()) return;
    const u64 extent = extents[axes[index]];
    u64& own = tile[axes[index]];
    own = 1;
    limit = lesser(limit, most / *element_count(tile));
    own = even_part(extent, limit);
    // Rows then start at the memory's sectors, if the array's do.
    if (index == 0 && own < extent && align_up<8>(own) <= limit) own = align_up<8>(own);
  };
  grow(0, row != 0 ? row : align_up<32>(side_of(most, axes.size())));
  grow(1, side_of(most / *element_count(tile), 2));
  for (const std::size_t index : {2, 1, 0}) grow(index, most);
  for (std::size_t index = 3; index < axes.size(); ++index) grow(index, most);
  return tile;
}

}  // namespace warppack::choose
