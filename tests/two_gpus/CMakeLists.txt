# A program of its own, since a mock takes the place of the CUDA runtime in it.
add_executable(warppack-two-gpus-tests
  devices_test.cpp mock_cuda.cpp ${PROJECT_SOURCE_DIR}/src/warppack/engine/cuda/runtime.cpp)
target_include_directories(warppack-two-gpus-tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_features(warppack-two-gpus-tests PRIVATE cxx_std_20)
target_compile_definitions(warppack-two-gpus-tests PRIVATE WARPPACK_OLDEST_ARCHITECTURE=75)
target_link_libraries(warppack-two-gpus-tests PRIVATE CUDA::toolkit GTest::gmock_main)
warppack_set_flags(warppack-two-gpus-tests)
add_test(NAME two_gpus COMMAND warppack-two-gpus-tests)
