// Chunks as the formats' own libraries write them.
#pragma once

#include <blosc.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "support/data.hpp"
#include "warppack/batch/terms.hpp"

namespace warppack::test {

struct zstd_settings {
  int level = 3;
  std::vector<std::pair<ZSTD_cParameter, int>> parameters = {};
  /// If not 0, a block ends after every so many bytes, and the frame does not state its size.
  u64 flush_bytes = 0;
};

inline bytes libzstd_encode(const bytes& values, const zstd_settings& settings = {}) {
  const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                        ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, settings.level);
  for (const auto& [parameter, value] : settings.parameters) {
    EXPECT_EQ(ZSTD_isError(ZSTD_CCtx_setParameter(context.get(), parameter, value)), 0U);
  }
  bytes frame(2 * values.size() + 1024);
  ZSTD_outBuffer output{frame.data(), frame.size(), 0};
  ZSTD_inBuffer input{values.data(), 0, 0};
  while (settings.flush_bytes != 0 && input.size < values.size()) {
    input.size = lesser(input.size + settings.flush_bytes, values.size());
    EXPECT_EQ(ZSTD_compressStream2(context.get(), &output, &input, ZSTD_e_flush), 0U);
  }
  input.size = values.size();
  EXPECT_EQ(ZSTD_compressStream2(context.get(), &output, &input, ZSTD_e_end), 0U);
  frame.resize(output.pos);
  return frame;
}

struct zlib_settings {
  batch::chunk_codec wrapper = batch::chunk_codec::deflate;
  int level = 6;
  int strategy = Z_DEFAULT_STRATEGY;
  int memory_level = 8;
  u64 flush_bytes = 0;  ///< If not 0, an empty stored block follows every so many bytes.
  gz_header* header = nullptr;
  const bytes* dictionary = nullptr;
};

inline bytes zlib_encode(const bytes& values, const zlib_settings& settings = {}) {
  using enum batch::chunk_codec;
  z_stream stream{};
  const int window = settings.wrapper == gzip ? 31 : settings.wrapper == zlib ? 15 : -15;
  EXPECT_EQ(deflateInit2(&stream, settings.level, Z_DEFLATED, window, settings.memory_level,
                         settings.strategy),
            Z_OK);
  if (settings.header != nullptr) deflateSetHeader(&stream, settings.header);
  if (settings.dictionary != nullptr) {
    deflateSetDictionary(&stream, reinterpret_cast<const Bytef*>(settings.dictionary->data()),
                         static_cast<uInt>(settings.dictionary->size()));
  }
  bytes packed(2 * values.size() + 1024);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(values.data()));
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  u64 left = values.size();
  for (; settings.flush_bytes != 0 && left > settings.flush_bytes; left -= settings.flush_bytes) {
    stream.avail_in = static_cast<uInt>(settings.flush_bytes);
    EXPECT_EQ(::deflate(&stream, Z_SYNC_FLUSH), Z_OK);
  }
  stream.avail_in = static_cast<uInt>(left);
  EXPECT_EQ(::deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

inline bytes libsnappy_encode(const bytes& values) {
  std::size_t size = snappy_max_compressed_length(values.size());
  bytes packed(size);
  snappy_compress(values.empty() ? "" : reinterpret_cast<const char*>(values.data()), values.size(),
                  reinterpret_cast<char*>(packed.data()), &size);
  packed.resize(size);
  return packed;
}

struct blosc_settings {
  const char* codec = "lz4";
  int shuffle = BLOSC_SHUFFLE;
  u32 width = 4;
  u32 block_bytes = 0;
  int level = 5;
};

/// Those that this build of c-blosc has.
inline std::vector<const char*> blosc_codecs() {
  std::vector<const char*> names{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"};
  std::erase_if(names, [](const char* name) { return blosc_compname_to_compcode(name) < 0; });
  return names;
}

inline bytes libblosc_encode(const bytes& values, const blosc_settings& settings = {}) {
  bytes packed(values.size() + BLOSC_MAX_OVERHEAD);
  const int size = blosc_compress_ctx(settings.level, settings.shuffle, settings.width,
                                      values.size(), values.data(), packed.data(), packed.size(),
                                      settings.codec, settings.block_bytes, 1);
  EXPECT_GT(size, 0);
  packed.resize(static_cast<std::size_t>(greater(size, 0)));
  return packed;
}

inline constexpr std::array foreign_codecs{batch::chunk_codec::snappy,  batch::chunk_codec::zstd,
                                           batch::chunk_codec::deflate, batch::chunk_codec::zlib,
                                           batch::chunk_codec::gzip,    batch::chunk_codec::blosc};

/// `variant` picks among settings that differ in what a decoder must do.
inline bytes library_encode(batch::chunk_codec codec, const bytes& values, u64 variant = 0) {
  if (codec == batch::chunk_codec::snappy) return libsnappy_encode(values);
  if (codec == batch::chunk_codec::zstd) {
    return libzstd_encode(values, {variant % 2 == 0 ? 3 : 19,
                                   {{ZSTD_c_checksumFlag, variant % 5 == 4 ? 1 : 0}},
                                   variant % 3 == 2 ? 1 + values.size() / 4 : 0});
  }
  if (codec == batch::chunk_codec::blosc) {
    const auto names = blosc_codecs();
    return libblosc_encode(values,
                           {names[variant % names.size()], static_cast<int>(variant / 2 % 3),
                            1U << variant % 4, variant % 5 == 4 ? 1024U : 0U});
  }
  return zlib_encode(values, {.wrapper = codec,
                              .strategy = variant % 4 == 3 ? Z_FIXED : Z_DEFAULT_STRATEGY,
                              .flush_bytes = variant % 3 == 2 ? 1 + values.size() / 4 : 0});
}

/// The kernels may refuse a malformed chunk that the library lets pass, but never the reverse. The
/// exception is valid: libzstd before 1.5.6 refuses a count of 0 sequences that takes two bytes.
inline bool library_may_refuse(const bytes& chunk) {
  constexpr std::array wide_zero{std::byte{0x80}, std::byte{0}};
  constexpr std::array magic{std::byte{0x28}, std::byte{0xb5}, std::byte{0x2f}, std::byte{0xfd}};
  return ZSTD_versionNumber() < 10506 && !std::ranges::search(chunk, magic).empty() &&
         !std::ranges::search(chunk, wide_zero).empty();
}

}  // namespace warppack::test
