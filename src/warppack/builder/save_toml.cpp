// toml++ would sort the keys, and a build may lack it, so this writes the text itself.
#include <algorithm>
#include <array>

#include "warppack/builder/toml.hpp"
#include "warppack/core/text.hpp"

namespace warppack {
namespace {

std::string toml_string(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<u8>(letter);
    const bool is_wide_control = quoted.back() == '\xc2' && code >= 0x80 && code < 0xa0;
    if (is_wide_control) quoted.pop_back();
    if (code < 0x20 || code == 0x7f || is_wide_control || letter == '"' || letter == '\\') {
      quoted += concat("\\u00", digits[code >> 4], digits[code & 15]);
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

std::string toml_float(double value) {
  std::array<char, 32> room{};
  const std::string text(room.data(),
                         std::to_chars(room.data(), room.data() + room.size(), value).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

template <class Item, class Print>
std::string toml_list(const std::vector<Item>& items, const Print& print) {
  std::vector<std::string> printed(items.size());
  std::ranges::transform(items, printed.begin(), print);
  return concat('[', join(printed, ", "), ']');
}

std::string toml_line(std::string_view key, std::string_view value) {
  return concat(key, " = ", value, '\n');
}

std::string pipeline_table(const array_settings& array) {
  std::string text = "[pipeline]\n";
  if (array.type) text += toml_line("dtype", toml_string(to_string(*array.type)));
  if (array.extents) {
    const shape dims(array.extents->rbegin(), array.extents->rend());
    text += toml_line("dims", concat('[', join(dims, ", "), ']'));
  }
  if (array.input_size) text += toml_line("input_size", concat(*array.input_size));
  if (!array.tile.empty()) text += toml_line("tile", toml_string(to_string(array.tile)));
  if (!array.checksums) text += toml_line("checksums", "false");
  if (!array.fills.empty()) text += toml_line("fill", toml_list(array.fills, toml_float));
  const bool preallocates = array.memory == memory_strategy::preallocate;
  return text + toml_line("memory_strategy", toml_string(preallocates ? "PREALLOCATE" : "MINIMAL"));
}

}  // namespace

std::string to_toml(const key_value& value) {
  if (const auto* const flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* const whole = std::get_if<std::int64_t>(&value)) return concat(*whole);
  if (const auto* const number = std::get_if<double>(&value)) return toml_float(*number);
  if (const auto* const text = std::get_if<std::string>(&value)) return toml_string(*text);
  return toml_list(std::get<std::vector<std::string>>(value), toml_string);
}

std::string save_toml(const pipeline_builder& builder) {
  const auto toml_input = [&](const pipeline_builder::stage::source& input) {
    return concat("{from = ", toml_string(builder.stages()[static_cast<u32>(input.from)].name),
                  ", port = ", toml_string(input.port.name), '}');
  };
  std::string text = pipeline_table(builder.array);
  for (const pipeline_builder::stage& self : builder.stages()) {
    text += "\n[[stage]]\n";
    text += toml_line("name", toml_string(self.name));
    text += toml_line("type", toml_string(self.type.name));
    for (const auto& [key, value] : self.keys) text += toml_line(key, to_toml(value));
    // Spelled out, so that the file means the same to a reader with another default.
    if (const auto mode = self.bound_mode(); mode && self.find("error_bound_mode") == nullptr) {
      text += toml_line("error_bound_mode", toml_string(*mode));
    }
    if (!self.inputs.empty()) text += toml_line("inputs", toml_list(self.inputs, toml_input));
  }
  return text;
}

}  // namespace warppack
