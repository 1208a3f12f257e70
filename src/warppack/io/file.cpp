#include "warppack/io/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <vector>

namespace warppack::io {

file_error file_error::cannot(const char* verb, const std::string& name) {
  const int code = errno;
  return {name, code, concat("cannot ", verb, ": ", std::generic_category().message(code))};
}

std::string_view checked_path(std::string_view path) {
  if (path.find('\0') == std::string::npos) return path;
  throw error(error_kind::usage, "the path ", quote(path), " has a NUL in it");
}

input_file::input_file(const std::string& path)
    : name_(checked_path(path) == "-" ? "standard input" : path) {
  std::FILE* const opened = path == "-" ? stdin : std::fopen(path.c_str(), "rbe");
  if (opened == nullptr) throw file_error::cannot("open", name_);
  file_.reset(opened, [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); });
  struct stat found{};
  fstat(fileno(opened), &found);
  if (S_ISDIR(found.st_mode)) throw file_error(name_, EISDIR, "is a directory");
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
  if (!moves_stream_) return read_at(position_ + peeked, to);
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

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace warppack::io
