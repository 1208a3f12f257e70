// What a codec gives the rest of the library. docs/adding-a-codec.md tells how to add one.
#pragma once

#include <span>
#include <string_view>

#include "warppack/codecs/step.hpp"

namespace warppack::codecs {

struct setting {
  std::string_view name;
  u32 lowest;
  u32 highest;
  /// The value when none is given. It may look at the stage's input and earlier settings.
  u32 (*choose)(const stage&);
  /// If not empty, the setting is written as one of these, and its value is the word's index.
  std::span<const std::string_view> words = {};
  /// A stored stage may end before it, and it is then 0. Only a codec's last settings can be so.
  bool is_optional = false;
};

/// The most that a stage can need, in bytes unless said otherwise.
struct needs {
  stream_type ports[format::max_ports] = {};
  u32 section = 0;   ///< Room that the CPU encoder may write in.
  u32 table = 0;     ///< The stage's part of the frame's shared tables.
  u32 counters = 0;  ///< How many counters its survey for that table keeps.

  // The rest is about the device.

  u32 staging = 0;         ///< Memory that it keeps from `encode` until `emit`.
  u32 temporary = 0;       ///< Memory for the length of `encode`.
  u32 encode_scratch = 0;  ///< Shared memory for the length of a call.
  u32 decode_scratch = 0;
  u32 warp_scratch = 0;         ///< What a decoder's scratch has besides, for each busy warp.
  u32 spare_scratch = 0;        ///< What makes its `decode_view` faster, if there is room for it.
  u32 busy_warps = most_warps;  ///< How many it has work for.
  u32 warp_stride = 0;  ///< For an entropy coder: the input that it gives to a warp at a time.

  bool in_place = false;  ///< Its first port may lie over its input. Its decoder uses the port up.
  bool expands_in_place = false;  ///< The same for decoding only, of a port that is much shorter.
  bool revisits = false;  ///< It goes over that memory several times, and so wants it shared.
  bool emits_from_streams = false;  ///< `emit` reads its input and its first port.
  bool packs_in_place = false;      ///< `encode` overwrites its input with what `emit` reads.
  bool takes_boxes = false;      ///< As a root, it can work on a box of the array where that lies.
  bool takes_sink = false;       ///< Its decoder can hand its output to a `quad_sink`, row by row.
  bool moves_last_port = false;  ///< If that is stored, it writes and reads it in the frame.
  bool has_rare_ports = false;   ///< Its ports are mostly empty, and so need no fast memory.
  bool is_flat = true;           ///< It looks along no axis but the fastest.
};

/// How a codec decodes a group of elements in a warp's registers; see light/group.hpp.
enum class role : u8 {
  heavy,            ///< It cannot.
  source,           ///< From its section, and its port if that is stored.
  transform,        ///< From the same group of its first port.
  table_source,     ///< From its two ports as tables.
  table_transform,  ///< From the same group of its first port, as indices into its second.
};

struct codec {
  u8 id;
  std::string_view name;
  std::span<const std::string_view> ports = {};
  std::span<const setting> settings = {};
  /// Each back end searches for repeats in its own way, so their bytes may differ.
  bool searches_for_matches = false;
  /// It keeps to the frame's bound, whose table is its `step.table`. It can only be a root.
  bool is_lossy = false;
  /// It needs one error for all values, and so cannot keep to a pointwise bound.
  bool refuses_pointwise = false;
  /// It honours `error_bound::keeps_range`.
  bool keeps_range = false;
  /// It refuses all but arithmetic progressions, and nothing beats it on those.
  bool is_formula = false;
  role kind = role::heavy;
  /// On the device it works on one group at a time, and so joins a chain; see device.cuh.
  bool encodes_groups = false;
  bool decodes_groups = false;
  bool (*accepts)(dtype);
  codecs::needs (*needs)(const stage&) = nullptr;

  /// Fills the ports and sets their sizes, writes the section, and returns its size or `refused`.
  u32 (*encode)(step&, std::byte* section) = nullptr;
  /// Fills `step.values` from the section and the ports. Returns false if they are malformed, and
  /// stays inside its buffers whatever they hold. A light codec that decodes in groups has none.
  bool (*decode)(const step&, std::span<const std::byte> section) = nullptr;

  /// On a sample this runs in the place of `encode`, where that would be slow or would mislead. It
  /// leaves the ports empty, and counts for their stages too. It may write in `section`.
  size_estimate (*estimate)(const step&, std::byte* section) = nullptr;

  /// With a shared table: `survey` adds each tile's stream to the counters, and `make_table` then
  /// writes all of the table. A stage with a shared table has no ports.
  void (*survey)(const step&, u64* counters) = nullptr;
  void (*make_table)(const stage&, const u64* counters, std::byte* table) = nullptr;
};

/// Every registered codec.
std::span<const codec* const> all();

/// Null if there is none.
const codec* find(std::string_view name);
const codec* find(u8 id);

}  // namespace warppack::codecs
