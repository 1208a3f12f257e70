#pragma once

#include <gtest/gtest.h>

#include "warppack/core/instruction_sets.hpp"

namespace warppack::test {

/// Runs `check` once with each copy of the CPU's vector code that this machine can run.
template <class Check>
void on_each_instruction_set(Check&& check) {
  with_each_instruction_set([&](const char* name) {
    SCOPED_TRACE(name);
    check();
  });
}

}  // namespace warppack::test
