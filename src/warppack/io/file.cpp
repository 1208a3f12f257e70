#include "warppack/io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "warppack/core/error.hpp"

namespace warppack::io {
namespace {

/// What a signal handler is to remove.
std::atomic<const char*> unfinished_path = nullptr;

[[noreturn]] void fail(const std::string& name, const char* doing) {
  const std::string reason = std::generic_category().message(errno);
  throw error(error_kind::io, name, ": cannot ", doing, ": ", reason);
}

[[noreturn]] void refuse_to_replace(const std::string& name) {
  throw error(error_kind::io, name, ": already exists; use -f to overwrite it");
}

struct stat status_of(std::FILE* file) {
  struct stat found{};
  fstat(fileno(file), &found);
  return found;
}

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

std::string path_of(int descriptor) { return concat("/proc/self/fd/", descriptor); }

/// Negative unless the system can make such a file, and give it a name later.
int open_unnamed([[maybe_unused]] const std::filesystem::path& folder,
                 [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor < 0 || access(path_of(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
#endif
  return -1;
}

void forget(const std::string& path) {
  const char* own = path.c_str();
  unfinished_path.compare_exchange_strong(own, nullptr);
}

void remove_unfinished_and_die(int signal) {
  if (const char* path = unfinished_path.load()) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

input_file::input_file(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
            [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }) {
  if (!file_) fail(name_, "open");
  const struct stat found = status_of(file_.get());
  if (S_ISDIR(found.st_mode)) throw error(error_kind::io, name_, ": is a directory");
  // Files of the kernel's, such as those in /proc, claim a size of 0 and no blocks.
  if (S_ISREG(found.st_mode) && found.st_size > 0) {
    const off_t origin = ftello(file_.get());
    origin_ = static_cast<u64>(origin);
    size_ = static_cast<u64>(std::max<off_t>(found.st_size - origin, 0));
  }
}

std::size_t input_file::read_from_system(std::span<std::byte> to) {
  const std::size_t count = to.empty() ? 0 : std::fread(to.data(), 1, to.size(), file_.get());
  if (std::ferror(file_.get()) != 0) fail(name_, "read");
  return count;
}

std::size_t input_file::read(std::span<std::byte> to) {
  std::size_t count = std::min(to.size(), peeked_.size());
  std::ranges::copy(std::as_bytes(std::span(peeked_)).first(count), to.begin());
  peeked_.erase(0, count);
  count += read_from_system(to.subspan(count));
  position_ += count;
  return count;
}

std::size_t input_file::read_at(u64 offset, std::span<std::byte> to) const {
  std::size_t done = 0;
  while (done < to.size()) {
    const ssize_t count = pread(fileno(file_.get()), &to[done], to.size() - done,
                                static_cast<off_t>(origin_ + offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail(name_, "read");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

std::span<const std::byte> input_file::peek(std::size_t count) {
  if (const std::size_t had = peeked_.size(); had < count) {
    peeked_.resize(count);
    peeked_.resize(had + read_from_system(std::as_writable_bytes(std::span(peeked_)).subspan(had)));
  }
  return std::as_bytes(std::span(peeked_)).first(std::min(count, peeked_.size()));
}

output_file::output_file(const std::string& path, bool overwrite, const input_file* source)
    : name_(path == "-" ? "standard output" : path), final_path_(path), overwrite_(overwrite) {
  struct stat found{};
  const bool exists =
      (path == "-" ? fstat(STDOUT_FILENO, &found) : stat(path.c_str(), &found)) == 0;
  if (exists && S_ISDIR(found.st_mode)) throw error(error_kind::io, name_, ": is a directory");
  if (exists && S_ISREG(found.st_mode) && source != nullptr &&
      is_same_file(found, status_of(source->file_.get()))) {
    throw error(error_kind::usage, name_, ": is the input too; choose another output");
  }

  // A name such as /dev/stdout must go on where the shell's redirection has got to.
  const bool is_stdout = path == "-" || (exists && is_same_file(found, status_of(stdout)));
  if (is_stdout || (exists && !S_ISREG(found.st_mode))) {
    descriptor_ = is_stdout ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail(name_, "open");
    return;
  }
  if (exists && !overwrite) refuse_to_replace(name_);
  // Replace what a link points to, and not the link.
  if (exists) final_path_ = std::filesystem::canonical(path);
  create_temporary(source);
}

void output_file::create_temporary(const input_file* source) {
  const mode_t mode =
      source != nullptr && source->size() ? status_of(source->file_.get()).st_mode & 0777 : 0666;
  std::random_device random;
  const auto path = std::filesystem::path(final_path_)
                        .replace_filename(concat(".warppack-", random(), random(), ".partial"));
  descriptor_ = open_unnamed(path.parent_path() / ".", mode);
  is_unnamed_ = descriptor_ >= 0;
  if (!is_unnamed_) descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail(name_, "create");
  temporary_path_ = path;
  unfinished_path = temporary_path_.c_str();
}

output_file::~output_file() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_path_.empty()) return;
  unlink(temporary_path_.c_str());
  forget(temporary_path_);
}

void output_file::write(std::span<const std::byte> bytes) {
  position_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(name_, "write");
    if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void output_file::write_zeros(u64 count) {
  if (!is_direct()) {
    position_ += count;
    const auto end = static_cast<off_t>(position_);
    if (ftruncate(descriptor_, end) != 0 || lseek(descriptor_, end, SEEK_SET) != end) {
      fail(name_, "write");
    }
    return;
  }
  const std::vector<std::byte> zeros(std::min<u64>(count, 1 << 20));
  for (const u64 end = position_ + count; position_ < end;) {
    write(std::span(zeros).first(std::min<u64>(zeros.size(), end - position_)));
  }
}

void output_file::commit() {
  const bool replaces = !temporary_path_.empty() && access(final_path_.c_str(), F_OK) == 0;
  if (replaces && !overwrite_) refuse_to_replace(name_);
  // A crash must not leave neither the old contents nor the new.
  if (replaces && fsync(descriptor_) != 0) fail(name_, "write");
  if (is_unnamed_ && linkat(AT_FDCWD, path_of(descriptor_).c_str(), AT_FDCWD,
                            temporary_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    fail(name_, "create");
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail(name_, "write");
  if (temporary_path_.empty()) return;
  if (std::rename(temporary_path_.c_str(), final_path_.c_str()) != 0) fail(name_, "create");
  forget(temporary_path_);
  temporary_path_.clear();
}

bool output_file::is_terminal() const { return isatty(descriptor_) != 0; }

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

void install_signal_handlers() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // One that the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, remove_unfinished_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace warppack::io
