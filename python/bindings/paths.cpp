// Paths, the errors of files, and whole files as bytes.
#include "files.hpp"

namespace warppack::python {
namespace {

nb::object decoded_path(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeFSDefaultAndSize(text.data(), static_cast<Py_ssize_t>(text.size())));
}

void translate_file_error(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const io::file_error& failure) {
  const nb::object raised = nb::module_::import_("warppack.errors")
                                .attr("file_error")(failure.code(), decoded_path(failure.reason()),
                                                    decoded_path(failure.name()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

void write_file(const file_path& path, extent contents) {
  io::output_file file = open_output(path);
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
  nb::register_exception_translator(translate_file_error);
  module.def("write_file", write_file, without_gil());
  module.def("read_file", read_file);
}

}  // namespace warppack::python
