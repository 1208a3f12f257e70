// Hearing from Python during a long call.
#include "bindings.hpp"

namespace warppack::python {
namespace {

unsigned long main_thread = 0;

/// From its making until `end`, on one thread.
class python_watch {
 public:
  explicit python_watch(const nb::callable& report)
      : watch_(std::make_unique<watch>([report](u64 bytes) {
          const nb::gil_scoped_acquire held;
          handle_signals();
          report(bytes);
        })) {}

  u64 end() { return std::exchange(watch_, nullptr)->bytes(); }

 private:
  std::unique_ptr<watch> watch_;
};

}  // namespace

bool is_main_thread() { return PyThread_get_thread_ident() == main_thread; }

void handle_signals() {
  const nb::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void bind_progress(nb::module_& module) {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::class_<python_watch>(module, "Watch")
      .def(nb::init<const nb::callable&>())
      .def("end", &python_watch::end);
}

}  // namespace warppack::python
