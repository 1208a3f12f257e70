#include "bench/files/link.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>

#include "warppack/core/threads.hpp"
#include "warppack/io/file.hpp"

namespace warppack::bench {
namespace {

namespace gpu = engine::cuda;

constexpr u64 largest_chunk = 4 << 20;

double seconds_of(const action& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// A thread's stream and two buffers, so that it fills one while the other is copied.
struct mover {
  gpu::owned_stream stream;
  buffer pinned{2 * largest_chunk, nullptr, gpu::pinned_memory()};
  std::array<std::shared_ptr<cuda_event>, 2> copied;
};

class link_rig {
 public:
  explicit link_rig(u64 bytes) : device_(bytes, nullptr, gpu::device_memory()) {
    gpu::synchronize(nullptr);
  }

  void upload(int file, u32 threads, u64 chunk) {
    each_chunk(threads, chunk, [&](mover& own, u32 half, std::span<std::byte> room, u64 at) {
      if (own.copied.at(half)) gpu::wait_on_host(*own.copied.at(half));
      require(pread(file, room.data(), room.size(), static_cast<off_t>(at)) == std::ssize(room));
      gpu::copy_async(device_.data() + at, room.data(), room.size(), own.stream.get());
      own.copied.at(half) = gpu::record_event(own.stream.get());
    });
  }

  /// The first `writers` threads call `pwrite`, and the others fill a mapping.
  void download(const std::filesystem::path& path, u32 threads, u32 writers) {
    const int file = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    require(file >= 0 && ftruncate(file, static_cast<off_t>(device_.size())) == 0);
    void* const mapped = mmap(nullptr, device_.size(), PROT_WRITE, MAP_SHARED, file, 0);
    require(mapped != MAP_FAILED);
    each_chunk(threads, 2 << 20, [&](mover& own, u32 /*half*/, std::span<std::byte> room, u64 at) {
      gpu::copy_async(room.data(), device_.data() + at, room.size(), own.stream.get());
      gpu::synchronize(own.stream.get());
      if (&own < movers_.data() + writers) {
        return require(pwrite(file, room.data(), room.size(), static_cast<off_t>(at)) ==
                       std::ssize(room));
      }
      std::byte* const pages = static_cast<std::byte*>(mapped) + at;
      std::ranges::copy(room, pages);
      madvise(pages, room.size(), MADV_DONTNEED);
    });
    require(munmap(mapped, device_.size()) == 0 && fsync(file) == 0 && close(file) == 0);
  }

 private:
  static void require(bool has_worked) {
    if (!has_worked) throw io::file_error::cannot("move bytes", "the ceiling's file");
  }

  template <class Move>
  void each_chunk(u32 threads, u64 chunk, const Move& move) {
    std::atomic<u64> next = 0;
    run_workers(threads, [&](u32 worker) {
      mover& own = movers_.at(worker);
      u32 half = 0;
      for (u64 at = chunk * next++; at < device_.size(); at = chunk * next++, half ^= 1) {
        move(own, half, own.pinned.span().subspan(half * chunk, lesser(chunk, device_.size() - at)),
             at);
      }
      gpu::synchronize(own.stream.get());
    });
  }

  buffer device_;
  std::array<mover, 16> movers_;
};

}  // namespace

double median_of_writing(const std::filesystem::path& file, const action& write) {
  std::array<double, 7> seconds{};
  for (double& own : seconds) {
    std::filesystem::remove(file);
    own = seconds_of(write);
  }
  std::sort(seconds.begin() + 2, seconds.end());
  return seconds[4];
}

double seconds_to_upload(const std::filesystem::path& file) {
  link_rig rig(file_size(file));
  const int opened = open(file.c_str(), O_RDONLY);
  double best = std::numeric_limits<double>::infinity();
  for (const u32 threads : {16, 14, 12, 8, 4, 1}) {
    for (u64 chunk = largest_chunk / 4; chunk <= largest_chunk; chunk *= 2) {
      const action upload = [&] { rig.upload(opened, threads, chunk); };
      if (seconds_of(upload) < 1.5 * best) best = lesser(best, median_on_cpu([] {}, upload));
    }
  }
  close(opened);
  return best;
}

double seconds_to_download(u64 bytes, const std::filesystem::path& file) {
  link_rig rig(bytes);
  std::vector<std::pair<double, std::pair<u32, u32>>> trials;
  for (const std::pair<u32, u32>& way :
       {std::pair{1U, 1U}, {16, 16}, {4, 0}, {16, 0}, {4, 1}, {8, 1}, {16, 1}}) {
    std::filesystem::remove(file);
    trials.emplace_back(seconds_of([&] { rig.download(file, way.first, way.second); }), way);
  }
  const std::pair<u32, u32> best = std::ranges::min(trials).second;
  const double seconds =
      median_of_writing(file, [&] { rig.download(file, best.first, best.second); });
  std::filesystem::remove(file);
  return seconds;
}

}  // namespace warppack::bench
