// A group of warps codes a raw ANS chunk, one segment after another. `FloatBytes` is as in
// `layout`.
#pragma once

#include "warppack/batch/ans_chunk.hpp"
#include "warppack/codecs/ans/block.cuh"
#include "warppack/codecs/ans/bytes.cuh"
#include "warppack/codecs/float_split/exponents.cuh"

namespace warppack::batch::ans_chunk {

// What `ans` reads and writes through. These are a tile's reader and writer, less the checksum.

template <simt::alignment Known>
struct reader {
  struct no_checksum {
    template <class Words>
    WARPPACK_DEVICE void add(u32, const Words&) const {}
  };

  const std::byte* tile;
  no_checksum checksum = {};

  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> fetch(std::size_t offset) const {
    return simt::load<Count, Known>(tile + offset);
  }
  template <u32 Count>
  WARPPACK_DEVICE simt::words<Count> read(u32 offset) const {
    return fetch<Count>(offset);
  }
  template <class Group>
  WARPPACK_DEVICE void cover(Group, u32, u32) const {}
};

template <simt::alignment Known, bool IsGlobal>
struct writer {
  std::byte* chunk;

  WARPPACK_DEVICE void write(u32 offset, const simt::words<4>& value) const {
    if constexpr (Known == simt::alignment::natural && IsGlobal) {
      simt::store_streaming<4>(chunk + offset, value.at);
    } else {
      simt::store<Known>(chunk + offset, value);
    }
  }
  template <class Group>
  WARPPACK_DEVICE void copy(Group group, u32 offset, simt::flat_view from) const {
    simt::for_each_words<4, 2>(
        group, from, [&](u32 at, const simt::words<4>& value) { write(offset + at, value); });
  }
};

template <u32 FloatBytes>
struct float_unit {
  using type = codecs::float_split::wide_float<FloatBytes>;
};
template <>
struct float_unit<1> {
  using type = codecs::float_split::fp8_pair;
};

template <u32 FloatBytes, simt::alignment Known>
WARPPACK_DEVICE auto source_of(simt::basic_flat_view<Known> values,
                               [[maybe_unused]] std::byte* mantissas) {
  using view = simt::basic_flat_view<Known>;
  if constexpr (FloatBytes == 0) {
    return codecs::ans::byte_source<view>{values};
  } else {
    using unit = typename float_unit<FloatBytes>::type;
    return codecs::float_split::exponent_source<unit, view, Known>{values, mantissas};
  }
}

template <u32 FloatBytes, class View, class Reader>
WARPPACK_DEVICE auto sink_of(View values, [[maybe_unused]] Reader& from,
                             [[maybe_unused]] u32 mantissas) {
  if constexpr (FloatBytes == 0) {
    return codecs::ans::byte_sink<View>{values};
  } else {
    using unit = typename float_unit<FloatBytes>::type;
    return codecs::float_split::exponent_sink<unit, View, Reader>{values, from, mantissas};
  }
}

/// Returns the chunk's size. If that is more than `capacity`, it is a size that suffices, and
/// nothing was written past the capacity. `size` is at most `MostBytes`, and `scratch` is as
/// `compress_scratch_bytes` says for that and the group's `Warps`.
template <u32 FloatBytes, u32 Warps, u32 MostBytes, simt::alignment Known, bool IsGlobal,
          class Group>
WARPPACK_DEVICE u32 compress(Group group, const std::byte* input, u32 size,
                             writer<Known, IsGlobal> out, u32 capacity, std::byte* scratch) {
  namespace ans = codecs::ans;
  constexpr layout form{FloatBytes};
  constexpr ans::parameters coding = form.coding(MostBytes);
  std::byte* const staging = scratch + sizeof(ans::encode_scratch);
  u32 end = 0;
  WARPPACK_NO_UNROLL
  for (u32 segment = 0; segment < form.segment_count(size); ++segment) {
    const simt::basic_flat_view<Known> values{
        const_cast<std::byte*>(input) + segment * form.segment_bytes(),
        form.segment_size(size, segment)};
    const u32 start = end;
    const u32 body = start + u32{sizeof(header)};
    const u32 section = body + form.section_at(values.size);
    if constexpr (FloatBytes != 0) {
      // Mantissas go straight to the output while the exponents are encoded.
      if (section > capacity) return form.bound(size);
      const u32 padding = body + form.parts(values.size).mantissa_bytes + group.thread();
      if (padding < section) out.chunk[padding] = {};
    }
    const auto source = source_of<FloatBytes>(values, FloatBytes == 0 ? nullptr : out.chunk + body);
    ans::prepare_section(group, coding, source, nullptr, scratch);

    constexpr bool takes_turns = Warps < coding.stream_count(coding.capacity);
    if constexpr (takes_turns) {
      end = section + ans::write_section_in_turns(group, coding, source, scratch, staging, out,
                                                  section, capacity);
    } else {
      ans::encode_section<simt::space::shared>(group, coding, source, scratch, staging);
      group.sync();
      end = section + ans::section_bytes(group.own_warp(), coding, source.symbols, staging);
    }
    if (end > capacity) continue;
    if (group.thread() == 0) out.write(start, {magic, size, end - body, FloatBytes});
    if constexpr (!takes_turns) {
      ans::emit_section(group, coding, source.symbols, staging, out, section);
    }
  }
  return end;
}

/// Gives `decompress` the view of a segment's place in a buffer.
template <simt::alignment Known>
struct buffer_output {
  std::byte* data;

  WARPPACK_DEVICE simt::basic_flat_view<Known> part(u32 offset, u32 size) const {
    return {data + offset, size};
  }
};

template <simt::alignment Known>
struct header_reader {
  const std::byte* chunk;

  WARPPACK_DEVICE header operator()(u32 offset) const {
    const auto [at] = simt::load<4, Known>(chunk + offset);
    return {at[0], at[1], at[2], at[3]};
  }
};

/// Which segments a group decodes, when several groups share a chunk.
struct share {
  u32 own = 0;
  u32 groups = 1;
};

/// For a chunk that `measure` has passed, with room for its `chunk_bytes`. `scratch` is as
/// `decompress_scratch_bytes` says for the group's `Warps`. Ends with a barrier.
template <u32 FloatBytes, simt::alignment Known, u32 Warps, class Group, class Output>
WARPPACK_DEVICE bool decompress(Group group, const std::byte* input, u32 chunk_bytes,
                                const Output& output, std::byte* scratch, share among = {}) {
  constexpr layout form{FloatBytes};
  reader<Known> from{input};
  u32 end = 0;
  WARPPACK_NO_UNROLL
  for (u32 segment = 0; segment < form.segment_count(chunk_bytes); ++segment) {
    const u32 body = end + u32{sizeof(header)};
    end = body + simt::warp{}.shuffle(header_reader<Known>{input}(end).body_bytes, 0);
    if (segment % among.groups != among.own) continue;
    const u32 size = form.segment_size(chunk_bytes, segment);
    const u32 section = body + form.section_at(size);
    auto sink = sink_of<FloatBytes>(output.part(segment * form.segment_bytes(), size), from, body);
    const bool sound =
        codecs::ans::decode_section(group, form.coding(), from, section, end - section, nullptr,
                                    scratch, lesser(Warps, form.streams()), sink);
    // The ballot tells the compiler that the lanes leave the loop together.
    if (simt::warp{}.ballot(group.all(sound)) == 0) return false;
  }
  return true;
}

}  // namespace warppack::batch::ans_chunk
