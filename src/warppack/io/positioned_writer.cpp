#include "warppack/io/positioned_writer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <algorithm>
#include <cerrno>

#include "warppack/core/threads.hpp"

namespace warppack::io {
namespace {

constexpr u64 write_part_bytes = 256 << 10;
/// Mapping stops all threads that are getting pages, so it is done seldom.
constexpr u64 window_bytes = 256 << 20;

int write_all_at(int file, u64 offset, std::span<const std::byte> bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(file, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return 0;
}

#if defined(__linux__) && defined(MADV_POPULATE_WRITE)

bool is_in_memory(int file) {
  struct statfs found{};
  return fstatfs(file, &found) == 0 && found.f_type == TMPFS_MAGIC;
}

/// So that a lack of space is a result, and not a signal.
bool claim_pages(std::byte* pages, u64 bytes) {
  return madvise(pages, bytes, MADV_POPULATE_WRITE) == 0;
}

/// The disk then works beside the coding, and the last sync, which nothing can stop, is short.
void start_writeback(int file, u64 offset, u64 bytes) {
  sync_file_range(file, static_cast<off_t>(offset), static_cast<off_t>(bytes),
                  SYNC_FILE_RANGE_WRITE);
}

#else

bool is_in_memory(int /*file*/) { return false; }
bool claim_pages(std::byte* /*pages*/, u64 /*bytes*/) { return false; }
void start_writeback(int /*file*/, u64 /*offset*/, u64 /*bytes*/) {}

#endif

}  // namespace

positioned_writer::positioned_writer(int file) : file_(file), is_in_memory_(is_in_memory(file)) {}

int positioned_writer::extend(u64 offset, std::span<const std::byte> bytes) {
  constexpr u32 useful_threads = 12;
  if (bytes.size() < 4 * write_part_bytes) return write_all_at(file_, offset, bytes);
  if (!is_in_memory_) {
    const int code = write_all_at(file_, offset, bytes);
    start_writeback(file_, offset, bytes.size());
    return code;
  }
  if (ftruncate(file_, static_cast<off_t>(offset + bytes.size())) != 0) return errno;
  std::atomic<int> failure = 0;
  const u64 skipped = offset % write_part_bytes;
  for_each_task(ceil_div(skipped + bytes.size(), write_part_bytes), useful_threads, [&](u64 part) {
    const u64 begin = greater(part * write_part_bytes, skipped) - skipped;
    const u64 end = lesser<u64>((part + 1) * write_part_bytes - skipped, bytes.size());
    if (const int code = write_part(offset + begin, bytes.subspan(begin, end - begin)))
      failure = code;
  });
  return failure;
}

int positioned_writer::write_at(u64 offset, std::span<const std::byte> bytes) {
  for (u64 done = 0; done < bytes.size();) {
    const u64 count =
        lesser(write_part_bytes - (offset + done) % write_part_bytes, bytes.size() - done);
    if (const int code = write_part(offset + done, bytes.subspan(done, count))) return code;
    done += count;
  }
  return 0;
}

/// It crosses no multiple of `write_part_bytes`.
int positioned_writer::write_part(u64 offset, std::span<const std::byte> bytes) {
  if (!is_in_memory_) return write_all_at(file_, offset, bytes);
  if (!is_writing_.exchange(true)) {
    const int code = write_all_at(file_, offset, bytes);
    is_writing_ = false;
    return code;
  }
  const std::shared_ptr<std::byte> window = window_from(offset - offset % window_bytes);
  if (!window) return write_all_at(file_, offset, bytes);
  const u64 skipped = offset % static_cast<u64>(sysconf(_SC_PAGESIZE));
  std::byte* const pages = window.get() + (offset % window_bytes - skipped);
  if (!claim_pages(pages, skipped + bytes.size())) return write_all_at(file_, offset, bytes);
  std::ranges::copy(bytes, pages + skipped);
  madvise(pages, skipped + bytes.size(), MADV_DONTNEED);  // They no longer count as the process's.
  return 0;
}

/// Null if it cannot be mapped.
std::shared_ptr<std::byte> positioned_writer::window_from(u64 start) {
  constexpr std::size_t most_windows = 4;
  const std::scoped_lock lock(window_mutex_);
  if (const auto found = windows_.find(start); found != windows_.end()) return found->second;
  void* const mapped =
      mmap(nullptr, window_bytes, PROT_WRITE, MAP_SHARED, file_, static_cast<off_t>(start));
  if (mapped == MAP_FAILED) return nullptr;
  if (windows_.size() == most_windows) windows_.erase(windows_.begin());
  return windows_[start] = {static_cast<std::byte*>(mapped),
                            [](std::byte* own) { munmap(own, window_bytes); }};
}

}  // namespace warppack::io
