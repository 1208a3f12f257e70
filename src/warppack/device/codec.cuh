// LZ4 and ANS for the user's own kernel, under nvcc or NVRTC. See docs/kernels.md.
//
//   using unpack = decompressor<algorithm::lz4, dtype::u8, 65536, block<256>>;
//   __shared__ unpack::shared_storage storage;
//   const result made = unpack::run(chunk, chunk_size, output, capacity, {&storage});
#pragma once

#if !defined(_MSC_VER) && __cplusplus < 202002L
#error "warppack needs C++20: compile with -std=c++20"
#endif

#include "warppack/batch/ans_chunk.cuh"
#include "warppack/codecs/lz4/block.cuh"
#include "warppack/device/team_runner.cuh"
#include "warppack/device/visiting.cuh"

namespace warppack::device {

/// Working memory for one warp or block. It holds no state between calls.
struct scratch {
  void* shared;            ///< `shared_bytes` of shared memory, such as a `shared_storage`.
  void* global = nullptr;  ///< `for_each_global_bytes` of memory. Only LZ4's `for_each` needs it.
};

/// Compresses or decompresses one raw chunk per call inside your kernel, under nvcc or NVRTC. Name
/// it through the aliases `compressor` and `decompressor`.
///
/// - `Algorithm` and `Type` are `lz4` with `u8`, `u16` or `u32`, or `ans` with `u8` or a float
///   type.
/// - `MaxChunkBytes` is the largest uncompressed chunk, from 1 byte to 16 MiB.
/// - `Execution` is `warp`, `block` or `block_warps`.
///
/// All threads of the `Execution` must make each call together, with the same arguments, and they
/// get the same result. A call begins and ends with a barrier among them. Inputs and outputs may be
/// in shared or global memory, and must not overlap.
template <algorithm Algorithm, direction Direction, dtype Type, u64 MaxChunkBytes, class Execution>
class codec {
  static constexpr bool is_lz4 = Algorithm == algorithm::lz4;
  static constexpr bool compresses = Direction == direction::compress;

  static_assert(is_lz4 || Algorithm == algorithm::ans, "warppack: the algorithm is lz4 or ans");
  static_assert(compresses || Direction == direction::decompress,
                "warppack: the direction is compress or decompress");
  static_assert(!is_lz4 || takes(Algorithm, Type), "warppack: LZ4 takes u8, u16 or u32");
  static_assert(is_lz4 || takes(Algorithm, Type), "warppack: ANS takes u8 or a float type");
  static_assert(MaxChunkBytes >= 1 && MaxChunkBytes <= batch::max_chunk_bytes,
                "warppack: the maximum chunk size is 1 byte to 16 MiB");
  static_assert(execution<Execution>,
                "warppack: the execution is warp, block<X, Y, Z> or block_warps<N, Complete>");

  static constexpr needs needed{Algorithm, Direction, Type, static_cast<u32>(MaxChunkBytes),
                                Execution::warps};
  static constexpr u32 teams = needed.teams;
  static constexpr u32 team_warps = needed.team_warps;
  static constexpr u32 team_shared_bytes = needed.team_shared_bytes;
  static constexpr u32 float_bytes = batch::ans_chunk::layout::of(Type).float_bytes;

  // Named, because NVRTC takes a generic lambda for host code.
  using workers = team_runner<Execution, teams, team_warps>;
  using team_type = typename workers::team;

 public:
  /// The type that `for_each` passes by default. Floats of 8 and 16 bits are passed as their bits.
  using value_type = decltype(zero_of<Type>());
  /// The threads that make each call.
  using execution_type = Execution;

  /// The largest uncompressed size of a chunk.
  static constexpr u32 max_chunk_bytes = static_cast<u32>(MaxChunkBytes);
  /// An output capacity that is enough for every chunk.
  static constexpr u32 max_output_bytes =
      compresses ? needed.max_compressed_bytes : max_chunk_bytes;
  /// The required alignment of the input: 1 for LZ4 and 16 for ANS.
  static constexpr u32 input_alignment = needed.chunk_alignment;
  /// The required alignment of the output: 1 for LZ4 and 16 for ANS.
  static constexpr u32 output_alignment = needed.chunk_alignment;

