// Writing the tensors of any .wpk file as .safetensors.
#pragma once

#include "cli/device.hpp"
#include "cli/progress.hpp"

namespace warppack::cli {

struct conversion {
  u64 bytes_read;
  /// The output then lacks something of the input's, such as its pickled state.
  bool is_of_model;
};

/// Does nothing, and gives nothing, if `restore` and `named_output` are to write the output: it is
/// not named .safetensors, the input already holds such a file or is a pipe, or a region or salvage
/// is asked for.
std::optional<conversion> convert_to_safetensors(const options& given, io::input_file& input,
                                                 io::output_file& output, device& chosen,
                                                 progress& shown);

}  // namespace warppack::cli
