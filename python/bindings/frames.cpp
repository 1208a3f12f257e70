// Descriptors, and the calls on one frame.
#include "bindings.hpp"
#include "warppack/array/inspect.hpp"
#include "warppack/gather/cpu.hpp"
#include "warppack/gather/cuda.hpp"
#include "warppack/interop/chunk_stores.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::python {
namespace {

compress_options make_options(const std::string& pipeline, const shape& tile, bool checksums,
                              u8 kind, double amount, const std::vector<double>& fills,
                              double huge) {
  return {.pipeline = pipeline,
          .tile = tile,
          .checksums = checksums,
          .bound = {static_cast<bound_kind>(kind), amount, fills, huge}};
}

descriptor make_descriptor(const std::string& type, const shape& extents, compress_options options,
                           std::string element, bool is_difference) {
  options.element = std::move(element);
  options.difference = is_difference;
  return {parse_dtype(type), extents, options};
}

/// Describes the frame that `bytes` starts with, and gives its size.
std::pair<descriptor, u64> read_frame(extent bytes, place where) {
  const entered on(where);
  const auto frame = span_of(bytes);
  const descriptor described =
      on.is_gpu() ? cuda::read_descriptor(frame, on.stream()) : descriptor::read(frame);
  const std::byte* const size_field = &frame[format::field::frame_bytes];
  if (!on.is_gpu()) return {described, load_le<u64>(size_field)};
  u64 size = 0;
  engine::cuda::copy_async(&size, size_field, sizeof size, on.stream());
  engine::cuda::synchronize(on.stream());
  return {described, size};
}

nb::bytes compress_chunk(const std::string& type, const shape& extents, extent values,
                         const std::string& pipeline, double bound,
                         const std::vector<double>& fills) {
  const dtype element = parse_dtype(type);
  std::vector<std::byte> frame;
  {
    const interruptible stops;
    const nb::gil_scoped_release released;
    frame = interop::compress_chunk(element, extents,
                                    interop::chunk_store_options(element, pipeline, bound, fills),
                                    span_of(values), 1);
  }
  return nb::bytes(frame.data(), frame.size());
}

std::vector<std::string> lines_of(const descriptor& described) {
  std::vector<std::string> lines;
  for (const pipeline& tree : described.pipelines()) lines.push_back(to_string(tree));
  return lines;
}

u64 workspace_bytes(const descriptor& described, bool compresses, int device) {
  const entered on({device, 0});
  if (!on.is_gpu()) return 0;
  return compresses ? cuda::compress_workspace_size(described)
                    : cuda::decompress_workspace_size(described);
}

/// Calls `enqueue(place for a Report)`, and waits for the report. Kernels write it straight to the
/// host, which spares a small call its slowest step.
template <class Report, class Enqueue>
Report await(const entered& on, const Enqueue& enqueue) {
  thread_local const buffer memory(sizeof(Report), nullptr, engine::cuda::pinned_memory());
  auto* const report = reinterpret_cast<Report*>(memory.data());
  enqueue(report);
  engine::cuda::synchronize(on.stream());
  return *report;
}

u64 compress(const descriptor& described, extent values, extent base, extent frame,
             extent workspace, place where) {
  const entered on(where);
  const array_input input{.values = span_of(values), .base = span_of(base)};
  if (!on.is_gpu()) return cpu::compress(described, input, span_of(frame), on.threads());
  const auto result = await<compress_result>(on, [&](auto* report) {
    cuda::compress_async(described, input, span_of(frame), report, span_of(workspace), on.stream());
  });
  check(result.status);
  return result.frame_bytes;
}

void decompress(const descriptor& described, extent frame, extent base, extent values,
                extent workspace, place where) {
  const entered on(where);
  const array_output output{.values = span_of(values), .base = span_of(base)};
  if (!on.is_gpu()) {
    return check(cpu::try_decompress(described, span_of(frame), output, on.threads()));
  }
  check(await<status>(on, [&](auto* report) {
    cuda::decompress_async(described, span_of(frame), output, report, span_of(workspace),
                           on.stream());
  }));
}

/// `pad` is an element's bytes, none for zeros, or nothing for the edge.
windows windows_at(extent origins, const shape& extents, const std::optional<nb::bytes>& pad) {
  padding outside = padding::edge();
  if (pad) {
    outside = {false, static_cast<u32>(lesser(pad->size(), sizeof(u64))), 0};
    std::memcpy(&outside.bits, pad->data(), outside.value_bytes);
  }
  const auto bytes = span_of(origins);
  return windows::at(
      {reinterpret_cast<const coordinate*>(bytes.data()), bytes.size() / sizeof(coordinate)},
      extents, outside);
}

void gather(const descriptor& described, extent frame, const windows& chosen, extent batch,
            place where) {
  const entered on(where);
  if (on.is_gpu())
    return cuda::gather(described, span_of(frame), chosen, {span_of(batch)}, on.stream());
  cpu::gather(described, span_of(frame), chosen, {span_of(batch)}, on.threads());
}

/// `room` has the descriptor's largest frame. Returns the new frame's size.
u64 scatter(const descriptor& described, extent frame, const windows& chosen, extent batch,
            extent room, place where) {
  const entered on(where);
  if (room.second < described.max_compressed_size())
    throw error(error_kind::usage, "too little room");
  if (!on.is_gpu()) {
    const auto made = cpu::scatter(described, span_of(frame), chosen, span_of(batch), on.threads());
    std::ranges::copy(made, span_of(room).begin());
    return made.size();
  }
  const buffer made = cuda::scatter(described, span_of(frame), chosen, span_of(batch), on.stream());
  engine::cuda::copy_async(span_of(room).data(), made.data(), made.size(), on.stream());
  engine::cuda::synchronize(on.stream());
  return made.size();
}

}  // namespace

