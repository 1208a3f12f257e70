#include "warppack/core/instruction_sets.hpp"

#include <hwy/targets.h>

namespace warppack {

void with_each_instruction_set(const std::function<void(const char*)>& visit) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    visit(hwy::TargetName(target));
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace warppack
