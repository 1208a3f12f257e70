// Reading the chunks of Zarr and HDF5.
#include "files.hpp"
#include "warppack/stores/chunk_reader.hpp"

namespace warppack::python {
namespace {

using stores::chunk_layout;
using stores::filter_kind;

/// `name` is a kind's or a chunk codec's.
stores::filter filter_named(const std::string& name, u32 width) {
  if (name == "swap") return {filter_kind::swap, width};
  if (name == "shuffle") return {filter_kind::shuffle, width};
  if (name == "crc32c") return {filter_kind::crc32c};
  if (name == "fletcher32") return {filter_kind::fletcher32};
  if (name == "sized_lz4") return {filter_kind::sized_lz4};
  if (name == "frame") return {filter_kind::frame};
  return {.kind = filter_kind::compress, .codec = batch::parse_chunk_codec(name)};
}

stores::filter frame_of(const std::string& type, const shape& extents) {
  return {.kind = filter_kind::frame, .frame_of = std::pair(parse_dtype(type), extents)};
}

chunk_layout make_layout(const std::string& name, const shape& array, const shape& chunk,
                         const std::vector<u32>& order, const nb::bytes& fill,
                         const std::vector<stores::filter>& filters, bool clips_edges) {
  const auto* const first = static_cast<const std::byte*>(fill.data());
  return {name, array, chunk, order, {first, first + fill.size()}, filters, clips_edges};
}

/// `table` holds `stored_chunk`s. Their sources are the files `prefix + key`, and then `buffers`.
void read_stored(const chunk_layout& layout, const selection& chosen, extent table,
                 const file_path& prefix, const std::vector<std::string>& keys,
                 const std::vector<extent>& buffers, extent result, place where) {
  std::vector<stores::chunk_source> sources;
  sources.reserve(keys.size() + buffers.size());
  for (const std::string& key : keys) sources.emplace_back(prefix.text + key);
  for (const extent& own : buffers) sources.emplace_back(span_of(own));
  const std::span chunks(reinterpret_cast<const stores::stored_chunk*>(span_of(table).data()),
                         table.second / sizeof(stores::stored_chunk));
  const entered on(where);
  stores::read_chunks(layout, chosen, sources, chunks, span_of(result), *on.make_executor());
}

}  // namespace

void bind_stores(nb::module_& module) {
  nb::class_<stores::filter>(module, "Filter")
      .def(nb::new_(&filter_named), nb::arg(), nb::arg() = 1)
      .def_static("frame_of", frame_of);
  nb::class_<chunk_layout>(module, "ChunkLayout")
      .def(nb::new_(&make_layout))
      .def_ro("name", &chunk_layout::name)
      .def_ro("chunk", &chunk_layout::chunk)
      .def_prop_ro("is_readable", &chunk_layout::is_readable)
      .def_prop_ro("chunk_bytes", &chunk_layout::chunk_bytes)
      .def_prop_ro("most_stored_bytes", &chunk_layout::most_stored_bytes)
      .def("read", read_stored, without_gil());
}

}  // namespace warppack::python
