#include "warppack/array/inspect.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bench/measure.hpp"
#include "cli/lz4_files.hpp"
#include "warppack/io/lz4_frame.hpp"
#include "warppack/io/wpk_reader.hpp"

namespace warppack::cli {
namespace {

using json = nlohmann::ordered_json;

/// An array's frames, added up.
struct array_summary {
  io::array_info info;
  shape tile = {};  ///< Of its first frame.
  bool checksums = true;
  u64 frames = 0;
  u64 tiles = 0;
  u64 bytes = 0;
  u64 stored_bytes = 0;
  frame_usage usage = {};

  shape extents() const { return info.extents.value_or(shape{bytes / size_of(info.type)}); }
  double ratio() const { return stored_bytes == 0 ? 1 : bench::ratio(bytes, stored_bytes); }

  void add(const descriptor& described, std::span<const std::byte> frame) {
    if (frames++ == 0) tile = described.tile();
    checksums = checksums && described.has_checksums();
    tiles += described.tile_count();
    bytes += described.uncompressed_size();
    stored_bytes += frame.size();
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

json tree_to_json(const pipeline_usage& used) {
  std::span<const u64> bytes = used.stage_bytes;
  return tree_to_json(used.trees.front(), bytes);
}

json to_json(const array_summary& array) {
  json pipelines = json::array();
  for (const pipeline_usage& used : array.usage.pipelines) {
    pipelines.push_back({{"line", to_string(used.trees.front())},
                         {"tiles", used.tiles},
                         {"tree", tree_to_json(used)}});
  }
  return {{"name", array.info.name},
          {"dtype", to_string(array.info.type)},
          {"shape", array.extents()},
          {"tile", array.tile},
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

void print(const array_summary& array) {
  std::cout << '\n'
            << quote(array.info.name) << ": " << to_string(array.extents()) << " of "
            << to_string(array.info.type) << ", " << format_size(array.bytes) << " -> "
            << format_size(array.stored_bytes) << ", ratio " << format_fixed(array.ratio(), 3)
            << '\n';
  if (array.frames == 0) return;
  std::cout << "  " << count_of(array.frames, "frame") << ", " << count_of(array.tiles, "tile")
            << " of " << to_string(array.tile) << ", checksums " << (array.checksums ? "on" : "off")
            << '\n';
  for (const pipeline_usage& used : array.usage.pipelines) {
    std::cout << "  in " << count_of(used.tiles, "tile") << ":\n";
    print_tree(tree_to_json(used), "", "", array);
  }
  std::cout << "  besides:\n";
  print_bytes("headers", array.usage.header_bytes, array);
  if (array.usage.table_bytes != 0) print_bytes("shared tables", array.usage.table_bytes, array);
  print_bytes("index and checksums", array.usage.index_bytes, array);
  print_bytes("tile directories and padding", array.usage.directory_bytes, array);
}

}  // namespace

exit_status inspect(const options& given, io::input_file& input) {
  if (io::starts_as_lz4(input)) {
    inspect_lz4(input, given.json);
    return done;
  }
  io::wpk_reader reader(input);
  std::vector<array_summary> arrays;
  std::vector<std::byte> frame;
  const auto room = [&](std::size_t bytes) {
    frame.resize(bytes);
    return std::span(frame);
  };
  while (const auto item = reader.next(room)) {
    if (item->described) {
      arrays.back().add(*item->described, item->frame);
    } else {
      arrays.push_back({item->array});
    }
  }

  if (given.json) {
    json all{{"format_version", format::version},
             {"file_bytes", input.position()},
             {"arrays", json::array()}};
    for (const array_summary& array : arrays) all["arrays"].push_back(to_json(array));
    std::cout << all.dump(2, ' ', true, json::error_handler_t::replace) << '\n';
  } else {
    std::cout << input.name() << ": format " << format::version << ", " << input.position()
              << " bytes, " << count_of(arrays.size(), "array") << '\n';
    std::ranges::for_each(arrays, print);
  }
  return done;
}

}  // namespace warppack::cli
