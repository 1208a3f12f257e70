target_sources(warppack PRIVATE
  calls.cpp
  cpu.cpp
  cpu_gather.cpp
  cpu_scatter.cpp
  cuda.cpp
  flow.cpp
  frame_source.cpp
  workspace.cpp
)
if(WARPPACK_HAS_CUDA)
  target_sources(warppack PRIVATE external.cpp gather.cu gather_interpreter.cu plain.cu scatter.cu)
else()
  target_sources(warppack PRIVATE absent.cpp)
endif()
