#include <snappy-c.h>

#include <vector>

#include "warppack/batch/cpu_coders.hpp"

namespace warppack::batch::cpu {
namespace {

verdict compress_snappy(const chunk& one, std::vector<char>& spare) {
  // libsnappy wants room for its worst case.
  std::size_t size = snappy_max_compressed_length(one.size);
  const bool is_roomy = one.capacity >= size;
  if (!is_roomy && spare.size() < size) spare.resize(size);
  char* const output = is_roomy ? reinterpret_cast<char*>(one.output) : spare.data();
  snappy_compress(reinterpret_cast<const char*>(one.input), one.size, output, &size);
  if (!is_roomy && size <= one.capacity) std::memcpy(one.output, output, size);
  return {chunk_status::ok, static_cast<u32>(size)};
}

verdict decode_snappy(const chunk& one, chunk_task task) {
  const auto* const input = reinterpret_cast<const char*>(one.input);
  std::size_t size = 0;
  if (snappy_uncompressed_length(input, one.size, &size) != SNAPPY_OK) return {};
  if (size > most_snappy_output(one.size)) return {};
  const verdict stated = verdict::of_size(size);
  if (!stated.ok() || task == chunk_task::measure || size > one.capacity) return stated;
  auto* const output = reinterpret_cast<char*>(one.output);
  return snappy_uncompress(input, one.size, output, &size) == SNAPPY_OK ? stated : verdict{};
}

}  // namespace

chunk_coder make_snappy_coder() {
  return [spare = std::vector<char>()](const chunk& one, chunk_task task) mutable {
    return task == chunk_task::compress ? compress_snappy(one, spare) : decode_snappy(one, task);
  };
}

}  // namespace warppack::batch::cpu
