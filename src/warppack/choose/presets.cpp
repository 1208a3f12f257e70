#include "warppack/choose/presets.hpp"

#include <algorithm>

#include "warppack/choose/fields.hpp"
#include "warppack/choose/lossless.hpp"
#include "warppack/codecs/float_pack/codec.hpp"
#include "warppack/codecs/fsst/codec.hpp"

namespace warppack::choose {
namespace {

bool has_light_root(const pipeline& tree) {
  return tree.codec().kind != codecs::role::heavy && tree != pipeline();
}

bool has_panels(const pipeline& tree) { return tree.codec().id == codecs::float_pack::id; }

bool has_symbols(const pipeline& tree) { return tree.codec().id == codecs::fsst::id; }

shape band_tile(const shape& extents, u64 elements) {
  shape tile(extents.size(), 1);
  if (tile.size() == 1) tile.back() = elements;
  if (tile.size() >= 2) {
    tile.back() = codecs::float_pack::tile_columns;
    tile[tile.size() - 2] = elements / tile.back();
  }
  return tile;
}

}  // namespace

choice choice_for(std::vector<pipeline> pipelines, subject array) {
  if (array.is_column || std::ranges::any_of(pipelines, has_light_root)) {
    return {std::move(pipelines), column_tile_bytes(array)};
  }
  if (std::ranges::any_of(pipelines, has_panels)) {
    using codecs::float_pack::tile_columns, codecs::float_pack::tile_rows;
    return {std::move(pipelines), tile_rows * tile_columns * size_of(array.type), {}, band_tile};
  }
  if (std::ranges::any_of(pipelines, has_symbols))
    return {std::move(pipelines), codecs::fsst::tile_bytes};
  if (auto predicted = field_choice(pipelines, array.type)) return *std::move(predicted);
  // Without matching, a larger tile of bytes is no smaller, and more blocks hide each other's
  // waits.
  const bool halves =
      size_of(array.type) == 1 && std::ranges::none_of(pipelines, searches_for_matches);
  return {std::move(pipelines), format::default_tile_bytes / (halves ? 2 : 1)};
}

choice choice_for(std::string_view text, subject array) {
  if (const auto line =
          array.bound != bound_kind::none ? bounded_line(text, array) : std::nullopt) {
    return choice_for(parse_pipelines(*line), array);
  }
  if (auto lossless = lossless_choice(text, array)) return *std::move(lossless);
  return choice_for(parse_pipelines(text), array);
}

pipeline validity_pipeline(bool nulls_in_runs) {
  return parse_pipelines(nulls_in_runs ? "delta > bitpack" : "for > bitpack").front();
}

}  // namespace warppack::choose
