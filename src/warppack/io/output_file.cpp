// The one way in which the library, the CLI and Python write a file.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "warppack/core/watch.hpp"
#include "warppack/io/file.hpp"
#include "warppack/io/positioned_writer.hpp"

namespace warppack::io {

class open_descriptor {
 public:
  explicit open_descriptor(int number = -1) : number_(number) {}
  open_descriptor(const open_descriptor&) = delete;
  open_descriptor& operator=(const open_descriptor&) = delete;
  ~open_descriptor() { reset(-1); }

  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  /// False if closing the old one failed.
  bool reset(int number) {
    const int old = std::exchange(number_, number);
    return old < 0 || close(old) == 0;
  }

 private:
  int number_;
};

/// A name in a folder that is held open, so that a change of directory does not move it.
struct folder_entry {
  open_descriptor folder;
  std::string name;

  void remove() const { unlinkat(folder.get(), name.c_str(), 0); }
};

namespace {

using file_status = std::optional<struct stat>;

/// What a signal handler is to remove.
std::atomic<const folder_entry*> unfinished = nullptr;

void remove_unfinished_and_die(int signal) {
  if (const folder_entry* entry = unfinished.load()) entry->remove();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

file_status status_of(int descriptor) {
  struct stat found{};
  return fstat(descriptor, &found) == 0 ? file_status(found) : std::nullopt;
}

file_status status_of(const std::string& path) {
  struct stat found{};
  return stat(path.c_str(), &found) == 0 ? file_status(found) : std::nullopt;
}

bool is_same_file(const file_status& a, const file_status& b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/// Unlike `canonical`, it also follows a link to a file that is still to be made.
std::filesystem::path past_links(const std::string& name) {
  constexpr int most_links = 40;
  std::filesystem::path path = name;
  for (int links = 0; links <= most_links; ++links) {
    std::error_code is_no_link;
    const auto next = std::filesystem::read_symlink(path, is_no_link);
    if (is_no_link) return path;
    path = path.parent_path() / next;
  }
  errno = ELOOP;
  throw file_error::cannot("create", name);
}

std::string path_of(int descriptor) { return concat("/proc/self/fd/", descriptor); }

/// Negative unless the system can make such a file, and give it a name later.
int open_unnamed([[maybe_unused]] int folder, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  const int descriptor = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  if (descriptor < 0 || access(path_of(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
#endif
  return -1;
}

/// Pipes, terminals and the folders of some file systems have nothing to sync, and say so.
bool sync_to_disk(int descriptor) {
  return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP;
}

bool sync_folder_at(int start, const char* path) {
  const open_descriptor readable(openat(start, path, O_RDONLY | O_CLOEXEC));
  if (readable.is_open()) return sync_to_disk(readable.get());
  ::sync();  // A folder that may be written but not listed cannot be synced alone.
  return true;
}

/// With an access list, a mode's group bits are only a mask, and mean too much without the list.
void copy_access_list([[maybe_unused]] const std::string& from, [[maybe_unused]] int to) {
#ifdef __linux__
  constexpr const char* key = "system.posix_acl_access";
  std::vector<char> list(1 << 16);
  if (const ssize_t size = getxattr(from.c_str(), key, list.data(), list.size()); size > 0) {
    fsetxattr(to, key, list.data(), static_cast<std::size_t>(size), 0);
  } else {
    fremovexattr(to, key);
  }
#endif
}

/// Rights that were meant for a group that the file cannot have go to no other group.
void set_group_and_mode(int file, gid_t group, mode_t mode) {
  if (fchown(file, static_cast<uid_t>(-1), group) != 0) mode &= ~mode_t{S_IRWXG} | mode << 3;
  fchmod(file, mode & 0777);
}

[[noreturn]] void refuse_to_replace(const std::string& name) {
  throw file_error(name, EEXIST, "already exists; use -f to overwrite it");
}

}  // namespace

struct output_file::target {
  open_descriptor file;
  std::optional<positioned_writer> positioned;  ///< Unless it is written directly.
  folder_entry temporary;  ///< Its folder is not open if the file is written directly.
  bool has_temporary_name = false;
  std::string final_name;
  bool overwrite = false;
  file_status source;
  /// Only in place: the size that the file goes back to, unless it is committed.
  std::optional<u64> kept_bytes;

  target() = default;
  target(const target&) = delete;
  target& operator=(const target&) = delete;
  ~target() {
    if (kept_bytes && file.is_open()) {
      std::ignore = ftruncate(file.get(), static_cast<off_t>(*kept_bytes));
      flock(file.get(), LOCK_UN);
    }
    if (has_temporary_name) temporary.remove();
    const folder_entry* own = &temporary;
    unfinished.compare_exchange_strong(own, nullptr);
  }

  int folder() const { return temporary.folder.get(); }

  bool open_folder_of(const std::filesystem::path& path) {
#ifdef O_PATH
    constexpr int folder_access = O_PATH;
#else
    constexpr int folder_access = O_RDONLY;
#endif
    final_name = path.filename();
    temporary.folder.reset(
        open((path.parent_path() / ".").c_str(), folder_access | O_DIRECTORY | O_CLOEXEC));
    return temporary.folder.is_open();
  }

  bool create(const std::filesystem::path& path, mode_t mode) {
    if (!open_folder_of(path)) return false;
    std::random_device random;
    temporary.name = concat(".warppack-", random(), random(), ".partial");
    unfinished = &temporary;
    file.reset(open_unnamed(folder(), mode));
    if (file.is_open()) return true;
    file.reset(
        openat(folder(), temporary.name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    has_temporary_name = file.is_open();
    return file.is_open();
  }

  void take_rights_of(const std::string& path, const struct stat& replaced) const {
    const bool is_private = source && (source->st_mode & S_IROTH) == 0;
    mode_t mode = replaced.st_mode;
    if (is_private) mode &= (source->st_mode & S_IRGRP) != 0 ? S_IRWXU | S_IRWXG : S_IRWXU;
    if (!is_private) copy_access_list(path, file.get());
    set_group_and_mode(file.get(), is_private ? source->st_gid : replaced.st_gid, mode);
    // Only root may give a file away.
    std::ignore = fchown(file.get(), replaced.st_uid, static_cast<gid_t>(-1));
  }

  bool link_as(const std::string& name) const {
    return linkat(AT_FDCWD, path_of(file.get()).c_str(), folder(), name.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
  }

  /// No call links over a file, so only one that replaces another has a temporary name, briefly.
  bool take_final_name(const std::string& shown) {
    if (!has_temporary_name && link_as(final_name)) return true;
    if (!overwrite && faccessat(folder(), final_name.c_str(), F_OK, 0) == 0) {
      refuse_to_replace(shown);
    }
    if (!has_temporary_name && !link_as(temporary.name)) return false;
    has_temporary_name =
        renameat(folder(), temporary.name.c_str(), folder(), final_name.c_str()) != 0;
    return !has_temporary_name;
  }
};

output_file::output_file(const std::string& path, bool overwrite, const input_file* source)
    : name_(checked_path(path) == "-" ? "standard output" : path),
      target_(std::make_unique<target>()) {
  target& to = *target_;
  to.overwrite = overwrite;
  if (source != nullptr) to.source = status_of(fileno(source->file_.get()));
  if (to.source && !S_ISREG(to.source->st_mode)) to.source.reset();

  const file_status found = path == "-" ? status_of(STDOUT_FILENO) : status_of(path);
  if (found && S_ISDIR(found->st_mode)) throw file_error(name_, EISDIR, "is a directory");
  if (is_same_file(found, to.source)) {
    throw error(error_kind::usage, name_, ": is the input too; choose another output");
  }
  // A name such as /dev/stdout must go on where the shell's redirection has got to.
  const bool is_stdout = path == "-" || is_same_file(found, status_of(STDOUT_FILENO));
  if (found && S_ISREG(found->st_mode) && !is_stdout && !overwrite) refuse_to_replace(name_);

  const std::filesystem::path place = is_stdout ? "" : past_links(path);
  // /dev/fd/N may stand for a file that is in no folder.
  if (is_stdout ||
      (found && (!S_ISREG(found->st_mode) || !is_same_file(found, status_of(place))))) {
    to.file.reset(is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (!to.file.is_open()) throw file_error::cannot("open", name_);
    return;
  }

  const mode_t mode = found ? 0600 : to.source ? to.source->st_mode & 0777 : 0666;
  if (!to.create(place, mode)) throw file_error::cannot("create", name_);
  to.positioned.emplace(to.file.get());
  if (found) {
    to.take_rights_of(place, *found);
  } else if (const file_status made = status_of(to.file.get()); made && to.source) {
    set_group_and_mode(to.file.get(), to.source->st_gid, made->st_mode);
  }
}

output_file::output_file(const std::string& path, in_place /*tag*/)
    : name_(checked_path(path)), target_(std::make_unique<target>()) {
  target& to = *target_;
  if (const file_status found = status_of(path); found && !S_ISREG(found->st_mode)) {
    if (S_ISDIR(found->st_mode)) throw file_error(name_, EISDIR, "is a directory");
    throw error(error_kind::usage, name_, ": only a regular file can be added to");
  }
  if (to.open_folder_of(past_links(path))) {
    to.file.reset(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  }
  if (!to.file.is_open()) throw file_error::cannot("open", name_);
  while (flock(to.file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw file_error::cannot("lock", name_);
    watch::check();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  const file_status locked = status_of(to.file.get());
  if (!locked) throw file_error::cannot("open", name_);
  to.positioned.emplace(to.file.get());
  to.kept_bytes = position_ = static_cast<u64>(locked->st_size);
}

output_file::~output_file() = default;

input_file output_file::contents() const {
  const int copy = fcntl(target_->file.get(), F_DUPFD_CLOEXEC, 0);
  std::FILE* const opened = copy < 0 ? nullptr : fdopen(copy, "rb");
  if (opened == nullptr) throw file_error::cannot("read", name_);
  return input_file(name_, opened).from_start();
}

void output_file::keep_first(u64 bytes) {
  if (!target_->kept_bytes) throw error(error_kind::usage, name_, ": it is not open in place");
  if (ftruncate(target_->file.get(), static_cast<off_t>(bytes)) != 0) {
    throw file_error::cannot("write", name_);
  }
  target_->kept_bytes = position_ = bytes;
}

void output_file::write(std::span<const std::byte> bytes) {
  const u64 offset = std::exchange(position_, position_ + bytes.size());
  if (auto& positioned = target_->positioned) {
    errno = positioned->extend(offset, bytes);
    if (errno != 0) throw file_error::cannot("write", name_);
    return;
  }
  while (!bytes.empty()) {
    const ssize_t written = ::write(target_->file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw file_error::cannot("write", name_);
    if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void output_file::write_zeros(u64 count) {
  if (!is_direct()) {
    position_ += count;
    if (ftruncate(target_->file.get(), static_cast<off_t>(position_)) != 0) {
      throw file_error::cannot("write", name_);
    }
    return;
  }
  const std::vector<std::byte> zeros(std::min<u64>(count, 1 << 20));
  for (const u64 end = position_ + count; position_ < end;) {
    write(std::span(zeros).first(std::min<u64>(zeros.size(), end - position_)));
  }
}

bool output_file::gains_from_threads() const {
  const auto& positioned = target_->positioned;
  return positioned && positioned->gains_from_threads();
}

void output_file::write_at(u64 offset, std::span<const std::byte> bytes) {
  auto& positioned = target_->positioned;
  errno = positioned ? positioned->write_at(offset, bytes) : ESPIPE;
  if (errno != 0) throw file_error::cannot("write", name_);
}

void output_file::sync() {
  if (!sync_to_disk(target_->file.get())) throw file_error::cannot("write", name_);
}

void output_file::commit() {
  target& to = *target_;
  if (to.source && !is_direct()) {
    const std::array times{to.source->st_atim, to.source->st_mtim};
    futimens(to.file.get(), times.data());
  }
  sync();
  if (!is_direct()) {
    if (!to.kept_bytes && !to.take_final_name(name_)) throw file_error::cannot("create", name_);
    if (!sync_folder_at(to.folder(), ".")) throw file_error::cannot("sync its folder", name_);
  }
  // Closing would not do, if a forked child has the file too.
  if (to.kept_bytes) flock(to.file.get(), LOCK_UN);
  if (!to.file.reset(-1)) throw file_error::cannot("write", name_);
}

bool output_file::is_terminal() const { return isatty(target_->file.get()) != 0; }

bool output_file::is_direct() const { return !target_->temporary.folder.is_open(); }

void require_writable(const std::string& path) {
  const file_status found = status_of(std::string(checked_path(path)));
  if (found && S_ISREG(found->st_mode) && !is_same_file(found, status_of(STDOUT_FILENO)) &&
      faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    throw file_error::cannot("replace", path);
  }
}

void sync_folder(const std::string& path) {
  if (!sync_folder_at(AT_FDCWD, path.c_str())) throw file_error::cannot("sync", path);
}

void install_signal_handlers() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    // One that the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, remove_unfinished_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace warppack::io
