#include "warppack/io/byte_source.hpp"

namespace warppack::io {
namespace {

void require_within(const byte_source& source, u64 offset, u64 count) {
  if (offset > source.size || count > source.size - offset) {
    throw error(error_kind::bad_data, "it is cut short");
  }
}

}  // namespace

std::string byte_source::text_at(u64 offset, u64 count) const {
  require_within(*this, offset, count);
  std::string text(count, '\0');
  read_at(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string_view byte_cursor::take(u64 count) {
  constexpr u64 read_ahead_bytes = 256 << 10;
  const u64 at = position_;
  skip(count);
  if (position_ > buffer_at_ + buffer_.size()) {
    buffer_ = source_->text_at(at, lesser(greater(count, read_ahead_bytes), source_->size - at));
    buffer_at_ = at;
  }
  return std::string_view(buffer_).substr(at - buffer_at_, count);
}

void byte_cursor::skip(u64 count) {
  require_within(*source_, position_, count);
  position_ += count;
}

}  // namespace warppack::io
