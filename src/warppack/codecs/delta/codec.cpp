#include <array>

#include "warppack/codecs/delta/groups.hpp"
#include "warppack/codecs/light/solo.hpp"

namespace warppack::codecs::delta {
namespace {

constexpr std::array<std::string_view, 1> ports{"differences"};

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "delta",
    .ports = ports,
    .accepts = light::any_dtype,
});

}  // namespace warppack::codecs::delta
