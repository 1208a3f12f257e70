#include "warppack/io/packed_stream.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "warppack/core/inflater.hpp"

namespace warppack::io {

class packed_stream::decoder {
 public:
  struct step {
    bool ends_part = false;
    const char* damage = nullptr;
  };

  virtual ~decoder() = default;
  /// Drops what it has read from `input`, and what it has written from `room`.
  virtual step run(std::span<const std::byte>& input, std::span<std::byte>& room) = 0;
};

namespace {

constexpr std::string_view zstd_signature = "\x28\xb5\x2f\xfd";
constexpr std::string_view gzip_signature = "\x1f\x8b";

std::string_view first_letters(std::span<const std::byte> bytes, std::size_t most) {
  return {reinterpret_cast<const char*>(bytes.data()), lesser(bytes.size(), most)};
}

class gzip_member_decoder : public packed_stream::decoder {
 public:
  step run(std::span<const std::byte>& input, std::span<std::byte>& room) override {
    const inflater::outcome outcome = inflater_.run(input, room);
    if (outcome == inflater::outcome::damaged) return {.damage = inflater_.complaint()};
    if (outcome != inflater::outcome::ended) return {};
    inflater_.reset();
    return {.ends_part = true};
  }

 private:
  inflater inflater_{inflater::wrapper::gzip};
};

class zstd_frame_decoder : public packed_stream::decoder {
 public:
  zstd_frame_decoder() {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, max_zstd_window_bits);
  }

  step run(std::span<const std::byte>& input, std::span<std::byte>& room) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{room.data(), room.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
    input = input.subspan(from.pos);
    room = room.subspan(to.pos);
    switch (ZSTD_getErrorCode(result)) {
      case ZSTD_error_no_error: return {.ends_part = result == 0};
      case ZSTD_error_memory_allocation: throw std::bad_alloc();
      case ZSTD_error_dictionary_wrong:
        throw error(error_kind::unsupported, "a Zstd frame needs a dictionary; use zstd -d -D");
      case ZSTD_error_frameParameter_windowTooLarge:
        throw error(error_kind::unsupported, "a Zstd frame needs a window of over ",
                    1 << (max_zstd_window_bits - 20), " MiB; use zstd -d --long=31");
      default: return {.damage = ZSTD_getErrorName(result)};
    }
  }

 private:
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx};
};

const char* name_of_part(packed_format format) {
  return format == packed_format::zstd ? "Zstd frame" : "gzip member";
}

}  // namespace

std::optional<packed_format> packed_format_of(std::span<const std::byte> start) {
  const std::string_view letters = first_letters(start, zstd_signature.size());
  if (letters.starts_with(zstd_signature)) return packed_format::zstd;
  if (letters.starts_with(gzip_signature)) return packed_format::gzip;
  return std::nullopt;
}

packed_stream::packed_stream(input_file& file, packed_format format)
    : file_(&file), format_(format), buffer_(256 << 10) {
  if (format == packed_format::zstd) {
    decoder_ = std::make_unique<zstd_frame_decoder>();
  } else {
    decoder_ = std::make_unique<gzip_member_decoder>();
  }
}

packed_stream::~packed_stream() = default;

void packed_stream::fill(std::size_t least) {
  const std::size_t kept = unread_.size();
  if (kept >= least) return;
  if (kept != 0) std::memmove(buffer_.data(), unread_.data(), kept);
  unread_ = std::span(buffer_).first(kept + file_->read(std::span(buffer_).subspan(kept)));
}

/// Returns false at the content's end.
bool packed_stream::start_part() {
  fill(sizeof(u32));
  if (unread_.empty()) return false;
  part_offset_ = file_->position() - unread_.size();
  part_start_ = content_bytes_;
  const bool is_zstd = format_ == packed_format::zstd;
  const std::string_view signature = is_zstd ? zstd_signature : gzip_signature;
  // A file that ends within a signature is cut, and has no mere tail.
  if (signature.starts_with(first_letters(unread_, signature.size()))) {
    ++parts_;
    return true;
  }
  if (is_zstd && unread_.size() >= sizeof(u32) &&
      (load_le<u32>(unread_.data()) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    return true;
  }
  pass_tail();
  return false;
}

/// Tapes and block devices pad a file with zeros.
void packed_stream::pass_tail() {
  bool is_padding = true;
  for (; !unread_.empty(); fill(1)) {
    is_padding &= std::ranges::all_of(unread_, [](std::byte own) { return own == std::byte{}; });
    unread_ = {};
  }
  if (is_padding) return;
  stray_tail_ = concat("what follows byte ", part_offset_, " is no ", name_of_part(format_),
                       ", and is left out (", file_->position() - part_offset_, " bytes)");
}

void packed_stream::decode(std::span<std::byte>& room) {
  fill(1);
  const bool has_file_ended = unread_.empty();
  const std::size_t room_before = room.size();
  const decoder::step made = decoder_->run(unread_, room);
  content_bytes_ += room_before - room.size();
  is_in_part_ = !made.ends_part;
  const bool is_cut = is_in_part_ && has_file_ended && room.size() == room_before;
  if (made.damage == nullptr && !is_cut) return;
  throw error(error_kind::bad_data, "the ", name_of_part(format_), " at byte ", part_offset_,
              made.damage != nullptr ? concat(" is damaged (", made.damage, ')') : " is cut short",
              part_start_ == content_bytes_
                  ? ""
                  : concat(", so bytes ", part_start_, " to ", content_bytes_, " may be wrong"));
}

std::size_t packed_stream::read(std::span<std::byte> to) {
  if (failure_) std::rethrow_exception(failure_);
  std::span room = to;
  try {
    while (!room.empty() && (is_in_part_ || start_part())) decode(room);
  } catch (const error&) {
    if (room.size() == to.size()) throw;
    failure_ = std::current_exception();
  }
  return to.size() - room.size();
}

}  // namespace warppack::io
