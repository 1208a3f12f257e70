// Calls that only queue work on a GPU's stream, and so can be captured into a graph. A model makes
// hundreds of them for a token, so they keep the GIL.
#include "bindings.hpp"
#include "warppack/gather/cuda.hpp"
#include "warppack/linear/cuda.hpp"

namespace warppack::python {
namespace {

/// A workspace starts with the call's status, which nobody reads: the frames were verified.
constexpr u64 status_room = 256;

struct scratch {
  status* outcome;
  std::span<std::byte> workspace;

  explicit scratch(extent memory) {
    if (memory.second < status_room) throw error(error_kind::usage, "too little workspace");
    outcome = reinterpret_cast<status*>(span_of(memory).data());
    workspace = span_of(memory).subspan(status_room);
  }
};

u64 decompress_bytes(const descriptor& described, int device) {
  const entered on({device, 0});
  return status_room + cuda::decompress_workspace_size(described);
}

void queue_decompress(const descriptor& described, extent frame, extent values, extent workspace,
                      place where) {
  const entered on(where);
  const scratch own(workspace);
  cuda::decompress_async(described, span_of(frame), {span_of(values)}, own.outcome, own.workspace,
                         on.stream());
}

u64 gather_bytes(const descriptor& described, const windows& chosen, int device) {
  const entered on({device, 0});
  return status_room + cuda::gather_workspace_size(described, chosen);
}

void queue_gather(const descriptor& described, extent frame, const windows& chosen, extent batch,
                  extent workspace, place where) {
  const entered on(where);
  const scratch own(workspace);
  cuda::gather_async(described, span_of(frame), chosen, {span_of(batch)}, own.outcome,
                     own.workspace, on.stream());
}

u64 linear_row_limit(const descriptor& weights, int device) {
  const entered on({device, 0});
  return cuda::linear_row_limit(weights);
}

u64 linear_workspace_bytes(const descriptor& weights, u64 rows, int device) {
  const entered on({device, 0});
  return cuda::linear_workspace_size(weights, rows);
}

void queue_linear(const descriptor& weights, extent frame, extent input, extent bias, extent output,
                  extent workspace, place where) {
  const entered on(where);
  cuda::linear_async(weights, span_of(frame), {span_of(input), span_of(bias), span_of(output)},
                     span_of(workspace), on.stream());
}

void queue_unpack(const descriptor& weights, extent frame, u64 first_row, extent values,
                  place where) {
  const entered on(where);
  cuda::unpack_async(weights, span_of(frame), first_row, span_of(values), on.stream());
}

}  // namespace

void bind_queued(nb::module_& module) {
  module.def("queued_decompress_bytes", decompress_bytes);
  module.def("queue_decompress", queue_decompress);
  module.def("queued_gather_bytes", gather_bytes);
  module.def("queue_gather", queue_gather);
  module.def("linear_row_limit", linear_row_limit);
  module.def("linear_workspace_bytes", linear_workspace_bytes);
  module.def("queue_linear", queue_linear);
  module.def("queue_unpack", queue_unpack);
}

}  // namespace warppack::python
