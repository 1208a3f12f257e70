#include "warppack/gather/flow.hpp"

#include "warppack/core/error.hpp"

namespace warppack::cuda {
namespace {

/// No card has as much shared memory.
constexpr u64 max_trigger_bytes = 256 << 10;

template <class... Parts>
[[noreturn]] void refuse_flow(const Parts&... message) {
  throw error(error_kind::usage, message...);
}

const char* name_of(buffer_kind kind) { return kind == buffer_kind::raw ? "raw" : "surface"; }

const char* explain_misuse(flow_misuse cause) {
  switch (cause) {
    case flow_misuse::none: break;
    case flow_misuse::bad_buffer: return "got a buffer that is not aligned shared memory";
    case flow_misuse::too_many_tiles: return "got more tiles than it has for a trigger";
    case flow_misuse::buffer_too_small: return "got tiles that do not fit its buffer";
    case flow_misuse::no_base: return "was triggered before it had a base";
    case flow_misuse::bad_base: return "was reset to a base that it cannot use";
    case flow_misuse::bad_geometry: return "was reset to a geometry that it cannot use";
    case flow_misuse::wrong_launch:
      return "needs blocks of 256 threads, and no more of them than its frame source was made for";
    case flow_misuse::closed: return "was used after it was closed";
  }
  return "was misused";
}

}  // namespace

void check_flow(const flow_outcome& outcome) {
  if (outcome.misuse != flow_misuse::none) refuse_flow("a flow ", explain_misuse(outcome.misuse));
  check(outcome.frame);
}

namespace detail {

void flow_setup::check_direction(bool scatters) const {
  if ((pointer_ || frame_) && external_.scatters != scatters) {
    refuse_flow("the flow already has a ", scatters ? "source" : "destination",
                ", and cannot have both");
  }
}

void flow_setup::check_pointer(const std::byte* address) const {
  if (address == nullptr) refuse_flow("a flow's pointer is null");
  if (!is_aligned(address, pixel_bytes_))
    refuse_flow("a flow's pointer is not aligned to its pixels");
  if (!reaches_(address)) refuse_flow("a flow's pointer is to memory that the GPU cannot reach");
}

void flow_setup::check_holds_tile(u64 width, u64 height, u64 depth) const {
  if (tiles_.width > width || tiles_.height > height || tiles_.depth > depth) {
    refuse_flow("a buffer of ", width, 'x', height, 'x', depth, " pixels cannot hold a tile of ",
                tiles_.width, 'x', tiles_.height, 'x', tiles_.depth);
  }
}

void flow_setup::attach(bool scatters, const pointer_target& fixed, const pitched_geometry& pitched,
                        const planar_geometry* planar) {
  check_direction(scatters);
  if (!fixed.target) check_pointer(fixed.base);
  attach(scatters, std::make_shared<const pointer_target>(fixed), pitched, planar);
  if (fixed.target) external_.kind = buffer_kind::surface;
}

void flow_setup::attach(bool scatters, std::shared_ptr<const pointer_target> movable,
                        const pitched_geometry& pitched, const planar_geometry* planar) {
  check_direction(scatters);
  if (planar != nullptr && !planar->is_sound()) {
    refuse_flow("a planar buffer has 1 to ", planar_geometry::max_planes,
                " planes, each with pixels and a pitch of at least its width");
  }
  external_.scatters = scatters;
  external_.kind = buffer_kind::raw;
  external_.pitched = pitched;
  external_.planar = planar != nullptr ? *planar : planar_geometry{};
  pointer_ = std::move(movable);
  frame_.reset();
}

void flow_setup::attach(const frame_view& source) {
  check_direction(false);
  if (source.pixel_bytes != pixel_bytes_) {
    refuse_flow("the frame has elements of ", source.pixel_bytes, " bytes, and the flow pixels of ",
                pixel_bytes_);
  }
  frame_ = source;
  pointer_.reset();
}

void flow_setup::set_kind(buffer_kind kind, bool allows_unequal_pitches) {
  declared_kind_ = kind;
  external_.allows_unequal_pitches = allows_unequal_pitches;
}

void flow_setup::set_tile(u32 width, u32 height, u32 depth) {
  const u64 pixels = element_count({depth, height, width}).value_or(0);
  if (pixels == 0 || pixels * pixel_bytes_ > max_trigger_bytes) {
    refuse_flow("a tile of ", width, 'x', height, 'x', depth,
                " is out of range: it holds from one pixel to 256 KiB");
  }
  tiles_.width = width;
  tiles_.height = height;
  tiles_.depth = depth;
}

void flow_setup::set_tiles_per_trigger(u32 count) {
  if (count == 0) refuse_flow("a trigger moves at least one tile");
  tiles_.per_trigger = count;
}

void flow_setup::set_padding(padding pad) {
  if (pad.value_bytes != 0 && pad.value_bytes != pixel_bytes_) {
    refuse_flow("a constant of ", pad.value_bytes, " bytes cannot pad pixels of ", pixel_bytes_);
  }
  tiles_.pad = pad;
}

tile_terms flow_setup::tiles() const {
  if (tiles_.width == 0) refuse_flow("the flow has no tile size");
  const u64 tile_bytes = u64{tiles_.width} * tiles_.height * tiles_.depth * pixel_bytes_;
  if (tile_bytes * tiles_.per_trigger > max_trigger_bytes) {
    refuse_flow(tiles_.per_trigger, " tiles of ", tile_bytes, " bytes do not fit shared memory");
  }
  tile_terms made = tiles_;
  if (external_.scatters) made.pad = {};
  return made;
}

external_terms flow_setup::external() const {
  if (frame_) refuse_flow("the flow reads a frame, so its argument is frame_ref()");
  if (!pointer_) refuse_flow("the flow has neither a source nor a destination");
  external_terms made = external_;
  made.kind = declared_kind_.value_or(made.kind);
  const planar_geometry& planar = made.planar;
  if (planar.count != 0 && made.kind != buffer_kind::raw)
    refuse_flow("only a raw buffer has planes");
  if (!planar.has_one_pitch() && !made.allows_unequal_pitches) {
    refuse_flow("the planes differ in pitch; allow that with buffer_type");
  }
  if (pointer_->base == nullptr && !pointer_->target) return made;

  const buffer_kind found = pointer_->target ? buffer_kind::surface : buffer_kind::raw;
  if (found != made.kind) {
    refuse_flow("the flow's buffer is of type ", name_of(found), ", but its buffer_type is ",
                name_of(made.kind));
  }
  if (pointer_->target) {
    made.target = *pointer_->target;
    if (made.target.object == 0) refuse_flow("a flow's surface is null");
    if (pointer_->offset_bytes != 0) refuse_flow("a surface takes no offset");
    if (made.target.pixel_bytes != pixel_bytes_) {
      refuse_flow("the surface has pixels of ", made.target.pixel_bytes, " bytes, and the flow of ",
                  pixel_bytes_);
    }
    check_holds_tile(made.target.width, made.target.height, made.target.depth);
    return made;
  }
  made.base = pointer_->base + pointer_->offset_bytes;
  check_pointer(made.base);
  if (planar.count != 0) {
    check_holds_tile(planar.planes[0].width, planar.planes[0].height, planar.count);
  } else if (made.pitched.is_sound()) {
    check_holds_tile(made.pitched.width, made.pitched.height, made.pitched.depth);
  } else {
    refuse_flow("a buffer needs pixels, and pitches that keep its lines and slices apart");
  }
  return made;
}

usual_tile flow_setup::usual() const {
  const buffer_kind kind = declared_kind_.value_or(external_.kind);
  if (kind != buffer_kind::raw || external_.planar.count != 0) return {};
  const tile_terms sizes = tiles();
  return {{sizes.width, sizes.height, sizes.depth}, pixel_bytes_, external_.pitched};
}

frame_view flow_setup::frame() const {
  if (!frame_) refuse_flow("the flow's source is no frame");
  check_holds_tile(frame_->extents[0], frame_->extents[1], frame_->extents[2]);
  return *frame_;
}

}  // namespace detail
}  // namespace warppack::cuda
