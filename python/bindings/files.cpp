// Writing the arrays of .wpk files, frame by frame.
#include "files.hpp"

#include "bindings.hpp"
#include "warppack/io/pieces.hpp"

namespace warppack::python {
namespace {

/// The shapes of the frames that an array is cut into, in order.
std::vector<shape> pieces_of(const std::string& type, const shape& extents, const shape& tile) {
  const std::optional<u64> count = element_count(extents);
  if (!count) throw error(error_kind::usage, "an array has at most ", max_rank, " axes");
  const io::piece_cutter cutter(parse_dtype(type), extents, tile);
  std::vector<shape> pieces;
  for (u64 first = 0; first < *count; first += element_count(pieces.back()).value_or(0)) {
    pieces.push_back(cutter.piece_at(first));
  }
  return pieces;
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_paths(module);
  nb::class_<file_writer>(module, "Writer")
      .def(nb::init<const file_path&>(), without_gil())
      .def("begin_array",
           [](file_writer& self, const std::string& name, const std::string& type,
              const shape& extents, const std::string& element) {
             self.writer.begin_array(
                 {.name = name, .type = parse_dtype(type), .extents = extents, .element = element});
           })
      .def(
          "add_frame",
          [](file_writer& self, const descriptor& described, extent frame) {
            self.writer.add_frame(described, span_of(frame));
          },
          without_gil())
      .def(
          "finish",
          [](file_writer& self) {
            self.writer.finish();
            self.file.commit();
          },
          without_gil());

  module.def("pieces_of", pieces_of);
}

}  // namespace warppack::python
