include(FetchContent)

# Uses the installed package, or else the pinned release unless WARPPACK_FETCH forbids it.
macro(warppack_require name debian_package repository tag)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    if(NOT WARPPACK_FETCH)
      message(FATAL_ERROR "${name} was not found and WARPPACK_FETCH is OFF. "
        "On Debian or Ubuntu, install ${debian_package}.")
    endif()
    FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${name})
  endif()
endmacro()

# Lets the plain variables below set the options of what is fetched.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
find_package(Threads REQUIRED)

set(HWY_ENABLE_CONTRIB OFF)
set(HWY_ENABLE_EXAMPLES OFF)
set(HWY_ENABLE_TESTS OFF)
warppack_require(hwy libhwy-dev https://github.com/google/highway.git 1.0.7)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

if(WARPPACK_CLI OR WARPPACK_BENCH)
  warppack_require(CLI11 libcli11-dev https://github.com/CLIUtils/CLI11.git v2.4.2)
  warppack_require(nlohmann_json nlohmann-json3-dev https://github.com/nlohmann/json.git v3.11.3)
endif()

if(WARPPACK_TESTS)
  set(INSTALL_GTEST OFF)
  warppack_require(GTest libgmock-dev https://github.com/google/googletest.git v1.14.0)
  set(Boost_USE_STATIC_LIBS ON)
  find_package(Boost CONFIG REQUIRED COMPONENTS context)
endif()
