#include "warppack/table/decompress_rows.hpp"

#include <algorithm>

#include "warppack/table/assemble.hpp"

namespace warppack::table {
namespace {

/// The stretches of a flat array, end to end.
held_bytes cut_out(const held_bytes& all, u32 width, const row_ranges& ranges, executor& on) {
  if (all.empty() || ranges.empty()) return {};
  if (ranges.size() == 1) return all.part(ranges[0].begin * width, ranges[0].size() * width);
  std::vector<u64> starts;
  std::vector<u64> offsets{0};
  for (const row_range& own : ranges) {
    starts.push_back(own.begin * width);
    offsets.push_back(offsets.back() + own.size() * width);
  }
  const u64 total = offsets.back();
  const held_bytes from = place_all(std::move(starts), on);
  const row_places places(place_all(std::move(offsets), on), sizeof(u64), ranges.size(), total);
  return places.copy_text({{{from.data(), sizeof(u64)}, ranges.size(), all.data(), all.size()}},
                          on);
}

/// Each range with `size` rows for every one that it has.
row_ranges scaled(row_ranges ranges, u64 size) {
  if (size == 0) return {};
  for (row_range& own : ranges) own = {own.begin * size, own.end * size};
  return ranges;
}

class row_decoder {
 public:
  row_decoder(const compressed_column& source, const tile_source& tiles, executor& on)
      : source_(&source), tiles_(&tiles), on_(&on) {}

  column decode(const layout& of, const row_ranges& rows, bool keeps_dictionary = false) {
    decoded_parts parts;
    if (of.role() == frame_role::values) {
      for (const frame_run& run : of.runs) add_run(parts, read_run(run, rows));
    } else if (of.role() == frame_role::codes) {
      add_run(parts, read_run(of.runs[0], rows));
      add_entries(of, parts, keeps_dictionary);
    } else {
      add_counted(of, rows, parts);
    }
    column made;
    within_column(source_->field,
                  [&] { made = assemble(of, std::move(parts), keeps_dictionary, *on_); });
    return made;
  }

 private:
  static void add_run(decoded_parts& parts, const column& run) {
    if (parts.runs.empty()) parts.validity = run.validity;
    parts.runs.push_back(run.values);
  }

  column cut(const column& run, const row_ranges& ranges) const {
    return {run.field, rows_in(ranges), run.memory,
            cut_out(run.values, size_of(run.field.type.storage), ranges, *on_),
            cut_out(run.validity, 1, ranges, *on_)};
  }

  /// Few elements are gathered one by one. Otherwise their tiles are, and the ranges are cut out.
  column read_frame(u32 number, const row_ranges& ranges) const {
    const descriptor& described = source_->frames[number].described;
    const u64 tile = described.tile()[0];
    std::vector<u64> tiles;
    row_ranges in_tiles;
    for (const row_range& own : ranges) {
      for (u64 each = own.begin / tile; each * tile < own.end; ++each) {
        if (tiles.empty() || tiles.back() != each) tiles.push_back(each);
      }
      const u64 skipped = (tiles.back() + 1 - tiles.size()) * tile;
      add_range(in_tiles, {own.begin - skipped, own.end - skipped});
    }
    const bool is_sparse = 128 * rows_in(ranges) <= tiles.size() * tile;
    const bool is_whole = !is_sparse && tiles.size() == described.tile_count();
    std::vector<coordinate> origins;
    if (is_sparse) {
      for (const row_range& own : ranges) {
        for (u64 row = own.begin; row < own.end; ++row) origins.push_back(coordinate(row));
      }
    } else {
      for (const u64 each : tiles) origins.push_back(coordinate(each * tile));
    }
    const u64 window = is_sparse ? 1 : tile;
    const u64 count = is_whole ? described.elements() : origins.size() * window;
    const auto values = on_->allocate_bytes(count * size_of(described.type()));
    const auto validity = on_->allocate_bytes(described.nullable() ? count : 0);
    const held_bytes frame = (*tiles_)(number, tiles);
    check_frame(is_whole
                    ? on_->try_decode({described, frame.span(), {values.span(), validity.span()}})
                    : gather(described, frame, std::move(origins), window,
                             {values.span(), validity.span()}),
                *source_, number);
    const column decoded{{"", {described.type()}}, count, on_->memory(), values, validity};
    return is_sparse ? decoded : cut(decoded, in_tiles);
  }

  status gather(const descriptor& described, const held_bytes& frame,
                std::vector<coordinate> origins, u64 window, batch_output output) const {
    const u64 count = origins.size();
    const held_bytes placed = place_all(std::move(origins), *on_);
    const std::span there(reinterpret_cast<const coordinate*>(placed.data()), count);
    return on_->try_gather(described, frame.span(), windows::at(there, {window}), output);
  }

