#include "warppack/batch/chunks.hpp"

#include <algorithm>
#include <array>

#include "warppack/batch/ans_chunk.hpp"
#include "warppack/batch/cuda.hpp"
#include "warppack/batch/workspace.hpp"
#include "warppack/codecs/lz4/block_format.hpp"
#include "warppack/core/error.hpp"

namespace warppack::batch {
namespace {

constexpr std::array<std::string_view, 8> codec_names{"lz4",     "ans",  "snappy", "zstd",
                                                      "deflate", "zlib", "gzip",   "blosc"};

void require_known(chunk_codec codec) {
  if (codec > chunk_codec::blosc) throw error(error_kind::usage, "no such chunk codec");
}

void require_encoder(chunk_codec codec) {
  if (codec <= chunk_codec::snappy) return;
  throw error(error_kind::usage, name_of(codec),
              " chunks can only be decompressed; compress with lz4, ans or snappy");
}

}  // namespace

std::string_view name_of(chunk_codec codec) {
  require_known(codec);
  return codec_names[static_cast<u32>(codec)];
}

chunk_codec parse_chunk_codec(std::string_view name) {
  const auto* const found = std::ranges::find(codec_names, name);
  if (found != codec_names.end()) return static_cast<chunk_codec>(found - codec_names.begin());
  std::string known;
  for (const std::string_view one : codec_names) known += concat(known.empty() ? "" : ", ", one);
  throw error(error_kind::usage, "no chunk codec ", quote(name), "; there are ", known);
}

u64 max_compressed_size(chunk_codec codec, u64 input_bytes, dtype type) {
  require_encoder(codec);
  if (input_bytes > max_chunk_bytes) {
    throw error(error_kind::usage, "a chunk holds at most 16 MiB, not ", input_bytes, " bytes");
  }
  const auto size = static_cast<u32>(input_bytes);
  // libsnappy asks for this much, though it never uses it.
  if (codec == chunk_codec::snappy) return 32 + size + size / 6;
  return codec == chunk_codec::lz4 ? codecs::lz4::block_bound(size)
                                   : ans_chunk::layout::of(type).bound(size);
}

void check_call(const chunk_options& options, const chunk_arrays& chunks, chunk_task task) {
  require_known(options.codec);
  if (task == chunk_task::compress) require_encoder(options.codec);
  if (options.codec == chunk_codec::ans && !ans_chunk::takes(options.type)) {
    throw error(error_kind::usage, "ANS chunks hold u8 or a float type");
  }
  if (options.element_bytes != 1 && options.element_bytes != 2 && options.element_bytes != 4) {
    throw error(error_kind::usage, "element_bytes is 1, 2 or 4, not ", options.element_bytes);
  }
  const bool has_outputs = chunks.outputs != nullptr && chunks.capacities != nullptr;
  if (chunks.count != 0 && (chunks.inputs == nullptr || chunks.input_sizes == nullptr ||
                            chunks.output_sizes == nullptr || chunks.statuses == nullptr ||
                            (task != chunk_task::measure && !has_outputs))) {
    throw error(error_kind::usage, "one of the chunks' arrays is null");
  }
}

u64 cuda::workspace_size(const chunk_options& options, u64 count, u64 total_output_bytes) {
  return useful_workspace_bytes(options, count, total_output_bytes);
}

}  // namespace warppack::batch
