#include "warppack/codecs/store/codec.hpp"

#include <algorithm>

namespace warppack::codecs::store {
namespace {

u32 encode(step& work, std::byte* section) {
  std::copy_n(work.values.data, work.values.size, section);
  return work.values.size;
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (section.size() != work.values.size) return false;
  std::copy_n(section.data(), section.size(), work.values.data);
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "store",
    .kind = role::source,
    .accepts = [](dtype) { return true; },
    .needs = [](const stage& self) { return needs{.section = self.input.capacity}; },
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::store
