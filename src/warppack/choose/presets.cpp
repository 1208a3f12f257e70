#include "warppack/choose/presets.hpp"

#include <algorithm>

#include "warppack/choose/fields.hpp"
#include "warppack/choose/lossless.hpp"

namespace warppack::choose {
namespace {

bool has_light_root(const pipeline& tree) {
  return tree.codec().kind != codecs::role::heavy && tree != pipeline();
}

}  // namespace

choice choice_for(std::vector<pipeline> pipelines, subject array) {
  if (array.is_column || std::ranges::any_of(pipelines, has_light_root)) {
    return {std::move(pipelines), column_tile_bytes(array)};
  }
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

pipeline validity_pipeline() { return parse_pipelines("for > bitpack").front(); }

}  // namespace warppack::choose
