#include "warppack/array/inspect.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/bounds.hpp"
#include "cli/foreign_files.hpp"
#include "warppack/io/wpk_reader.hpp"
#include "warppack/table/layout.hpp"
#include "warppack/timing/timing.hpp"

namespace warppack::cli {
namespace {

using json = nlohmann::ordered_json;

/// An array's frames, added up.
struct array_summary {
  io::array_info info = {};
  shape tile = {};  ///< Of its first frame, as is the route.
  gpu_route route = {};
  bool checksums = true;
  u64 frames = 0;
  u64 tiles = 0;
  u64 bytes = 0;
  u64 stored_bytes = 0;
  frame_usage usage = {};
  recorded_bound bound = {};                  ///< The loosest of its frames'.
  std::vector<std::string> base_hashes = {};  ///< Of the frames that are differences.
  u64 difference_tiles = 0;
  difference_usage differences = {};

  shape extents() const { return info.extents.value_or(shape{bytes / size_of(info.type)}); }
  double ratio() const { return stored_bytes == 0 ? 1 : timing::ratio(bytes, stored_bytes); }

  void add(const descriptor& described, std::span<const std::byte> frame) {
    if (frames++ == 0) {
      tile = described.tile();
      route = route_of(described);
    }
    if (described.bound() != bound_kind::none) {
      const recorded_bound own = read_bound(frame);
      if (bound.kind == bound_kind::none || own.resolved > bound.resolved) bound = own;
    }
    checksums = checksums && described.has_checksums();
    tiles += described.tile_count();
    bytes += described.uncompressed_size();
    stored_bytes += frame.size();
    if (described.is_difference()) add_difference(described, frame);
    const frame_usage more = warppack::inspect(described, frame);
    usage.header_bytes += more.header_bytes;
    usage.table_bytes += more.table_bytes;
    usage.index_bytes += more.index_bytes;
    usage.directory_bytes += more.directory_bytes;
    for (const pipeline_usage& used : more.pipelines) {
      if (used.tiles == 0) continue;
      const auto same = std::ranges::find(usage.pipelines, used.trees, &pipeline_usage::trees);
      if (same == usage.pipelines.end()) {
        usage.pipelines.push_back(used);
      } else {
        same->tiles += used.tiles;
        std::ranges::transform(same->stage_bytes, used.stage_bytes, same->stage_bytes.begin(),
                               std::plus{});
      }
    }
  }

  void add_difference(const descriptor& described, std::span<const std::byte> frame) {
    const difference_usage more = inspect_difference(described, frame);
    base_hashes.push_back(read_base_hash(described, frame));
    difference_tiles += described.tile_count();
    differences.unchanged_tiles += more.unchanged_tiles;
    differences.raw_tiles += more.raw_tiles;
    differences.raw_bytes += more.raw_bytes;
    differences.change_bytes += more.change_bytes;
  }
};

struct column_summary {
  table::field field;
  /// By the path to a child, as in "item.name.", and the role there.
  std::map<std::pair<std::string, table::frame_role>, array_summary> parts = {};

  /// A dictionary that row groups share counts where it is stored.
  void add(const io::wpk_item& item, const table::compressed_column& column,
           const table::layout& own, const std::string& path) {
    for (const table::frame_run& run : own.runs) {
      for (u32 number = run.first; number < run.end; ++number) {
        if (item.frame_places[number].first_row != item.first_row) continue;
        array_summary& part = parts[{path, run.role}];
        part.info.name = concat(path, to_string(run.role));
        part.info.type = run.type;
        part.info.nullable = part.info.nullable || run.nullable;
        part.add(column.frames[number].described, column.frames[number].bytes.span());
      }
    }
    for (const table::layout& child : own.children) {
      const std::string name = quote(child.field.name.empty() ? "entries" : child.field.name);
      add(item, column, child,
          child.field.type == own.field.type || own.field.type.children.empty()
              ? path
              : concat(path, name.substr(1, name.size() - 2), '.'));
    }
  }
};

struct table_summary {
  std::string name;
  std::vector<column_summary> columns;
  u64 rows = 0;
  u64 row_groups = 0;

  explicit table_summary(const io::table_info& info) : name(info.name) {
    for (const table::field& field : info.fields) columns.push_back({field});
  }

