#include "warppack/comm/arithmetic.hpp"

#include <array>

#include "warppack/core/error.hpp"

namespace warppack::comm {
namespace {

struct built_in_wire {
  const char* name;
  u32 block_bytes;
  u32 block_elements;
};

constexpr std::array<built_in_wire, 10> built_in_wires{{{"none", 0, 1},
                                                        {"f16", 2, 1},
                                                        {"bf16", 2, 1},
                                                        {"f32", 4, 1},
                                                        {"f64", 8, 1},
                                                        {"i32", 4, 1},
                                                        {"i64", 8, 1},
                                                        {"mxfp8", 33, 32},
                                                        {"mxint8", 33, 32},
                                                        {"mxfp4", 17, 32}}};

constexpr u32 largest_block = 1 << 16;

std::pair<dtype, wire_type> key_of(dtype wide, wire_type narrow) {
  if (static_cast<u32>(wide) >= dtype_count) throw error(error_kind::usage, "no such dtype");
  return {wide, narrow == wire_of(wide) ? wire_type::none : narrow};
}

arithmetic_config built_in_config(dtype wide, wire_type narrow) {
  if (narrow == wire_type::none) return {size_of(wide), size_of(wide)};
  const bool is_known = static_cast<u32>(narrow) < built_in_wires.size();
  if (!is_known || is_integer(narrow) || !is_float(wide) || size_of(wide) == 1) {
    throw error(error_kind::usage, to_string(wide), " cannot travel as ", to_string(narrow),
                " unless a plugin is configured for that pair");
  }
  const built_in_wire& wire = built_in_wires[static_cast<u32>(narrow)];
  return {size_of(wide), wire.block_bytes, wire.block_elements};
}

template <class Plugin>
void add_plugin(std::map<function_id, Plugin>& plugins, function_id id, Plugin function) {
  if (!function.host && !function.device) {
    throw error(error_kind::usage, "plugin ", id, " has neither a host nor a device form");
  }
  if (id == built_in || !plugins.emplace(id, std::move(function)).second) {
    throw error(error_kind::usage, "function id ", id, " is taken");
  }
}

template <class Plugin>
const Plugin& find_plugin(const std::map<function_id, Plugin>& plugins, function_id id,
                          const char* kind) {
  const auto found = plugins.find(id);
  if (found == plugins.end()) throw error(error_kind::usage, "no ", kind, " has function id ", id);
  return found->second;
}

}  // namespace

std::string to_string(wire_type wire) {
  const auto id = static_cast<u32>(wire);
  if (is_plugin(wire)) return concat("plugin wire ", id - static_cast<u32>(plugin_wire(0)));
  return id < built_in_wires.size() ? built_in_wires[id].name : concat("wire type ", id);
}

void arithmetic_table::add_conversion(function_id id, conversion_plugin function) {
  add_plugin(conversions_, id, std::move(function));
}

void arithmetic_table::add_reduction(function_id id, reduction_plugin function) {
  add_plugin(reductions_, id, std::move(function));
}

void arithmetic_table::configure(dtype wide, wire_type narrow, arithmetic_config config) {
  const auto key = key_of(wide, narrow);
  if (config.wide_bytes != size_of(wide)) {
    throw error(error_kind::usage, "wide_bytes of ", to_string(wide), " is ", size_of(wide),
                ", not ", config.wide_bytes);
  }
  if (config.compress != built_in || config.decompress != built_in) {
    conversion(config.compress);
    conversion(config.decompress);
    if (lesser(config.narrow_bytes, config.block_elements) == 0 ||
        greater(config.narrow_bytes, config.block_elements) > largest_block) {
      throw error(error_kind::usage, "a block has from 1 to ", largest_block, " values and bytes");
    }
  } else if (const arithmetic_config own = built_in_config(wide, key.second);
             config.narrow_bytes != own.narrow_bytes ||
             config.block_elements != own.block_elements) {
    throw error(error_kind::usage, "the built-in ", to_string(narrow), " has blocks of ",
                own.block_elements, " values in ", own.narrow_bytes, " bytes");
  }
  for (const auto& [op, id] : config.reductions) {
    if (op == reduction::average) throw error(error_kind::usage, "a plugin cannot average");
    reducer(id);
  }
  configs_[key] = std::move(config);
}

arithmetic_config arithmetic_table::find(dtype wide, wire_type narrow) const {
  const auto key = key_of(wide, narrow);
  const auto found = configs_.find(key);
  return found != configs_.end() ? found->second : built_in_config(wide, key.second);
}

const conversion_plugin& arithmetic_table::conversion(function_id id) const {
  return find_plugin(conversions_, id, "conversion");
}

const reduction_plugin& arithmetic_table::reducer(function_id id) const {
  return find_plugin(reductions_, id, "reduction");
}

}  // namespace warppack::comm
