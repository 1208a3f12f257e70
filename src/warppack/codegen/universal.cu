// The universal fatbin. A generated function carries all of its own code, so that the linker can
// fit it to the kernel; only what does not depend on a descriptor is here.
#include "warppack/batch/terms.hpp"

// Inline, because a program may add the fatbin once for each of its descriptors.
extern "C" __device__ inline __attribute__((used)) const char* warppack_explain_chunk_status(
    int status) {
  return explain(static_cast<warppack::batch::chunk_status>(status));
}
