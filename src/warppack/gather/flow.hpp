// Setting up a data flow, which moves tiles between a kernel's shared memory and a buffer, surface
// or frame. flow.cuh and frame_flow.cuh have the kernel's side. Misuse throws a usage error.
#pragma once

#include <memory>
#include <optional>

#include "warppack/gather/flows/flow_ref.hpp"

namespace warppack::cuda {

namespace detail {

struct pointer_target {
  std::byte* base = nullptr;
  std::int64_t offset_bytes = 0;
  std::optional<surface> target;
};

using address_test = bool (*)(const void*);

/// All of `data_flow` that needs no pixel type.
class flow_setup {
 public:
  flow_setup(u32 pixel_bytes, address_test reaches)
      : pixel_bytes_(pixel_bytes), reaches_(reaches) {}

  void attach(bool scatters, const pointer_target& fixed, const pitched_geometry& pitched,
              const planar_geometry* planar);
  void attach(bool scatters, std::shared_ptr<const pointer_target> movable,
              const pitched_geometry& pitched, const planar_geometry* planar);
  void attach(const frame_view& source);
  void set_kind(buffer_kind kind, bool allows_unequal_pitches);
  void set_tile(u32 width, u32 height, u32 depth);
  void set_tiles_per_trigger(u32 count);
  void set_padding(padding pad);

  tile_terms tiles() const;
  external_terms external() const;
  usual_tile usual() const;
  frame_view frame() const;

 private:
  void check_direction(bool scatters) const;
  void check_pointer(const std::byte* address) const;
  void check_holds_tile(u64 width, u64 height, u64 depth) const;

  u32 pixel_bytes_;
  address_test reaches_;
  tile_terms tiles_;
  external_terms external_;
  std::optional<buffer_kind> declared_kind_;
  std::shared_ptr<const pointer_target> pointer_;
  std::optional<frame_view> frame_;
};

}  // namespace detail

template <class Pixel>
class data_flow;

/// A base address and an offset in pixels that can change after a flow is set up. Copies share
/// both, and a flow reads them again at each `ref()`. The base may be left unset if the kernel
/// supplies it with `reset`.
template <class Pixel>
class offset_pointer {
 public:
  offset_pointer() = default;
  /// Points `offset` pixels past `base`, which is in device memory.
  explicit offset_pointer(Pixel* base, std::int64_t offset = 0) {
    set_base(base);
    set_offset(offset);
  }

  /// Sets the base to a buffer in device memory.
  void set_base(Pixel* base) {
    shared_->base = reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<Pixel>*>(base));
    shared_->target.reset();
  }
  /// Sets the base to a surface, which cannot have an offset.
  void set_base(const surface& base) {
    shared_->base = nullptr;
    shared_->target = base;
  }
  /// Sets the offset in pixels.
  void set_offset(std::int64_t offset) {
    shared_->offset_bytes = static_cast<std::int64_t>(static_cast<u64>(offset) * sizeof(Pixel));
  }

 private:
  friend class data_flow<std::remove_const_t<Pixel>>;
  std::shared_ptr<detail::pointer_target> shared_ = std::make_shared<detail::pointer_target>();
};

/// Sets up, on the host, transfers of tiles to or from a kernel's shared memory. A `Pixel` is
/// trivially copyable and has 1, 2, 4 or 8 bytes.
///
/// A flow has either a source or a destination, and setting it again replaces it. The memory must
/// stay valid while kernels use the flow. An invalid setup throws a usage error.
template <class Pixel>
class data_flow {
  static_assert(std::is_trivially_copyable_v<Pixel> && sizeof(Pixel) <= 8 &&
                    (sizeof(Pixel) & (sizeof(Pixel) - 1)) == 0,
                "a pixel has 1, 2, 4 or 8 bytes");

 public:
  /// Makes an empty flow. `reaches` decides which pointers kernels can use; leave it at its
  /// default.
  explicit data_flow(detail::address_test reaches = gpu_reaches) : setup_(sizeof(Pixel), reaches) {}

