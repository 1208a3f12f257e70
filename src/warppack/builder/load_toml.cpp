#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

#include "warppack/builder/toml.hpp"
#include "warppack/core/error.hpp"

namespace warppack {
namespace {

class toml_loader {
 public:
  explicit toml_loader(std::string_view file_name) : file_name_(file_name) {}

  pipeline_builder load(std::string_view text) {
    const toml::table file = parse(text);
    only_keys(file, "the file", {"pipeline", "stage"});
    const toml::node* const settings = file.get("pipeline");
    if (settings != nullptr) read_settings(table_in(*settings, "[pipeline]"));

    const toml::node* const listed = file.get("stage");
    if (listed == nullptr) fail(file, "the file has no [[stage]]");
    if (!listed->is_array_of_tables()) fail(*listed, "each stage is a [[stage]] table");
    const toml::array& stages = *listed->as_array();
    // All stages come before any connection, so that they may stand in any order.
    for (const toml::node& stage : stages) add_stage(*stage.as_table());
    for (u32 i = 0; i < stages.size(); ++i) connect(stage_id{i}, *stages[i].as_table());

    builder_.bound();
    if (const auto type = builder_.type()) builder_.trees(*type);
    if (settings != nullptr && settings->as_table()->contains("input_size")) {
      at_line_of(*settings->as_table()->get("input_size"), [&] { builder_.extents(); });
    }
    return std::move(builder_);
  }

 private:
  std::string place_of(const toml::source_region& where) const {
    return concat(file_name_, ':', std::max<u32>(where.begin.line, 1), ": ");
  }

  template <class... Parts>
  [[noreturn]] void fail(const toml::node& node, const Parts&... message) const {
    throw error(error_kind::usage, place_of(node.source()), message...);
  }

  /// For calls whose errors know of no line.
  template <class Call>
  std::invoke_result_t<Call> at_line_of(const toml::node& node, const Call& call) const {
    try {
      return call();
    } catch (const error& failure) {
      fail(node, failure.what());
    }
  }

  toml::table parse(std::string_view text) const {
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& failure) {
      throw error(error_kind::usage, place_of(failure.source()), failure.description());
    }
  }

  void only_keys(const toml::table& table, std::string_view owner,
                 std::initializer_list<std::string_view> known) const {
    for (const auto& [key, value] : table) {
      if (std::ranges::count(known, key.str()) != 0) continue;
      fail(value, "no key ", quote(key.str()), " in ", owner, "; its keys are ", join(known, ", "));
    }
  }

  const toml::table& table_in(const toml::node& node, std::string_view what) const {
    if (!node.is_table()) fail(node, what, " must be a table");
    return *node.as_table();
  }

  std::string text_in(const toml::node& node, std::string_view key) const {
    if (!node.is_string()) fail(node, key, " must be text in quotes");
    return node.as_string()->get();
  }

  key_value value_in(const toml::node& node, std::string_view key) const {
    if (const auto* const flag = node.as_boolean()) return flag->get();
    if (const auto* const whole = node.as_integer()) return whole->get();
    if (const auto* const number = node.as_floating_point()) return number->get();
    if (const auto* const text = node.as_string()) return text->get();
    fail(node, quote(key), " must be one number, text or truth value");
  }

  key_value checked(const toml::node& node, stage_key key) const {
    key_value value = value_in(node, key.name);
    at_line_of(node, [&] { key.check(value); });
    return value;
  }

  u64 count_in(const toml::node& node, std::string_view key) const {
    return static_cast<u64>(std::get<std::int64_t>(checked(node, {key, stage_key::kind::count})));
  }

  /// FZGPUModules writes three, with 1 for the axes that an array lacks and 0 for "not given".
  std::optional<shape> extents_in(const toml::node& node) const {
    if (!node.is_array()) fail(node, "dims is a list of extents, fastest axis first");
    shape extents;
    for (const toml::node& extent : *node.as_array()) extents.push_back(count_in(extent, "a dim"));
    while (extents.size() > 1 && extents.back() == 1) extents.pop_back();
    if (extents == shape{0}) return std::nullopt;
    if (!element_count(extents)) fail(node, "dims has too many axes or elements");
    return shape(extents.rbegin(), extents.rend());
  }

