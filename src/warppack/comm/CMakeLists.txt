add_library(warppack-comm STATIC
  algorithm/budget.cpp
  algorithm/call.cpp
  algorithm/coder.cpp
  algorithm/leg.cpp
  algorithm/local.cpp
  algorithm/relay.cpp
  algorithm/session.cpp
  algorithm/signature.cpp
  arithmetic.cpp
  communicator.cpp
)
add_library(warppack::comm ALIAS warppack-comm)
set_target_properties(warppack-comm PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME comm)
target_link_libraries(warppack-comm PUBLIC warppack PRIVATE Threads::Threads)
warppack_set_flags(warppack-comm)

# With the other kernels. They need neither MPI nor NCCL.
target_sources(warppack PRIVATE processors/processor.cpp)
if(WARPPACK_HAS_CUDA)
  target_sources(warppack PRIVATE processors/cuda_processor.cu)
  target_link_libraries(warppack-comm PUBLIC CUDA::cudart_static)
endif()
# In objects of their own, so that a program which calls neither needs neither library.
set_source_files_properties(transports/mpi.cpp transports/nccl.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
if(WARPPACK_HAS_MPI)
  target_sources(warppack-comm PRIVATE transports/mpi.cpp)
  target_link_libraries(warppack-comm PUBLIC MPI::MPI_CXX)
  target_compile_definitions(warppack-comm PUBLIC WARPPACK_HAS_MPI)
endif()
if(WARPPACK_HAS_NCCL)
  target_sources(warppack PRIVATE transports/watchdog.cu)
  target_sources(warppack-comm PRIVATE transports/nccl.cpp)
  target_link_libraries(warppack-comm PUBLIC warppack::nccl)
  target_compile_definitions(warppack-comm PUBLIC WARPPACK_HAS_NCCL)
endif()
