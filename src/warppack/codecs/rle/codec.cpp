#include <array>

#include "warppack/codecs/light/solo.hpp"
#include "warppack/codecs/rle/groups.hpp"

namespace warppack::codecs::rle {
namespace {

constexpr std::array<std::string_view, 2> ports{"values", "ends"};
constexpr std::array settings{setting{"limit", 1, format::max_tile_bytes, light::default_limit}};

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "rle",
    .ports = ports,
    .settings = settings,
    .accepts = light::any_dtype,
});

}  // namespace warppack::codecs::rle
