target_sources(warppack PRIVATE
  geometry/calls.cpp
  cpu.cpp
  host/gather.cpp
  host/scatter.cpp
  cuda.cpp
  flows/flow.cpp
  flows/frame_source.cpp
  kernels/workspace.cpp
)
if(WARPPACK_HAS_CUDA)
  target_sources(warppack PRIVATE
    flows/external.cpp
    kernels/gather.cu
    kernels/gather_interpreter.cu
    kernels/plain.cu
    kernels/scatter.cu
  )
else()
  target_sources(warppack PRIVATE absent.cpp)
endif()