void bind_frames(nb::module_& module) {
  nb::class_<compress_options>(module, "Options").def(nb::new_(&make_options));
  module.def("compress_chunk", compress_chunk);
  module.def("is_worth_its_base", is_worth_its_base);

  nb::class_<descriptor>(module, "Descriptor")
      .def(nb::new_(&make_descriptor), nb::arg(), nb::arg(), nb::arg(), nb::arg() = "",
           nb::arg() = false)
      .def_static("read", read_frame, without_gil())
      .def_prop_ro("element", &descriptor::element)
      .def_prop_ro("dtype",
                   [](const descriptor& self) { return std::string(to_string(self.type())); })
      .def_prop_ro("shape", &descriptor::extents)
      .def_prop_ro("tile", &descriptor::tile)
      .def_prop_ro("pipelines", lines_of)
      .def_prop_ro("route",
                   [](const descriptor& self) { return std::string(route_of(self).decoding); })
      .def_prop_ro("uncompressed_size", &descriptor::uncompressed_size)
      .def_prop_ro("max_compressed_size", &descriptor::max_compressed_size)
      .def_prop_ro("table_end", [](const descriptor& self) { return self.plan().index_at; })
      .def_prop_ro("is_difference", &descriptor::is_difference)
      .def("refuse_difference", &descriptor::refuse_difference)
      .def("is_sparse_difference", is_sparse_difference)
      .def("base_hash", [](const descriptor& self,
                           extent start) { return read_base_hash(self, span_of(start)); })
      .def("workspace_bytes", workspace_bytes)
      .def("compress", compress, without_gil())
      .def("decompress", decompress, without_gil())
      .def("gather", gather, without_gil())
      .def("scatter", scatter, without_gil());

  nb::class_<windows>(module, "Windows")
      .def_static("at", windows_at, nb::arg(), nb::arg(), nb::arg().none());

  module.def("resolved_bound", [](extent start) {
    const recorded_bound bound = read_bound(span_of(start));
    return std::pair(static_cast<u8>(bound.kind), bound.resolved);
  });
}

}  // namespace warppack::python
