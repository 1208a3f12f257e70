#include "warppack/io/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <vector>

#include "warppack/core/threads.hpp"

namespace warppack::io {
namespace {

constexpr std::size_t shared_read_bytes = 2 << 20;

std::FILE* open_to_read(const std::string& path) {
  std::FILE* const opened = checked_path(path) == "-" ? stdin : std::fopen(path.c_str(), "rbe");
  if (opened == nullptr) throw file_error::cannot("open", path);
  return opened;
}

}  // namespace

file_error file_error::cannot(const char* verb, const std::string& name) {
  const int code = errno;
  return {name, code, concat("cannot ", verb, ": ", std::generic_category().message(code))};
}

std::string_view checked_path(std::string_view path) {
  if (path.find('\0') == std::string::npos) return path;
  throw error(error_kind::usage, "the path ", quote(path), " has a NUL in it");
}

input_file::input_file(const std::string& path)
    : input_file(path == "-" ? "standard input" : path, open_to_read(path)) {}

input_file::input_file(std::string name, std::FILE* opened) : name_(std::move(name)) {
  file_.reset(opened, [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); });
  struct stat found{};
  fstat(fileno(opened), &found);
  if (S_ISDIR(found.st_mode)) throw file_error(name_, EISDIR, "is a directory");
  changed_at_ = found.st_mtim;
  // Files of the kernel's, such as those in /proc, claim a size of 0 and no blocks.
  if (S_ISREG(found.st_mode) && found.st_size > 0) {
    const off_t origin = ftello(opened);
    origin_ = static_cast<u64>(origin);
    size_ = static_cast<u64>(std::max<off_t>(found.st_size - origin, 0));
  }
}

input_file input_file::from_start() const {
  input_file other = *this;
  other.moves_stream_ = false;
  other.peeked_.clear();
  other.position_ = 0;
  return other;
}

std::size_t input_file::read_after_peeked(std::size_t peeked, std::span<std::byte> to) {
  const u64 offset = position_ + peeked;
  if (!moves_stream_) return read_at(offset, to);
  if (size_ && to.size() > shared_read_bytes) {
    const std::size_t count = read_at(offset, to);
    if (fseeko(file_.get(), static_cast<off_t>(origin_ + offset + count), SEEK_SET) == 0)
      return count;
    throw file_error::cannot("read", name_);
  }
  to = to.first(lesser<u64>(to.size(), end_ - lesser(offset, end_)));
  const std::size_t count = to.empty() ? 0 : std::fread(to.data(), 1, to.size(), file_.get());
  if (std::ferror(file_.get()) != 0) throw file_error::cannot("read", name_);
  return count;
}

std::size_t input_file::read(std::span<std::byte> to) {
  std::size_t count = std::min(to.size(), peeked_.size());
  std::ranges::copy(std::as_bytes(std::span(peeked_)).first(count), to.begin());
  peeked_.erase(0, count);
  count += read_after_peeked(count, to.subspan(count));
  position_ += count;
  return count;
}

std::size_t input_file::read_at(u64 offset, std::span<std::byte> to) const {
  to = to.first(lesser<u64>(to.size(), end_ - lesser(offset, end_)));
  if (to.size() <= shared_read_bytes) return read_part_at(offset, to);
  std::vector<std::size_t> counts(ceil_div(to.size(), shared_read_bytes));
  for_each_task(counts.size(), 0, [&](u64 part) {
    const auto rest = to.subspan(part * shared_read_bytes);
    counts[part] = read_part_at(offset + part * shared_read_bytes,
                                rest.first(lesser(rest.size(), shared_read_bytes)));
  });
  std::size_t done = 0;
  for (const std::size_t count : counts) {
    done += count;
    if (count < shared_read_bytes) break;
  }
  return done;
}

std::size_t input_file::read_part_at(u64 offset, std::span<std::byte> to) const {
  std::size_t done = 0;
  while (done < to.size()) {
    const ssize_t count = pread(fileno(file_.get()), &to[done], to.size() - done,
                                static_cast<off_t>(origin_ + offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw file_error::cannot("read", name_);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

void input_file::seek(u64 offset) {
  peeked_.clear();
  position_ = offset;
  if (moves_stream_ && fseeko(file_.get(), static_cast<off_t>(origin_ + offset), SEEK_SET) != 0) {
    throw file_error::cannot("read", name_);
  }
}

u64 input_file::skip(u64 count) {
  const u64 start = position_;
  if (size_ && count > peeked_.size()) {
    seek(start + lesser(count, greater(*size_, start) - start));
    return position_ - start;
  }
  std::vector<std::byte> passed(lesser<u64>(count, 1 << 16));
  while (read(std::span(passed).first(lesser<u64>(passed.size(), start + count - position_))) > 0) {
  }
  return position_ - start;
}

std::span<const std::byte> input_file::peek(std::size_t count) {
  if (const std::size_t had = peeked_.size(); had < count) {
    peeked_.resize(count);
    const auto room = std::as_writable_bytes(std::span(peeked_)).subspan(had);
    peeked_.resize(had + read_after_peeked(had, room));
  }
  return std::as_bytes(std::span(peeked_)).first(std::min(count, peeked_.size()));
}

bool input_file::is_unchanged_at(const std::string& path) const {
  struct stat own{};
  struct stat named{};
  return fstat(fileno(file_.get()), &own) == 0 && lstat(path.c_str(), &named) == 0 &&
         S_ISREG(own.st_mode) && own.st_dev == named.st_dev && own.st_ino == named.st_ino &&
         static_cast<u64>(own.st_size) == size_.value_or(0) &&
         own.st_mtim.tv_sec == changed_at_.tv_sec && own.st_mtim.tv_nsec == changed_at_.tv_nsec;
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace warppack::io
