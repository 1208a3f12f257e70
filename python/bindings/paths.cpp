// Whole files as bytes.
#include "files.hpp"

namespace warppack::python {
namespace {

void write_file(const file_path& path, extent contents) {
  io::require_writable(path.text);
  io::output_file file(path.text, true);
  file.write(span_of(contents));
  file.commit();
}

nb::bytes read_file(const file_path& path) {
  std::optional<io::input_file> file;
  std::span<const std::byte> contents;
  {
    const nb::gil_scoped_release released;
    u64 wanted = file.emplace(path.text).size().value_or(1 << 16) + 1;
    while ((contents = file->peek(wanted)).size() == wanted) wanted *= 2;
  }
  return nb::bytes(contents.data(), contents.size());
}

}  // namespace

void bind_paths(nb::module_& module) {
  module.def("write_file", write_file, without_gil());
  module.def("read_file", read_file);
}

}  // namespace warppack::python
