add_library(warppack-comm
  arithmetic.cpp
  budget.cpp
  call.cpp
  coder.cpp
  communicator.cpp
  leg.cpp
  local.cpp
  processor.cpp
  relay.cpp
  session.cpp
  signature.cpp
)
add_library(warppack::comm ALIAS warppack-comm)
set_target_properties(warppack-comm PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME comm)
target_link_libraries(warppack-comm PUBLIC warppack PRIVATE Threads::Threads)
warppack_set_flags(warppack-comm)

if(WARPPACK_HAS_MPI)
  target_sources(warppack-comm PRIVATE mpi.cpp)
  target_link_libraries(warppack-comm PUBLIC MPI::MPI_CXX)
  target_compile_definitions(warppack-comm PUBLIC WARPPACK_HAS_MPI)
endif()
if(WARPPACK_HAS_NCCL)
  target_sources(warppack-comm PRIVATE cuda_processor.cu nccl.cpp watchdog.cu)
  target_link_libraries(warppack-comm PUBLIC warppack::nccl CUDA::cudart_static)
  target_compile_definitions(warppack-comm PUBLIC WARPPACK_HAS_NCCL)
endif()