  /// The size of `scratch::shared` for each warp or block, which is at most 48 KiB.
  static constexpr u32 shared_bytes = needed.shared_bytes();
  /// The required alignment of `scratch::shared`.
  static constexpr u32 shared_alignment = needs::scratch_alignment;
  /// The size of `scratch::global` for `run`, which is 0.
  static constexpr u32 global_bytes = needed.global_bytes;
  /// The size of `scratch::global` for `for_each`. LZ4 copies from its own output, so it needs this
  /// scratch, which may be in global or shared memory.
  static constexpr u32 for_each_global_bytes =
      is_lz4 && !compresses ? align_up<needs::scratch_alignment>(max_chunk_bytes) : global_bytes;
  /// The required alignment of `scratch::global`.
  static constexpr u32 global_alignment = needs::scratch_alignment;

  /// Storage with the size and alignment of `scratch::shared`. Declare it `__shared__`.
  struct alignas(shared_alignment) shared_storage {
    /// @cond INTERNAL
    u8 bytes[shared_bytes];
    /// @endcond
  };

  /// Compresses or decompresses one chunk. Nothing is written past `capacity`, and a null output
  /// has a capacity of 0.
  WARPPACK_DEVICE static result run(const void* input, std::size_t input_size, void* output,
                                    std::size_t capacity, scratch memory) {
    const auto* const from = static_cast<const std::byte*>(input);
    auto* const to = static_cast<std::byte*>(output);
    const auto work = [&](team_type team, std::byte* shared) {
      const u32 size = agreed(input_size);
      const u32 room = agreed(to == nullptr ? 0 : lesser<std::size_t>(capacity, max_output_bytes));
      if constexpr (compresses) {
        return compress(team, from, size, to, room, shared);
      } else if constexpr (is_lz4) {
        return decompress_lz4(team, from, size, to, room, shared);
      } else {
        return decompress_ans(team, from, size, ans_buffer{to}, room, shared);
      }
    };
    return checked(input, output, memory.shared, /*has_global_scratch=*/true, work);
  }

  /// Returns a chunk's decompressed size. It validates an LZ4 chunk in full, but only the headers
  /// of an ANS chunk. Only a decompressor has this function.
  WARPPACK_DEVICE static result decompressed_size(const void* input, std::size_t input_size,
                                                  scratch memory) {
    static_assert(!compresses, "warppack: only a decompressor has decompressed_size");
    const result made = run(input, input_size, nullptr, 0, memory);
    return made.status == chunk_status::output_too_small ? result{chunk_status::ok, made.size}
                                                         : made;
  }

  /// Decompresses one chunk and calls `visit(index, value)` once for each `Value`, from any thread
  /// and in any order. A `Value` may pack several elements into 4 bytes, as `__half2` does.
  ///
  /// `visit` must not synchronize with other threads. If the result is not ok, it may have received
  /// wrong values, but none from beyond `max_chunk_bytes`.
  template <class Value = value_type, class Visit>
  WARPPACK_DEVICE static result for_each(const void* input, std::size_t input_size, Visit&& visit,
                                         scratch memory) {
    static_assert(!compresses, "warppack: only a decompressor has for_each");
    static_assert(sizeof(Value) == size_of(Type) || (sizeof(Value) == 4 && size_of(Type) < 4),
                  "warppack: a Value is one element, or several in 4 bytes");
    const auto* const from = static_cast<const std::byte*>(input);
    auto* const history = static_cast<std::byte*>(memory.global);
    const visiting_output<Value, Visit> output{visit};
    const auto work = [&](team_type team, std::byte* shared) {
      const u32 size = agreed(input_size);
      if constexpr (is_lz4) {
        const result made = decompress_lz4(team, from, size, history, max_chunk_bytes, shared);
        if (!made.ok()) return made;
        const auto values = output.part(0, made.size);
        simt::for_each_words<4, 4>(
            team, simt::flat_view{history, made.size},
            [&](u32 at, const simt::words<4>& words) { simt::store_clipped(values, at, words); });
        return made;
      } else {
        return decompress_ans(team, from, size, output, max_chunk_bytes, shared);
      }
    };
    const bool has_history = history != nullptr && is_aligned(history, global_alignment);
    return checked(input, nullptr, memory.shared, !is_lz4 || has_history, work);
  }

