// Device memory for callers that bring no allocator, copies, and DLPack in both directions.
#include <nanobind/ndarray.h>

#include "bindings.hpp"

namespace warppack::python {
namespace {

/// DLPack's codes, in the order of `dtype`.
constexpr std::array<u8, dtype_count> dlpack_codes{1, 0, 1, 0, 1, 0, 1, 0, 2, 4, 2, 2, 10, 12, 6};

nb::dlpack::dtype to_dlpack(dtype type) {
  return {dlpack_codes.at(static_cast<u32>(type)), static_cast<u8>(8 * size_of(type)), 1};
}

/// On the default stream, and freed only when that has caught up.
class device_block {
 public:
  device_block(u64 bytes, int device) {
    const entered on({device, 0});
    memory_ = buffer(bytes, nullptr, cuda::device_memory());
    engine::cuda::synchronize(nullptr);
  }

  std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(memory_.data()); }

 private:
  buffer memory_;
};

using any_array = nb::ndarray<nb::ro>;

/// Holds the producer's memory.
struct imported {
  any_array array;

  std::string type() const {
    for (u32 id = 0; id < dtype_count; ++id) {
      const auto own = static_cast<dtype>(id);
      if (to_dlpack(own) == array.dtype()) return std::string(to_string(own));
    }
    throw error(error_kind::usage, "no dtype has DLPack's code ", u32{array.dtype().code}, " and ",
                u32{array.dtype().bits}, " bits");
  }

  shape extents() const { return {array.shape_ptr(), array.shape_ptr() + array.ndim()}; }
  std::vector<std::int64_t> strides() const {
    return {array.stride_ptr(), array.stride_ptr() + array.ndim()};
  }
};

}  // namespace

void bind_memory(nb::module_& module) {
  nb::class_<device_block>(module, "DeviceBlock")
      .def(nb::init<u64, int>(), without_gil())
      .def_prop_ro("address", &device_block::address);

  nb::class_<imported>(module, "Imported")
      .def(nb::new_([](const any_array& array) { return imported{array}; }))
      .def_prop_ro(
          "address",
          [](const imported& self) { return reinterpret_cast<std::uintptr_t>(self.array.data()); })
      .def_prop_ro("dtype", &imported::type)
      .def_prop_ro("shape", &imported::extents)
      .def_prop_ro("strides", &imported::strides);

  module.def("to_dlpack", [](std::uintptr_t address, const std::string& type, const shape& extents,
                             int device, nb::handle owner) {
    const std::vector<std::size_t> sizes(extents.begin(), extents.end());
    const nb::ndarray<> array(span_of({address, 0}).data(), sizes.size(), sizes.data(), owner,
                              nullptr, to_dlpack(parse_dtype(type)),
                              device < 0 ? nb::device::cpu::value : nb::device::cuda::value,
                              greater(device, 0));
    return nb::cast(array, nb::rv_policy::reference);
  });

  // For the CUDA array interface, which names a stream to wait for but no device.
  module.def(
      "settle",
      [](std::uintptr_t address, std::uintptr_t stream) {
        const int device = engine::cuda::device_of(span_of({address, 0}).data());
        const entered on({device, stream});
        if (stream != 0) engine::cuda::synchronize(on.stream());
        return device;
      },
      without_gil());

  module.def(
      "copy",
      [](std::uintptr_t to, extent from, place where, bool waits) {
        const entered on(where);
        if (from.second == 0) return;
        std::byte* const target = span_of({to, 0}).data();
        if (!on.is_gpu()) return static_cast<void>(std::ranges::copy(span_of(from), target));
        engine::cuda::copy_async(target, span_of(from).data(), from.second, on.stream());
        if (waits) engine::cuda::synchronize(on.stream());
      },
      without_gil());
}

}  // namespace warppack::python
