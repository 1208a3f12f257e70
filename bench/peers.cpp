#include "bench/peers.hpp"

#include <blosc.h>
#include <zstd.h>

#include <algorithm>

#ifdef WARPPACK_NVCOMP_MODULES
#include <dlfcn.h>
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

/// Both calls take their input and their output, and return what they wrote.
template <class Encode, class Decode>
round_trip measure_peer(std::span<const std::byte> bytes, std::size_t most_bytes, Encode encode,
                        Decode decode) {
  std::vector<std::byte> frame(most_bytes);
  std::vector<std::byte> restored(bytes.size());
  round_trip trip;
  trip.encode_seconds =
      median_on_cpu([&] { std::ranges::fill(frame, std::byte{poison_byte}); },
                    [&] { trip.compressed_bytes = encode(bytes, std::span(frame)); });
  trip.decode_seconds = median_on_cpu(
      [&] { std::ranges::fill(restored, std::byte{poison_byte}); },
      [&] { decode(std::span(frame).first(trip.compressed_bytes), std::span(restored)); });
  require_equal(bytes, restored);
  return trip;
}

}  // namespace

std::vector<std::unique_ptr<chunk_codec>> nvcomp_codecs(const char* codec) {
  return from_each_module<chunk_codec, make_chunk_codec>("warppack_make_chunk_codec", codec);
}

std::vector<std::unique_ptr<lossy_codec>> nvcomp_lossy_codecs(const lossy_task& task) {
  return from_each_module<lossy_codec, make_lossy_codec>("warppack_make_lossy_codec", task);
}

std::string zstd_name(int level) { return concat("zstd-", ZSTD_versionString(), ":level", level); }

round_trip measure_zstd(std::span<const std::byte> bytes, int level) {
  const auto checked = [](std::size_t result) {
    if (ZSTD_isError(result) != 0) throw error(error_kind::bad_data, ZSTD_getErrorName(result));
    return result;
  };
  return measure_peer(
      bytes, ZSTD_compressBound(bytes.size()),
      [&](auto from, auto to) {
        return checked(ZSTD_compress(to.data(), to.size(), from.data(), from.size(), level));
      },
      [&](auto from, auto to) {
        return checked(ZSTD_decompress(to.data(), to.size(), from.data(), from.size()));
      });
}

std::string blosc_name() { return concat("blosc-", blosc_get_version_string(), ":zstd5-shuffle"); }

round_trip measure_blosc(std::span<const std::byte> bytes, u32 element_bytes) {
  const auto checked = [](int result) {
    if (result <= 0) throw error(error_kind::bad_data, "Blosc failed with ", result);
    return static_cast<u64>(result);
  };
  return measure_peer(
      bytes, bytes.size() + BLOSC_MAX_OVERHEAD,
      [&](auto from, auto to) {
        return checked(blosc_compress_ctx(5, BLOSC_SHUFFLE, element_bytes, from.size(), from.data(),
                                          to.data(), to.size(), BLOSC_ZSTD_COMPNAME, 0, 1));
      },
      [&](auto from, auto to) {
        return checked(blosc_decompress_ctx(from.data(), to.data(), to.size(), 1));
      });
}

}  // namespace warppack::bench
