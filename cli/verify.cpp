#include <algorithm>

#include "cli/restore.hpp"

namespace warppack::cli {
namespace {

/// Compares the decoded values, as they come, with an original.
class comparison {
 public:
  explicit comparison(const std::string& path) : original_(path) {}

  /// With `values` null, passes over `bytes` bytes.
  void advance(const std::byte* values, u64 bytes) {
    for (u64 at = 0; at < bytes; at += window_.size()) {
      const u64 position = original_.position();
      const auto expected = read(std::min<u64>(window_.size(), bytes - at));
      if (expected.empty()) return;
      if (values == nullptr || first_difference_ ||
          std::memcmp(expected.data(), values + at, expected.size()) == 0) {
        continue;
      }
      const auto differing = std::mismatch(expected.begin(), expected.end(), values + at).first;
      first_difference_ = position + static_cast<u64>(differing - expected.begin());
    }
  }

  void finish(u64 decoded_bytes, progress& shown) {
    while (!read(window_.size()).empty()) {
    }
    if (first_difference_) {
      shown.complain(
          concat("differs from ", original_.name(), ", first at byte ", *first_difference_));
    }
    if (original_.position() != decoded_bytes) {
      shown.complain(concat("holds ", decoded_bytes, " bytes, and ", original_.name(), " has ",
                            original_.position()));
    }
  }

 private:
  std::span<const std::byte> read(u64 bytes) {
    return std::span(window_).first(original_.read(std::span(window_).first(bytes)));
  }

  io::input_file original_;
  std::vector<std::byte> window_ = std::vector<std::byte>(1 << 20);
  std::optional<u64> first_difference_;
};

}  // namespace

exit_status verify(const options& given, io::input_file& input) {
  if (given.input == "-" && given.against == "-") {
    throw error(error_kind::usage, "the file and its original cannot both be the standard input");
  }
  std::optional<comparison> original;
  if (given.against) original.emplace(*given.against);
  const device chosen(given);
  progress shown(given, input);
  u64 decoded_bytes = 0;
  const auto advance = [&](const std::byte* values, u64 bytes) {
    decoded_bytes += bytes;
    if (original) original->advance(values, bytes);
  };
  value_sink sink{[&](std::span<const std::byte> values) { advance(values.data(), values.size()); },
                  [&](u64 bytes) { advance(nullptr, bytes); }};
  if (!original) sink.take_column = sink.take_lost;
  restore(given, input, chosen, true, shown, sink);
  if (original) original->finish(decoded_bytes, shown);

  const u64 faults = shown.complaints();
  std::string verdict = given.against ? concat("is sound and equals ", *given.against) : "is sound";
  if (faults != 0) verdict = concat("has ", faults, faults == 1 ? " fault" : " faults");
  shown.finish(concat(input.name(), ' ', verdict), decoded_bytes, input.position(), false,
               chosen.name());
  return faults == 0 ? done : failed;
}

}  // namespace warppack::cli
