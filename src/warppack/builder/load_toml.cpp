#define TOML_ENABLE_FORMATTERS 0
// Malformed text can fail toml++'s assertions on the way to its error. They must neither abort nor,
// as they would under NDEBUG, be assumed by the compiler.
#define TOML_ASSERT(condition) static_assert(true)
#pragma push_macro("NDEBUG")
#undef NDEBUG
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include <algorithm>
#include <tuple>

#include "warppack/builder/toml.hpp"
#include "warppack/core/error.hpp"

namespace warppack {
namespace {

/// toml++ 3.3 has undefined behaviour where it asks whether a letter such as U+00E9 is white space.
/// It asks that outside quotes and comments, where '?' is an error, and at the start of a line,
/// where DEL always is. So text whose ASCII version parses is safe to parse itself.
std::string ascii_version(std::string_view text) {
  std::string ascii(text);
  bool starts_line = true;
  for (char& letter : ascii) {
    if (static_cast<u8>(letter) >= 0x80) letter = starts_line ? '\x7f' : '?';
    if (letter != ' ' && letter != '\t') starts_line = letter == '\n';
  }
  return ascii;
}

/// Lines count from 1.
bool is_ascii_line(std::string_view text, u32 line) {
  for (const char letter : text) {
    if (letter == '\n') --line;
    if (line == 1 && static_cast<u8>(letter) >= 0x80) return false;
  }
  return true;
}

class toml_loader {
 public:
  explicit toml_loader(std::string_view file_name) : file_name_(file_name) {}

  pipeline_builder load(std::string_view text) {
    toml::table file = parse(text);
    lower_keys(file, 0);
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
    connect_the_rest_in_order();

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
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    // Each dot can nest a table, and so take some of the stack.
    constexpr int most_dots = 4000;
    if (std::ranges::count(text, '.') > most_dots) {
      throw error(error_kind::usage, place_of({}), "the file has over ", most_dots,
                  " dots; shorten its comments or keys");
    }
    try {
      std::ignore = toml::parse(ascii_version(text));
      return toml::parse(text);
    } catch (const toml::parse_error& failure) {
      // It repeats what it read.
      std::string why(failure.description());
      std::ranges::replace_if(why, [](u8 code) { return code < 0x20 || code >= 0x7f; }, '?');
      if (!is_ascii_line(text, failure.source().begin.line)) {
        why += "; outside quotes and comments, use only ASCII letters, spaces and quotation marks";
      }
      throw error(error_kind::usage, place_of(failure.source()), why);
    }
  }

  /// Down to those of a stage's inputs, which are the deepest that mean anything.
  void lower_keys(toml::node& node, u32 depth) const {
    if (depth > 4) return;
    if (toml::array* const items = node.as_array()) {
      for (toml::node& item : *items) lower_keys(item, depth + 1);
    }
    toml::table* const table = node.as_table();
    if (table == nullptr) return;
    std::vector<std::string> keys;
    for (const auto& [key, value] : *table) keys.emplace_back(key.str());
    for (const std::string& key : keys) {
      toml::node& value = *table->get(key);
      lower_keys(value, depth + 1);
      const std::string lower = in_lower_case(key);
      if (lower == key) continue;
      if (table->contains(lower)) fail(value, quote(lower), " is spelled in two ways");
      table->insert(lower, std::move(value));
      table->erase(key);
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
    if (const auto* const list = node.as_array();
        list != nullptr && std::ranges::all_of(*list, &toml::node::is_string)) {
      std::vector<std::string> names;
      for (const toml::node& name : *list) names.push_back(text_in(name, key));
      return names;
    }
    fail(node, quote(key), " must be one number, text or truth value, or a list of names");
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
      if (key == "type" || key == "name" || key == "inputs" || key == "input_port") continue;
      const key_value value = value_in(node, key.str());
      builder_.set_origin(added, place_of(node.source()));
      builder_.set(added, key.str(), value);
    }
  }

  void connect(stage_id to, const toml::node& input, std::string_view from, std::string_view port) {
    const stage_id source = at_line_of(input, [&] { return builder_.find(from); });
    builder_.set_origin(to, place_of(input.source()));
    builder_.connect(to, source, in_lower_case(port));
  }

  void connect(stage_id to, const toml::table& table) {
    if (const toml::node* const inputs = table.get("inputs")) {
      if (!inputs->is_array()) fail(*inputs, R"(inputs is a list, as in [{from = "name"}])");
      for (const toml::node& node : *inputs->as_array()) {
        const toml::table& input = table_in(node, "an input");
        only_keys(input, "an input", {"from", "port"});
        if (!input.contains("from")) fail(input, "the input has no from");
        const toml::node* const port = input.get("port");
        connect(to, input, text_in(*input.get("from"), "from"),
                port != nullptr ? text_in(*port, "port") : "output");
      }
    }
    if (const toml::node* const input = table.get("input_port")) {
      const std::string both = text_in(*input, "input_port");
      const std::size_t colon = both.rfind(':');
      connect(to, *input, both.substr(0, colon),
              colon != std::string::npos ? both.substr(colon + 1) : "output");
    }
    builder_.set_origin(to, place_of(table.source()));
  }

  /// Of the stages with no input, the first takes the array, and so does an alternative.
  void connect_the_rest_in_order() {
    const auto& stages = builder_.stages();
    const auto first =
        std::ranges::find_if(stages, [](const auto& self) { return self.inputs.empty(); });
    for (auto i = static_cast<u32>(first - stages.begin()) + 1; i < stages.size(); ++i) {
      if (!stages[i].inputs.empty() || stages[i].is_set("alternative")) continue;
      const std::vector<stage_port> ports = stages[i - 1].type.ports();
      try {
        builder_.connect(stage_id{i}, stage_id{i - 1},
                         ports.empty() ? "output" : ports.front().name);
      } catch (const error& failure) {
        throw error(error_kind::usage, failure.what(),
                    ". With no input it follows the stage before ",
                    "it; name an input, or set alternative = true to start another tree");
      }
    }
  }

  std::string_view file_name_;
  pipeline_builder builder_;
};

}  // namespace

pipeline_builder load_toml(std::string_view text, std::string_view file_name) {
  return toml_loader(file_name).load(text);
}

}  // namespace warppack