  std::vector<double> fills_in(const toml::node& node) const {
    std::vector<double> fills;
    const auto add = [&](const toml::node& fill) {
      if (!fill.is_number()) fail(fill, "fill is a number or a list of them");
      fills.push_back(as_number(value_in(fill, "fill")));
    };
    if (node.is_array()) {
      std::ranges::for_each(*node.as_array(), add);
    } else {
      add(node);
    }
    return fills;
  }

  memory_strategy strategy_in(const toml::node& node) const {
    const std::string name = text_in(node, "memory_strategy");
    if (equal_in_any_case(name, "preallocate")) return memory_strategy::preallocate;
    if (equal_in_any_case(name, "minimal")) return memory_strategy::minimal;
    fail(node, "memory_strategy is PREALLOCATE or MINIMAL, not ", quote(name));
  }

  void read_settings(const toml::table& table) {
    only_keys(table, "[pipeline]",
              {"dims", "input_size", "memory_strategy", "dtype", "tile", "checksums", "fill",
               "pool_multiplier", "num_streams"});
    array_settings& array = builder_.array;
    if (const auto* node = table.get("dims")) array.extents = extents_in(*node);
    if (const auto* node = table.get("input_size"); node != nullptr) {
      if (const u64 size = count_in(*node, "input_size"); size != 0) array.input_size = size;
    }
    if (const auto* node = table.get("memory_strategy")) array.memory = strategy_in(*node);
    if (const auto* node = table.get("dtype")) {
      const std::string name = text_in(*node, "dtype");
      array.type = at_line_of(*node, [&] { return parse_dtype(name); });
    }
    if (const auto* node = table.get("tile")) {
      const std::string box = text_in(*node, "tile");
      array.tile = at_line_of(*node, [&] { return parse_shape(box); });
    }
    if (const auto* node = table.get("checksums")) {
      array.checksums = std::get<bool>(checked(*node, {"checksums", stage_key::kind::flag}));
    }
    if (const auto* node = table.get("fill")) array.fills = fills_in(*node);
    if (const auto* node = table.get("num_streams")) count_in(*node, "num_streams");
    if (const auto* node = table.get("pool_multiplier")) {
      checked(*node, {"pool_multiplier", stage_key::kind::amount});
    }
  }

  void add_stage(const toml::table& table) {
    const toml::node* const type = table.get("type");
    const toml::node* const name = table.get("name");
    if (type == nullptr) fail(table, "the stage has no type");
    const std::string type_text = text_in(*type, "type");
    const std::string name_text = name == nullptr ? "" : text_in(*name, "name");
    at_line_of(*type, [&] { stage_type::named(type_text); });
    const stage_id added = at_line_of(name == nullptr ? table : *name,
                                      [&] { return builder_.add_stage(type_text, name_text); });
    for (const auto& [key, node] : table) {
      if (key == "type" || key == "name" || key == "inputs") continue;
      const key_value value = value_in(node, key.str());
      builder_.set_origin(added, place_of(node.source()));
      builder_.set(added, key.str(), value);
    }
  }

  void connect(stage_id to, const toml::table& table) {
    if (const toml::node* const inputs = table.get("inputs")) {
      if (!inputs->is_array()) fail(*inputs, R"(inputs is a list, as in [{from = "name"}])");
      for (const toml::node& node : *inputs->as_array()) {
        const toml::table& input = table_in(node, "an input");
        only_keys(input, "an input", {"from", "port"});
        if (!input.contains("from")) fail(input, "the input has no from");
        const std::string from = text_in(*input.get("from"), "from");
        const stage_id source = at_line_of(input, [&] { return builder_.find(from); });
        builder_.set_origin(to, place_of(input.source()));
        builder_.connect(to, source,
                         input.contains("port") ? text_in(*input.get("port"), "port") : "output");
      }
    }
    builder_.set_origin(to, place_of(table.source()));
  }

  std::string_view file_name_;
  pipeline_builder builder_;
};

}  // namespace

pipeline_builder load_toml(std::string_view text, std::string_view file_name) {
  return toml_loader(file_name).load(text);
}

}  // namespace warppack
