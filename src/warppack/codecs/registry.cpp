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
#define WARPPACK_ENTER(name) table[name::id] = &name::definition;
  static constexpr auto by_id = [] {
    std::array<const codec*, 256> table{};
    WARPPACK_FOR_EACH_CODEC(WARPPACK_ENTER)
    return table;
  }();
#undef WARPPACK_ENTER
  return by_id[id];
}

}  // namespace warppack::codecs
