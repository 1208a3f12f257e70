#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <future>
#include <set>

#include "bench/device/rig.hpp"
#include "bench/suites.hpp"
#include "warppack/core/threads.hpp"

namespace warppack::bench {
namespace {

using codegen::algorithm;
using codegen::direction;

/// What is built for if there is no GPU to ask.
constexpr u32 hopper_sm = 900;
constexpr u32 all_thread_counts[] = {32, 128, 256};
constexpr direction both_ways[] = {direction::compress, direction::decompress};

struct workload {
  corpus_file file;
  algorithm codec;

  const char* codec_name() const { return codec == algorithm::lz4 ? "lz4" : "ans"; }
  std::string group() const {
    return concat(codec_name(), " on ", file.name.substr(0, file.name.find('/')));
  }
  /// nvCOMPDx has one float mode, for 16 bits.
  bool suits_peer() const { return size_of(file.type) <= 2; }

  /// Every form gets the same choice of launch bounds.
  std::vector<recipe> candidates(kernel_form form, direction way, u32 threads) const {
    std::vector<recipe> all;
    for (const u32 registers : {0, 64, 48, 40})
      all.push_back({form, codec, file.type, way, threads, registers});
    return all;
  }
};

std::vector<workload> workloads_of(const run_options& options) {
  std::vector<workload> all;
  const auto add = [&](const std::string& folder, algorithm codec) {
    for (corpus_file& file : read_corpus(options.corpus, folder, options.filter)) {
      const bool is_summed =
          file.type == dtype::u8 ||
          (codec == algorithm::ans && file.type >= dtype::f16 && file.type <= dtype::f32);
      if (is_summed && file.bytes.size() >= device_chunk_bytes)
        all.push_back({std::move(file), codec});
    }
  };
  add("bytes", algorithm::ans);
  add("tensors", algorithm::ans);
  add("bytes", algorithm::lz4);
  return all;
}

std::string mode_name(u32 threads) { return threads == 32 ? "warp" : concat("block of ", threads); }
const char* way_name(direction way) { return way == direction::compress ? "encode" : "decode"; }

/// From an empty descriptor through a user's kernel to a cubin, with nothing kept from before.
void time_generation(u32 sm) {
  for (const algorithm codec : {algorithm::lz4, algorithm::ans}) {
    for (const direction way : both_ways) {
      const auto start = std::chrono::steady_clock::now();
      kernel_builder{sm, {}, {}}.build({kernel_form::generated, codec, dtype::u8, way, 128});
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      std::printf("device    descriptor to linked cubin, %s %s: %.2f s\n",
                  codec == algorithm::lz4 ? "lz4" : "ans", way_name(way), taken.count());
    }
  }
}

std::vector<recipe> recipes_for(const std::vector<workload>& workloads, bool with_peer) {
  std::set<recipe> all{{kernel_form::comparison}};
  for (const workload& work : workloads) {
    all.insert({kernel_form::plain_sum, algorithm::ans, work.file.type});
    for (const u32 threads : all_thread_counts) {
      const auto add = [&](kernel_form form, direction way) {
        for (const recipe& one : work.candidates(form, way, threads)) all.insert(one);
      };
      add(kernel_form::fused_sum, direction::decompress);
      for (const direction way : both_ways) {
        add(kernel_form::header, way);
        add(kernel_form::generated, way);
        if (with_peer && work.suits_peer()) add(kernel_form::mathdx, way);
      }
    }
  }
  return {all.begin(), all.end()};
}

/// Leaves out those that fail to build, as a peer's may under some launch bounds.
std::map<recipe, built_kernel> build_all(const kernel_builder& builder,
                                         const std::vector<recipe>& recipes) {
  std::map<recipe, built_kernel> built;
  std::mutex mutex;
  std::atomic<u64> next = 0;
  const auto work = [&] {
    for (u64 index = next++; index < recipes.size(); index = next++) {
      try {
        built_kernel kernel = builder.build(recipes[index]);
        const std::scoped_lock lock(mutex);
        built.emplace(recipes[index], std::move(kernel));
      } catch (const error& failure) {
        if (recipes[index].form != kernel_form::mathdx) throw;
        std::printf("device    a kernel with nvCOMPDx does not build: %s\n", failure.what());
      }
    }
  };
  std::vector<std::future<void>> workers(thread_count(0, recipes.size()));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
  return built;
}

class device_suite {
 public:
  device_suite(const kernel_set& kernels, u64 bytes, report& results)
      : kernels_(kernels), bytes_(bytes), results_(results) {}

