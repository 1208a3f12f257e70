#include "conformance/harness.hpp"

#include <set>

namespace warppack::test {
namespace {

/// The width of a dictionary's codes depends on the length.
bool fits(dtype type, const pipeline& tree) {
  try {
    return descriptor(type, {1}, using_tree(tree)).tile_count() == 1 &&
           descriptor(type, {4096}, using_tree(tree, {4096})).tile_count() == 1;
  } catch (const error&) {
    return false;
  }
}

/// A light codec has code for 8-byte elements and code for all others. Any other that takes
/// anything sees only bytes. For the rest, width and kind tell dtypes apart.
std::vector<dtype> dtypes_for(const codecs::codec& codec) {
  if (is_light(codec)) {
    if (codec.accepts(dtype::i64)) return {codec.id % 2 == 0 ? dtype::i16 : dtype::u32, dtype::i64};
    return {dtype::f32, dtype::f64};
  }
  if (std::ranges::all_of(all_dtypes(), codec.accepts)) return {dtype::u8};
  std::vector<dtype> types;
  std::set<std::pair<u32, bool>> kinds;
  for (const dtype type : all_dtypes()) {
    if (codec.accepts(type) && kinds.emplace(size_of(type), is_float(type)).second) {
      types.push_back(type);
    }
  }
  return types;
}

std::vector<pipeline> trees_of(const codecs::codec& codec, dtype type, bool thorough) {
  const pipeline alone(codec.name);
  std::vector<pipeline> trees{alone};
  for (const codecs::setting& setting : codec.settings) {
    if (!thorough) break;
    trees.push_back(pipeline(alone).set(setting.name, setting.lowest));
    trees.push_back(pipeline(alone).set(setting.name, setting.highest));
  }
  for (const codecs::codec* next : codecs::all()) {
    if (!thorough && next->name != (is_light(codec) ? "bitpack" : "ans")) continue;
    // Pairs with a light codec are many, so its two dtypes take turns.
    if (thorough && is_light(codec) && (next->id % 2 == 0) != (size_of(type) == 8)) continue;
    pipeline tree = alone;
    for (const std::string_view port : codec.ports) {
      if (fits(type, pipeline(alone).connect(port, pipeline(next->name))))
        tree.connect(port, pipeline(next->name));
      // The first port alone, and then all of them.
      if (port != codec.ports.front() && port != codec.ports.back()) continue;
      if (std::ranges::count(trees, tree) == 0) trees.push_back(tree);
    }
  }
  return trees;
}

}  // namespace

bool is_light(const codecs::codec& codec) {
  return codec.kind != codecs::role::heavy && codec.name != "store";
}

compress_options using_tree(const pipeline& tree, shape tile) {
  return {.pipeline = std::vector{tree}, .tile = std::move(tile)};
}

std::vector<codec_case> codec_cases(bool thorough) {
  std::vector<codec_case> cases;
  for (const codecs::codec* codec : codecs::all()) {
    if (codec->is_lossy) continue;
    for (const dtype type : dtypes_for(*codec)) {
      for (const pipeline& tree : trees_of(*codec, type, thorough)) {
        // Alone, a codec with ports shrinks nothing, and its tiles are stored raw.
        if (is_light(*codec) && !codec->ports.empty() && codec->name != "bitpack" &&
            tree == pipeline(codec->name))
          continue;
        cases.push_back({type, tree});
      }
    }
  }
  return cases;
}

bytes encode_on(backend& target, const descriptor& described, const bytes& values,
                const bytes& validity, misalignment shift) {
  const auto frame = target.place_poison(described.max_compressed_size(), shift.frame_bytes);
  const array_input input{target.place(values, shift.elements * size_of(described.type())),
                          target.place(validity, shift.elements)};
  const compress_result result = target.compress(described, input, frame);
  check(result.status);
  bytes written = target.fetch(frame);
  EXPECT_LE(result.frame_bytes, written.size());
  EXPECT_TRUE(same_bytes(std::span(written).subspan(result.frame_bytes),
                         bytes(written.size() - result.frame_bytes, std::byte{0xa5})));
  written.resize(result.frame_bytes);
  target.release();
  return written;
}

bytes usual_base(const descriptor& described) {
  return generate(pattern::patchy, described.type(), described.elements());
}

decoded decode_on(backend& target, const descriptor& described, std::span<const std::byte> frame,
                  misalignment shift) {
  const auto values = target.place_poison(described.uncompressed_size(),
                                          shift.elements * size_of(described.type()));
  const auto validity =
      target.place_poison(described.nullable() ? described.elements() : 0, shift.elements);
  const auto faults = target.place_poison(described.tile_count());
  const auto base =
      described.is_difference() ? target.place(usual_base(described), 0) : std::span<std::byte>{};
  decoded result;
  result.outcome = target.decompress(
      described, target.place(frame, shift.frame_bytes),
      {values, validity, {reinterpret_cast<fault*>(faults.data()), faults.size()}, base});
  result.values = target.fetch(values);
  result.validity = target.fetch(validity);
  for (const std::byte cause : target.fetch(faults)) {
    result.tile_faults.push_back(static_cast<fault>(cause));
  }
  target.release();
  return result;
}

bytes expect_conforms(backend& target, const descriptor& described, const bytes& values,
                      misalignment shift) {
  bytes frame = encode_on(target, described, values, {}, shift);
  const bytes from_cpu = cpu::compress(described, {values}, 1);
  if (std::ranges::none_of(described.pipelines(), searches_for_matches)) {
    EXPECT_TRUE(same_bytes(frame, from_cpu)) << "against the CPU's frame";
  } else {
    EXPECT_TRUE(same_bytes(encode_on(target, described, values), frame)) << "against a second run";
    EXPECT_TRUE(same_bytes(cpu::decompress(frame), values));
    EXPECT_TRUE(same_bytes(decode_on(target, described, from_cpu, shift).values, values));
  }
  EXPECT_TRUE(descriptor::read(frame) == described);
  const decoded result = decode_on(target, described, frame, shift);
  EXPECT_TRUE(result.outcome.ok()) << explain(result.outcome.cause());
  EXPECT_TRUE(same_bytes(result.values, values));
  EXPECT_THAT(result.tile_faults, testing::Each(fault::none));
  return frame;
}

}  // namespace warppack::test
