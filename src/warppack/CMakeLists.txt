add_library(warppack
  core/dtype.cpp
  core/instruction_sets.cpp
  core/job_board.cpp
  core/shape.cpp
  core/status.cpp
  core/threads.cpp
  core/watch.cpp
  format/checksum.cpp
  format/header.cpp
  format/tiling.cpp
  pipeline/bound.cpp
  pipeline/lower.cpp
  pipeline/parse.cpp
  pipeline/pipeline.cpp
  engine/cpu/decode.cpp
  engine/cpu/encode.cpp
  engine/cpu/frame_assembly.cpp
  engine/cpu/light_chain.cpp
  engine/cpu/range.cpp
  engine/cpu/tile_encoder.cpp
  engine/cuda/light/frame.cpp
  engine/cuda/route/arena.cpp
  engine/cuda/route/frame_batch.cpp
  engine/cuda/route/hot_router.cpp
  engine/cuda/route/route.cpp
  engine/cuda/route/router.cpp
  engine/cuda/route/subset.cpp
  engine/cuda/route/traits.cpp
  engine/cuda/route/warp_router.cpp
  engine/cuda/route/workspace.cpp
  engine/difference/cpu_decode.cpp
  engine/difference/cpu_encode.cpp
  engine/difference/rows.cpp
  choose/candidates.cpp
  choose/columns.cpp
  choose/fields.cpp
  choose/lossless.cpp
  choose/presets.cpp
  array/bound.cpp
  array/buffers.cpp
  array/cpu.cpp
  array/cuda.cpp
  array/descriptor.cpp
  array/prune.cpp
  array/difference.cpp
  array/inspect.cpp
  array/many.cpp
  array/reader.cpp
  batch/chunks.cpp
  batch/cpu.cpp
  batch/cpu_blosc.cpp
  batch/cpu_deflate.cpp
  batch/cpu_snappy.cpp
  batch/cpu_zstd.cpp
  slice/frame_slicer.cpp
  slice/selection.cpp
  timing/timing.cpp
)
add_library(warppack::warppack ALIAS warppack)
add_subdirectory(backend)
add_subdirectory(builder)
add_subdirectory(codecs)
add_subdirectory(gather)
add_subdirectory(io)
add_subdirectory(interop)
add_subdirectory(linear)
add_subdirectory(stores)
add_subdirectory(table)
if(WARPPACK_HAS_MPI OR WARPPACK_HAS_NCCL OR WARPPACK_PYTHON)
  add_subdirectory(comm)
endif()

target_compile_features(warppack PUBLIC cxx_std_20)
target_include_directories(warppack PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
  $<BUILD_INTERFACE:${WARPPACK_GENERATED_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(warppack PRIVATE hwy::hwy warppack::blosc warppack::lz4 warppack::snappy
  warppack::xxhash warppack::zlib warppack::zstd Threads::Threads)
set_target_properties(warppack PROPERTIES POSITION_INDEPENDENT_CODE ON)
warppack_set_flags(warppack)

if(WARPPACK_HAS_CUDA)
  target_sources(warppack PRIVATE
    batch/cuda.cu
    engine/cuda/kernels/decode.cu
    engine/cuda/kernels/decode_batch.cu
    engine/cuda/kernels/decode_batch_interpreter.cu
    engine/cuda/kernels/decode_batch_mixed_32.cu
    engine/cuda/kernels/decode_batch_mixed_64.cu
    engine/cuda/kernels/decode_interpreter.cu
    engine/cuda/kernels/decode_mixed_32.cu
    engine/cuda/kernels/decode_mixed_64.cu
    engine/cuda/kernels/encode.cu
    engine/cuda/kernels/encode_interpreter.cu
    engine/cuda/kernels/encode_light.cu
    engine/cuda/kernels/encode_matching.cu
    engine/cuda/kernels/encode_survey.cu
    engine/cuda/runtime.cpp
    engine/difference/launch.cu
  )
  # The static runtime loads the driver on first use, so programs start on a machine without one.
  # The shared library hides its copy, so a program that calls CUDA itself gets another.
  target_link_libraries(warppack PRIVATE CUDA::cudart_static
    INTERFACE $<LINK_ONLY:CUDA::cudart_static>)
  set_source_files_properties(engine/cuda/runtime.cpp PROPERTIES
    COMPILE_DEFINITIONS WARPPACK_OLDEST_ARCHITECTURE=${WARPPACK_OLDEST_ARCHITECTURE})
else()
  target_sources(warppack PRIVATE batch/absent.cpp engine/cuda/absent.cpp
    engine/difference/absent.cpp)
endif()

if(BUILD_SHARED_LIBS)
  # The C++ interface is not binary stable, and a wheel's library is not the system's. Each has its
  # own name and symbols, so that two can meet in a process.
  set(version ${PROJECT_VERSION})
  if(SKBUILD)
    string(APPEND version .python)
  endif()
  set_target_properties(warppack PROPERTIES SOVERSION ${version} VISIBILITY_INLINES_HIDDEN ON)
  warppack_export_only(warppack *warppack* WARPPACK_${version})
  # Calls within the library are then direct, as in a static one.
  target_compile_options(warppack PRIVATE
    $<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-fno-semantic-interposition>)
  target_link_options(warppack PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic-functions>)
  # The pool's threads outlive a dlclose.
  target_link_options(warppack PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
endif()

# Two kinds of source are never joined: kernels, which are apart in order to compile side by side,
# and those that Highway has include themselves, once for each instruction set.
get_target_property(sources warppack SOURCES)
foreach(source IN LISTS sources)
  file(STRINGS ${source} includes_itself REGEX "hwy/foreach_target.h")
  if(includes_itself OR source MATCHES "\\.cu$")
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()
