#pragma once

#include "warppack/io/wpk_writer.hpp"

namespace warppack::python {

/// The file appears at `finish`, and not at all if this is dropped before.
struct file_writer {
  io::output_file file;
  io::wpk_writer writer{file};

  explicit file_writer(const std::string& path) : file(path, true) {}
};

}  // namespace warppack::python