  column read_run(const frame_run& run, const row_ranges& ranges) const {
    if (!ranges.empty() && ranges.back().end > run.elements) {
      throw error(error_kind::bad_data, "column ", quote(source_->field.name),
                  ": its lengths or codes pass the end of what they count");
    }
    std::vector<column> pieces;
    auto next = ranges.begin();
    for (u64 number = run.first, first = 0; next != ranges.end(); ++number) {
      const u64 end = first + source_->frames[number].described.elements();
      row_ranges within;
      for (; next != ranges.end() && next->begin < end; ++next) {
        add_range(within, {greater(next->begin, first) - first, lesser(next->end, end) - first});
        if (next->end > end) break;
      }
      if (!within.empty()) pieces.push_back(read_frame(static_cast<u32>(number), within));
      first = end;
    }
    return pieces.empty() ? column{{"", {run.type}}, 0, on_->memory()} : join(pieces, *on_);
  }

  /// Lengths or presence say where the rows lie in the text or the children.
  void add_counted(const layout& of, const row_ranges& rows, decoded_parts& parts) {
    const column_type& type = of.field.type;
    const column counts =
        read_run(of.runs[0], rows.empty() ? rows : row_ranges{{0, rows.back().end}});
    add_run(parts, cut(counts, rows));
    const row_places places = of.role() == frame_role::presence
                                  ? rank_flags(counts.values, 1, *on_)
                                  : row_places(counts.values, sizeof(u64), *on_);
    std::vector<u64> edges;
    for (const row_range& own : rows) edges.insert(edges.end(), {own.begin, own.end});
    const picks at_edges{place_all(std::move(edges), *on_), sizeof(u64)};
    const held_bytes found = on_->to_host(take_values(places.offsets, sizeof(u64), at_edges, *on_));
    const steps::integers edge{found.data(), sizeof(u64)};
    row_ranges inner;
    for (u64 index = 0; index < rows.size(); ++index) {
      add_range(inner, {edge[2 * index], edge[2 * index + 1]});
    }
    if (type.kind == logical_type::fixed_list) inner = scaled(std::move(inner), type.size);
    if (of.runs.size() > 1) add_run(parts, read_run(of.runs[1], inner));
    for (const layout& child : of.children) parts.children.push_back(decode(child, inner));
  }

  void add_entries(const layout& of, decoded_parts& parts, bool keeps_dictionary) {
    const layout& entries = of.children[0];
    if (const auto known = source_->known_entries.find(entries.frames.first);
        known != source_->known_entries.end()) {
      return parts.children.push_back(known->second);
    }
    const picks codes{parts.runs[0], size_of(of.runs[0].type), parts.validity};
    row_ranges used;
    if (of.has_declared_entries() || (keeps_dictionary && of.field.type.has_text()) ||
        16 * codes.count() >= entries.rows()) {
      add_range(used, {0, entries.rows()});
    } else {
      parts.runs[0] = renumber(codes, entries.rows(), used);
    }
    parts.children.push_back(decode(entries, used));
  }

  /// Lists the entries that a few codes use, and gives the codes among those.
  held_bytes renumber(const picks& codes, u64 entries, row_ranges& used) const {
    within_column(source_->field, [&] { check_codes(codes, entries, *on_); });
    const picks on_host{on_->to_host(codes.rows), codes.width, on_->to_host(codes.validity)};
    const steps::row_picks each = on_host;
    std::vector<u64> sorted;
    for (u64 row = 0; row < codes.count(); ++row) {
      if (!each.validity.is_null(row)) sorted.push_back(each.rows[row]);
    }
    std::ranges::sort(sorted);
    sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
    for (const u64 entry : sorted) add_range(used, {entry, entry + 1});
    std::vector<i32> numbers(codes.count());
    for (u64 row = 0; row < codes.count(); ++row) {
      if (each.validity.is_null(row)) continue;
      numbers[row] =
          static_cast<i32>(std::ranges::lower_bound(sorted, each.rows[row]) - sorted.begin());
    }
    return place_all(std::move(numbers), *on_);
  }

  const compressed_column* source_;
  const tile_source* tiles_;
  executor* on_;
};

}  // namespace

void add_range(row_ranges& ranges, row_range more) {
  if (more.begin >= more.end) return;
  if (!ranges.empty() && ranges.back().end == more.begin) {
    ranges.back().end = more.end;
  } else {
    ranges.push_back(more);
  }
}

u64 rows_in(const row_ranges& ranges) {
  u64 rows = 0;
  for (const row_range& own : ranges) rows += own.size();
  return rows;
}

column decompress_rows(const compressed_column& source, const layout& part, const row_ranges& rows,
                       const tile_source& tiles, executor& on, const decode_options& options) {
  return row_decoder(source, tiles, on).decode(part, rows, options.keep_dictionaries);
}

}  // namespace warppack::table
