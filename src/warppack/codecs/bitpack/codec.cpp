#include <array>

#include "warppack/codecs/bitpack/groups.hpp"
#include "warppack/codecs/light/solo.hpp"

namespace warppack::codecs::bitpack {
namespace {

constexpr std::array<std::string_view, 1> ports{"packed"};

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "bitpack",
    .ports = ports,
    .accepts = light::is_integer,
});

}  // namespace warppack::codecs::bitpack
