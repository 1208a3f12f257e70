#include <array>

#include "warppack/codecs/light/solo.hpp"
#include "warppack/codecs/zigzag/groups.hpp"

namespace warppack::codecs::zigzag {
namespace {

constexpr std::array<std::string_view, 1> ports{"folded"};

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "zigzag",
    .ports = ports,
    .accepts = light::is_integer,
});

}  // namespace warppack::codecs::zigzag
