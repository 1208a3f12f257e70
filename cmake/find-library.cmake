# Makes the target warppack::<name> if <name>.h and lib<name> are installed. Further arguments are
# folders to look in first.
function(warppack_find_library name)
  find_path(WARPPACK_${name}_INCLUDE ${name}.h HINTS ${ARGN})
  string(REGEX REPLACE "^zlib$" "z;zlib" files ${name})
  find_library(WARPPACK_${name}_LIBRARY NAMES ${files} HINTS ${ARGN})
  if(WARPPACK_${name}_INCLUDE AND WARPPACK_${name}_LIBRARY AND NOT TARGET warppack::${name})
    add_library(warppack::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(warppack::${name} PROPERTIES
      IMPORTED_LOCATION ${WARPPACK_${name}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${WARPPACK_${name}_INCLUDE})
  endif()
endfunction()

# CMake's own target for NVRTC links the driver, without which a program would then not start.
function(warppack_find_cuda_compilers)
  foreach(name nvrtc nvJitLink)
    warppack_find_library(${name} ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_DIR})
  endforeach()
endfunction()

function(warppack_find_nccl)
  warppack_find_library(nccl ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_DIR})
endfunction()

# Only MPI's C interface is used.
macro(warppack_find_mpi)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 QUIET COMPONENTS CXX)
endmacro()
