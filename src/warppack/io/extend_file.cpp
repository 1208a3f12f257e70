#include "warppack/io/extend_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "warppack/core/threads.hpp"

namespace warppack::io {
namespace {

int write_at(int file, u64 offset, std::span<const std::byte> bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(file, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return 0;
}

#if defined(__linux__) && defined(MADV_POPULATE_WRITE)

constexpr u64 mapped_part_bytes = 256 << 10;

bool is_in_memory(int file) {
  struct statfs found{};
  return fstatfs(file, &found) == 0 && found.f_type == TMPFS_MAGIC;
}

/// The pages are claimed first, so that a lack of space is a result and not a signal. They leave
/// the process's memory at once.
bool write_mapped(std::byte* pages, u64 skipped, std::span<const std::byte> bytes) {
  if (madvise(pages, skipped + bytes.size(), MADV_POPULATE_WRITE) != 0) return false;
  std::ranges::copy(bytes, pages + skipped);
  madvise(pages, skipped + bytes.size(), MADV_DONTNEED);
  return true;
}

/// Writes to one file take turns, and for a file in memory, getting its pages is most of their
/// time. So while one thread writes, others fill pages through a mapping.
int write_side_by_side(int file, u64 offset, std::span<const std::byte> bytes) {
  constexpr u32 useful_threads = 12;
  const u64 start = offset - offset % mapped_part_bytes;
  const u64 end = offset + bytes.size();
  if (ftruncate(file, static_cast<off_t>(end)) != 0) return errno;
  void* const mapped =
      mmap(nullptr, end - start, PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(start));
  if (mapped == MAP_FAILED) return write_at(file, offset, bytes);
  std::atomic<u64> next = start;
  std::atomic<int> failure = 0;
  run_workers(useful_threads, [&](u32 worker) {
    for (u64 at = 0; failure == 0 && (at = next.fetch_add(mapped_part_bytes)) < end;) {
      const u64 first = greater(at, offset);
      const auto part = bytes.subspan(first - offset, lesser(at + mapped_part_bytes, end) - first);
      std::byte* const pages = static_cast<std::byte*>(mapped) + (at - start);
      if (worker != 0 && write_mapped(pages, first - at, part)) continue;
      if (const int code = write_at(file, first, part)) failure = code;
    }
  });
  munmap(mapped, end - start);
  return failure;
}

#endif

}  // namespace

int extend_file(int file, u64 offset, std::span<const std::byte> bytes) {
#if defined(__linux__) && defined(MADV_POPULATE_WRITE)
  if (bytes.size() >= (1 << 20)) {
    if (is_in_memory(file)) return write_side_by_side(file, offset, bytes);
    const int code = write_at(file, offset, bytes);
    // The disk then works beside the coding, and the last sync, which nothing can stop, is short.
    sync_file_range(file, static_cast<off_t>(offset), std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
    return code;
  }
#endif
  return write_at(file, offset, bytes);
}

}  // namespace warppack::io
