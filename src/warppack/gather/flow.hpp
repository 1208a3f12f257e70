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

/// A base and an offset in pixels. Copies share them, and a flow reads them anew at each `ref()`,
/// so they can change without setting it up again. It may have no base until the kernel gives it
/// one.
template <class Pixel>
class offset_pointer {
 public:
  offset_pointer() = default;
  explicit offset_pointer(Pixel* base, std::int64_t offset = 0) {
    set_base(base);
    set_offset(offset);
  }

  void set_base(Pixel* base) {
    shared_->base = reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<Pixel>*>(base));
    shared_->target.reset();
  }
  /// A surface takes no offset.
  void set_base(const surface& base) {
    shared_->base = nullptr;
    shared_->target = base;
  }
  void set_offset(std::int64_t offset) {
    shared_->offset_bytes = static_cast<std::int64_t>(static_cast<u64>(offset) * sizeof(Pixel));
  }

 private:
  friend class data_flow<std::remove_const_t<Pixel>>;
  std::shared_ptr<detail::pointer_target> shared_ = std::make_shared<detail::pointer_target>();
};

/// It has a source or a destination, never both. Giving the same side again replaces it.
template <class Pixel>
class data_flow {
  static_assert(std::is_trivially_copyable_v<Pixel> && sizeof(Pixel) <= 8 &&
                    (sizeof(Pixel) & (sizeof(Pixel) - 1)) == 0,
                "a pixel has 1, 2, 4 or 8 bytes");

 public:
  /// `reaches` tells the pointers that kernels can use from those that are refused.
  explicit data_flow(detail::address_test reaches = gpu_reaches) : setup_(sizeof(Pixel), reaches) {}

  data_flow& source(const Pixel* base, const pitched_geometry& geometry) {
    return attach(false, fixed(base), geometry);
  }
  data_flow& source(const Pixel* base, const planar_geometry& geometry) {
    return attach(false, fixed(base), {}, &geometry);
  }
  /// The geometry is ignored for a surface, and may be left to the kernel if there is no base yet.
  template <class Same>
  data_flow& source(const offset_pointer<Same>& base, const pitched_geometry& geometry = {}) {
    return attach(false, movable(base), geometry);
  }
  template <class Same>
  data_flow& source(const offset_pointer<Same>& base, const planar_geometry& geometry) {
    return attach(false, movable(base), {}, &geometry);
  }
  data_flow& source(const surface& base) { return attach(false, fixed(base), {}); }
  data_flow& source(const frame_view& frame) {
    setup_.attach(frame);
    return *this;
  }

  data_flow& destination(Pixel* base, const pitched_geometry& geometry) {
    return attach(true, fixed(base), geometry);
  }
  data_flow& destination(Pixel* base, const planar_geometry& geometry) {
    return attach(true, fixed(base), {}, &geometry);
  }
  data_flow& destination(const offset_pointer<Pixel>& base, const pitched_geometry& geometry = {}) {
    return attach(true, movable(base), geometry);
  }
  data_flow& destination(const offset_pointer<Pixel>& base, const planar_geometry& geometry) {
    return attach(true, movable(base), {}, &geometry);
  }
  data_flow& destination(const surface& base) { return attach(true, fixed(base), {}); }

  /// What an offset pointer will stand for: `raw` unless this says otherwise. Planes whose pitches
  /// differ must be allowed here.
  data_flow& buffer_type(buffer_kind kind, bool allows_unequal_pitches = false) {
    setup_.set_kind(kind, allows_unequal_pitches);
    return *this;
  }

  /// Required. The buffer must hold one such tile; a kernel may then choose other sizes.
  data_flow& tile(u32 width, u32 height = 1, u32 depth = 1) {
    setup_.set_tile(width, height, depth);
    return *this;
  }

  /// 1 unless set.
  data_flow& tiles_per_trigger(u32 count) {
    setup_.set_tiles_per_trigger(count);
    return *this;
  }

  /// Zeros unless set. A destination is clipped instead.
  data_flow& pad(padding how) {
    setup_.set_padding(how);
    return *this;
  }

  /// The pixels that one trigger's tiles take in shared memory.
  u32 buffer_pixels() const {
    const detail::tile_terms tiles = setup_.tiles();
    return tiles.width * tiles.height * tiles.depth * tiles.per_trigger;
  }

  /// These check the whole setup, and give a kernel's argument.
  flow_ref<Pixel> ref() const { return {setup_.tiles(), setup_.external(), setup_.usual()}; }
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
