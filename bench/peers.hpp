// Other people's compressors. nvCOMP is optional.
#pragma once

#include <memory>
#include <string>

#include "bench/chunk_codec.hpp"
#include "bench/lossy_codec.hpp"
#include "bench/measure.hpp"

namespace warppack::bench {

inline constexpr u64 peer_chunk_bytes = 64 << 10;

/// `codec` from each version of nvCOMP that this build has and that offers it.
std::vector<std::unique_ptr<chunk_codec>> nvcomp_codecs(const char* codec);

/// Lossy Bitcomp from each version.
std::vector<std::unique_ptr<lossy_codec>> nvcomp_lossy_codecs(const lossy_task& task);

std::string zstd_name(int level);
/// One frame on one core, with zstd's default of no checksum.
round_trip measure_zstd(std::span<const std::byte> bytes, int level);

std::string blosc_name();
/// With Zstd, level 5 and byte shuffle, on one core.
round_trip measure_blosc(std::span<const std::byte> bytes, u32 element_bytes);

}  // namespace warppack::bench
