target_sources(warppack PRIVATE
  conveyor.cpp
  cpu_executor.cpp
  cpu_steps.cpp
  cuda_executor.cpp
  executor.cpp
  host_pool.cpp
  pinned_ring.cpp
)
if(WARPPACK_HAS_CUDA)
  target_sources(warppack PRIVATE launch.cu)
else()
  target_sources(warppack PRIVATE absent.cpp)
endif()
