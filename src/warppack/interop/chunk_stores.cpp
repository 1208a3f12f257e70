#include "warppack/interop/chunk_stores.hpp"

#include <algorithm>
#include <cmath>

#include "warppack/codecs/interpolate/codec.hpp"
#include "warppack/codecs/quantize/formats.hpp"
#include "warppack/core/error.hpp"
#include "warppack/pipeline/bound.hpp"

namespace warppack::interop {

compress_options chunk_store_options(dtype type, const std::string& pipeline, double bound,
                                     const std::vector<double>& fills) {
  if (bound != 0) check_bound(dtype::f64, bound);
  if (bound == 0 || !codecs::quantize::is_quantizable(type)) return {.pipeline = pipeline};

  // A prediction from neighbours moves when they are rewritten, and the levels with it.
  std::vector trees =
      choose::choice_for(pipeline, {type, false, false, bound_kind::absolute}).pipelines;
  const auto dropped = std::erase_if(
      trees, [](const auto& tree) { return tree.codec().id == codecs::interpolate::id; });
  if (dropped != 0 && pipeline != "small") {
    throw error(error_kind::usage, "interpolate would add to the error each time a chunk is ",
                "rewritten; use quantize");
  }
  compress_options options{.pipeline = trees, .bound = error_bound::absolute(bound)};
  std::ranges::copy_if(fills, std::back_inserter(options.bound.fills),
                       [](double fill) { return std::isfinite(fill); });
  return options;
}

}  // namespace warppack::interop
