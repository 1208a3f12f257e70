#include <array>

#include "warppack/codecs/frame_of_reference/groups.hpp"
#include "warppack/codecs/light/solo.hpp"

namespace warppack::codecs::frame_of_reference {
namespace {

constexpr std::array<std::string_view, 1> ports{"offsets"};

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "for",
    .ports = ports,
    .accepts = light::any_dtype,
});

}  // namespace warppack::codecs::frame_of_reference
