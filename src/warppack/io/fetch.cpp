#include "warppack/io/fetch.hpp"

#include <algorithm>

#include "warppack/engine/moved_tile.hpp"
#include "warppack/format/header.hpp"

namespace warppack::io {
namespace {

/// Stretches of a file and of host memory, to be laid end to end.
class stretch_list {
 public:
  u64 size() const { return size_; }

  void add(std::span<const std::byte> known) { add({size_, known.size(), known.data(), 0}); }

  void add_from_file(u64 offset, u64 bytes) {
    stretch* const last = all_.empty() ? nullptr : &all_.back();
    if (last == nullptr || last->known != nullptr || last->offset + last->bytes != offset) {
      return add({size_, bytes, nullptr, offset});
    }
    last->bytes += bytes;
    size_ += bytes;
  }

  held_bytes fetch(const record_reader& records, executor& on) const {
    return on.receive(size_, [&](u64 at, std::span<std::byte> room) {
      for (auto own = std::ranges::upper_bound(all_, at, {}, &stretch::at) - 1; !room.empty();
           ++own) {
        const u64 skipped = at - own->at;
        const auto part = room.first(lesser<u64>(room.size(), own->bytes - skipped));
        if (own->known != nullptr) {
          std::copy_n(own->known + skipped, part.size(), part.data());
        } else {
          records.read_at(own->offset + skipped, part);
        }
        at += part.size();
        room = room.subspan(part.size());
      }
    });
  }

 private:
  struct stretch {
    u64 at;
    u64 bytes;
    const std::byte* known;
    u64 offset;  ///< In the file, unless it is known.
  };

  void add(const stretch& own) {
    if (own.bytes != 0) all_.push_back(own);
    size_ += own.bytes;
  }

  std::vector<stretch> all_;
  u64 size_ = 0;
};

/// The header, the tables and the index, with zeros for most entries that `tiles` do not need.
std::vector<std::byte> head_for(const record_reader& records, const frame_start& frame,
                                std::span<const u64> tiles) {
  constexpr u64 entries_worth_a_read = 64;
  const frame_plan& plan = frame.described.plan();
  std::vector<std::byte> head(plan.first_tile_at);
  std::copy_n(frame.bytes.data(), lesser(head.size(), frame.bytes.size()), head.data());
  for (auto first = tiles.begin(); frame.bytes.size() < head.size() && first != tiles.end();) {
    const auto gap = std::adjacent_find(
        first, tiles.end(), [](u64 tile, u64 next) { return next - tile > entries_worth_a_read; });
    const auto end = gap == tiles.end() ? gap : gap + 1;
    const u64 from = engine::index_entry_at(plan, greater<u64>(*first, 1) - 1);
    const u64 to = engine::index_entry_at(plan, end[-1] + 1);
    records.read_at(frame.listed.body_offset() + from, std::span(head).subspan(from, to - from));
    first = end;
  }
  return head;
}

}  // namespace

std::vector<held_bytes> fetch_frames(const record_reader& records,
                                     std::span<const frame_start> frames, executor& on) {
  stretch_list all;
  for (const frame_start& frame : frames) {
    all.add(frame.bytes);
    all.add_from_file(frame.listed.body_offset() + frame.bytes.size(),
                      frame.listed.body_bytes() - frame.bytes.size());
  }
  const held_bytes block = all.fetch(records, on);
  std::vector<held_bytes> fetched;
  u64 at = 0;
  for (const frame_start& frame : frames) {
    fetched.push_back(block.part(at, frame.listed.body_bytes()));
    at += frame.listed.body_bytes();
  }
  return fetched;
}

/// The tiles close up.
held_bytes fetch_tiles(const record_reader& records, const frame_start& frame,
                       std::span<const u64> tiles, executor& on) {
  const frame_plan& plan = frame.described.plan();
  std::vector<std::byte> head = head_for(records, frame, tiles);
  std::vector<engine::index_entry> entries;
  entries.reserve(tiles.size());
  for (const u64 tile : tiles) {
    entries.push_back(engine::read_index_entry(plan, head.data(), frame.listed.body_bytes(), tile));
  }
  std::fill(head.begin() + static_cast<std::ptrdiff_t>(plan.index_at), head.end(), std::byte{});

  stretch_list all;
  all.add(head);
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const u64 tile = tiles[i];
    const engine::index_entry& old = entries[i];
    const u64 begin = all.size();
    // Only a damaged index has tiles that overlap, and they must not multiply the frame.
    if (old.sound && begin + old.size() <= 2 * frame.listed.body_bytes()) {
      all.add_from_file(frame.listed.body_offset() + old.place.begin, old.size());
    }
    const format::tile_place moved{begin, all.size(), old.place.pipeline};
    std::byte* const entry = &head[engine::index_entry_at(plan, tile)];
    if (tile != 0 && (i == 0 || tiles[i - 1] + 1 != tile)) {
      store_le(entry - format::index_entry_bytes, format::tile_place{0, begin, 0}.index_word());
    }
    engine::write_moved_entry(plan, old, tile, moved, entry);
  }
  store_le(&head[format::field::frame_bytes], all.size());
  store_le(&head[format::field::checksum], format::header_checksum(head.data(), plan.index_at));
  return all.fetch(records, on);
}

}  // namespace warppack::io
