#include "warppack/codecs/constant/groups.hpp"
#include "warppack/codecs/light/solo.hpp"

namespace warppack::codecs::constant {

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "constant",
    .is_formula = true,
    .accepts = light::any_dtype,
});

}  // namespace warppack::codecs::constant