  void time_own(const workload& work) {
    device_rig rig(kernels_, work.file, bytes_, work.codec);
    const round_trip batch = rig.time_batch();
    add_row(work, rig, concat("warppack:", work.codec_name(), " [batch]"), batch,
            rig.batch_ratio());

    std::map<kernel_form, std::array<timing, 2>> best;
    for (const u32 threads : all_thread_counts) {
      for (const kernel_form form : {kernel_form::header, kernel_form::generated}) {
        const auto timed = time_pair(work, rig, form, threads);
        auto& fastest = best.try_emplace(form, timed).first->second;
        for (u32 i = 0; i < 2; ++i) {
          if (timed[i].seconds < fastest[i].seconds) fastest[i] = timed[i];
        }
      }
      compare(work, "generated / header", threads, kernel_form::header);
    }
    const auto& [encoder, decoder] = best.at(kernel_form::header);
    add_gain("best header / batch", work, "encode", batch.encode_seconds / encoder.seconds);
    add_gain("best header / batch", work, "decode", batch.decode_seconds / decoder.seconds);
    time_sums(
        work, rig,
        decoder.seconds < batch.decode_seconds ? std::optional(decoder.fastest) : std::nullopt);
  }

  void time_peer(const workload& work) {
    device_rig rig(kernels_, work.file, bytes_, work.codec);
    rig.time_batch();
    for (const u32 threads : all_thread_counts) {
      try {
        time_pair(work, rig, kernel_form::mathdx, threads);
        compare(work, "generated / nvCOMPDx", threads, kernel_form::mathdx);
      } catch (const error& failure) {
        // A fault in a kernel leaves the GPU unusable.
        if (failure.kind() == error_kind::device) throw;
        std::printf("device    %s, nvCOMPDx, %s: %s\n", work.file.name.c_str(),
                    mode_name(threads).c_str(), failure.what());
      }
    }
  }

  void print_gains() {
    for (const auto& [name, gains] : std::exchange(gains_, {})) {
      double logarithms = 0;
      for (const double gain : gains) logarithms += std::log(gain);
      std::printf("device    %-64s %6.3f x, least %6.3f, files %zu\n", name.c_str(),
                  std::exp(logarithms / static_cast<double>(gains.size())), std::ranges::min(gains),
                  gains.size());
    }
    std::fflush(stdout);
  }

 private:
  std::vector<recipe> built(const workload& work, kernel_form form, direction way,
                            u32 threads) const {
    auto all = work.candidates(form, way, threads);
    std::erase_if(all, [&](const recipe& one) { return !kernels_.contains(one); });
    if (all.empty()) throw error(error_kind::unsupported, "no kernel was built");
    return all;
  }

  std::array<timing, 2> time_pair(const workload& work, device_rig& rig, kernel_form form,
                                  u32 threads) {
    const bool is_peer = form == kernel_form::mathdx;
    const timing encoder = rig.time_encoder(built(work, form, direction::compress, threads));
    const timing decoder = rig.time_decoder(built(work, form, direction::decompress, threads),
                                            !is_peer || work.codec == algorithm::lz4);
    const std::string maker =
        is_peer ? "nvcompdx-" + join(kernels_.at(encoder.fastest).needs.version, ".") : "warppack";
    add_row(work, rig,
            concat(maker, ':', work.codec_name(),
                   form == kernel_form::header ? " [header, " : " [generated, ", mode_name(threads),
                   ']'),
            {encoder.seconds, decoder.seconds}, rig.own_ratio());
    std::printf("device      fastest with registers %u / %u (0 is unbounded)\n",
                encoder.fastest.registers, decoder.fastest.registers);
    return timings_[{work.file.name, work.codec, form, threads}] = {encoder, decoder};
  }

