#include "warppack/batch/chunks.hpp"

#include "warppack/batch/ans_chunk.hpp"
#include "warppack/codecs/lz4/block_format.hpp"
#include "warppack/core/error.hpp"

namespace warppack::batch {

u64 max_compressed_size(chunk_codec codec, u64 input_bytes, dtype type) {
  if (input_bytes > max_chunk_bytes) {
    throw error(error_kind::usage, "a chunk holds at most 16 MiB, not ", input_bytes, " bytes");
  }
  const auto size = static_cast<u32>(input_bytes);
  return codec == chunk_codec::lz4 ? codecs::lz4::block_bound(size)
                                   : ans_chunk::layout::of(type).bound(size);
}

void check_call(const chunk_options& options, const chunk_arrays& chunks, bool needs_outputs) {
  if (options.codec > chunk_codec::ans) throw error(error_kind::usage, "no such chunk codec");
  if (options.codec == chunk_codec::ans && !ans_chunk::takes(options.type)) {
    throw error(error_kind::usage, "ANS chunks hold u8 or a float type");
  }
  if (options.element_bytes != 1 && options.element_bytes != 2 && options.element_bytes != 4) {
    throw error(error_kind::usage, "element_bytes is 1, 2 or 4, not ", options.element_bytes);
  }
  const bool has_outputs = chunks.outputs != nullptr && chunks.capacities != nullptr;
  if (chunks.count != 0 && (chunks.inputs == nullptr || chunks.input_sizes == nullptr ||
                            chunks.output_sizes == nullptr || chunks.statuses == nullptr ||
                            (needs_outputs && !has_outputs))) {
    throw error(error_kind::usage, "one of the chunks' arrays is null");
  }
}

}  // namespace warppack::batch
