#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace warppack::test {

/// Runs `check` once with each copy of the CPU's vector code that this machine can run.
template <class Check>
void on_each_instruction_set(Check&& check) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace warppack::test
