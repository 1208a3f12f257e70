// Reading the arrays of a .wpk file, and parts of those and of frames.
#include <nanobind/stl/map.h>

#include "files.hpp"
#include "warppack/io/array_file.hpp"
#include "warppack/io/stored_model.hpp"
#include "warppack/io/wpk_fingerprint.hpp"
#include "warppack/slice/frame_slicer.hpp"

namespace warppack::python {
namespace {

/// By doubling what is filled.
void fill_with(std::span<const std::byte> element, std::span<std::byte> result, executor& on) {
  if (element.empty() || result.empty()) return on.fill(result.data(), 0, result.size());
  on.copy(result.data(), element.data(), lesser(element.size(), result.size()));
  for (u64 filled = element.size(); filled < result.size(); filled *= 2) {
    on.copy(&result[filled], result.data(), lesser<u64>(filled, result.size() - filled));
  }
}

class file_reader {
 public:
  /// A name, a dtype, a shape, an element type, whether the source had it in Fortran order, and
  /// whether it is framing.
  using listing = std::tuple<nb::bytes, std::string, shape, std::string, bool, bool>;
  /// A name, its array's number, whether it is all of that, a dtype, an element type, a shape,
  /// strides, an offset, and why it cannot be read.
  using tensor_listing = std::tuple<nb::bytes, std::size_t, bool, std::string, std::string, shape,
                                    shape, u64, std::string>;
  /// An array's number, and where its values go.
  using target = std::pair<std::size_t, extent>;

  /// Throws unless the arrays in `needed`, or else all, are there and have sound records.
  file_reader(const file_path& path, const std::optional<std::vector<nb::bytes>>& needed)
      : file_(path.text), arrays_(file_.catalog().arrays()) {
    if (!needed) io::within(path.text, [&] { file_.catalog().require_sound(); });
    if (arrays_.empty() && file_.catalog().has_tables()) {
      throw error(error_kind::usage, path.text, ": it holds a table, and no array; use scan");
    }
    // Python lists arrays by name, so each name must select one.
    for (std::size_t i = 0; !needed && i < arrays_.size(); ++i) {
      if (!arrays_[i]->info.is_framing) file_.array(arrays_[i]->info.name);
    }
    for (std::size_t i = 0; needed && i < needed->size(); ++i) {
      file_.array(std::string((*needed)[i].c_str(), (*needed)[i].size()));
    }
  }

  std::vector<listing> arrays() const {
    std::vector<listing> all;
    for (const io::stored_array* array : arrays_) {
      const io::array_info& info = array->info;
      all.emplace_back(nb::bytes(info.name.data(), info.name.size()), to_string(info.type),
                       info.extents.value_or(shape{}), info.element, info.is_transposed,
                       info.is_framing);
    }
    return all;
  }

  /// Of a PyTorch or GGUF file, with its modules' metadata.
  std::optional<std::pair<std::vector<tensor_listing>, std::string>> model_tensors() const {
    const auto model = io::read_stored_model(file_);
    if (!model) return std::nullopt;
    std::vector<tensor_listing> all;
    for (const io::model_tensor& own : model->tensors) {
      const io::array_info& info = own.view.info;
      all.emplace_back(nb::bytes(info.name.data(), info.name.size()), own.block,
                       own.view.is_all_of(arrays_.at(own.block)->info), to_string(info.type),
                       info.element, *info.extents, own.view.strides, own.view.offset,
                       own.view.refusal);
    }
    return std::pair(all, model->module_metadata);
  }
  bool holds_model_as_bytes() const { return io::holds_model_as_bytes(file_); }

  std::vector<nb::bytes> metadata() const {
    std::vector<nb::bytes> all;
    io::within(file_.records().name(), [&] {
      for (const std::string& text : file_.catalog().metadata(file_.records())) {
        all.emplace_back(text.data(), text.size());
      }
    });
    return all;
  }

