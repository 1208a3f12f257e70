#include "bindings.hpp"

NB_MODULE(_core, module) {  // NOLINT
  // Python need not free what caches hold at exit, and with PyTorch imported it may not.
  nanobind::set_leak_warnings(false);
  using namespace warppack::python;
  nb::register_exception_translator(translate);
  module.def("why_no_gpu", warppack::cuda::why_unavailable);
  module.def("current_gpu", [] {
    return warppack::cuda::why_unavailable() ? 0 : warppack::engine::cuda::current_device();
  });
  bind_frames(module);
  bind_memory(module);
  bind_files(module);
  bind_loading(module);
  bind_progress(module);
  bind_batches(module);
  bind_ranks(module);
  bind_tables(module);
  bind_stores(module);
  bind_queued(module);
}
