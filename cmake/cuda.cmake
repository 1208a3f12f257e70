# Sets WARPPACK_HAS_CUDA and, with CUDA, WARPPACK_OLDEST_ARCHITECTURE.
set(WARPPACK_HAS_CUDA OFF)
if(NOT WARPPACK_CUDA)
  return()
endif()

# Before 12.1 a kernel's arguments end at 4 KiB, which a plan and a set of windows pass.
find_package(CUDAToolkit 12.1 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  if(NOT WARPPACK_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "WARPPACK_CUDA is ON, but CUDA 12.1 or later was not found. "
      "Put nvcc on the PATH, or set CUDAToolkit_ROOT.")
  endif()
  message(STATUS "warppack: CUDA 12.1 or later was not found; building for the CPU only")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()

if(DEFINED CMAKE_CUDA_ARCHITECTURES)
  # The user's choice stands.
elseif(NOT "$ENV{CUDAARCHS}" STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS} CACHE STRING "CUDA architectures")
elseif(WARPPACK_NATIVE)
  include(${CMAKE_CURRENT_LIST_DIR}/find-architectures.cmake)
  warppack_find_architectures(CMAKE_CUDA_ARCHITECTURES)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    message(STATUS "warppack: found no GPU of sm_75 or later; CUDAARCHS says which to build for")
    set(CMAKE_CUDA_ARCHITECTURES 90)
  endif()
else()
  # Machine code for Turing, Ampere (which Ada runs) and Hopper, and PTX for whatever is newer.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
message(STATUS "warppack: CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES}")
enable_language(CUDA)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
set(WARPPACK_HAS_CUDA ON)

string(REGEX MATCHALL "[0-9]+" architectures "${CMAKE_CUDA_ARCHITECTURES}")
set(WARPPACK_OLDEST_ARCHITECTURE 75)
if(architectures)
  list(SORT architectures COMPARE NATURAL)
  list(GET architectures 0 WARPPACK_OLDEST_ARCHITECTURE)
endif()
