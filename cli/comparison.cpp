#include "cli/comparison.hpp"

#include <algorithm>

#include "cli/bounds.hpp"
#include "warppack/io/containers.hpp"

namespace warppack::cli {

void comparison::begin_frame(const io::wpk_item& item) {
  if (item.first_byte == 0 || item.array.name != name_) end_lossy_array();
  name_ = item.array.name;
  type_ = item.array.type;
  big_endian_ = item.array.big_endian;
  bound_ = read_bound(item.frame);
}

void comparison::advance(const std::byte* values, u64 bytes) {
  for (u64 at = 0; at < bytes; at += window_.size()) {
    const u64 position = original_.position();
    const auto expected = read(std::min<u64>(window_.size(), bytes - at));
    if (expected.empty()) return;
    if (values == nullptr) continue;
    if (bound_.kind == bound_kind::none) {
      compare_exactly(expected, values + at, position);
    } else {
      compare_within_bound(expected, values + at, position);
    }
  }
}

void comparison::compare_exactly(std::span<const std::byte> expected, const std::byte* values,
                                 u64 position) {
  if (first_difference_ || std::memcmp(expected.data(), values, expected.size()) == 0) return;
  const auto differing = std::mismatch(expected.begin(), expected.end(), values).first;
  first_difference_ = position + static_cast<u64>(differing - expected.begin());
}

void comparison::compare_within_bound(std::span<const std::byte> expected, const std::byte* values,
                                      u64 position) {
  std::vector<std::byte> swapped;
  if (big_endian_) {
    swapped.assign(values, values + expected.size());
    io::swap_bytes(type_, swapped);
    io::swap_bytes(type_, std::span(window_).first(expected.size()));
    values = swapped.data();
  }
  const auto of_first = [&](u64 count) {
    const u64 bytes = count * size_of(type_);
    return compare(type_, expected.first(bytes), {values, bytes}, bound_);
  };
  if (!found_) found_.emplace();
  found_under_ = bound_.kind;
  met_a_bound_ = true;
  u64 failing = expected.size() / size_of(type_);
  const distortion more = of_first(failing);
  if (more.outside != 0 && found_->outside == 0) {
    u64 sound = 0;
    while (sound + 1 < failing) {
      const u64 middle = (sound + failing) / 2;
      (of_first(middle).outside == 0 ? sound : failing) = middle;
    }
    first_outside_ = position + sound * size_of(type_);
  }
  found_->include(more);
}

void comparison::end_lossy_array() {
  if (!found_) return;
  shown_->note(concat(quote(name_), ": ", describe(*found_, found_under_)));
  if (found_->outside != 0) {
    shown_->complain(concat(quote(name_), " has ", found_->outside,
                            found_->outside == 1 ? " value" : " values", " outside the bound of ",
                            original_.name(), ", first at byte ", first_outside_));
  }
  found_.reset();
}

void comparison::finish(u64 decoded_bytes) {
  end_lossy_array();
  while (!read(window_.size()).empty()) {
  }
  if (first_difference_) {
    shown_->complain(
        concat("differs from ", original_.name(), ", first at byte ", *first_difference_));
  }
  if (original_.position() != decoded_bytes) {
    shown_->complain(concat("holds ", decoded_bytes, " bytes, and ", original_.name(), " has ",
                            original_.position()));
  }
  if (!met_a_bound_ && shown_->complaints() == 0) {
    shown_->note(describe(distortion{}, bound_kind::none));
  }
}

std::span<const std::byte> comparison::read(u64 bytes) {
  return std::span(window_).first(original_.read(std::span(window_).first(bytes)));
}

}  // namespace warppack::cli
