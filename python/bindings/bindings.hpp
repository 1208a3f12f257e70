// The module `warppack._core`. It deals in addresses; the package finds those and keeps them alive.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "warppack/backend/executor.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/io/file.hpp"
#include "warppack/warppack.hpp"

namespace warppack::python {

namespace nb = nanobind;

/// Only that one handles signals.
bool is_main_thread();
/// Takes the GIL, and throws what a handler raises.
void handle_signals();

/// Lets Ctrl-C stop the calls in its scope.
class interruptible {
 public:
  interruptible() {
    if (watch::of_thread() != nullptr || !is_main_thread()) return;
    watch_.emplace([](u64 /*bytes*/) { handle_signals(); });
  }

 private:
  std::optional<watch> watch_;
};

using without_gil = nb::call_guard<interruptible, nb::gil_scoped_release>;

/// An address and a size in bytes.
using extent = std::pair<std::uintptr_t, u64>;
/// A GPU's number and a stream, or -1 and the most threads to use.
using place = std::pair<int, std::uintptr_t>;

inline std::span<std::byte> span_of(extent bytes) {
  return {reinterpret_cast<std::byte*>(bytes.first), bytes.second};  // NOLINT(*-no-int-to-ptr)
}

/// Makes a place's GPU current for a while. For the host it never starts CUDA.
class entered {
 public:
  explicit entered(place where) : where_(where) {
    if (!is_gpu()) return;
    static const auto why_not = cuda::why_unavailable();
    if (why_not) throw error(error_kind::device, "no GPU: ", *why_not);
    scope_.emplace(where.first);
  }

  bool is_gpu() const { return where_.first >= 0; }
  u32 threads() const { return static_cast<u32>(where_.second); }
  cuda_stream stream() const {
    return reinterpret_cast<cuda_stream>(where_.second);  // NOLINT(*-no-int-to-ptr)
  }

  std::unique_ptr<executor> make_executor() const {
    if (is_gpu()) return std::make_unique<cuda_executor>(stream());
    return std::make_unique<cpu_executor>(threads());
  }

 private:
  place where_;
  std::optional<engine::cuda::device_scope> scope_;
};

inline nb::object decoded_path(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeFSDefaultAndSize(text.data(), static_cast<Py_ssize_t>(text.size())));
}

/// Raises an `error` as the package's class for its kind. Modules share their translators, and the
/// last one that is registered gets the first turn, so this one must know every error.
inline void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const io::file_error& failure) {
  const nb::object raised = nb::module_::import_("warppack.errors")
                                .attr("file_error")(failure.code(), decoded_path(failure.reason()),
                                                    decoded_path(failure.name()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
} catch (const error& failure) {
  constexpr std::array names{"UsageError", "DataError", "UnsupportedError", "FileError",
                             "DeviceError"};
  const nb::object kind =
      nb::module_::import_("warppack.errors").attr(names.at(static_cast<u32>(failure.kind())));
  PyErr_SetString(kind.ptr(), failure.what());
}

void bind_frames(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_files(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_progress(nb::module_& module);
void bind_batches(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_stores(nb::module_& module);
void bind_queued(nb::module_& module);

}  // namespace warppack::python
