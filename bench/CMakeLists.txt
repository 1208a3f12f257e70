include_directories(${PROJECT_SOURCE_DIR})

add_executable(warppack-bench
  array_rig.cpp
  chunks.cpp
  columns.cpp
  columns_suite.cpp
  composed/batch_rows.cpp
  composed/column_rows.cpp
  composed/field_rows.cpp
  composed/halves.cpp
  composed/mixed_batch.cpp
  composed/random_trees.cpp
  composed/stage_streams.cpp
  composed/suite.cpp
  composed/tree_rows.cpp
  corpus.cpp
  differences_suite.cpp
  entropy_suites.cpp
  everyday_suite.cpp
  fields_suite.cpp
  files/link.cpp
  files/suite.cpp
  foreign_suite.cpp
  gather_suite.cpp
  lz4_suites.cpp
  main.cpp
  peers.cpp
  ratio_table.cpp
  report.cpp
  sizes_suite.cpp
  text_suite.cpp
  timed_field.cpp
)
target_link_libraries(warppack-bench PRIVATE
  warppack warppack::blosc warppack::snappy warppack::zlib warppack::zstd CLI11::CLI11
  nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
warppack_set_flags(warppack-bench)

if(WARPPACK_HAS_CUDA)
  target_sources(warppack-bench PRIVATE chained.cu flows/kernels.cu flows/suite.cpp)
  target_link_libraries(warppack-bench PRIVATE CUDA::cudart_static)
  set_property(SOURCE columns_suite.cpp main.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS WARPPACK_HAS_CUDA)
endif()

if(WARPPACK_HAS_CUDA AND TARGET CUDA::cublas)
  target_sources(warppack-bench PRIVATE
    linear/cublas.cpp linear/reference.cpp linear/rig.cpp linear/suite.cpp)
  set_property(SOURCE linear/cublas.cpp main.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS WARPPACK_CUBLAS="${CUDA_cublas_LIBRARY}")
endif()

add_executable(warppack-bench-calls python/calls.cpp)
target_link_libraries(warppack-bench-calls PRIVATE warppack)
warppack_set_flags(warppack-bench-calls)
add_executable(warppack-bench-link python/link.cpp files/link.cpp)
target_link_libraries(warppack-bench-link PRIVATE warppack)
warppack_set_flags(warppack-bench-link)

if(WARPPACK_HAS_CODEGEN)
  warppack_embed_headers(${WARPPACK_GENERATED_DIR}/bench_kernels.inc
    ${PROJECT_SOURCE_DIR} bench/device/kernels.cuh)
  target_sources(warppack-bench PRIVATE
    device/builds.cpp device/mathdx.cpp device/rig.cpp device/suite.cpp)
  target_link_libraries(warppack-bench PRIVATE warppack::codegen)
  set_property(SOURCE main.cpp APPEND PROPERTY COMPILE_DEFINITIONS WARPPACK_HAS_CODEGEN)
endif()

if(WARPPACK_HAS_MPI)
  add_executable(warppack-bench-ranks comm/ranks.cpp corpus.cpp)
  if(WARPPACK_HAS_NCCL)
    target_sources(warppack-bench-ranks PRIVATE comm/kernels.cpp)
  endif()
  target_link_libraries(warppack-bench-ranks PRIVATE warppack warppack::comm)
  warppack_set_flags(warppack-bench-ranks)
  add_dependencies(warppack-bench warppack-bench-ranks)
  target_sources(warppack-bench PRIVATE comm/suite.cpp)
  list(JOIN WARPPACK_MPIEXEC " " mpiexec)
  set_property(SOURCE comm/suite.cpp main.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS WARPPACK_MPIEXEC="${mpiexec}")
  set_property(SOURCE comm/suite.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS WARPPACK_BENCH_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()

# GCC takes an included source for a header, whose classes may not hold private types.
set_source_files_properties(chunks.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(WARPPACK_NVCOMP_ROOTS "" CACHE STRING
  "Folders with nvCOMP's include/ and lib/ or lib64/, one for each version to time")
if(NOT WARPPACK_HAS_CUDA OR NOT WARPPACK_NVCOMP_ROOTS)
  return()
endif()
foreach(root IN LISTS WARPPACK_NVCOMP_ROOTS)
  file(GLOB libraries ${root}/lib*/libnvcomp.so.?)
  if(NOT libraries OR NOT EXISTS ${root}/include/nvcomp.h)
    message(FATAL_ERROR "${root} holds no nvCOMP")
  endif()
  list(GET libraries 0 library)
  list(LENGTH modules index)
  set(module warppack-nvcomp-${index})
  add_library(${module} MODULE nvcomp_module.cpp)
  target_compile_features(${module} PRIVATE cxx_std_20)
  target_include_directories(${module} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${module} SYSTEM PRIVATE ${root}/include ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${module} PRIVATE ${library})
  set_target_properties(${module} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(warppack-bench ${module})
  list(APPEND modules "\"${module}${CMAKE_SHARED_MODULE_SUFFIX}\"")
endforeach()
list(JOIN modules "," modules)
set_property(SOURCE peers.cpp APPEND PROPERTY COMPILE_DEFINITIONS WARPPACK_NVCOMP_MODULES=${modules})
set_target_properties(warppack-bench PROPERTIES BUILD_RPATH $ORIGIN)
