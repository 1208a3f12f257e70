#include <array>

#include "warppack/codecs/codec.hpp"
#include "warppack/codecs/list.hpp"

namespace warppack::codecs {

std::span<const codec* const> all() {
#define WARPPACK_ADDRESS_OF(name) &name::definition,
  static constexpr std::array list{WARPPACK_FOR_EACH_CODEC(WARPPACK_ADDRESS_OF)};
#undef WARPPACK_ADDRESS_OF
  return list;
}

const codec* find(std::string_view name) {
  for (const codec* candidate : all()) {
    if (candidate->name == name) return candidate;
  }
  return nullptr;
}

const codec* find(u8 id) {
  static const auto by_id = [] {
    std::array<const codec*, 256> table{};
    for (const codec* each : all()) table[each->id] = each;
    return table;
  }();
  return by_id[id];
}

}  // namespace warppack::codecs
