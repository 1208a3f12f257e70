// A PyTorch or GGUF file that comes through a pipe.
#pragma once

#include "cli/options.hpp"

namespace warppack::cli {

/// If the input is such a file, reads all of it into a nameless temporary file, and gives that. A
/// zip's directory comes last, and only a file's size tells whether the tensors are all there.
std::optional<io::input_file> spool_piped_model(const options& given, io::input_file& input);

}  // namespace warppack::cli
