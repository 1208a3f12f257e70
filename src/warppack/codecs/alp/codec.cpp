#include <array>

#include "warppack/codecs/alp/groups.hpp"
#include "warppack/codecs/light/solo.hpp"

namespace warppack::codecs::alp {
namespace {

constexpr std::array<std::string_view, 1> ports{"digits"};

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "alp",
    .ports = ports,
    .accepts = light::is_wide_float,
});

}  // namespace warppack::codecs::alp
