#include "warppack/codecs/light/solo.hpp"
#include "warppack/codecs/sequence/groups.hpp"

namespace warppack::codecs::sequence {

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "sequence",
    .is_formula = true,
    .accepts = light::is_integer,
});

}  // namespace warppack::codecs::sequence
