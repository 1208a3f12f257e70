#include "warppack/builder/toml.hpp"
#include "warppack/core/error.hpp"

namespace warppack {

pipeline_builder load_toml(std::string_view /*text*/, std::string_view file_name) {
  throw error(error_kind::usage, file_name,
              ": this warppack was built without TOML; give the pipeline as a line, or build with "
              "WARPPACK_TOML=ON");
}

}  // namespace warppack
