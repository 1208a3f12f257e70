// zlib's decoder, on spans. Only the library's own sources can include this.
#pragma once

#include <zlib.h>

#include <new>
#include <span>

#include "warppack/core/integer.hpp"

namespace warppack {

class inflater {
 public:
  /// As zlib spells them, with the largest window.
  enum class wrapper { none = -MAX_WBITS, zlib = MAX_WBITS, gzip = MAX_WBITS + 16 };
  enum class outcome : u8 { ended, needs_input, needs_room, needs_dictionary, damaged };

  explicit inflater(wrapper around) {
    if (inflateInit2(&stream_, static_cast<int>(around)) != Z_OK) throw std::bad_alloc();
  }
  inflater(const inflater&) = delete;
  inflater& operator=(const inflater&) = delete;
  ~inflater() { inflateEnd(&stream_); }

  /// Begins another stream.
  void reset() { inflateReset(&stream_); }

  /// Drops what it has read from `input`, and what it has written from `room`, which must not be
  /// empty. Both are under 4 GiB.
  outcome run(std::span<const std::byte>& input, std::span<std::byte>& room) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = static_cast<uInt>(room.size());
    // Z_FINISH only spares a stream that ends here the copy of its window.
    const int result = inflate(&stream_, Z_FINISH);
    input = input.last(stream_.avail_in);
    room = room.last(stream_.avail_out);
    switch (result) {
      case Z_STREAM_END: return outcome::ended;
      case Z_OK:
      case Z_BUF_ERROR: return room.empty() ? outcome::needs_room : outcome::needs_input;
      case Z_NEED_DICT: return outcome::needs_dictionary;
      case Z_MEM_ERROR: throw std::bad_alloc();
      default: return outcome::damaged;
    }
  }

  /// zlib's words for the damage.
  const char* complaint() const { return stream_.msg != nullptr ? stream_.msg : "invalid data"; }

 private:
  z_stream stream_{};
};

}  // namespace warppack