  std::optional<std::string> fingerprint() const {
    return io::fingerprint_of(file_.records().file());
  }
  /// Records are linked, so the checksum of an array's last depends on all its values.
  u64 checksum_of(std::size_t number) const {
    const auto& frames = arrays_.at(number)->frames;
    return frames.empty() ? 0 : frames.back().checksum;
  }
  u64 bytes_read() const { return file_.records().bytes_read(); }

  bool names_a_base() const { return !file_.base_name().empty(); }
  /// Before it is shared.
  void set_base(const shared_base& base) {
    file_.set_base([base](const io::array_info& array) { return base.files->find(array); });
  }

  /// `bases` has those that lie in memory, by their array's number.
  void read(const std::vector<target>& targets, const std::map<std::size_t, extent>& bases,
            place where) const {
    std::vector<io::array_file::target> placed;
    placed.reserve(targets.size());
    for (const auto& [number, values] : targets) {
      const auto base = bases.find(number);
      placed.push_back({arrays_.at(number), span_of(values),
                        base == bases.end() ? nullptr : io::base_in_memory(span_of(base->second))});
    }
    const entered on(where);
    file_.read(placed, *on.make_executor());
  }

  /// `pad` is an element for the selection's gaps, or empty for zeros.
  void select(const target& part, const selection& chosen, extent pad, place where) const {
    const entered on(where);
    const auto worker = on.make_executor();
    if (chosen.leaves_gaps()) {
      fill_with(span_of(pad), span_of(part.second), *worker);
    }
    file_.read(*arrays_.at(part.first), chosen, span_of(part.second), *worker);
    worker->wait();
  }

 private:
  io::array_file file_;
  std::vector<const io::stored_array*> arrays_;
};

template <class T>
std::span<const T> numbers_in(extent bytes) {
  return {reinterpret_cast<const T*>(span_of(bytes).data()), bytes.second / sizeof(T)};
}

/// The range along `listed_axis`, if that is one, gives way to the list.
selection select_along(const shape& array,
                       const std::vector<std::tuple<u64, u64, coordinate>>& ranges,
                       std::size_t listed_axis, extent list) {
  std::vector<selection::axis> axes;
  axes.reserve(ranges.size());
  for (const auto& [first, count, step] : ranges)
    axes.emplace_back(index_range{first, count, step});
  const auto indices = numbers_in<u64>(list);
  if (listed_axis < axes.size()) axes[listed_axis] = std::vector(indices.begin(), indices.end());
  return selection::of(array, axes);
}

}  // namespace

void bind_loading(nb::module_& module) {
  nb::class_<selection>(module, "Selection")
      .def_static("along", select_along)
      .def_static("windows",
                  [](const shape& array, extent origins, const shape& extents, bool repeats_edge) {
                    return selection::of_windows(array, numbers_in<coordinate>(origins), extents,
                                                 repeats_edge);
                  })
      .def(
          "decode",
          [](const selection& self, const descriptor& described, extent frame, extent result,
             place where) {
            const entered on(where);
            warppack::decompress(described, span_of(frame), self, span_of(result),
                                 *on.make_executor());
          },
          without_gil());
  nb::class_<file_reader>(module, "Reader")
      .def(nb::init<const file_path&, const std::optional<std::vector<nb::bytes>>&>(), nb::arg(),
           nb::arg().none() = nb::none(), without_gil())
      .def("arrays", &file_reader::arrays)
      .def("model_tensors", &file_reader::model_tensors)
      .def("holds_model_as_bytes", &file_reader::holds_model_as_bytes, without_gil())
      .def("metadata", &file_reader::metadata)
      .def("fingerprint", &file_reader::fingerprint, without_gil())
      .def("checksum_of", &file_reader::checksum_of)
      .def_prop_ro("bytes_read", &file_reader::bytes_read)
      .def("set_base", &file_reader::set_base)
      .def("names_a_base", &file_reader::names_a_base)
      .def("read", &file_reader::read, without_gil())
      .def("select", &file_reader::select, without_gil());
}

}  // namespace warppack::python
