#pragma once

#include "cli/device.hpp"
#include "cli/parts.hpp"

namespace warppack::cli {

/// Under `auto`, takes the GPU if that would finish first. It times samples from all over the file,
/// since the encoders' speeds differ twentyfold with the data.
void choose_for_encoding(device& chosen, const input_parts& layout, const io::input_file& input);

}  // namespace warppack::cli