  /// Reads from a pitched buffer in device memory.
  data_flow& source(const Pixel* base, const pitched_geometry& geometry) {
    return attach(false, fixed(base), geometry);
  }
  /// Reads from a planar buffer in device memory.
  data_flow& source(const Pixel* base, const planar_geometry& geometry) {
    return attach(false, fixed(base), {}, &geometry);
  }
  /// Reads through an offset pointer. The geometry is ignored for a surface. If there is no base
  /// yet, the kernel may supply the geometry too.
  template <class Same>
  data_flow& source(const offset_pointer<Same>& base, const pitched_geometry& geometry = {}) {
    return attach(false, movable(base), geometry);
  }
  /// Reads from a planar buffer through an offset pointer.
  template <class Same>
  data_flow& source(const offset_pointer<Same>& base, const planar_geometry& geometry) {
    return attach(false, movable(base), {}, &geometry);
  }
  /// Reads from a surface.
  data_flow& source(const surface& base) { return attach(false, fixed(base), {}); }
  /// Reads from a compressed frame. Pass `frame_ref()` to the kernel.
  data_flow& source(const frame_view& frame) {
    setup_.attach(frame);
    return *this;
  }

  /// Writes to a pitched buffer in device memory.
  data_flow& destination(Pixel* base, const pitched_geometry& geometry) {
    return attach(true, fixed(base), geometry);
  }
  /// Writes to a planar buffer in device memory.
  data_flow& destination(Pixel* base, const planar_geometry& geometry) {
    return attach(true, fixed(base), {}, &geometry);
  }
  /// Writes through an offset pointer, under the same rules as for a source.
  data_flow& destination(const offset_pointer<Pixel>& base, const pitched_geometry& geometry = {}) {
    return attach(true, movable(base), geometry);
  }
  /// Writes to a planar buffer through an offset pointer.
  data_flow& destination(const offset_pointer<Pixel>& base, const planar_geometry& geometry) {
    return attach(true, movable(base), {}, &geometry);
  }
  /// Writes to a surface.
  data_flow& destination(const surface& base) { return attach(true, fixed(base), {}); }

  /// Declares what an offset pointer will refer to, which is `raw` by default, and whether planes
  /// may have different pitches.
  data_flow& buffer_type(buffer_kind kind, bool allows_unequal_pitches = false) {
    setup_.set_kind(kind, allows_unequal_pitches);
    return *this;
  }

  /// Sets the default tile size, which is required. The source or destination must be large enough
  /// for one such tile. A kernel may still request other sizes.
  data_flow& tile(u32 width, u32 height = 1, u32 depth = 1) {
    setup_.set_tile(width, height, depth);
    return *this;
  }

  /// Sets the maximum number of tiles that one trigger moves. The default is 1.
  data_flow& tiles_per_trigger(u32 count) {
    setup_.set_tiles_per_trigger(count);
    return *this;
  }

  /// Sets what a source reads outside its buffer. The default is zeros. Writes to a destination are
  /// clipped instead.
  data_flow& pad(padding how) {
    setup_.set_padding(how);
    return *this;
  }

  /// Returns how many pixels of shared memory the tiles of one trigger need.
  u32 buffer_pixels() const {
    const detail::tile_terms tiles = setup_.tiles();
    return tiles.width * tiles.height * tiles.depth * tiles.per_trigger;
  }

  /// Validates the setup and returns the kernel argument for a `flow_handle`.
  flow_ref<Pixel> ref() const { return {setup_.tiles(), setup_.external(), setup_.usual()}; }
  /// Validates the setup and returns the kernel argument for a `frame_flow_handle`.
  frame_flow_ref<Pixel> frame_ref() const { return {setup_.tiles(), setup_.frame()}; }

 private:
  static detail::pointer_target fixed(const Pixel* base) {
    return {reinterpret_cast<std::byte*>(const_cast<Pixel*>(base)), 0, {}};
  }
  static detail::pointer_target fixed(const surface& base) { return {nullptr, 0, base}; }
  template <class Same>
  static std::shared_ptr<const detail::pointer_target> movable(const offset_pointer<Same>& base) {
    return base.shared_;
  }

  template <class Target>
  data_flow& attach(bool scatters, const Target& base, const pitched_geometry& pitched,
                    const planar_geometry* planar = nullptr) {
    setup_.attach(scatters, base, pitched, planar);
    return *this;
  }

  detail::flow_setup setup_;
};

}  // namespace warppack::cuda
