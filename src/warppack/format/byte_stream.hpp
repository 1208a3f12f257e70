// Appending and consuming little-endian fields.
#pragma once

#include <span>
#include <vector>

#include "warppack/core/error.hpp"

namespace warppack::format {

template <class T>
void append(std::vector<std::byte>& bytes, T value) {
  bytes.resize(bytes.size() + sizeof value);
  store_le(bytes.data() + bytes.size() - sizeof value, value);
}

class byte_reader {
 public:
  /// `subject` names what is being read, for the error if it ends too soon.
  byte_reader(std::span<const std::byte> bytes, const char* subject)
      : rest_(bytes), subject_(subject) {}

  bool is_at_end() const { return rest_.empty(); }

  std::span<const std::byte> take(std::size_t count) {
    if (count > rest_.size()) throw error(error_kind::bad_data, subject_, " is malformed");
    const auto taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  template <class T>
  T read() {
    return load_le<T>(take(sizeof(T)).data());
  }

 private:
  std::span<const std::byte> rest_;
  const char* subject_;
};

}  // namespace warppack::format
