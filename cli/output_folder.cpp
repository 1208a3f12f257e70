#include "cli/output_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <mutex>
#include <random>
#include <ranges>
#include <thread>

#include "cli/folder_manifest.hpp"

namespace warppack::cli {
namespace {

/// Even with read-only folders in it.
void remove_tree(const std::filesystem::path& folder) {
  std::error_code ignored;
  const auto unlock = [&](const std::filesystem::path& own) {
    permissions(own, std::filesystem::perms::owner_all, ignored);
  };
  unlock(folder);
  for (std::filesystem::recursive_directory_iterator at(folder, ignored); at != end(at);
       at.increment(ignored)) {
    if (is_directory(at->symlink_status(ignored))) unlock(*at);
  }
  // After an interrupt, other threads may still be adding files.
  std::error_code failure;
  for (int tries = 0; tries < 100; ++tries) {
    remove_all(folder, failure);
    if (!failure) return;
  }
}

/// A signal handler may not walk a folder, so it wakes a thread that does. That thread then passes
/// the signal on, and keeps the lock, so that nothing is committed before the process ends.
class interrupt_cleaner {
 public:
  static void start() {
    if (only_ == nullptr) only_ = new interrupt_cleaner;
  }
  static interrupt_cleaner& get() { return *only_; }

  std::mutex guard;
  std::filesystem::path unfinished;

 private:
  interrupt_cleaner() {
    if (pipe(wake_.data()) != 0) throw io::file_error::cannot("create", "a pipe");
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      earlier_[signal] =
          std::signal(signal, [](int own) { std::ignore = write(wake_[1], &own, sizeof own); });
      if (earlier_[signal] == SIG_IGN) std::signal(signal, SIG_IGN);
    }
    std::thread([this] { clean_when_woken(); }).detach();
  }

  void clean_when_woken() {
    int signal = 0;
    if (read(wake_[0], &signal, sizeof signal) != sizeof signal) return;
    const std::scoped_lock lock(guard);
    if (!unfinished.empty()) remove_tree(unfinished);
    std::signal(signal, earlier_[signal]);
    std::raise(signal);
  }

  static inline interrupt_cleaner* only_ = nullptr;  ///< Never freed, since its thread never ends.
  static inline std::array<int, 2> wake_{};
  std::map<int, void (*)(int)> earlier_;
};

/// Its owner may fill it, whatever the source allows.
void make_folder_like(const std::filesystem::path& folder, const std::filesystem::path& source,
                      const std::string& shown) {
  struct stat found{};
  const bool has_source = stat(source.c_str(), &found) == 0;
  if (mkdir(folder.c_str(), has_source ? (found.st_mode & 0777) | S_IRWXU : 0777) != 0) {
    throw io::file_error::cannot("create", shown);
  }
  if (has_source) std::ignore = chown(folder.c_str(), static_cast<uid_t>(-1), found.st_gid);
}

void finish_folder_like(const std::filesystem::path& folder, const std::filesystem::path& source) {
  if (!is_directory(source)) return;
  std::error_code ignored;  // Some file systems keep neither.
  last_write_time(folder, last_write_time(source), ignored);
  permissions(folder,
              std::filesystem::perms::owner_all & ~std::filesystem::status(source).permissions(),
              std::filesystem::perm_options::remove, ignored);
}

bool is_mount_point(const std::filesystem::path& folder) {
  struct stat own{};
  struct stat parent{};
  return stat(folder.c_str(), &own) == 0 && stat(folder.parent_path().c_str(), &parent) == 0 &&
         own.st_dev != parent.st_dev;
}

std::set<std::string> names_listed_in(const std::filesystem::path& folder) try {
  return folder_manifest::read(folder).stored_names();
} catch (const error&) {
  return {};
}

}  // namespace

std::filesystem::path temporary_name_in(const std::filesystem::path& folder) {
  std::random_device random;
  return folder / concat(".warppack-", random(), random(), ".partial");
}

output_folder::output_folder(const options& given, std::string name, std::set<std::string> names)
    : input_(std::filesystem::canonical(given.input)),
      name_(std::move(name)),
      names_(std::move(names)),
      overwrite_(given.force),
      final_(weakly_canonical(std::filesystem::absolute(name_))) {
  if (!final_.has_filename()) final_ = final_.parent_path();
  if (is_within(final_, input_) || is_within(input_, final_)) {
    throw error(error_kind::usage, name_, ": it is the input, is inside the input or contains it; ",
                "choose another output");
  }
  require_room();
  temporary_ = temporary_name_in(final_.parent_path());
  folders_and_sources_.emplace_back(temporary_, input_);
  interrupt_cleaner::start();
  interrupt_cleaner& cleaner = interrupt_cleaner::get();
  const std::scoped_lock lock(cleaner.guard);
  make_folder_like(temporary_, input_, name_);
  cleaner.unfinished = temporary_;
}

output_folder::~output_folder() {
  interrupt_cleaner& cleaner = interrupt_cleaner::get();
  const std::scoped_lock lock(cleaner.guard);
  remove_tree(temporary_);
  cleaner.unfinished.clear();
}

void output_folder::require_room() const {
  if (!exists(symlink_status(final_))) return;
  if (!is_directory(final_)) throw error(error_kind::io, name_, ": it exists and is not a folder");
  if (is_mount_point(final_)) {
    throw error(error_kind::io, name_, ": a mount point cannot be replaced; name a folder in it");
  }
  if (is_empty(final_)) return;
  if (!overwrite_) throw error(error_kind::io, name_, ": already exists; use -f to overwrite it");
  const std::set<std::string> listed = names_listed_in(final_);
  for (const auto& found : std::filesystem::recursive_directory_iterator(final_)) {
    const std::string own = found.path().lexically_relative(final_);
    if (names_.contains(own) || listed.contains(own)) continue;
    throw error(error_kind::io, name_, ": replacing it would lose ", quote(own),
                "; remove that, or choose another output");
  }
}

void output_folder::add_folder(const std::string& name, const std::string& source) {
  make_folder_like(temporary_ / name, input_ / source, concat(name_, '/', name));
  folders_and_sources_.emplace_back(temporary_ / name, input_ / source);
}

void output_folder::commit() {
  for (const auto& [folder, source] : std::views::reverse(folders_and_sources_)) {
    finish_folder_like(folder, source);
    io::sync_folder(folder);
  }
  const std::scoped_lock lock(interrupt_cleaner::get().guard);
  require_room();
  const std::filesystem::path replaced = temporary_name_in(final_.parent_path());
  const bool replaces = exists(final_);
  if (replaces) rename(final_, replaced);
  if (std::rename(temporary_.c_str(), final_.c_str()) != 0) {
    const int code = errno;
    if (replaces) rename(replaced, final_);
    errno = code;
    throw io::file_error::cannot("create", name_);
  }
  io::sync_folder(final_.parent_path());
  if (replaces) remove_tree(replaced);
}

}  // namespace warppack::cli
