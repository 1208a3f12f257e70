add_executable(warppack-comm-tests
  aborts.cpp
  block_sums.cpp
  failures.cpp
  manual.cpp
  movement.cpp
  plugins.cpp
  ranks.cpp
  reductions.cpp
  ../fibers/scheduler.cpp
  ../support/data.cpp
)
target_include_directories(warppack-comm-tests BEFORE PRIVATE ../fibers .. ../..)
target_link_libraries(warppack-comm-tests PRIVATE warppack::comm GTest::gmock Boost::context)
warppack_set_flags(warppack-comm-tests)
target_compile_options(warppack-comm-tests PRIVATE -fno-strict-aliasing $<$<CONFIG:Release>:-O1>)

# Open MPI is kept to the loopback interface, and leaks at exit.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp
  OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo ASAN_OPTIONS=detect_leaks=0)

function(add_ranks_test name ranks target)
  add_test(NAME ${name} COMMAND ${WARPPACK_MPIEXEC} ${ranks} $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" PROCESSORS ${ranks})
endfunction()

foreach(ranks 1 2 3 4)
  add_ranks_test(comm_${ranks}_ranks ${ranks} warppack-comm-tests --gtest_filter=-*/fibers)
endforeach()
add_ranks_test(comm_3_ranks_on_fibers 3 warppack-comm-tests --gtest_filter=*/fibers)
if(TARGET example-wire-plugin)
  add_ranks_test(example-wire-plugin 2 example-wire-plugin)
endif()
