// The view is cut into slabs that follow each other in the result. A slab is halved until the box
// of the array around each part is small; that box is decoded, and the part is copied out of it.
#include "warppack/io/view_reader.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace warppack::io {
namespace {

constexpr u64 view_slab_bytes = 64 << 20;

struct view_axis {
  u64 count;
  u64 stride;     ///< In the array's words.
  u64 to_stride;  ///< In the result's.
};

struct view_part {
  u64 offset;
  std::vector<view_axis> axes;

  u64 words() const {
    return std::accumulate(axes.begin(), axes.end(), u64{1},
                           [](u64 product, const view_axis& own) { return product * own.count; });
  }

  /// `count` of its indices along one axis, from `first` on.
  view_part cut(std::size_t along, u64 first, u64 count) const {
    view_part part = *this;
    part.offset += first * axes[along].stride;
    part.axes[along].count = count;
    return part;
  }
};

/// A box of the array, and where a part lies in that.
struct boxed_part {
  array_box box;
  view_part within;
};

shape coordinates_of(u64 word, const shape& extents) {
  shape place(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0; word /= extents[axis]) {
    place[axis] = word % extents[axis];
  }
  return place;
}

u64 dot_product(const shape& first, const shape& second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), u64{0});
}

/// The smallest box, if no step along the part's axes wraps around one of the array's.
std::optional<boxed_part> tight_box(const view_part& part, const shape& extents) {
  boxed_part found{{coordinates_of(part.offset, extents), shape(extents.size(), 1)},
                   {0, part.axes}};
  for (const view_axis& own : part.axes) {
    const shape step = coordinates_of(own.stride, extents);
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      found.box.extents[axis] += step[axis] * (own.count - 1);
      if (found.box.start[axis] + found.box.extents[axis] > extents[axis]) return std::nullopt;
    }
  }
  const shape box_strides = c_order_strides(found.box.extents);
  for (view_axis& own : found.within.axes) {
    own.stride = dot_product(coordinates_of(own.stride, extents), box_strides);
  }
  return found;
}

/// A box of consecutive words, from the part's first to its last at least.
boxed_part consecutive_box(const view_part& part, const shape& extents) {
  u64 last_word = part.offset;
  for (const view_axis& own : part.axes) last_word += own.stride * (own.count - 1);
  const shape last = coordinates_of(last_word, extents);
  boxed_part found{{coordinates_of(part.offset, extents), extents}, part};
  bool is_whole = false;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (is_whole) {
      found.box.start[axis] = 0;
    } else {
      found.box.extents[axis] = last[axis] - found.box.start[axis] + 1;
      is_whole = found.box.extents[axis] > 1;
    }
  }
  found.within.offset -= dot_product(found.box.start, c_order_strides(extents));
  return found;
}

template <u64 Width>
void copy_strided(std::span<const view_axis> axes, const std::byte* from, std::byte* to) {
  const view_axis& outer = axes.front();
  if (axes.size() == 1 && outer.stride == 1) {
    std::memcpy(to, from, outer.count * Width);
    return;
  }
  for (u64 i = 0; i < outer.count; ++i) {
    const std::byte* const own = from + i * outer.stride * Width;
    if (axes.size() == 1) {
      std::memcpy(to + i * Width, own, Width);
    } else {
      copy_strided<Width>(axes.subspan(1), own, to + i * outer.to_stride * Width);
    }
  }
}

class view_reader {
 public:
  view_reader(const array_file& file, const stored_array& array, executor& on)
      : file_(&file), array_(&array), on_(&on), width_(size_of(array.info.type)) {}

  /// The part is whole along all axes after `along`, and has one index on those before.
  void read_slabs(const view_part& part, std::size_t along,
                  const std::function<void(std::span<const std::byte>)>& take) const {
    const view_axis& axis = part.axes[along];
    const u64 step = view_slab_bytes / width_ / axis.to_stride;
    for (u64 first = 0; first < axis.count; first += greater<u64>(step, 1)) {
      if (step == 0) {
        read_slabs(part.cut(along, first, 1), along + 1, take);
        continue;
      }
      const view_part slab = part.cut(along, first, lesser(step, axis.count - first));
      const held<std::byte> values = on_->allocate_on_host(slab.words() * width_);
      read_part(slab, values.data());
      take(values.span());
    }
  }

 private:
  void read_part(const view_part& part, std::byte* to) const {
    const shape& extents = array_->info.extents.value();
    auto boxed = tight_box(part, extents);
    if (!boxed) boxed = consecutive_box(part, extents);
    const u64 box_bytes = element_count(boxed->box.extents).value() * width_;
    if (box_bytes <= view_slab_bytes) return copy_from_box(*boxed, box_bytes, to);

    const auto widest = std::ranges::max_element(
        part.axes, {}, [](const view_axis& own) { return own.stride * (own.count - 1); });
    const auto along = static_cast<std::size_t>(widest - part.axes.begin());
    const u64 half = widest->count / 2;
    read_part(part.cut(along, 0, half), to);
    read_part(part.cut(along, half, widest->count - half), to + half * widest->to_stride * width_);
  }

  void copy_from_box(const boxed_part& part, u64 box_bytes, std::byte* to) const {
    std::vector<selection::axis> ranges;
    ranges.reserve(part.box.start.size());
    for (std::size_t axis = 0; axis < part.box.start.size(); ++axis) {
      ranges.emplace_back(index_range{part.box.start[axis], part.box.extents[axis]});
    }
    const held<std::byte> decoded = on_->allocate_bytes(box_bytes);
    file_->read(*array_, selection::of(*array_->info.extents, ranges), decoded.span(), *on_);
    const held_bytes box = on_->to_host(decoded);
    const auto copy = width_ == 1   ? copy_strided<1>
                      : width_ == 2 ? copy_strided<2>
                      : width_ == 4 ? copy_strided<4>
                                    : copy_strided<8>;
    copy(part.within.axes, box.data() + part.within.offset * width_, to);
  }

  const array_file* file_;
  const stored_array* array_;
  executor* on_;
  u64 width_;
};

}  // namespace

void read_view(const array_file& file, const stored_array& array, const tensor_view& view,
               executor& on, const std::function<void(std::span<const std::byte>)>& take) {
  if (view.bytes() == 0) return;
  if (size_of(view.info.type) % size_of(array.info.type) != 0) {
    throw error(error_kind::bad_data, quote(view.info.name), " does not fit its array's dtype");
  }
  const u64 scale = size_of(view.info.type) / size_of(array.info.type);
  const shape& extents = *view.info.extents;
  const shape to_strides = c_order_strides(extents);
  view_part whole{view.offset * scale, {}};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    whole.axes.push_back({extents[axis], view.strides[axis] * scale, to_strides[axis] * scale});
  }
  if (scale > 1 || whole.axes.empty()) whole.axes.push_back({scale, 1, 1});
  view_reader(file, array, on).read_slabs(whole, 0, take);
}

}  // namespace warppack::io
