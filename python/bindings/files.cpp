// Writing the arrays of .wpk files.
#include "files.hpp"

#include "bindings.hpp"
#include "warppack/io/base_paths.hpp"
#include "warppack/io/checkpoint_manifest.hpp"

namespace warppack::python {
namespace {

/// A name, a dtype, a shape, an element type, the values, how to compress them, and their base.
using given_array = std::tuple<std::string, std::string, shape, std::string, extent,
                               compress_options, std::optional<extent>>;

void add_arrays(file_writer& to, const std::vector<given_array>& arrays, place where) {
  std::vector<io::array_source> sources;
  sources.reserve(arrays.size());
  for (const auto& [name, type, extents, element, values, options, base] : arrays) {
    const io::array_info info{
        .name = name, .type = parse_dtype(type), .extents = extents, .element = element};
    sources.push_back({info, span_of(values), options, to.base_of(info, base)});
  }
  const entered on(where);
  to.writer().add_arrays(sources, to.executor_at(where));
}

shared_base open_base(const std::vector<file_path>& chain) {
  std::vector<std::string> paths;
  paths.reserve(chain.size());
  for (const file_path& own : chain) paths.push_back(own.text);
  return {std::make_shared<const io::base_files>(paths)};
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

void file_writer::set_base(const shared_base& base) {
  base.files->refuse_replacing(file_->name());
  writer().name_base(base.files->name_for(file_->name()));
  base_ = base;
}

io::base_reader file_writer::base_of(const io::array_info& array,
                                     std::optional<extent> in_memory) const {
  if (array.name == io::manifest_name) return nullptr;
  if (in_memory) return io::base_in_memory(span_of(*in_memory));
  return base_.files ? base_.files->find(array) : nullptr;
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
  nb::class_<shared_base>(module, "BaseFiles")
      .def(nb::new_(&open_base))
      .def("may_have",
           [](const shared_base& self, const nb::bytes& name) {
             return self.files->may_have({name.c_str(), name.size()});
           })
      .def("refuse_replacing", [](const shared_base& self, const file_path& output) {
        self.files->refuse_replacing(output.text);
      });
  module.def("find_counterpart", [](const file_path& file) -> nb::object {
    const auto found = io::find_counterpart(file.text);
    return found ? decoded_path(found->native()) : nb::none();
  });
  nb::class_<file_writer>(module, "Writer")
      .def(nb::init<const file_path&, write_mode>(), without_gil())
      .def("had",
           [](file_writer& self, const std::string& name) { return self.writer().had(name); })
      .def("add_metadata",
           [](file_writer& self, const std::string& json) { self.writer().add_metadata(json); })
      .def("set_base", &file_writer::set_base)
      .def("write_base_name", [](file_writer& self) { self.writer().write_base_name(); })
      .def("add_arrays", add_arrays, without_gil())
      .def("finish", &file_writer::finish, without_gil())
      .def("close", &file_writer::close, without_gil());
}

}  // namespace warppack::python
