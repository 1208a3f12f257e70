#pragma once

#include "cli/options.hpp"

namespace warppack::cli {

struct invocation {
  command run = nullptr;
  options given;  ///< Without an input.
  std::vector<std::string> inputs;
  bool is_recursive = false;
};

/// Nothing if the words only ask for help or the version, which it prints. Throws a usage error.
std::optional<invocation> read_command_line(std::vector<std::string> words);

}  // namespace warppack::cli
