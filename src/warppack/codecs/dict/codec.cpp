#include <array>

#include "warppack/codecs/dict/groups.hpp"
#include "warppack/codecs/light/solo.hpp"

namespace warppack::codecs::dict {
namespace {

constexpr std::array<std::string_view, 2> ports{"codes", "values"};
constexpr std::array settings{setting{"limit", 1, format::max_tile_bytes, light::default_limit}};

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "dict",
    .ports = ports,
    .settings = settings,
    .accepts = light::any_dtype,
});

}  // namespace warppack::codecs::dict
