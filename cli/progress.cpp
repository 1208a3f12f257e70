#include "cli/progress.hpp"

#include <array>
#include <iomanip>
#include <iostream>

#include "warppack/timing/timing.hpp"

namespace warppack::cli {

std::string format_fixed(double value, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), value);
}

std::string format_size(u64 bytes) {
  if (bytes < 1000) return concat(bytes, " B");
  constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
  double scaled = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; scaled >= 999.5; ++unit) scaled /= 1000;
  int decimals = 2;
  for (const double limit : {9.995, 99.95}) decimals -= scaled >= limit ? 1 : 0;
  return concat(format_fixed(scaled, decimals), ' ', units.at(unit));
}

progress::progress(const options& given, const io::input_file& input)
    : input_name_(input.name()),
      input_size_(input.size()),
      quiet_(given.quiet),
      on_terminal_(io::is_terminal(stderr)),
      has_last_line_(!given.share_of_folder) {
  advance_to(0);
}

progress::progress(const options& given)
    : input_name_(given.input), quiet_(given.quiet), on_terminal_(false) {}

progress::~progress() { erase_bar(); }

void progress::erase_bar() {
  if (std::exchange(bar_shown_, false)) std::cerr << "\r\x1b[K";
}

void progress::advance_to(u64 input_bytes) {
  if (quiet_ || !on_terminal_) return;
  std::string line = format_size(input_bytes);
  if (const u64 total = input_size_.value_or(0); total != 0) {
    constexpr u64 width = 30;
    const u64 percent = std::min<u64>(100 * input_bytes / total, 100);
    const u64 filled = percent * width / 100;
    line = concat('[', std::string(filled, '#'), std::string(width - filled, '.'), "] ", percent,
                  "%  ", line, " of ", format_size(total));
  }
  const std::scoped_lock lock(mutex_);
  std::cerr << concat('\r', line, "\x1b[K");
  bar_shown_ = true;
}

void progress::note(const std::string& line) {
  if (quiet_) return;
  const std::scoped_lock lock(mutex_);
  erase_bar();
  std::cerr << line + '\n';
}

void progress::warn(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  erase_bar();
  std::cerr << concat("warppack: ", input_name_, ": ", line, '\n');
}

void progress::complain(const std::string& damage) {
  ++complaints_;
  warn(damage);
}

void progress::finish(const std::string& subject, u64 uncompressed, u64 compressed,
                      bool compressing, const std::string& device) {
  erase_bar();
  if (quiet_ || !has_last_line_) return;
  const double seconds =
      std::max(std::chrono::duration<double>(clock::now() - start_).count(), 1e-6);
  // A damaged file can claim any size, and its lost bytes take no time.
  const double speed = std::min(static_cast<double>(uncompressed) / seconds, 1e18);
  std::cerr << concat(subject, ": ", format_size(compressing ? uncompressed : compressed), " -> ",
                      format_size(compressing ? compressed : uncompressed), ", ratio ",
                      format_fixed(timing::ratio(uncompressed, std::max<u64>(compressed, 1)), 3),
                      ", ", format_size(static_cast<u64>(speed)), "/s on ", device, '\n');
}

}  // namespace warppack::cli
