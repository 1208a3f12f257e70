// The arrays of .wpk files, frame by frame.
#include "files.hpp"

#include "bindings.hpp"
#include "warppack/io/pieces.hpp"
#include "warppack/io/wpk_reader.hpp"

namespace warppack::python {
namespace {

/// A name, a dtype, a shape if it is known, and whether the source had it in Fortran order.
using array_start = std::tuple<nb::bytes, std::string, std::optional<shape>, bool>;
/// A descriptor, and a frame that lasts until the next item.
using array_piece = std::pair<descriptor, extent>;

class file_reader {
 public:
  explicit file_reader(const std::string& path) : file_(path), reader_(file_) {}

  /// Passes over tables and framing.
  nb::object next() {
    const auto item = next_of_an_array();
    if (!item) return nb::none();
    if (item->described) {
      const extent frame(reinterpret_cast<std::uintptr_t>(item->frame.data()), item->frame.size());
      return nb::cast(array_piece(*item->described, frame));
    }
    const io::array_info& array = item->array;
    return nb::cast(array_start(nb::bytes(array.name.data(), array.name.size()),
                                to_string(array.type), array.extents, array.is_transposed));
  }

 private:
  std::optional<io::wpk_item> next_of_an_array() {
    const nb::gil_scoped_release released;
    const auto room = [this](std::size_t bytes) {
      if (bytes > room_.size()) room_.resize(bytes);
      return std::span(room_).first(bytes);
    };
    for (;;) {
      auto item = reader_.next(room);
      if (!item || (!item->schema && !item->array.is_framing)) return item;
    }
  }

  io::input_file file_;
  io::wpk_reader reader_;
  std::vector<std::byte> room_;
};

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
  nb::class_<file_writer>(module, "Writer")
      .def(nb::init<const std::string&>())
      .def(
          "begin_array",
          [](file_writer& self, const std::string& name, const std::string& type,
             const shape& extents) { self.writer.begin_array({name, parse_dtype(type), extents}); })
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

  nb::class_<file_reader>(module, "Reader")
      .def(nb::init<const std::string&>())
      .def("next", &file_reader::next);
  module.def("pieces_of", pieces_of);
}

}  // namespace warppack::python
