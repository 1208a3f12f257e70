#include "bench/peers.hpp"

#include <algorithm>

#ifdef WARPPACK_NVCOMP_MODULES
#include <dlfcn.h>
#endif
#ifdef WARPPACK_HAS_ZSTD
#include <zstd.h>
#endif

namespace warppack::bench {

std::vector<std::unique_ptr<chunk_codec>> nvcomp_codecs([[maybe_unused]] const char* codec) {
  std::vector<std::unique_ptr<chunk_codec>> codecs;
#ifdef WARPPACK_NVCOMP_MODULES
  for (const char* file : {WARPPACK_NVCOMP_MODULES}) {
    void* module = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (module == nullptr) throw error(error_kind::io, "cannot load nvCOMP: ", dlerror());
    auto* make = reinterpret_cast<make_chunk_codec*>(dlsym(module, "warppack_make_chunk_codec"));
    if (chunk_codec* made = make(codec)) codecs.emplace_back(made);
  }
#endif
  return codecs;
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
