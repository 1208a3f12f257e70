// Device memory for callers that bring no allocator, copies, and DLPack in both directions.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>

#include "bindings.hpp"

namespace warppack::python {
namespace {

struct dlpack_type {
  std::string_view name;  ///< Of a dtype or an element type.
  nb::dlpack::dtype type;
};

constexpr std::array<dlpack_type, 25> dlpack_types{{
    {"i8", {0, 8, 1}},
    {"i16", {0, 16, 1}},
    {"i32", {0, 32, 1}},
    {"i64", {0, 64, 1}},
    {"u8", {1, 8, 1}},
    {"u16", {1, 16, 1}},
    {"u32", {1, 32, 1}},
    {"u64", {1, 64, 1}},
    {"f16", {2, 16, 1}},
    {"f32", {2, 32, 1}},
    {"f64", {2, 64, 1}},
    {"bf16", {4, 16, 1}},
    {"complex32", {5, 32, 1}},
    {"complex64", {5, 64, 1}},
    {"complex128", {5, 128, 1}},
    {"bool", {6, 8, 1}},
    {"float8_e3m4", {7, 8, 1}},
    {"float8_e4m3", {8, 8, 1}},
    {"float8_e4m3b11fnuz", {9, 8, 1}},
    {"f8e4m3", {10, 8, 1}},
    {"float8_e4m3fnuz", {11, 8, 1}},
    {"f8e5m2", {12, 8, 1}},
    {"float8_e5m2fnuz", {13, 8, 1}},
    {"float8_e8m0fnu", {14, 8, 1}},
    {"float4_e2m1fn_x2", {17, 4, 2}},
}};

/// The start of DLPack's `DLManagedTensorVersioned`, whose flags nanobind does not show.
struct versioned_start {
  static constexpr u64 read_only = 1;
  static constexpr u64 copied = 2;

  u32 major;
  u32 minor;
  void* context;
  void (*deleter)(void*);
  u64 flags;

  /// Null for a capsule from before DLPack 1.
  static versioned_start* in(nb::handle capsule) {
    constexpr const char* name = "dltensor_versioned";
    if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
    return static_cast<versioned_start*>(PyCapsule_GetPointer(capsule.ptr(), name));
  }
};

nb::object to_dlpack(std::uintptr_t address, const std::string& name, const shape& extents,
                     int device, nb::handle owner, nb::handle max_version, bool is_copy) {
  const auto* const known = std::ranges::find(dlpack_types, name, &dlpack_type::name);
  if (known == dlpack_types.end()) throw nb::buffer_error(concat("DLPack has no ", name).c_str());
  const std::vector<std::size_t> sizes(extents.begin(), extents.end());
  const nb::ndarray<nb::array_api> array(
      span_of({address, 0}).data(), sizes.size(), sizes.data(), owner, nullptr, known->type,
      device < 0 ? nb::device::cpu::value : nb::device::cuda::value, greater(device, 0));
  nb::object capsule = nb::cast(array, nb::rv_policy::reference)
                           .attr("__dlpack__")(nb::arg("max_version") = max_version);
  if (auto* const start = versioned_start::in(capsule); start != nullptr && is_copy) {
    start->flags |= versioned_start::copied;
  }
  return capsule;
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
  /// Whether writing there changes the producer's array, and may. An old capsule does not say.
  std::optional<bool> is_writable;

  static imported from(nb::handle capsule) {
    imported made;
    if (const auto* const start = versioned_start::in(capsule)) {
      made.is_writable =
          (start->flags & (versioned_start::read_only | versioned_start::copied)) == 0;
    }
    if (!nb::try_cast(capsule, made.array, false)) {
      throw error(error_kind::usage, "__dlpack__ gave no capsule that warppack can read");
    }
    return made;
  }

  std::string type() const {
    const auto own = array.dtype();
    for (const dlpack_type& known : dlpack_types) {
      if (known.type == own) return std::string(known.name);
    }
    throw error(error_kind::usage, "no dtype has DLPack's code ", u32{own.code}, ", ",
                u32{own.bits}, " bits and ", own.lanes, " lanes");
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
      .def(nb::new_(&imported::from))
      .def_ro("is_writable", &imported::is_writable)
      .def_prop_ro(
          "address",
          [](const imported& self) { return reinterpret_cast<std::uintptr_t>(self.array.data()); })
      .def_prop_ro("dtype", &imported::type)
      .def_prop_ro("shape", &imported::extents)
      .def_prop_ro("strides", &imported::strides);

  module.def("to_dlpack", to_dlpack, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none() = nb::none(), nb::arg() = false);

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
      "wait",
      [](place where) {
        const entered on(where);
        if (on.is_gpu()) engine::cuda::synchronize(on.stream());
      },
      without_gil());

  module.def(
      "copy",
      [](std::uintptr_t to, extent from, place where) {
        const entered on(where);
        if (from.second == 0) return;
        std::byte* const target = span_of({to, 0}).data();
        if (!on.is_gpu()) return static_cast<void>(std::ranges::copy(span_of(from), target));
        engine::cuda::copy_async(target, span_of(from).data(), from.second, on.stream());
        engine::cuda::synchronize(on.stream());
      },
      without_gil());
}

}  // namespace warppack::python
