// A block codes a raw ANS chunk, one segment after another.
#pragma once

#include "warppack/batch/ans_chunk.hpp"
#include "warppack/codecs/ans/device.cuh"

namespace warppack::batch::ans_chunk {

/// The shared memory of `compress` and `decompress`.
inline u32 compress_scratch_bytes() {
  return u32{sizeof(codecs::ans::encode_scratch)} +
         codecs::ans::staging_layout(stage()).total_bytes;
}
inline u32 decompress_scratch_bytes() {
  return codecs::ans::definition.needs(stage()).decode_scratch;
}

template <simt::alignment Known>
WARPPACK_DEVICE simt::basic_flat_view<Known> segment_of(const std::byte* values, u32 chunk_bytes,
                                                        u32 segment) {
  return {const_cast<std::byte*>(values) + segment * segment_bytes,
          segment_size(chunk_bytes, segment)};
}

template <simt::alignment Known>
WARPPACK_DEVICE u32 compress(simt::block block, const chunk& one, std::byte* scratch) {
  namespace ans = codecs::ans;
  const codecs::stage coding = stage();
  std::byte* const staging = scratch + sizeof(ans::encode_scratch);
  u32 size = 0;
  WARPPACK_NO_UNROLL
  for (u32 segment = 0; segment < segment_count(one.size); ++segment) {
    const ans::byte_source<simt::basic_flat_view<Known>> source{
        segment_of<Known>(one.input, one.size, segment)};
    ans::prepare_section(block, coding, source, nullptr, scratch);
    ans::encode_section<simt::space::shared>(block, coding, source, {scratch, staging});
    block.sync();
    const u32 section_bytes = ans::section_bytes({}, coding, source.symbols, staging);
    const u32 at = size;
    size += u32{sizeof(header)} + section_bytes;
    if (size > one.capacity) continue;
    format::tile_writer<Known> writer{one.output, {.enabled = false}};
    if (block.thread() == 0) writer.write(at, simt::words<4>{magic, one.size, section_bytes, 0});
    ans::emit_section(block, coding, source.symbols, staging, writer, at + u32{sizeof(header)});
  }
  return size;
}

/// For a chunk that `measure` has passed, with room for its `chunk_bytes`.
template <simt::alignment Known>
WARPPACK_DEVICE bool decompress(simt::block block, const chunk& one, u32 chunk_bytes,
                                std::byte* scratch) {
  format::tile_reader<Known> reader{one.input, {.enabled = false}};
  u32 at = 0;
  WARPPACK_NO_UNROLL
  for (u32 segment = 0; segment < segment_count(chunk_bytes); ++segment) {
    const codecs::section_place section{
        at + u32{sizeof(header)},
        simt::warp{}.shuffle(load_le<header>(one.input + at).section_bytes, 0)};
    codecs::ans::byte_sink<simt::basic_flat_view<Known>> sink{
        segment_of<Known>(one.output, chunk_bytes, segment)};
    if (!block.all(
            codecs::ans::decode_section(block, stage(), reader, section, nullptr, scratch, sink))) {
      return false;
    }
    at = section.offset + section.size;
  }
  return true;
}

}  // namespace warppack::batch::ans_chunk
