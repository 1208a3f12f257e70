// Comparing decoded values, as they come, with an original: bit for bit, or within their bound.
#pragma once

#include "cli/progress.hpp"
#include "warppack/io/wpk_reader.hpp"

namespace warppack::cli {

class comparison {
 public:
  comparison(const std::string& path, progress& shown) : original_(path), shown_(&shown) {}

  /// The next values are this frame's.
  void begin_frame(const io::wpk_item& item);
  /// With `values` null, passes over `bytes` bytes.
  void advance(const std::byte* values, u64 bytes);
  /// Complains of every difference that no bound allows.
  void finish(u64 decoded_bytes);

  bool met_a_bound() const { return met_a_bound_; }

 private:
  void compare_exactly(std::span<const std::byte> expected, const std::byte* values, u64 position);
  void compare_within_bound(std::span<const std::byte> expected, const std::byte* values,
                            u64 position);
  void end_lossy_array();
  std::span<const std::byte> read(u64 bytes);

  io::input_file original_;
  progress* shown_;
  std::vector<std::byte> window_ = std::vector<std::byte>(1 << 20);
  std::optional<u64> first_difference_;
  bool met_a_bound_ = false;

  // Of the current array.
  std::string name_;
  dtype type_ = dtype::u8;
  bool big_endian_ = false;
  recorded_bound bound_;
  std::optional<distortion> found_;
  bound_kind found_under_ = bound_kind::none;
  u64 first_outside_ = 0;
};

}  // namespace warppack::cli
