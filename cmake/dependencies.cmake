# Uses each library that is installed, and downloads a pinned release of each that is not.
include(FetchContent)
include(${CMAKE_CURRENT_LIST_DIR}/find-library.cmake)
find_package(Threads REQUIRED)

set(WARPPACK_FETCHED "")
set(for_apt "")
set(for_conda "")

# FetchContent's own failure is pages of git's output, with no word of what to do instead.
function(warppack_can_fetch result name repository)
  string(TOUPPER ${name} upper)
  string(TOLOWER ${name} lower)
  set(${result} ${WARPPACK_FETCH} PARENT_SCOPE)
  # A project that includes this one may have declared another source.
  if(NOT WARPPACK_FETCH OR NOT PROJECT_IS_TOP_LEVEL OR FETCHCONTENT_SOURCE_DIR_${upper}
      OR EXISTS ${FETCHCONTENT_BASE_DIR}/${lower}-src/.git)
    return()
  endif()
  execute_process(COMMAND git ls-remote ${repository} HEAD
    TIMEOUT 20 RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

macro(warppack_obtain name debian_package conda_package github_project tag)
  warppack_can_fetch(can_fetch ${name} https://github.com/${github_project}.git)
  if(can_fetch)
    message(STATUS "warppack: ${debian_package} is not installed; using ${github_project} ${tag}")
    FetchContent_Declare(${name} SYSTEM
      GIT_REPOSITORY https://github.com/${github_project}.git GIT_TAG ${tag} GIT_SHALLOW ON
      ${ARGN})
    list(APPEND WARPPACK_FETCHED ${name})
  else()
    string(APPEND for_apt " ${debian_package}")
    string(APPEND for_conda " ${conda_package}")
  endif()
endmacro()

macro(warppack_require name)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    warppack_obtain(${ARGV})
  endif()
endmacro()

# For C libraries that may install no CMake package. A download is compiled below, and not by its own
# build, which would add programs and install rules.
macro(warppack_require_c name)
  warppack_find_library(${name})
  if(NOT TARGET warppack::${name})
    warppack_obtain(${ARGV} SOURCE_SUBDIR no-such-folder)
  endif()
endmacro()

warppack_require(hwy libhwy-dev libhwy google/highway 1.0.7)
warppack_require_c(lz4 liblz4-dev lz4-c lz4/lz4 v1.10.0)
warppack_require_c(xxhash libxxhash-dev xxhash Cyan4973/xxHash v0.8.2)
warppack_require_c(zstd libzstd-dev zstd facebook/zstd v1.5.7)
warppack_require_c(zlib zlib1g-dev zlib madler/zlib v1.3.1)
warppack_require_c(snappy libsnappy-dev snappy google/snappy 1.2.2)
warppack_require_c(blosc libblosc-dev blosc Blosc/c-blosc v1.21.5)
warppack_require(nlohmann_json nlohmann-json3-dev nlohmann_json nlohmann/json v3.11.3)
if(WARPPACK_TOML)
  warppack_require(tomlplusplus libtomlplusplus-dev tomlplusplus marzer/tomlplusplus v3.4.0)
endif()
if(WARPPACK_CLI OR WARPPACK_BENCH)
  warppack_require(CLI11 libcli11-dev cli11 CLIUtils/CLI11 v2.4.2)
endif()
if(WARPPACK_TESTS)
  warppack_require(GTest libgmock-dev gmock google/googletest v1.14.0)
  option(Boost_USE_STATIC_LIBS "So that the tests run on a machine without Boost" ON)
  find_package(Boost CONFIG REQUIRED COMPONENTS context)
endif()

if(for_apt)
  set(reason "git could not download them from github.com")
  if(NOT WARPPACK_FETCH)
    set(reason "WARPPACK_FETCH is OFF")
  endif()
  message(FATAL_ERROR "warppack needs libraries that are not installed, and ${reason}. "
    "On Debian or Ubuntu:\n  sudo apt install${for_apt}\n"
    "Or in a conda environment:\n  conda install -c conda-forge${for_conda}")
endif()

# What is downloaded becomes a part of libwarppack.
block(PROPAGATE lz4_SOURCE_DIR xxhash_SOURCE_DIR zstd_SOURCE_DIR zlib_SOURCE_DIR snappy_SOURCE_DIR
    blosc_SOURCE_DIR)
  # Lets plain variables set their options.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  if(BUILD_SHARED_LIBS)
    set(HWY_ENABLE_INSTALL OFF)
  endif()
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_UNITY_BUILD OFF)
  set(HWY_ENABLE_CONTRIB OFF)
  set(HWY_ENABLE_EXAMPLES OFF)
  set(HWY_ENABLE_TESTS OFF)
  set(INSTALL_GTEST OFF)
  FetchContent_MakeAvailable(${WARPPACK_FETCHED})
endblock()

macro(warppack_build_c name folder)
  enable_language(C)
  set(sources ${ARGN})
  list(TRANSFORM sources PREPEND ${folder}/)
  add_library(warppack-${name} STATIC ${sources})
  add_library(warppack::${name} ALIAS warppack-${name})
  # Only its own headers, since LZ4's folder also has an old xxhash.h.
  file(GLOB headers ${folder}/${name}*.h)
  file(COPY ${headers} DESTINATION ${WARPPACK_GENERATED_DIR}/${name})
  target_include_directories(warppack-${name} SYSTEM PUBLIC
    $<BUILD_INTERFACE:${WARPPACK_GENERATED_DIR}/${name}>)
  set_target_properties(warppack-${name} PROPERTIES
    EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  if(NOT BUILD_SHARED_LIBS AND NOT SKBUILD)
    install(TARGETS warppack-${name} EXPORT warppack-targets)
  endif()
endmacro()

if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
if(lz4 IN_LIST WARPPACK_FETCHED)
  warppack_build_c(lz4 ${lz4_SOURCE_DIR}/lib lz4.c lz4frame.c lz4hc.c xxhash.c)
  target_compile_definitions(warppack-lz4 PRIVATE XXH_NAMESPACE=LZ4_)
endif()
if(xxhash IN_LIST WARPPACK_FETCHED)
  warppack_build_c(xxhash ${xxhash_SOURCE_DIR} xxhash.c)
endif()
if(zstd IN_LIST WARPPACK_FETCHED)
  set(folder ${zstd_SOURCE_DIR}/lib)
  file(GLOB files RELATIVE ${folder} ${folder}/common/*.c ${folder}/*compress/*.c)
  warppack_build_c(zstd ${folder} ${files})
  target_compile_definitions(warppack-zstd PRIVATE ZSTD_DISABLE_ASM)
endif()
if(zlib IN_LIST WARPPACK_FETCHED)
  warppack_build_c(zlib ${zlib_SOURCE_DIR} adler32.c compress.c crc32.c deflate.c inffast.c inflate.c
    inftrees.c trees.c uncompr.c zutil.c)
  file(COPY ${zlib_SOURCE_DIR}/zconf.h DESTINATION ${WARPPACK_GENERATED_DIR}/zlib)
endif()
if(snappy IN_LIST WARPPACK_FETCHED)
  warppack_build_c(snappy ${snappy_SOURCE_DIR}
    snappy.cc snappy-c.cc snappy-sinksource.cc snappy-stubs-internal.cc)
  block()
    set(HAVE_SYS_UIO_H_01 0)
    if(UNIX)
      set(HAVE_SYS_UIO_H_01 1)
    endif()
    configure_file(${snappy_SOURCE_DIR}/snappy-stubs-public.h.in
      ${WARPPACK_GENERATED_DIR}/snappy/snappy-stubs-public.h)
  endblock()
  target_compile_features(warppack-snappy PRIVATE cxx_std_11)
  target_compile_definitions(warppack-snappy PRIVATE
    "$<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:HAVE_BUILTIN_CTZ;HAVE_BUILTIN_EXPECT>")
endif()
if(blosc IN_LIST WARPPACK_FETCHED)
  warppack_build_c(blosc ${blosc_SOURCE_DIR}/blosc
    bitshuffle-generic.c blosc.c blosclz.c fastcopy.c shuffle.c shuffle-generic.c)
  target_compile_definitions(warppack-blosc PRIVATE HAVE_LZ4 HAVE_SNAPPY HAVE_ZLIB HAVE_ZSTD)
  target_link_libraries(warppack-blosc PRIVATE
    warppack::lz4 warppack::snappy warppack::zlib warppack::zstd Threads::Threads)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    target_sources(warppack-blosc PRIVATE
      ${blosc_SOURCE_DIR}/blosc/bitshuffle-sse2.c ${blosc_SOURCE_DIR}/blosc/shuffle-sse2.c)
    target_compile_definitions(warppack-blosc PRIVATE SHUFFLE_SSE2_ENABLED)
  endif()
endif()
