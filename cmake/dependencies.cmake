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

include(${CMAKE_CURRENT_LIST_DIR}/find-library.cmake)

# For C libraries that install no CMake package. If fetched, they are built from the source
# files named last.
function(warppack_require_c name debian_package repository tag folder)
  warppack_find_library(${name})
  if(TARGET warppack::${name})
    return()
  elseif(NOT WARPPACK_FETCH)
    message(FATAL_ERROR "lib${name} was not found and WARPPACK_FETCH is OFF. "
      "On Debian or Ubuntu, install ${debian_package}.")
  endif()
  enable_language(C)
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${name})
  set(folder ${${name}_SOURCE_DIR}/${folder})
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE sources)
  add_library(warppack-${name} STATIC ${sources})
  add_library(warppack::${name} ALIAS warppack-${name})
  target_include_directories(warppack-${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${folder}>)
  set_target_properties(warppack-${name} PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME ${name})
  install(TARGETS warppack-${name} EXPORT warppack-targets)
  set(WARPPACK_BUILT_LIBRARIES ${WARPPACK_BUILT_LIBRARIES} ${name} PARENT_SCOPE)
endfunction()

warppack_require_c(lz4 liblz4-dev https://github.com/lz4/lz4.git v1.10.0 lib lz4.c lz4hc.c)
warppack_require_c(xxhash libxxhash-dev https://github.com/Cyan4973/xxHash.git v0.8.2 . xxhash.c)

if(WARPPACK_TOML)
  warppack_require(tomlplusplus libtomlplusplus-dev https://github.com/marzer/tomlplusplus.git v3.4.0)
endif()

set(WARPPACK_HAS_CODEGEN OFF)
if(WARPPACK_CODEGEN AND WARPPACK_HAS_CUDA)
  warppack_find_cuda_compilers()
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8 AND TARGET warppack::nvrtc
      AND TARGET warppack::nvJitLink)
    set(WARPPACK_HAS_CODEGEN ON)
  else()
    message(STATUS "warppack: codegen needs CUDA 12.8 or later with NVRTC and nvJitLink; leaving it out")
  endif()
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
