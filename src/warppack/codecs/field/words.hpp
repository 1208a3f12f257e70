// Elements as unsigned words, for the codecs that predict fields and code their residuals.
#pragma once

#include <type_traits>

#include "warppack/core/dtype.hpp"

/// For a function that calls the lambda that it is given, which nvcc lets only device code do.
#ifdef __CUDACC__
#define WARPPACK_VISITOR __device__ __forceinline__
#else
#define WARPPACK_VISITOR inline
#endif

namespace warppack::codecs::field {

/// The shared memory that any of these codecs needs during a call.
inline constexpr u32 scratch_bytes = 512;

template <class To, class From>
WARPPACK_HOST_DEVICE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// 0, -1, 1, -2 become 0, 1, 2, 3.
template <class Word>
WARPPACK_HOST_DEVICE Word fold_sign(Word word) {
  const auto sign = static_cast<std::make_signed_t<Word>>(word) >> (8 * sizeof word - 1);
  return static_cast<Word>(word << 1 ^ static_cast<Word>(sign));
}

/// Has the length of `fold_sign(word)`, and takes an instruction less.
template <class Word>
WARPPACK_HOST_DEVICE Word as_long_as_folded(Word word) {
  return static_cast<Word>(word ^ word << 1);
}

template <class Word>
WARPPACK_HOST_DEVICE Word unfold_sign(Word word) {
  return static_cast<Word>(word >> 1 ^ (0 - (word & 1)));
}

WARPPACK_HOST_DEVICE constexpr dtype signed_type(u32 bytes) {
  return bytes == 2 ? dtype::i16 : bytes == 4 ? dtype::i32 : dtype::i64;
}

inline bool is_residual_type(dtype type) { return type == signed_type(size_of(type)); }

/// Calls `visit` with a word as wide as `type`, which has 2, 4 or 8 bytes.
template <class Visit>
WARPPACK_VISITOR auto with_word(dtype type, Visit&& visit) {
  if (size_of(type) == 2) return visit(u16{});
  if (size_of(type) == 4) return visit(u32{});
  return visit(u64{});
}

template <class Word>
WARPPACK_HOST_DEVICE Word* words_at(std::byte* bytes) {
  return reinterpret_cast<Word*>(bytes);
}

}  // namespace warppack::codecs::field
