// An input as the arrays that it is compressed as, one after another.
#pragma once

#include "cli/options.hpp"
#include "warppack/io/pieces.hpp"
#include "warppack/io/wpk_records.hpp"

namespace warppack::cli {

struct part {
  io::array_info array;
  array_request request;
  bool holds_weights = false;

  /// Weights code so fast that first touching the buffers counts, and they lose nothing by cuts.
  u64 piece_bytes() const { return holds_weights ? 4 << 20 : io::default_piece_bytes; }
};

/// With a dtype or a shape, any input is.
inline bool is_taken_as_raw(const options& given) {
  return given.type || given.extents || given.format == "lz4";
}

struct input_parts {
  std::vector<part> parts;
  bool is_raw;  ///< It is one array, as the options describe it.

  /// Why a PyTorch or GGUF file is taken as plain bytes, if it is.
  std::string why_unread;

  /// Throws if the options do not suit the input.
  input_parts(const options& given, io::input_file& input);
};

}  // namespace warppack::cli
