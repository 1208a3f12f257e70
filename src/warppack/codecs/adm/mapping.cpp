#include "warppack/codecs/adm/mapping.hpp"

#include <algorithm>
#include <array>

namespace warppack::codecs::adm {
namespace {

template <class T>
u32 element_of(stream elements, std::size_t index) {
  return load_le<T>(elements.data + sizeof(T) * index);
}

template <class T>
void set_element(stream elements, std::size_t index, u32 value) {
  store_le(elements.data + sizeof(T) * index, static_cast<T>(value));
}

template <class T>
spread sample(const mapping& streams, u32 first, u32 count) {
  const auto at = [&](u32 i) { return element_of<T>(streams.values, first + sample_at(i, count)); };
  std::array<i32, samples> offsets;
  for (u32 i = 0; i < samples; ++i) offsets[i] = streams.offset_of(at(i), at(0));
  std::ranges::sort(offsets);
  return spread::of(at(0), [&](u32 rank) { return static_cast<u32>(offsets[rank]); });
}

template <class T>
side_sizes map_as(mapping streams) {
  streams.width = sizeof(T);  // So that the compiler knows.
  if (streams.count() == 0) return {};
  const u32 common = sample<T>(streams, 0, streams.count()).median;
  bool is_common_to_all = true;
  u32 escapes = 0;
  for (u32 group = 0; group < streams.groups(); ++group) {
    const u32 first = group * group_size;
    const u32 end = first + streams.count_in(group);
    const spread own = sample<T>(streams, first, end - first);
    const u32 center = own.suits(streams, common) ? common : own.median;
    is_common_to_all = is_common_to_all && own.suits(streams, common);
    set_element<T>(streams.centers, group, center);
    for (u32 i = first; i < end; ++i) {
      const u32 distance = streams.distance_of(element_of<T>(streams.values, i), center);
      streams.codes[i] = static_cast<std::byte>(lesser(distance, escape));
      if (distance >= escape) set_element<T>(streams.escapes, escapes++, distance - escape);
    }
  }
  return {escapes * streams.width, (is_common_to_all ? 1 : streams.groups()) * streams.width};
}

template <class T>
bool unmap_as(mapping streams) {
  streams.width = sizeof(T);
  if (!streams.has_its_centers()) return false;
  u32 escapes = streams.count_of(streams.escapes);
  for (u32 group = streams.groups(); group-- > 0;) {
    const u32 center = element_of<T>(streams.centers, streams.center_index(group));
    const u32 first = group * group_size;
    for (u32 i = first + streams.count_in(group); i-- > first;) {
      auto distance = static_cast<u32>(streams.codes[i]);
      if (distance == escape) {
        if (escapes == 0) return false;
        distance += element_of<T>(streams.escapes, --escapes);
      }
      set_element<T>(streams.values, i, streams.value_of(distance, center));
    }
  }
  return escapes == 0;
}

}  // namespace

bool takes(dtype type) { return !is_float(type) && (size_of(type) == 2 || size_of(type) == 4); }

stream_type escapes_for(stream_type input) {
  return {size_of(input.type) == 2 ? dtype::u16 : dtype::u32, input.capacity};
}

stream_type centers_for(stream_type input) {
  return {input.type, ceil_div(codes_for(input).capacity, group_size) * size_of(input.type)};
}

side_sizes map(const mapping& streams) {
  return streams.width == 2 ? map_as<u16>(streams) : map_as<u32>(streams);
}

bool unmap(const mapping& streams) {
  return streams.width == 2 ? unmap_as<u16>(streams) : unmap_as<u32>(streams);
}

}  // namespace warppack::codecs::adm