  void time_sums(const workload& work, device_rig& rig, const std::optional<recipe>& decoder) {
    const auto add = [&](const std::string& how, double seconds) {
      add_row(work, rig, concat("warppack:", work.codec_name(), " [", how, ']'),
              {.decode_seconds = seconds}, rig.batch_ratio());
    };
    const double apart = rig.time_decode_then_sum(decoder);
    add("then a sum", apart);
    double fused = HUGE_VAL;
    for (const u32 threads : all_thread_counts) {
      const timing timed =
          rig.time_fused_sum(built(work, kernel_form::fused_sum, direction::decompress, threads));
      add("fused with a sum, " + mode_name(threads), timed.seconds);
      fused = lesser(fused, timed.seconds);
    }
    add_gain("fused / apart", work, "decode and sum", apart / fused);
  }

  void compare(const workload& work, const char* name, u32 threads, kernel_form other) {
    for (const direction way : both_ways) {
      const auto seconds = [&](kernel_form form) {
        return timings_.at({work.file.name, work.codec, form, threads})[static_cast<u32>(way)]
            .seconds;
      };
      add_gain(name, work, concat(way_name(way), ", ", mode_name(threads)),
               seconds(other) / seconds(kernel_form::generated));
    }
  }

  void add_gain(const char* name, const workload& work, const std::string& detail, double gain) {
    gains_[concat(name, ": ", work.group(), ", ", detail)].push_back(gain);
  }

  void add_row(const workload& work, const device_rig& rig, const std::string& impl,
               const round_trip& trip, double file_ratio) {
    results_.add({"device", work.file.name, impl, card_}, rig.bytes(), trip, file_ratio);
  }

  const kernel_set& kernels_;
  u64 bytes_;
  report& results_;
  std::string card_ = engine::cuda::device_name();
  std::map<std::tuple<std::string, algorithm, kernel_form, u32>, std::array<timing, 2>> timings_;
  std::map<std::string, std::vector<double>> gains_;
};

}  // namespace

void run_device_suite(const run_options& options, report& results) {
  const kernel_builder builder{options.on_gpu ? codegen::current_sm() : hopper_sm, options.mathdx,
                               options.kernel_cache};
  if (options.on_cpu) time_generation(builder.sm);
  if (!options.on_gpu && builder.cache.empty()) return;

  const bool with_peer = options.with_peers && !options.mathdx.empty();
  const std::vector<workload> workloads = workloads_of(options);
  if (!builder.cache.empty()) std::filesystem::create_directories(builder.cache);
  const auto built = build_all(builder, recipes_for(workloads, with_peer));
  if (!options.on_gpu) return;

  const kernel_set kernels(built.begin(), built.end());
  device_suite suite(kernels, options.bytes, results);
  u32 wrong = 0;
  for (const workload& work : workloads) {
    try {
      suite.time_own(work);
    } catch (const error& failure) {
      if (failure.kind() != error_kind::bad_data) throw;
      std::printf("device    %s, %s: %s\n", work.file.name.c_str(), work.codec_name(),
                  failure.what());
      ++wrong;
    }
  }
  suite.print_gains();
  // The peer goes last, so that a fault in it costs none of warppack's figures.
  try {
    for (const workload& work : workloads) {
      if (with_peer && work.suits_peer()) suite.time_peer(work);
    }
  } catch (const error& failure) {
    std::printf("device    nvCOMPDx stopped: %s\n", failure.what());
  }
  suite.print_gains();
  if (wrong != 0)
    throw error(error_kind::bad_data, "a kernel gave wrong results on ", wrong, " inputs");
}

}  // namespace warppack::bench
