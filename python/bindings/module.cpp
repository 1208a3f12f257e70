#include "bindings.hpp"

namespace warppack::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const error& failure) {
  constexpr std::array names{"UsageError", "DataError", "UnsupportedError", "FileError",
                             "DeviceError"};
  const nb::object kind =
      nb::module_::import_("warppack.errors").attr(names.at(static_cast<u32>(failure.kind())));
  PyErr_SetString(kind.ptr(), failure.what());
}

}  // namespace
}  // namespace warppack::python

NB_MODULE(_core, module) {  // NOLINT
  using namespace warppack::python;
  nb::register_exception_translator(translate);
  module.def("why_no_gpu", warppack::cuda::why_unavailable);
  bind_frames(module);
  bind_memory(module);
  bind_files(module);
  bind_tables(module);
}
