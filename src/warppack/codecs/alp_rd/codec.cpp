#include <array>

#include "warppack/codecs/alp_rd/groups.hpp"
#include "warppack/codecs/light/solo.hpp"

namespace warppack::codecs::alp_rd {
namespace {

constexpr std::array<std::string_view, 1> ports{"shortened"};

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "alp_rd",
    .ports = ports,
    .accepts = light::is_wide_float,
});

}  // namespace warppack::codecs::alp_rd
