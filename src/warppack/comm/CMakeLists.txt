add_library(warppack-comm STATIC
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

if(WARPPACK_HAS_CUDA)
  # With the other kernels. They need neither MPI nor NCCL.
  target_sources(warppack PRIVATE cuda_processor.cu)
  target_link_libraries(warppack-comm PUBLIC CUDA::cudart_static)
endif()
# In objects of their own, so that a program which calls neither needs neither library.
set_source_files_properties(mpi.cpp nccl.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(WARPPACK_HAS_MPI)
  target_sources(warppack-comm PRIVATE mpi.cpp)
  target_link_libraries(warppack-comm PUBLIC MPI::MPI_CXX)
  target_compile_definitions(warppack-comm PUBLIC WARPPACK_HAS_MPI)
endif()
if(WARPPACK_HAS_NCCL)
  target_sources(warppack PRIVATE watchdog.cu)
  target_sources(warppack-comm PRIVATE nccl.cpp)
  target_link_libraries(warppack-comm PUBLIC warppack::nccl)
  target_compile_definitions(warppack-comm PUBLIC WARPPACK_HAS_NCCL)
endif()
