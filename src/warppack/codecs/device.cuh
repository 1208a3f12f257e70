// The device half of a codec is a struct `device` in its namespace that is a `device_codec`. A
// whole block makes each call with the same arguments, and the engine puts a barrier after it.
// The engine has summed a tile for its checksum before a decoder sees it.
#pragma once

#include <concepts>

#include "warppack/codecs/light/team.cuh"
#include "warppack/format/tile_io.cuh"

namespace warppack::codecs {

struct device_memory {
  std::byte* scratch;    ///< Shared memory, free again when the call returns.
  std::byte* staging;    ///< Kept until `emit`.
  std::byte* temporary;  ///< Free again when the call returns.
};

/// Where a stage's section lies in its tile.
struct section_place {
  u32 offset;
  u32 size;
};

/// A section in the frame, at any alignment. It is padded.
struct stored_section {
  const std::byte* data;
  u32 size;
};

using any_reader = format::tile_reader<simt::alignment::unknown>;
using any_writer = format::tile_writer<simt::alignment::unknown>;

WARPPACK_DEVICE simt::flat_view view_of(stream values) { return {values.data, values.size}; }

WARPPACK_DEVICE u32 count_of(const step& work) {
  return work.values.size >> light::width_shift(work.stage->input.type);
}

// A codec that needs a whole stream at once is a segment by itself.

/// `encode` fills the ports and sets their sizes, and returns the section's size or `refused`. The
/// section is the start of staging, unless the codec `emits`. Only thread 0's sizes count.
template <class Codec>
concept stream_encoder = requires(step work, device_memory memory) {
  { Codec::encode(simt::block{}, work, memory) } -> std::same_as<u32>;
};

/// `decode` returns false, in any thread, for what is malformed.
template <class Codec>
concept stream_decoder = requires(const step work, stored_section section, std::byte* scratch) {
  { Codec::decode(simt::block{}, work, section, scratch) } -> std::same_as<bool>;
};

/// Once the tile has its place, `emit` writes the section, padded.
template <class Codec>
concept emits = requires(const step work, std::byte* staging, any_writer writer) {
  Codec::emit(simt::block{}, work, staging, writer, section_place{});
};

/// For `needs::moves_last_port`. If that port is stored, `encode` finds its `data` null and sets
/// only its size, `emit_port` writes it, and a decoder finds it at any alignment.
template <class Codec>
concept emits_port = requires(const step work, std::byte* staging, any_writer writer) {
  Codec::emit_port(work, staging, writer, section_place{});
};

/// For `codec::estimate`, with the same result. Only thread 0's counts.
template <class Codec>
concept estimates = requires(const step work, device_memory memory) {
  { Codec::estimate(simt::block{}, work, memory) } -> std::same_as<size_estimate>;
};

// These repeat the codec's `needs`, for kernels that know where streams lie.

template <class Codec>
concept takes_boxes = Codec::takes_boxes;

template <class Codec>
concept has_rare_ports = Codec::has_rare_ports;

template <class Codec>
concept has_shared_table = requires(const step work, std::byte* memory, u64* counters) {
  Codec::survey(simt::block{}, work, memory, counters);
  Codec::make_table(simt::block{}, *work.stage, counters, memory);
};

// Codecs that work on one group at a time join into a chain, which is one segment: a warp takes a
// group through all of them in its registers. Each has as many elements in its first port as in its
// input, unless it `is_source`. T is u32, or u64 if the chain has elements of 8 bytes.

using light::chain_link;
using chain_crew = light::warp_crew<false>;
template <class T>
using chain_values = light::held<T, chain_crew>;

/// `encode_group` replaces the values with its first port's, and returns false, in any lane, to
/// refuse the tile. Elements come with zeros above them.
template <class Codec>
concept group_encoder = requires(const chain_link link, chain_crew crew, chain_values<u32> values) {
  { Codec::section_bytes(link) } -> std::same_as<u32>;
  { Codec::encode_group(crew, link, u32{}, values) } -> std::same_as<bool>;
};

/// `fits` tells one thread whether the sizes are possible. `decode_group` is the reverse of
/// `encode_group`, and may find anything above the elements. The crew has its buffer if
/// `needs::warp_scratch` asks for it, as `uses_buffer` repeats.
template <class Codec>
concept group_decoder = requires(const chain_link link, chain_crew crew, chain_values<u32> values) {
  { Codec::is_source } -> std::convertible_to<bool>;
  { Codec::fits(link) } -> std::same_as<bool>;
  { Codec::uses_buffer(*link.stage) } -> std::same_as<bool>;
  { Codec::decode_group(crew, link, u32{}, values) } -> std::same_as<bool>;
};

/// Before any group is decoded.
template <class Codec>
concept checks_tables = requires(const light::block_team team, const chain_link link) {
  { Codec::check_tables(team, link) } -> std::same_as<bool>;
};

/// For a root, once every group has been written.
template <class Codec>
concept patches = requires(const step work, stored_section section) {
  { Codec::patch(work, section) } -> std::same_as<bool>;
};

/// It has one form in each direction, as its `definition` says.
template <class Codec>
concept device_codec = (stream_encoder<Codec> != group_encoder<Codec>) &&
                       (stream_decoder<Codec> != group_decoder<Codec>);

/// A kernel that knows the width of the tile's words, and where they lie, tells the codecs that
/// have a use for that.
template <class Codec, class Word, field::home Home>
struct typed_form {
  using type = Codec;
};

template <class Codec, class Word, field::home Home>
  requires requires { typename Codec::template typed<Word, Home>; }
struct typed_form<Codec, Word, Home> {
  using type = typename Codec::template typed<Word, Home>;
};

template <class Codec, class Word, field::home Home>
using typed = typename typed_form<Codec, Word, Home>::type;

}  // namespace warppack::codecs
