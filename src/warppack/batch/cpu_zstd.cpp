#include <zstd.h>
#include <zstd_errors.h>

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "warppack/batch/cpu_coders.hpp"
#include "warppack/core/host_bytes.hpp"

namespace warppack::batch::cpu {
namespace {

/// What the headers of a chunk's frames and blocks say. libzstd's own calls for that would take
/// legacy frames, and refuse the largest windows.
class zstd_survey {
 public:
  /// The descriptor of a window that holds any chunk, and that libzstd takes everywhere.
  static constexpr u8 ample_window = (30 - 10) << 3;

  chunk_status status = chunk_status::malformed;
  bool is_size_stated = true;
  u64 stated_bytes = 0;
  /// What the blocks could hold.
  u64 most_bytes = 0;
  /// Where the descriptors of more than an ample window lie.
  std::vector<u64> huge_windows;

  explicit zstd_survey(const chunk& one) : input_(one.input, one.size) {
    do {
      status = take_frame();
    } while (status == chunk_status::ok && at_ < input_.size());
  }

 private:
  bool is_cut() const { return at_ > input_.size(); }

  /// A little-endian number of up to 8 bytes, or 0 past the chunk's end.
  u64 take(u32 bytes) {
    u64 value = 0;
    at_ += bytes;
    if (!is_cut() && bytes != 0) std::memcpy(&value, &input_[at_ - bytes], bytes);
    return value;
  }

  chunk_status take_frame() {
    const u64 magic = take(4);
    if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
      const u64 size = take(4);
      at_ += size;
      return is_cut() ? chunk_status::malformed : chunk_status::ok;
    }
    constexpr u64 has_checksum = 0x04, reserved = 0x08, has_no_window = 0x20;
    const u64 flags = take(1);
    if (magic != ZSTD_MAGICNUMBER || (flags & reserved) != 0) return chunk_status::malformed;
    if ((flags & has_no_window) == 0 && take(1) > ample_window) huge_windows.push_back(at_ - 1);
    const u64 dictionary = take(std::array{0U, 1U, 2U, 4U}[flags & 3]);
    const u32 width = std::array{(flags & has_no_window) != 0 ? 1U : 0U, 2U, 4U, 8U}[flags >> 6];
    const u64 size = take(width) + (width == 2 ? 256 : 0);
    if (is_cut()) return chunk_status::malformed;
    if (dictionary != 0) return chunk_status::needs_dictionary;
    if (size > max_chunk_bytes - stated_bytes) return chunk_status::too_large;
    stated_bytes += size;
    is_size_stated &= width != 0;
    if (!take_blocks()) return chunk_status::malformed;
    if ((flags & has_checksum) != 0) at_ += 4;
    return is_cut() ? chunk_status::malformed : chunk_status::ok;
  }

  bool take_blocks() {
    constexpr u64 repeated = 1, compressed = 2;
    for (bool is_last = false; !is_last;) {
      const u64 header = take(3);
      const u64 kind = header >> 1 & 3;
      const u64 size = header >> 3;
      if (is_cut() || kind > compressed || size > ZSTD_BLOCKSIZE_MAX) return false;
      is_last = (header & 1) != 0;
      at_ += kind == repeated ? 1 : size;
      most_bytes += kind == compressed ? ZSTD_BLOCKSIZE_MAX : size;
    }
    return true;
  }

  std::span<const std::byte> input_;
  u64 at_ = 0;
};

class zstd_decoder {
 public:
  zstd_decoder() {
    if (context_ == nullptr) throw std::bad_alloc();
  }

  verdict decode(const chunk& one, chunk_task task) {
    const zstd_survey survey(one);
    if (survey.status != chunk_status::ok) return {survey.status};
    if (survey.is_size_stated) {
      const verdict stated = verdict::of_size(survey.stated_bytes);
      if (task == chunk_task::measure || stated.size > one.capacity) return stated;
      return run(acceptable(one, survey), {one.output, stated.size}).value_or(verdict{});
    }

    const auto input = acceptable(one, survey);
    const u64 most = lesser(survey.most_bytes, max_chunk_bytes);
    if (one.capacity != 0) {
      const auto made = run(input, {one.output, lesser<u64>(one.capacity, most)});
      if (made) return *made;
    }
    // Only all of the output tells its size.
    if (spill_ == nullptr) spill_ = make_host_bytes(max_chunk_bytes);
    const auto made = run(input, {spill_.get(), most});
    if (!made) return survey.most_bytes > most ? verdict{chunk_status::too_large} : verdict{};
    if (made->size != 0 && made->size <= one.capacity) {
      std::memcpy(one.output, spill_.get(), made->size);
    }
    return *made;
  }

 private:
  /// The chunk, or a copy of it with smaller windows.
  std::span<const std::byte> acceptable(const chunk& one, const zstd_survey& survey) {
    if (survey.huge_windows.empty()) return {one.input, one.size};
    copy_.assign(one.input, one.input + one.size);
    for (const u64 at : survey.huge_windows) copy_[at] = std::byte{zstd_survey::ample_window};
    return copy_;
  }

  /// Nothing if it ran out of room.
  std::optional<verdict> run(std::span<const std::byte> input, std::span<std::byte> room) {
    std::byte nowhere{};  // libzstd refuses some empty blocks if their output is null.
    const std::size_t result =
        ZSTD_decompressDCtx(context_.get(), room.empty() ? &nowhere : room.data(), room.size(),
                            input.data(), input.size());
    if (ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall) return std::nullopt;
    return ZSTD_isError(result) != 0 ? verdict{} : verdict::of_size(result);
  }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx};
  host_bytes spill_;
  std::vector<std::byte> copy_;
};

}  // namespace

chunk_coder make_zstd_decoder() {
  return [decoder = std::make_shared<zstd_decoder>()](const chunk& one, chunk_task task) {
    return decoder->decode(one, task);
  };
}

}  // namespace warppack::batch::cpu
