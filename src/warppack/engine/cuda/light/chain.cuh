// Decoding a group through a chain of light codecs, in a warp's registers. The choice of codec is
// made once for each stage of a group, which is 16 values a lane.
#pragma once

#include "warppack/codecs/light/crew.cuh"
#include "warppack/codecs/light_list.hpp"
#include "warppack/codecs/store/codec.hpp"
#include "warppack/engine/cuda/light/frame.hpp"

namespace warppack::engine::cuda {

using light_crew = codecs::light::warp_crew<true>;
using codecs::light::group_size;

/// A warp's part of a group. T is u32, or u64 in a frame of 8-byte elements.
template <class T>
using light_values = codecs::light::held<T, light_crew>;

template <class T>
struct light_scratch : light_memory<T> {
  WARPPACK_DEVICE light_crew crew(simt::warp warp = {}) { return {warp, this->buffer}; }
  WARPPACK_DEVICE T* page() { return reinterpret_cast<T*>(this->pool); }
  WARPPACK_DEVICE u16* page_indices() { return reinterpret_cast<u16*>(page() + group_size); }
};

/// Calls `visit` with the coder of codec `id`, if it is light and has one of these roles.
template <codecs::role... Roles, class Visit>
WARPPACK_DEVICE void with_light_coder(u8 id, Visit&& visit) {
#define WARPPACK_VISIT(name)                                         \
  if constexpr (((codecs::name::coder::kind == Roles) || ...)) {     \
    if (id == codecs::name::id) return visit(codecs::name::coder{}); \
  }
  WARPPACK_FOR_EACH_LIGHT_CODEC(WARPPACK_VISIT)
#undef WARPPACK_VISIT
}

template <class T>
WARPPACK_DEVICE_COLD bool decode_to_memory(light_scratch<T>& scratch, u32 root, u32 group, T* to);

/// The most that a chain may have of tables.
enum class tables : u8 { none, one_page, any };

/// How stage `index` gets at its tables, a page at a time.
template <class T, tables Most = tables::any>
struct table_pages {
  static constexpr bool may_turn = Most == tables::any;

  light_scratch<T>& scratch;
  u32 index;

  WARPPACK_DEVICE const T* values() const { return scratch.page(); }
  WARPPACK_DEVICE u16* indices() const { return scratch.page_indices(); }
  /// Lasts until the warp decodes anything else.
  WARPPACK_DEVICE T* aside() const { return reinterpret_cast<T*>(scratch.buffer); }
  WARPPACK_DEVICE codecs::light::page_window window() const { return scratch.window; }

  WARPPACK_DEVICE void set_window(codecs::light::page_window loaded) const {
    if (simt::warp{}.lane() == 0) scratch.window = loaded;
    simt::warp{}.sync();
  }

  WARPPACK_DEVICE bool load_values(u32 port, u32 page) const {
    return decode_to_memory(scratch, root_of(port), page, scratch.page());
  }
  WARPPACK_DEVICE bool load_aside(u32 port, u32 page) const {
    return decode_to_memory(scratch, root_of(port), page, aside());
  }

  /// Also makes what lanes wrote visible.
  WARPPACK_DEVICE static bool all(bool vote) {
    simt::warp{}.sync();
    return simt::warp{}.ballot(!vote) == 0;
  }

  WARPPACK_DEVICE u32 root_of(u32 port) const {
    return index + (port == 0 ? 1 : scratch.links[index].to_second_port);
  }
};

// These return false, in one lane at least, for what is malformed.

template <tables Most, class T>
WARPPACK_DEVICE bool run_source(simt::warp warp, light_scratch<T>& scratch, u32 index, u32 group,
                                light_values<T>& values) {
  const codecs::light::stage_view& work = scratch.stages[index];
  const u8 id = scratch.links[index].codec;
  bool sound = true;
  if (id == codecs::store::id) {
    simt::assume_global(work.values.data);
    scratch.crew(warp).load(values, work.values, group);
    return true;
  }

  values = {};  // Or the compiler keeps the group before in registers, in case no codec matches.
  with_light_coder<codecs::role::source>(
      id, [&](auto coder) { sound = coder.decode(scratch.crew(warp), work, group, values); });
  if constexpr (Most != tables::none) {
    with_light_coder<codecs::role::table_source>(id, [&](auto coder) {
      sound = coder.decode(scratch.crew(warp), work, group, values,
                           table_pages<T, Most>{scratch, index});
    });
  }
  return sound;
}

template <tables Most, class T>
WARPPACK_DEVICE bool run_transform(simt::warp warp, light_scratch<T>& scratch, u32 index, u32 group,
                                   light_values<T>& values) {
  const codecs::light::stage_view& work = scratch.stages[index];
  const u8 id = scratch.links[index].codec;
  bool sound = true;
  with_light_coder<codecs::role::transform>(
      id, [&](auto coder) { sound = coder.decode(scratch.crew(warp), work, group, values); });
  if constexpr (Most != tables::none) {
    with_light_coder<codecs::role::table_transform>(id, [&](auto coder) {
      sound = coder.decode(scratch.crew(warp), work, group, values,
                           table_pages<T, Most>{scratch, index});
    });
  }
  return sound;
}

template <tables Most, class T>
WARPPACK_DEVICE bool run_chain(simt::warp warp, light_scratch<T>& scratch, u32 root, u32 group,
                               light_values<T>& values) {
  u32 index = root + scratch.links[root].to_source;
  bool sound = run_source<Most>(warp, scratch, index, group, values);
  WARPPACK_NO_UNROLL
  while (index-- > root) sound &= run_transform<Most>(warp, scratch, index, group, values);
  return sound;
}

/// Decodes a group of a chain with no tables into shared memory, where all lanes may then read it.
/// It is a call, so that a kernel has one copy for tables, run ends and validity.
template <class T>
WARPPACK_DEVICE_COLD bool decode_to_memory(light_scratch<T>& scratch, u32 root, u32 group, T* to) {
  light_values<T> values;
  const bool sound = run_chain<tables::none>({}, scratch, root, group, values);
  const light_crew crew = scratch.crew();
  crew.store(values, {reinterpret_cast<std::byte*>(to), group_size, sizeof(T)}, 0);
  crew.warp.sync();
  return sound;
}

}  // namespace warppack::engine::cuda
