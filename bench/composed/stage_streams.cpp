#include "bench/composed/stage_streams.hpp"

#include <algorithm>

#include "warppack/format/header.hpp"

namespace warppack::bench::composed {
namespace {

/// Calls `visit(offset in the array, offset in the tile, bytes)` for each run of the box.
template <class Visit>
void for_each_box_run(const format::tile_box& box, dtype type, const Visit& visit) {
  const u64 width = size_of(type);
  for (u32 element = 0; element < box.elements;) {
    const format::element_run run = box.run_at(element);
    visit(run.first * width, element * width, run.count * width);
    element += run.count;
  }
}

/// A stage that keeps what it is given.
class recording_stage {
 public:
  recording_stage(const pipeline& tree, codecs::stream_type input, u64 array_elements)
      : codec_(&tree.codec()),
        stage_{codec_->id, input, {}},
        is_stored_(tree == pipeline()),
        input_(format::padded(input.capacity)),
        in_place_(is_stored_ ? 0 : array_elements * size_of(input.type)) {
    std::ranges::transform(tree.settings(), stage_.settings, [](auto value) { return *value; });
    const codecs::needs needs = codec_->needs(stage_);
    section_.resize(format::padded(needs.section));
    for (std::size_t port = 0; port < tree.ports().size(); ++port) {
      ports_.emplace_back(tree.ports()[port], needs.ports[port], array_elements);
    }
  }

  std::byte* input() { return input_.data(); }

  /// Takes the first `bytes` of `input()`. The stages after one that refuses get nothing.
  void encode(u32 bytes, const format::tile_box& box, const std::byte* bound_table) {
    if (is_stored_) return;
    record(bytes, box);
    codecs::step work{&stage_, {input(), bytes}, {}, bound_table, &box, nullptr, false};
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      work.ports[port].data = ports_[port].input();
    }
    if (codec_->encode(work, section_.data()) == codecs::refused) return;
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      ports_[port].encode(work.ports[port].size, box, nullptr);
    }
  }

  void hand_over(const shape& array_extents, std::vector<stage_stream>& streams) {
    if (is_stored_) return;
    const dtype type = stage_.input.type;
    if (fills_tiles_ && !in_order_.empty()) {
      streams.push_back({codec_, type, array_extents, std::move(in_place_)});
    } else {
      const u64 elements = in_order_.size() / size_of(type);
      streams.push_back({codec_, type, {elements}, std::move(in_order_)});
    }
    for (recording_stage& port : ports_) port.hand_over(array_extents, streams);
  }

 private:
  void record(u32 bytes, const format::tile_box& box) {
    in_order_.insert(in_order_.end(), input(), input() + bytes);
    fills_tiles_ = fills_tiles_ && bytes == box.elements * size_of(stage_.input.type);
    if (!fills_tiles_) return;
    for_each_box_run(box, stage_.input.type, [&](u64 in_array, u64 in_tile, u64 count) {
      std::copy_n(input() + in_tile, count, &in_place_[in_array]);
    });
  }

  const codecs::codec* codec_;
  codecs::stage stage_;
  bool is_stored_;
  bool fills_tiles_ = true;
  std::vector<std::byte> input_;
  std::vector<std::byte> section_;
  std::vector<std::byte> in_order_;  ///< Tile after tile.
  std::vector<std::byte> in_place_;  ///< Each element where the array has its own.
  std::vector<recording_stage> ports_;
};

}  // namespace

std::vector<stage_stream> stage_streams(const descriptor& described,
                                        std::span<const std::byte> values,
                                        std::span<const std::byte> frame) {
  const dtype type = described.type();
  const format::tiling tiling = format::make_tiling(type, described.extents(), described.tile());
  const format::bound_table bound = described.bound() == bound_kind::none
                                        ? format::bound_table{}
                                        : format::read_bound_table(frame);
  recording_stage root(described.pipelines().front(), {type, tiling.tile_elements * size_of(type)},
                       described.elements());
  format::tile_box box{};
  for (u64 tile = 0; tile < tiling.tile_count; ++tile) {
    tiling.find(tile, box);
    for_each_box_run(box, type, [&](u64 in_array, u64 in_tile, u64 count) {
      std::copy_n(&values[in_array], count, root.input() + in_tile);
    });
    root.encode(box.elements * size_of(type), box, reinterpret_cast<const std::byte*>(&bound));
  }
  std::vector<stage_stream> streams;
  root.hand_over(described.extents(), streams);
  return streams;
}

}  // namespace warppack::bench::composed
