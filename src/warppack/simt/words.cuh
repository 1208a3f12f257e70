// A few 32-bit words in one thread's registers, and moving them to and from memory.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::simt {

template <u32 Count>
struct alignas(lesser(4 * Count, 16U)) words {
  u32 at[Count];
};

/// What the caller knows of an address. Unknown costs a test, and narrow accesses if it fails.
/// Those are spelled byte by byte: nvcc 13.0 merges a `memcpy` of a word with the aligned access in
/// the other branch, and may keep the aligned one.
enum class alignment : u8 { natural, unknown };

template <u32 Count, alignment Known = alignment::natural>
WARPPACK_DEVICE words<Count> load(const std::byte* from) {
  if (Known == alignment::natural || is_aligned(from, alignof(words<Count>))) {
    return *reinterpret_cast<const words<Count>*>(from);
  }
  words<Count> value;
  if (is_aligned(from, 4)) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < Count; ++i) value.at[i] = reinterpret_cast<const u32*>(from)[i];
  } else {
    WARPPACK_UNROLL
    for (u32 i = 0; i < Count; ++i) {
      const auto byte = [&](u32 k) { return static_cast<u32>(from[4 * i + k]) << 8 * k; };
      value.at[i] = byte(0) | byte(1) | byte(2) | byte(3);
    }
  }
  return value;
}

template <alignment Known = alignment::natural, u32 Count>
WARPPACK_DEVICE void store(std::byte* to, const words<Count>& value) {
  if (Known == alignment::natural || is_aligned(to, alignof(words<Count>))) {
    *reinterpret_cast<words<Count>*>(to) = value;
  } else if (is_aligned(to, 4)) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < Count; ++i) reinterpret_cast<u32*>(to)[i] = value.at[i];
  } else {
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4 * Count; ++i)
      to[i] = static_cast<std::byte>(value.at[i / 4] >> i % 4 * 8);
  }
}

/// The last load from an aligned place in global memory.
template <u32 Count>
WARPPACK_DEVICE words<Count> load_last(const std::byte* from) {
  constexpr u32 piece = lesser(Count, 4U);
  words<Count> value;
  WARPPACK_UNROLL
  for (u32 i = 0; i < Count; i += piece) load_streaming<piece>(from + 4 * i, value.at + i);
  return value;
}

// A view is a sequence of bytes that need not be consecutive in memory. It has `size`,
// `address(offset)`, and `load<Count>(offset)`, `load_last<Count>(offset)` and `store(offset,
// words)` for offsets that are multiples of the words' size and lie wholly inside. Offsets that
// step through a loop are `size_t`, which lets the compiler fold the steps into the instructions'
// displacements.

/// The view of consecutive bytes. Natural alignment means that they start at a multiple of 16.
template <alignment Known>
struct basic_flat_view {
  std::byte* data;
  u32 size;

  WARPPACK_DEVICE std::byte* address(u32 offset) const { return data + offset; }

  template <u32 Count>
  WARPPACK_DEVICE words<Count> load(std::size_t offset) const {
    return simt::load<Count, Known>(data + offset);
  }

  template <u32 Count>
  WARPPACK_DEVICE words<Count> load_last(std::size_t offset) const {
    return load<Count>(offset);
  }

  template <u32 Count>
  WARPPACK_DEVICE void store(std::size_t offset, const words<Count>& value) const {
    simt::store<Known>(data + offset, value);
  }
};

using flat_view = basic_flat_view<alignment::natural>;

// These two go byte by byte. Lanes take them alone, so they must not be calls.

/// Bytes past the view's end read as zero.
template <u32 Count, class View>
WARPPACK_DEVICE words<Count> gather(const View& view, u32 offset) {
  words<Count> value{};
  WARPPACK_NO_UNROLL
  for (u32 end = lesser(offset + 4 * Count, view.size); end > offset; --end) {
    WARPPACK_UNROLL
    for (u32 i = Count - 1; i > 0; --i)
      value.at[i] = funnel_shift(value.at[i - 1], value.at[i], 24);
    value.at[0] = value.at[0] << 8 | static_cast<u32>(*view.address(end - 1));
  }
  return value;
}

template <class View, u32 Count>
WARPPACK_DEVICE void scatter(const View& view, u32 offset, words<Count> value) {
  WARPPACK_NO_UNROLL
  for (const u32 end = lesser(offset + 4 * Count, view.size); offset < end; ++offset) {
    *view.address(offset) = static_cast<std::byte>(value.at[0]);
    WARPPACK_UNROLL
    for (u32 i = 0; i + 1 < Count; ++i) value.at[i] = funnel_shift(value.at[i], value.at[i + 1], 8);
    value.at[Count - 1] >>= 8;
  }
}

/// Like `view.load`, but the words may pass the view's end, where they read as zero.
template <u32 Count, class View>
WARPPACK_DEVICE words<Count> load_clipped(const View& view, u32 offset) {
  if (offset + 4 * Count <= view.size) return view.template load<Count>(offset);
  return gather<Count>(view, offset);
}

/// Like `view.store`, but drops what passes the view's end. A view that has no addresses does that
/// itself, in `store_partly`.
template <class View, u32 Count>
WARPPACK_DEVICE void store_clipped(const View& view, u32 offset, const words<Count>& value) {
  if (offset + 4 * Count <= view.size) {
    view.store(offset, value);
  } else if constexpr (requires { view.store_partly(offset, value); }) {
    view.store_partly(offset, value);
  } else {
    scatter(view, offset, value);
  }
}

/// Has the group load all of `view`, clipped, and call `visit(offset, words)` in no set order. Each
/// thread keeps `Depth` loads in flight.
template <u32 Count, u32 Depth, class View, class Visit, class Group>
WARPPACK_DEVICE void for_each_words(Group group, const View& view, Visit&& visit) {
  const u32 stride = 4 * Count * group.size();
  u32 offset = 4 * Count * group.thread();
  for (u32 left = view.size; left >= Depth * stride; left -= Depth * stride) {
    words<Count> loaded[Depth];
    WARPPACK_UNROLL
    for (u32 i = 0; i < Depth; ++i) loaded[i] = view.template load<Count>(offset + i * stride);
    WARPPACK_UNROLL
    for (u32 i = 0; i < Depth; ++i) visit(offset + i * stride, loaded[i]);
    offset += Depth * stride;
  }
  WARPPACK_NO_UNROLL
  for (; offset < view.size; offset += stride) visit(offset, load_clipped<Count>(view, offset));
}

}  // namespace warppack::simt
