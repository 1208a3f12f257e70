// Bytes that can be read at any offset: a file, or what a .wpk file was made of.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "warppack/core/error.hpp"

namespace warppack::io {

struct byte_source {
  u64 size;
  /// Is asked only for bytes below `size`.
  std::function<void(u64 offset, std::span<std::byte> to)> read_at;

  /// Throws bad data if they pass the end.
  std::string text_at(u64 offset, u64 count) const;
  /// Up to `count` bytes.
  std::string start(u64 count) const { return text_at(0, lesser(count, size)); }
};

/// Reads a source's fields one after another, through a buffer. Passing its end throws bad data.
class byte_cursor {
 public:
  byte_cursor(const byte_source& source, u64 offset) : source_(&source) { skip(offset); }

  /// The result lasts until the next call.
  std::string_view take(u64 count);
  void skip(u64 count);
  template <class T>
  T read() {
    return load_le<T>(reinterpret_cast<const std::byte*>(take(sizeof(T)).data()));
  }

  u64 position() const { return position_; }

 private:
  const byte_source* source_;
  u64 position_ = 0;
  u64 buffer_at_ = 0;
  std::string buffer_;
};

}  // namespace warppack::io
