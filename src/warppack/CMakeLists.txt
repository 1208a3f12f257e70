add_library(warppack
  core/dtype.cpp
  core/shape.cpp
  core/status.cpp
  core/threads.cpp
  format/checksum.cpp
  format/header.cpp
  format/tiling.cpp
  pipeline/bound.cpp
  pipeline/lower.cpp
  pipeline/parse.cpp
  pipeline/pipeline.cpp
  engine/cpu/decode.cpp
  engine/cpu/encode.cpp
  engine/cpu/light_chain.cpp
  engine/cpu/range.cpp
  engine/cpu/tile_encoder.cpp
  engine/cuda/frame_batch.cpp
  engine/cuda/light_frame.cpp
  engine/cuda/schedule.cpp
  choose/columns.cpp
  choose/fields.cpp
  choose/presets.cpp
  array/bound.cpp
  array/buffers.cpp
  array/cpu.cpp
  array/cuda.cpp
  array/descriptor.cpp
  array/inspect.cpp
  array/many.cpp
  array/reader.cpp
  batch/chunks.cpp
  batch/cpu.cpp
)
add_library(warppack::warppack ALIAS warppack)
add_subdirectory(builder)
add_subdirectory(codecs)
add_subdirectory(gather)
add_subdirectory(io)
add_subdirectory(interop)
add_subdirectory(table)

# Highway has these include themselves, once for each instruction set.
get_target_property(sources warppack SOURCES)
foreach(source IN LISTS sources)
  file(STRINGS ${source} includes_itself REGEX "hwy/foreach_target.h")
  if(includes_itself)
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()

target_compile_features(warppack PUBLIC cxx_std_20)
target_include_directories(warppack PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
  $<BUILD_INTERFACE:${WARPPACK_GENERATED_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(warppack PRIVATE hwy::hwy warppack::lz4 warppack::xxhash Threads::Threads)
set_target_properties(warppack PROPERTIES POSITION_INDEPENDENT_CODE ON)
warppack_set_flags(warppack)

if(WARPPACK_HAS_CUDA)
  target_sources(warppack PRIVATE
    batch/cuda.cu engine/cuda/decode.cu engine/cuda/decode_batch.cu engine/cuda/encode.cu engine/cuda/runtime.cpp)
  # The static runtime loads the driver on first use, so programs start on a machine without one.
  target_link_libraries(warppack PRIVATE CUDA::cudart_static)
  set_source_files_properties(engine/cuda/runtime.cpp PROPERTIES
    COMPILE_DEFINITIONS WARPPACK_OLDEST_ARCHITECTURE=${WARPPACK_OLDEST_ARCHITECTURE})
else()
  target_sources(warppack PRIVATE batch/absent.cpp engine/cuda/absent.cpp)
endif()
