// The bodies of the two `extern "C"` signatures that codegen/ gives a codec.
#pragma once

#include "warppack/device/codec.cuh"

namespace warppack::device {

/// Every caller stores the size, so that it may be a variable of each thread's or a shared one.
template <class Codec>
WARPPACK_DEVICE void publish_size(std::size_t* to, std::size_t size) {
  *to = size;
  if constexpr (Codec::execution_type::is_block) {
    simt::block{}.sync();
  } else {
    simt::warp{}.sync();
  }
}

/// A null output asks for a capacity that suffices, which is a decompressor's exact size.
template <class Codec>
WARPPACK_DEVICE result run_or_measure(const void* input, std::size_t input_size, void* output,
                                      std::size_t capacity, scratch memory) {
  result made = Codec::run(input, input_size, output, capacity, memory);
  if (output == nullptr && made.status == chunk_status::output_too_small) {
    made.status = chunk_status::ok;
  }
  return made;
}

template <class Codec>
WARPPACK_DEVICE void call_trusting(const void* input, void* output, const std::size_t* input_size,
                                   std::size_t* output_size, u8* shared, u8* global) {
  const result made =
      run_or_measure<Codec>(input, *input_size, output, Codec::max_output_bytes, {shared, global});
  publish_size<Codec>(output_size, made.ok() ? made.size : ~std::size_t{0});
}

template <class Codec>
WARPPACK_DEVICE int call_checked(const void* input, void* output, std::size_t input_size,
                                 std::size_t capacity, std::size_t* output_size, u8* shared,
                                 u8* global) {
  const result made = run_or_measure<Codec>(input, input_size, output, capacity, {shared, global});
  publish_size<Codec>(output_size, made.size);
  return static_cast<int>(made.status);
}

}  // namespace warppack::device
