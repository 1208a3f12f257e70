// Coding an array as one tile, to look at its sections and to change them.
#pragma once

#include "conformance/harness.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {

/// An array in one tile, with no checksums to stand between damage and the codecs.
struct one_tile {
  descriptor described;
  bytes frame = {};
  u64 begin = 0;
  std::array<engine::stage_extent, max_operations> stages = {};

  std::span<std::byte> section(u32 stage) {
    return std::span(frame).subspan(begin + stages[stage].section_at, stages[stage].section_bytes);
  }
};

inline bytes bytes_from(std::initializer_list<u8> values) { return bytes_of(std::vector(values)); }

class one_tile_test : public on_each_backend {
 protected:
  /// The line must be what coded the tile.
  one_tile code(dtype type, const std::string& line, const bytes& values, shape extents = {}) {
    SCOPED_TRACE(concat(to_string(type), ": ", line));
    if (extents.empty()) extents = {values.size() / size_of(type)};
    one_tile made{{type, extents, {.pipeline = line, .tile = extents, .checksums = false}}};
    made.frame = expect_conforms(target(), made.described, values);
    const frame_plan& plan = made.described.plan();
    const auto entry = engine::read_index_entry(plan, made.frame.data(), made.frame.size(), 0);
    made.begin = entry.place.begin;
    EXPECT_EQ(entry.place.pipeline, 1U);
    EXPECT_TRUE(engine::read_directory(plan, plan.plans[1], &made.frame[made.begin], entry.size(),
                                       static_cast<u32>(made.described.elements()),
                                       made.stages.data()));
    return made;
  }

  void expect_malformed(const one_tile& tile) {
    EXPECT_EQ(decode_on(target(), tile.described, tile.frame).outcome.cause(),
              fault::tile_malformed);
  }
};

}  // namespace warppack::test
