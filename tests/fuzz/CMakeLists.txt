file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_test.cpp$")
add_executable(warppack-fuzz
  ../support/fiber_backend.cpp
  ../conformance/harness.cpp
  ../conformance/random_case.cpp
  ../fibers/scheduler.cpp
  ../support/backend.cpp
  ../support/data.cpp
  ../support/gpu_backend.cpp
  ../table/harness.cpp
  ${sources}
)
target_include_directories(warppack-fuzz BEFORE PRIVATE ../fibers ..)
target_link_libraries(warppack-fuzz PRIVATE warppack-commands warppack::blosc warppack::lz4
  warppack::snappy warppack::zlib warppack::zstd GTest::gmock Boost::context)
warppack_set_flags(warppack-fuzz)
target_compile_options(warppack-fuzz PRIVATE -fno-strict-aliasing)
target_link_options(warppack-fuzz PRIVATE -fsanitize=fuzzer)

# The order of fibers is no path of the input's, and in kernels every thread repeats each comparison.
set_source_files_properties(../fibers/scheduler.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
set_source_files_properties(../support/fiber_backend.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp,stack-depth)
