// Writing the arrays of .wpk files.
#include "files.hpp"

#include "bindings.hpp"

namespace warppack::python {
namespace {

/// A name, a dtype, a shape, an element type, the values, and how to compress them.
using given_array =
    std::tuple<std::string, std::string, shape, std::string, extent, compress_options>;

void add_arrays(file_writer& to, const std::vector<given_array>& arrays, place where) {
  std::vector<io::array_source> sources;
  sources.reserve(arrays.size());
  for (const auto& [name, type, extents, element, values, options] : arrays) {
    sources.push_back(
        {{.name = name, .type = parse_dtype(type), .extents = extents, .element = element},
         span_of(values),
         options});
  }
  const entered on(where);
  to.writer().add_arrays(sources, to.executor_at(where));
}

}  // namespace

file_writer::file_writer(const file_path& path, write_mode mode) {
  if (mode == write_mode::append) {
    file_ = std::make_unique<io::output_file>(path.text, io::output_file::in_place{});
    writer_ = io::wpk_writer::appending(*file_);
    return;
  }
  io::require_writable(path.text);
  file_ = std::make_unique<io::output_file>(path.text, mode == write_mode::replace);
  writer_.emplace(*file_);
}

executor& file_writer::executor_at(place where) {
  if (!executor_ || place_ != where) executor_ = entered(where).make_executor();
  place_ = where;
  return *executor_;
}

void file_writer::finish() {
  writer().finish();
  file_->commit();
}

void file_writer::close() {
  executor_.reset();
  writer_.reset();
  file_.reset();
}

void bind_files(nb::module_& module) {
  bind_paths(module);
  nb::enum_<write_mode>(module, "WriteMode")
      .value("REPLACE", write_mode::replace)
      .value("CREATE", write_mode::create)
      .value("APPEND", write_mode::append);
  nb::class_<file_writer>(module, "Writer")
      .def(nb::init<const file_path&, write_mode>(), without_gil())
      .def("had",
           [](file_writer& self, const std::string& name) { return self.writer().had(name); })
      .def("add_metadata",
           [](file_writer& self, const std::string& json) { self.writer().add_metadata(json); })
      .def("add_arrays", add_arrays, without_gil())
      .def("finish", &file_writer::finish, without_gil())
      .def("close", &file_writer::close, without_gil());
}

}  // namespace warppack::python
