#include "bench/peers.hpp"

#include <algorithm>

#ifdef WARPPACK_NVCOMP_MODULES
#include <dlfcn.h>
#endif
#ifdef WARPPACK_HAS_ZSTD
#include <zstd.h>
#endif

namespace warppack::bench {
namespace {

/// What the function `name` of each module makes of `argument`.
template <class Codec, class Make, class Argument>
std::vector<std::unique_ptr<Codec>> from_each_module([[maybe_unused]] const char* name,
                                                     [[maybe_unused]] const Argument& argument) {
  std::vector<std::unique_ptr<Codec>> codecs;
#ifdef WARPPACK_NVCOMP_MODULES
  for (const char* file : {WARPPACK_NVCOMP_MODULES}) {
    void* module = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (module == nullptr) throw error(error_kind::io, "cannot load nvCOMP: ", dlerror());
    auto* make = reinterpret_cast<Make*>(dlsym(module, name));
    if (Codec* made = make(argument)) codecs.emplace_back(made);
  }
#endif
  return codecs;
}

}  // namespace

std::vector<std::unique_ptr<chunk_codec>> nvcomp_codecs(const char* codec) {
  return from_each_module<chunk_codec, make_chunk_codec>("warppack_make_chunk_codec", codec);
}

std::vector<std::unique_ptr<lossy_codec>> nvcomp_lossy_codecs(const lossy_task& task) {
  return from_each_module<lossy_codec, make_lossy_codec>("warppack_make_lossy_codec", task);
}

#ifdef WARPPACK_HAS_ZSTD

std::optional<std::string> zstd_name(int level) {
  return concat("zstd-", ZSTD_versionString(), ":level", level);
}

round_trip measure_zstd(std::span<const std::byte> bytes, int level) {
  const auto checked = [](std::size_t result) {
    if (ZSTD_isError(result) != 0) throw error(error_kind::bad_data, ZSTD_getErrorName(result));
    return result;
  };
  std::vector<std::byte> frame(ZSTD_compressBound(bytes.size()));
  std::vector<std::byte> restored(bytes.size());
  round_trip trip;
  trip.encode_seconds = median_on_cpu(
      [&] { std::ranges::fill(frame, std::byte{poison_byte}); },
      [&] {
        trip.compressed_bytes =
            checked(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), level));
      });
  trip.decode_seconds =
      median_on_cpu([&] { std::ranges::fill(restored, std::byte{poison_byte}); },
                    [&] {
                      checked(ZSTD_decompress(restored.data(), restored.size(), frame.data(),
                                              trip.compressed_bytes));
                    });
  require_equal(bytes, restored);
  return trip;
}

#else

std::optional<std::string> zstd_name(int) { return std::nullopt; }

round_trip measure_zstd(std::span<const std::byte>, int) {
  throw error(error_kind::usage, "this benchmark was built without zstd");
}

#endif

}  // namespace warppack::bench