  void add(const io::wpk_item& item, const table::compressed_column& column) {
    if (item.column_number == 0) {
      rows += column.rows;
      ++row_groups;
    }
    columns.at(item.column_number).add(item, column, layout_of(column), "");
  }
};

/// Consumes the stages' bytes from the front of `bytes`.
json tree_to_json(const pipeline& tree, std::span<const u64>& bytes) {
  json node{
      {"codec", tree.codec().name}, {"stage", describe_stage(tree)}, {"bytes", bytes.front()}};
  bytes = bytes.subspan(1);
  node["ports"] = json::object();
  for (std::size_t port = 0; port < tree.ports().size(); ++port) {
    node["ports"][std::string(tree.codec().ports[port])] = tree_to_json(tree.ports()[port], bytes);
  }
  return node;
}

/// Has `tree`, and for a frame with nulls `validity`.
json to_json(const pipeline_usage& used) {
  std::span<const u64> bytes = used.stage_bytes;
  json node{{"line", to_string(used.trees.front())}, {"tiles", used.tiles}};
  node["tree"] = tree_to_json(used.trees.front(), bytes);
  if (used.trees.size() > 1) node["validity"] = tree_to_json(used.trees.back(), bytes);
  return node;
}

json to_json(const recorded_bound& bound) {
  if (bound.kind == bound_kind::none) return nullptr;
  return {{"kind", name_of(bound.kind)},
          {"amount", bound.amount},
          {"resolved", bound.resolved},
          {"range", bound.range.empty() ? json() : json{bound.range.lowest, bound.range.highest}},
          {"fills", bound.fills},
          {"huge", bound.huge}};
}

json difference_to_json(const array_summary& array) {
  if (array.base_hashes.empty()) return nullptr;
  return {{"base_hashes", array.base_hashes},
          {"tiles", array.difference_tiles},
          {"unchanged_tiles", array.differences.unchanged_tiles},
          {"raw_tiles", array.differences.raw_tiles},
          {"raw_bytes", array.differences.raw_bytes},
          {"change_bytes", array.differences.change_bytes}};
}

json to_json(const array_summary& array) {
  json pipelines = json::array();
  for (const pipeline_usage& used : array.usage.pipelines) pipelines.push_back(to_json(used));
  return {{"name", array.info.name},
          {"dtype", to_string(array.info.type)},
          {"element", array.info.element.empty() ? json() : json(array.info.element)},
          {"shape", array.extents()},
          {"nullable", array.info.nullable},
          {"big_endian", array.info.big_endian},
          {"transposed", array.info.is_transposed},
          {"framing", array.info.is_framing},
          {"bound", to_json(array.bound)},
          {"difference", difference_to_json(array)},
          {"tile", array.tile},
          {"route", array.frames == 0
                        ? json()
                        : json{{"encode", array.route.encoding}, {"decode", array.route.decoding}}},
          {"checksums", array.checksums},
          {"frames", array.frames},
          {"tiles", array.tiles},
          {"bytes", array.bytes},
          {"stored_bytes", array.stored_bytes},
          {"ratio", array.ratio()},
          {"header_bytes", array.usage.header_bytes},
          {"table_bytes", array.usage.table_bytes},
          {"index_bytes", array.usage.index_bytes},
          {"directory_bytes", array.usage.directory_bytes},
          {"pipelines", pipelines}};
}

json to_json(const table_summary& summary) {
  json columns = json::array();
  for (const column_summary& column : summary.columns) {
    json parts = json::array();
    for (const auto& [role, part] : column.parts) parts.push_back(to_json(part));
    columns.push_back({{"name", column.field.name},
                       {"type", to_string(column.field.type)},
                       {"nullable", column.field.nullable},
                       {"parts", parts}});
  }
  return {{"name", summary.name},
          {"rows", summary.rows},
          {"row_groups", summary.row_groups},
          {"columns", columns}};
}

void print_bytes(const std::string& label, u64 bytes, const array_summary& array) {
  const double share = 100 * static_cast<double>(bytes) / static_cast<double>(array.stored_bytes);
  std::cout << std::setw(14) << bytes << " B " << std::setw(5) << format_fixed(share, 1) << "%  "
            << label << '\n';
}

void print_tree(const json& node, const std::string& lead, const std::string& indent,
                const array_summary& array) {
  print_bytes(lead + node["stage"].get<std::string>(), node["bytes"], array);
  std::size_t left = node["ports"].size();
  for (const auto& [port, next] : node["ports"].items()) {
    const bool last = --left == 0;
    print_tree(next, concat(indent, last ? "└─ " : "├─ ", port, ": "),
               indent + (last ? "   " : "│  "), array);
  }
}

std::string count_of(u64 count, const char* noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

void print(const recorded_bound& bound) {
  if (bound.kind == bound_kind::none) return;
  std::cout << "  lossy: "
            << (bound.kind == bound_kind::relative ? describe(bound, bound.range)
                                                   : describe(bound));
  for (const double fill : bound.fills) std::cout << ", fill " << format_number(fill);
  std::cout << '\n';
}

void print_differences(const array_summary& array) {
  if (array.base_hashes.empty()) return;
  const std::size_t others = array.base_hashes.size() - 1;
  std::cout << "  in " << count_of(array.difference_tiles, "tile") << ", "
            << array.differences.unchanged_tiles << " unchanged, a difference from the base "
            << array.base_hashes.front() << (others == 0 ? "" : " and " + count_of(others, "other"))
            << ":\n";
  print_bytes("changes", array.differences.change_bytes, array);
  if (array.differences.raw_tiles != 0) print_bytes("raw", array.differences.raw_bytes, array);
}

void print(const std::string& title, const array_summary& array) {
  std::cout << title << ": " << to_string(array.extents()) << " of " << to_string(array.info.type)
            << (array.info.element.empty() ? "" : " as " + array.info.element)
            << (array.info.nullable ? " with nulls" : "")
            << (array.info.big_endian ? ", from big-endian" : "")
            << (array.info.is_transposed ? ", from Fortran order" : "") << ", "
            << format_size(array.bytes) << " -> " << format_size(array.stored_bytes) << ", ratio "
            << format_fixed(array.ratio(), 3) << '\n';
  if (array.frames == 0) return;
  print(array.bound);
  std::cout << "  " << count_of(array.frames, "frame") << ", " << count_of(array.tiles, "tile")
            << (array.base_hashes.empty() ? " of " + to_string(array.tile) : "") << ", checksums "
            << (array.checksums ? "on" : "off") << '\n';
  std::cout << "  route on a GPU: " << array.route.encoding << " to encode, "
            << array.route.decoding << " to decode\n";
  for (const pipeline_usage& used : array.usage.pipelines) {
    std::cout << "  in " << count_of(used.tiles, "tile") << ":\n";
    const json trees = to_json(used);
    print_tree(trees["tree"], "", "", array);
    if (trees.contains("validity")) print_tree(trees["validity"], "validity: ", "", array);
  }
  print_differences(array);
  std::cout << "  overhead:\n";
  print_bytes("headers", array.usage.header_bytes, array);
  if (array.usage.table_bytes != 0) print_bytes("shared tables", array.usage.table_bytes, array);
  print_bytes("index and checksums", array.usage.index_bytes, array);
  print_bytes("tile directories and padding", array.usage.directory_bytes, array);
}

void print(const table_summary& summary) {
  std::cout << "\ntable " << quote(summary.name) << ": " << count_of(summary.rows, "row") << " in "
            << count_of(summary.row_groups, "row group") << ", "
            << count_of(summary.columns.size(), "column") << '\n';
  for (const column_summary& column : summary.columns) {
    std::cout << "\ncolumn " << quote(column.field.name) << ": " << to_string(column.field.type)
              << '\n';
    for (const auto& [role, part] : column.parts) print(' ' + part.info.name, part);
  }
}

void merge_metadata(const std::string& text, json& all, progress& shown) {
  // Printing recurses, so what is nested deeper is left out.
  const auto is_shallow = [](int depth, json::parse_event_t /*event*/, const json& /*value*/) {
    return depth <= 256;
  };
  const json own = json::parse(text, is_shallow, false);
  if (!own.is_object()) return shown.complain("its metadata is not a JSON object");
  all.update(own);
}

}  // namespace

exit_status inspect(const options& given, io::input_file& input) {
  options without_bar = given;
  without_bar.quiet = true;
  progress shown(without_bar, input);
  if (foreign_kind(input)) {
    inspect_foreign(input, given.json, shown);
    return shown.complaints() == 0 ? done : failed;
  }
  if (const auto tail = pass_over_open_append(input)) shown.complain(*tail);
  io::wpk_reader reader(input, damage_handler(true, shown));
  json metadata = json::object();
  reader.on_metadata([&](const std::string& text) { merge_metadata(text, metadata, shown); });
  std::vector<array_summary> arrays;
  std::vector<table_summary> tables;
  std::vector<std::byte> frame;
  const auto room = [&](std::size_t bytes) {
    frame.resize(bytes);
    return std::span(frame);
  };
  while (const auto item = reader.next(room)) {
    if (item->what == io::wpk_item::kind::lost_values) continue;
    if (item->described) {
      try {
        arrays.back().add(*item->described, item->frame);
      } catch (const error& failure) {
        shown.complain(concat("in ", quote(item->array.name), ", ", failure.what()));
      }
    } else if (item->column) {
      tables.back().add(*item, *item->column);
    } else if (item->schema) {
      tables.emplace_back(*item->schema);
    } else {
      arrays.push_back({item->array});
    }
  }

  if (given.json) {
    json all{{"format_version", format::version},
             {"file_bytes", input.position()},
             {"arrays", json::array()},
             {"tables", json::array()}};
    for (const array_summary& array : arrays) all["arrays"].push_back(to_json(array));
    for (const table_summary& summary : tables) all["tables"].push_back(to_json(summary));
    if (!reader.base_name().empty()) all["base"] = reader.base_name();
    if (!metadata.empty()) all["metadata"] = metadata;
    std::cout << all.dump(2, ' ', true, json::error_handler_t::replace) << '\n';
  } else {
    std::cout << input.name() << ": format " << format::version << ", " << input.position()
              << " bytes, " << count_of(arrays.size(), "array")
              << (tables.empty() ? "" : ", " + count_of(tables.size(), "table")) << '\n';
    if (!reader.base_name().empty()) std::cout << "base: " << quote(reader.base_name()) << '\n';
    if (!metadata.empty()) {
      std::cout << "metadata: " << metadata.dump(-1, ' ', true, json::error_handler_t::replace)
                << '\n';
    }
    for (const array_summary& array : arrays) {
      const bool is_padding = array.info.is_framing && array.info.name == "(gap)";
      if (!is_padding) print('\n' + quote(array.info.name), array);
    }
    for (const table_summary& summary : tables) print(summary);
  }
  return shown.complaints() == 0 ? done : failed;
}

}  // namespace warppack::cli
