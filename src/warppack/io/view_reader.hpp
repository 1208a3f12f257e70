// Reading a tensor with any strides out of a file's array, in bounded memory.
#pragma once

#include "warppack/io/array_file.hpp"
#include "warppack/io/tensor_view.hpp"

namespace warppack::io {

/// Gives `take` the view's values in C order, a piece at a time, on the host. The view lies within
/// the array, and its words are whole numbers of the array's.
void read_view(const array_file& file, const stored_array& array, const tensor_view& view,
               executor& on, const std::function<void(std::span<const std::byte>)>& take);

}  // namespace warppack::io
