// Which codecs do a stage's job on the stream that reaches it.
//
// FZGPUModules' stages pass on narrow words that a radius has clipped, and read them as signed or
// unsigned as a file says. Ours are whole and keep their sign, so -1 would fill 32 bits of a packer
// or 32 planes of a shuffle. Hence a stream is brought into the form that its next stage codes
// best.
#pragma once

#include "warppack/builder/builder.hpp"

namespace warppack::fitting {

enum class content : u8 {
  unknown,
  levels,         ///< Quantised values: signed, and near each other but maybe far from zero.
  residuals,      ///< Signed, and near zero.
  magnitudes,     ///< Unsigned, and near zero.
  sparse_planes,  ///< The bit planes of magnitudes, which are mostly zeros.
};

struct stream {
  dtype type;
  content holds = content::unknown;
  /// Codecs may be added to it, because a stage of FZGPUModules has been reached.
  bool is_fitted = false;
  bool is_lossy = false;
  /// A stage has asked for `zigzag`. That waits for the next, which may fold signs in its own way.
  bool awaits_folding = false;
  /// To FZGPUModules it is plain bytes, so an `input_type` says how to cut it and not what it is.
  bool is_untyped = false;

  bool has_signed_codes() const { return holds == content::levels || holds == content::residuals; }
};

/// What leaves a port of `codec`.
stream output_of(const pipeline& codec, const stream& input, u32 port = 0);

/// Single codecs, of which each feeds the next from its first port. The last has the stage's ports,
/// if any of them `is_followed`.
std::vector<pipeline> codecs_for(const pipeline_builder::stage& self, const stream& input,
                                 bound_kind bound, bool is_followed);

/// The same for a stream that feeds no stage. The last is `store`.
std::vector<pipeline> codecs_to_store(const stream& input);

}  // namespace warppack::fitting
