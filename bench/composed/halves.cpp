#include "bench/composed/halves.hpp"

#include "warppack/array/bound.hpp"
#include "warppack/codecs/cast/floats.hpp"

namespace warppack::bench::composed {

corpus_file as_halves(const corpus_file& file) {
  constexpr double largest_half = 65504;
  const value_range range = find_range(dtype::f32, {file.bytes}, {});
  float scale = 1;
  while (greater(-range.lowest, range.highest) * scale > largest_half) scale /= 2;

  const std::size_t count = file.bytes.size() / sizeof(float);
  corpus_file halves{std::filesystem::path(file.name).replace_extension("f16").string(), dtype::f16,
                     std::vector<std::byte>(count * sizeof(u16))};
  for (std::size_t i = 0; i < count; ++i) {
    const float value = load_le<float>(&file.bytes[i * sizeof(float)]) * scale;
    store_le(&halves.bytes[i * sizeof(u16)], codecs::cast::f16_format::narrow(value));
  }
  return halves;
}

}  // namespace warppack::bench::composed
