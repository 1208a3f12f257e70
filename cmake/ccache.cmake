# Compiles through ccache, if it is installed and no other launcher is set.
option(WARPPACK_CCACHE "Use ccache, if it is installed" ON)
find_program(WARPPACK_CCACHE_PROGRAM ccache)
if(NOT WARPPACK_CCACHE OR NOT WARPPACK_CCACHE_PROGRAM OR CMAKE_CXX_COMPILER_LAUNCHER)
  return()
endif()

set(CMAKE_CXX_COMPILER_LAUNCHER ${WARPPACK_CCACHE_PROGRAM})
# nvcc preprocesses once for the host and once for each architecture. ccache would see only one of
# the results, and miss a change to the others, so it goes by the included files instead.
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_DEPEND=1 ${WARPPACK_CCACHE_PROGRAM})

# With CCACHE_BASEDIR, which the Makefile sets, this lets checkouts share their objects.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.>)
