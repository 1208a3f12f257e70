// Many raw chunks, or many frames, in one call.
#include "bindings.hpp"
#include "warppack/array/many.hpp"
#include "warppack/batch/cpu.hpp"
#include "warppack/batch/cuda.hpp"

namespace warppack::python {
namespace {

using batch::chunk_task;

batch::chunk_options chunk_options_for(const std::string& name, const std::string& type) {
  const dtype element = parse_dtype(type);
  const batch::chunk_codec codec = batch::parse_chunk_codec(name);
  if (codec == batch::chunk_codec::ans) {
    return {.codec = codec, .type = is_float(element) ? element : dtype::u8};
  }
  return {.codec = codec, .element_bytes = lesser(size_of(element), 4U)};
}

batch::chunk_options tuned_for(batch::chunk_options options, u64 typical_bytes) {
  options.typical_chunk_bytes = greater<u64>(typical_bytes, 1);
  return options;
}

/// `table` has six rows of `count` words, in the order of `chunk_arrays`.
void run_chunks(const batch::chunk_options& options, chunk_task task, extent table,
                u64 typical_bytes, extent workspace, place where) {
  const entered on(where);
  batch::chunk_options tuned = tuned_for(options, typical_bytes);
  tuned.workspace = span_of(workspace);
  const u64 count = table.second / (6 * sizeof(u64));
  const auto row = [&](u64 number) -> void* {
    return span_of(table).data() + number * count * sizeof(u64);
  };
  const batch::chunk_arrays chunks{count,
                                   static_cast<const void* const*>(row(0)),
                                   static_cast<const u64*>(row(1)),
                                   static_cast<void* const*>(row(2)),
                                   static_cast<const u64*>(row(3)),
                                   static_cast<u64*>(row(4)),
                                   static_cast<batch::chunk_status*>(row(5))};
  constexpr std::array on_host{batch::cpu::compress, batch::cpu::decompress,
                               batch::cpu::query_sizes};
  constexpr std::array on_gpu{batch::cuda::compress_async, batch::cuda::decompress_async,
                              batch::cuda::query_sizes_async};
  if (on.is_gpu()) return on_gpu.at(static_cast<u32>(task))(tuned, chunks, on.stream());
  on_host.at(static_cast<u32>(task))(tuned, chunks, on.threads());
}

void decompress_frames(const std::vector<std::tuple<descriptor, extent, extent>>& given,
                       place where) {
  std::vector<decode_task> tasks;
  tasks.reserve(given.size());
  for (const auto& [described, frame, values] : given) {
    tasks.push_back({described, span_of(frame), {span_of(values)}});
  }
  const entered on(where);
  if (on.is_gpu()) return cuda::decompress(tasks, on.stream());
  cpu::decompress(tasks, on.threads());
}

}  // namespace

void bind_batches(nb::module_& module) {
  nb::enum_<chunk_task>(module, "ChunkTask")
      .value("COMPRESS", chunk_task::compress)
      .value("DECOMPRESS", chunk_task::decompress)
      .value("QUERY_SIZES", chunk_task::measure);
  nb::class_<batch::chunk_options>(module, "ChunkCodec")
      .def(nb::new_(&chunk_options_for))
      .def("max_compressed_size",
           [](const batch::chunk_options& self, u64 bytes) {
             return batch::max_compressed_size(self.codec, bytes, self.type);
           })
      .def("workspace_size",
           [](const batch::chunk_options& self, u64 count, u64 total_bytes, u64 typical_bytes) {
             return batch::cuda::workspace_size(tuned_for(self, typical_bytes), count, total_bytes);
           })
      .def("run", run_chunks, without_gil());
  module.def("explain_chunk_status",
             [](u32 status) { return batch::explain(static_cast<batch::chunk_status>(status)); });

  module.def("decompress_frames", decompress_frames, without_gil());
}

}  // namespace warppack::python
