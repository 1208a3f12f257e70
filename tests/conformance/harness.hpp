// What the conformance tests share. Their cases come from the codec registry, so a new codec is
// tested by being listed.
#pragma once

#include "support/backend.hpp"

namespace warppack::test {

struct codec_case {
  dtype type;
  pipeline tree;

  std::string name() const { return concat(to_string(type), ": ", to_string(tree)); }
};

/// Each lossless codec on one dtype of each kind that it takes: alone, and with `ans`, or for a
/// light one `bitpack`, on its first port and on all. `thorough` adds every other codec there, and
/// each setting's lowest and highest value.
std::vector<codec_case> codec_cases(bool thorough);

/// One of the codecs that work in groups.
bool is_light(const codecs::codec& codec);

struct misalignment {
  u32 elements = 0;
  u32 frame_bytes = 0;
};

struct decoded {
  status outcome;
  bytes values;
  bytes validity;
  std::vector<fault> tile_faults;
};

bytes encode_on(backend& target, const descriptor& described, const bytes& values,
                const bytes& validity = {}, misalignment shift = {});

/// What `decode_on` takes for the base of a difference.
bytes usual_base(const descriptor& described);

decoded decode_on(backend& target, const descriptor& described, std::span<const std::byte> frame,
                  misalignment shift = {});

/// Encodes on `target`, checks that the CPU writes the same frame (or, with LZ matching, that each
/// reads the other's) and that the values come back, and returns the frame.
bytes expect_conforms(backend& target, const descriptor& described, const bytes& values,
                      misalignment shift = {});

compress_options using_tree(const pipeline& tree, shape tile = {});

}  // namespace warppack::test
