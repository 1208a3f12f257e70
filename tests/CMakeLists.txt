file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp fuzz/*.cpp)
list(FILTER sources EXCLUDE REGEX "/two_gpus/[^/]*$")
if(NOT WARPPACK_CLI)
  list(FILTER sources EXCLUDE REGEX "/(cli|fuzz)/[^/]*$")
endif()
if(NOT WARPPACK_C)
  list(FILTER sources EXCLUDE REGEX "/capi/[^/]*$")
endif()
if(NOT WARPPACK_HAS_CODEGEN)
  list(FILTER sources EXCLUDE REGEX "/codegen/[^/]*$")
endif()
if(NOT WARPPACK_TOML)
  list(FILTER sources EXCLUDE REGEX "toml_test")
endif()

add_library(warppack-test-harness OBJECT
  conformance/harness.cpp
  conformance/random_case.cpp
  device/harness.cpp
  fibers/scheduler.cpp
  gather/harness.cpp
  linear/harness.cpp
  support/backend.cpp
  support/data.cpp
  support/fiber_backend.cpp
  support/gpu_backend.cpp
  table/harness.cpp
)
# fibers/ comes first, so that device code finds the fibers' warppack/simt/machine.cuh.
target_include_directories(warppack-test-harness BEFORE PUBLIC fibers . ..)
target_link_libraries(warppack-test-harness PUBLIC warppack warppack::blosc warppack::lz4
  warppack::snappy warppack::xxhash warppack::zlib warppack::zstd GTest::gmock Boost::context)
warppack_set_flags(warppack-test-harness)
# Device code reads the same memory at several widths, with barriers between.
target_compile_options(warppack-test-harness PUBLIC -fno-strict-aliasing $<$<CONFIG:Release>:-O1>)

add_executable(warppack-tests ${sources} support/sources.cpp)
target_link_libraries(warppack-tests PRIVATE warppack-test-harness GTest::gmock_main)
warppack_set_flags(warppack-tests)
# Only this file knows where the checkout is, so that ccache can share the others.
set_source_files_properties(support/sources.cpp PROPERTIES
  COMPILE_DEFINITIONS WARPPACK_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
if(WARPPACK_SANITIZE)
  # The kernels run in the harness. Optimising the tests themselves takes longer than it saves.
  target_compile_options(warppack-tests PRIVATE -O0)
endif()

if(WARPPACK_HAS_CUDA)
  # A library of its own, since it must not find the fibers' headers.
  add_library(warppack-test-kernels STATIC gather/flow_launch.cu)
  target_include_directories(warppack-test-kernels PRIVATE .)
  target_link_libraries(warppack-test-kernels PRIVATE warppack CUDA::cudart_static)
  warppack_set_flags(warppack-test-kernels)
  target_link_libraries(warppack-test-harness PUBLIC warppack-test-kernels CUDA::cudart_static)
  target_compile_definitions(warppack-test-harness PUBLIC WARPPACK_HAS_CUDA)
  add_subdirectory(two_gpus)
endif()

if(WARPPACK_TOML)
  target_compile_definitions(warppack-tests PRIVATE WARPPACK_HAS_TOML)
endif()

if(WARPPACK_HAS_CODEGEN)
  warppack_embed_headers(${WARPPACK_GENERATED_DIR}/test_kernel.inc
    ${CMAKE_CURRENT_SOURCE_DIR} device/kernel.cuh)
  target_link_libraries(warppack-test-harness PUBLIC warppack::codegen)
  target_compile_definitions(warppack-test-harness PUBLIC WARPPACK_HAS_CODEGEN)
endif()

if(WARPPACK_C)
  target_link_libraries(warppack-tests PRIVATE warppack::c)
endif()

if(WARPPACK_CLI)
  add_dependencies(warppack-tests warppack-cli)
  target_link_libraries(warppack-tests PRIVATE warppack-commands nlohmann_json::nlohmann_json)
endif()

add_subdirectory(docs)

if(WARPPACK_FUZZ)
  add_subdirectory(fuzz)
endif()

include(GoogleTest)
gtest_discover_tests(warppack-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_FILTER -stress.*)

if(WARPPACK_HAS_MPI)
  add_subdirectory(comm)
endif()

add_test(NAME native_architectures COMMAND
  ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/architectures.cmake)
add_test(NAME codec_names COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cmake/codec-names.sh)
add_test(NAME missing_libraries COMMAND
  ${CMAKE_CURRENT_SOURCE_DIR}/cmake/missing-libraries.sh ${CMAKE_COMMAND})
add_test(NAME fetched_lz4 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cmake/fetched-lz4.sh ${CMAKE_COMMAND})

add_test(NAME installed_package COMMAND
  ${PROJECT_SOURCE_DIR}/scripts/check-install.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
# It is long and takes one core, so it starts first.
set_tests_properties(installed_package PROPERTIES COST 100)