 private:
  static constexpr auto ans_alignment = simt::alignment::natural;
  using ans_buffer = batch::ans_chunk::buffer_output<ans_alignment>;

  /// A size that the compiler knows to be the same in all lanes, clipped to one that no chunk has.
  WARPPACK_DEVICE static u32 agreed(std::size_t size) {
    constexpr std::size_t clip = 2 * batch::max_chunk_bytes;
    return simt::warp{}.shuffle(static_cast<u32>(size < clip ? size : clip), 0);
  }

  template <class Work>
  WARPPACK_DEVICE static result checked(const void* input, const void* output, void* shared,
                                        bool has_global_scratch, const Work& work) {
    chunk_status verdict = chunk_status::ok;
    if (!is_aligned(input, input_alignment) || !is_aligned(output, output_alignment)) {
      verdict = chunk_status::misaligned;
    }
    if (!simt::is_shared(shared) || !is_aligned(shared, shared_alignment) || !has_global_scratch) {
      verdict = chunk_status::bad_scratch;
    }
    if (!Execution::is_calling()) verdict = chunk_status::wrong_block;
    if (simt::warp{}.ballot(verdict != chunk_status::ok) != 0) return {verdict, 0};

    std::byte* const start = simt::as_shared(shared);
    return workers::run(
        start, [&](team_type team) { return work(team, start + team.number * team_shared_bytes); });
  }

  WARPPACK_DEVICE static result fitted(u32 size, u32 capacity) {
    return {size <= capacity ? chunk_status::ok : chunk_status::output_too_small, size};
  }

  WARPPACK_DEVICE static result judged(codecs::matching::expansion made, u32 capacity) {
    if (!made.sound) return {chunk_status::malformed, 0};
    if (made.size > max_chunk_bytes) return {chunk_status::too_large, 0};
    return fitted(made.size, capacity);
  }

  WARPPACK_DEVICE static result compress(team_type team, const std::byte* input, u32 size,
                                         std::byte* output, u32 capacity, std::byte* shared) {
    if (size > max_chunk_bytes) return {chunk_status::too_large, 0};
    if constexpr (is_lz4) {
      constexpr auto layout = matcher_for(team_warps, max_chunk_bytes);
      return fitted(codecs::lz4::encode_block(team, {input, size, size_of(Type)}, output, capacity,
                                              shared, layout),
                    capacity);
    } else {
      const batch::ans_chunk::writer<ans_alignment, false> writer{output};
      return fitted(batch::ans_chunk::compress<float_bytes, team_warps, max_chunk_bytes>(
                        team, input, size, writer, capacity, shared),
                    capacity);
    }
  }

  WARPPACK_DEVICE static result decompress_lz4(team_type team, const std::byte* input, u32 size,
                                               std::byte* output, u32 capacity, std::byte* shared) {
    if (size > codecs::lz4::max_block_bytes) return {chunk_status::malformed, 0};
    return judged(codecs::lz4::decode_block(team, input, size, output, capacity, shared), capacity);
  }

  template <class Output>
  WARPPACK_DEVICE static result decompress_ans(team_type team, const std::byte* input, u32 size,
                                               const Output& output, u32 capacity,
                                               std::byte* shared) {
    const auto measured = batch::ans_chunk::layout{float_bytes}.measure(
        batch::ans_chunk::header_reader<ans_alignment>{input}, size);
    const simt::warp lanes;
    const result made =
        judged({lanes.ballot(measured.sound) != 0, lanes.shuffle(measured.size, 0)}, capacity);
    if (!made.ok()) return made;
    const bool sound = batch::ans_chunk::decompress<float_bytes, ans_alignment, team_warps>(
        team, input, made.size, output, shared, {team.number, teams});
    return sound ? made : result{chunk_status::malformed, 0};
  }
};

/// A `codec` that compresses.
template <algorithm Algorithm, dtype Type, u64 MaxChunkBytes, class Execution>
using compressor = codec<Algorithm, direction::compress, Type, MaxChunkBytes, Execution>;

/// A `codec` that decompresses.
template <algorithm Algorithm, dtype Type, u64 MaxChunkBytes, class Execution>
using decompressor = codec<Algorithm, direction::decompress, Type, MaxChunkBytes, Execution>;

}  // namespace warppack::device
