// Handing data from block to block within a launch. Like machine.cuh, it has a twin for fibers.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::simt {

/// Sets a word, and returns what it held.
WARPPACK_DEVICE u32 atomic_swap(u32* word, u32 value) { return atomicExch(word, value); }

/// Goes between writing data and raising a flag, and between seeing the flag and reading the data.
WARPPACK_DEVICE void order_across_blocks() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

}  // namespace warppack::simt
