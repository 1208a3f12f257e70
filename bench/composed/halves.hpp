#pragma once

#include "bench/corpus.hpp"

namespace warppack::bench::composed {

/// An `f32` file as `f16`, halved as often as its data needs to stay finite. Fills are too large
/// for that, and become infinities, which a bound treats alike.
corpus_file as_halves(const corpus_file& file);

}  // namespace warppack::bench::composed
