#include "warppack/builder/stage_types.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "warppack/core/error.hpp"

namespace warppack {
namespace {

using key_kind = stage_key::kind;

struct foreign_type {
  std::string_view name;
  std::string_view codec;
  std::vector<stage_key> keys;
  stage_type::job does = stage_type::job::of_its_codec;
  bool needs_bound_mode = false;
};

std::vector<foreign_type> foreign_types() {
  using job = stage_type::job;
  const auto count = [](std::string_view name) { return stage_key{name, key_kind::count}; };
  const auto flag = [](std::string_view name) { return stage_key{name, key_kind::flag}; };
  constexpr stage_key data{"data_type", key_kind::input_type};
  constexpr stage_key symbols{"dtype", key_kind::input_type};
  constexpr stage_key output{"output_type", key_kind::other_type};
  const std::vector<stage_key> predicting{
      {"code_type", key_kind::other_type},
      count("quant_radius"),
      {"outlier_capacity", key_kind::amount},
      flag("zigzag_codes"),
      flag("inplace_outliers"),
  };
  std::vector<stage_key> quantizing = predicting;
  quantizing.push_back(flag("linear_mode"));
  return {
      {"LorenzoQuant", "quantize", predicting, job::quantize_and_predict},
      {"Quantizer", "quantize", quantizing, job::of_its_codec, /*needs_bound_mode=*/true},
      {"GInterp", "interpolate", predicting, job::interpolate},
      {"Lorenzo", "lorenzo", {data, count("block_size")}},
      {"TiledLorenzo", "lorenzo", {data, count("tile_x"), count("tile_y"), count("tile_z")}},
      {"Difference", "delta", {output, count("chunk_size")}},
      {"Zigzag", "zigzag", {output, flag("byte_transparent")}},
      {"Negabinary", "zigzag", {output}},
      {"Bitshuffle", "bitshuffle", {count("block_size"), count("element_width")}},
      {"RZE", "zero_runs", {count("chunk_size"), count("levels"), count("word_size")}},
      {"RRE", "zero_runs", {count("word_size")}, job::remove_repeats},
      {"RLE", "rle", {data}, job::count_runs},
      {"Bitpack", "bitpack", {count("nbits"), flag("auto_detect")}},
      {"AdaptiveBitpack", "bitpack", {count("block_size")}, job::pack_blocks},
      {"Huffman", "ans", {count("bklen"), {"encode_mode", key_kind::text}}, job::code_symbols},
      {"ADM", "adm", {symbols}},
      {"MANS", "mans", {symbols}},
      {"Merge", "store", {{"segments", key_kind::names}}, job::merge},
  };
}

/// FZGPUModules' names for the ports of a lossy stage. The places of outliers are in the stage's
/// own section here, and an anchor is a code like any other.
constexpr std::array<stage_port, 5> foreign_lossy_ports{{
    {"outlier_errors", 1},
    {"outlier_vals", 1},
    {"outlier_indices", std::nullopt},
    {"outlier_idxs", std::nullopt},
    {"anchor", std::nullopt},
}};

stage_type with_common_keys(stage_type type) {
  type.keys.insert(type.keys.begin(), {"input_type", key_kind::input_type});
  if (type.codec->is_lossy) {
    type.keys.insert(type.keys.end(), {{"error_bound", key_kind::bound},
                                       {"error_bound_mode", key_kind::bound_mode},
                                       {"outlier_threshold", key_kind::limit}});
  }
  type.keys.push_back({"alternative", key_kind::flag});
  return type;
}

}  // namespace

void stage_key::check(const key_value& value) const {
  const auto require = [&](bool holds, const char* what) {
    if (!holds) throw error(error_kind::usage, name, " is ", what, ", not ", to_toml(value));
  };
  const bool is_whole = std::holds_alternative<std::int64_t>(value);
  const double number = is_whole || std::holds_alternative<double>(value) ? as_number(value) : -1;
  const auto* const text = std::get_if<std::string>(&value);
  switch (takes) {
    case kind::flag: return require(std::holds_alternative<bool>(value), "true or false");
    case kind::count: return require(is_whole && number >= 0, "a whole number from 0 up");
    case kind::amount: return require(number >= 0 && std::isfinite(number), "a number from 0 up");
    case kind::limit: return require(number > 0, "a number above 0");
    case kind::bound:
      return require(number > 0 && std::isfinite(number), "a finite number above 0");
    case kind::bound_mode:
      require(text != nullptr, R"("ABS", "NOA" or "REL")");
      parse_bound_mode(*text);
      return;
    case kind::text: return require(text != nullptr, "text in quotes");
    case kind::names:
      return require(
          std::holds_alternative<std::vector<std::string>>(value) || (is_whole && number >= 0),
          "a list of names, or their number");
    case kind::input_type:
    case kind::other_type:
      require(text != nullptr, R"(a dtype such as "float32")");
      parse_dtype(*text);
      return;
  }
}

stage_type stage_type::named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const foreign_type& type : foreign_types()) {
    if (equal_in_any_case(type.name, name)) {
      const bool is_foreign = name != type.codec;
      return with_common_keys({is_foreign ? type.name : type.codec, codecs::find(type.codec),
                               type.keys, type.does, type.needs_bound_mode, is_foreign});
    }
    if (!equal_in_any_case(type.name, type.codec)) names.push_back(type.name);
  }
  for (const codecs::codec* known : codecs::all()) {
    if (equal_in_any_case(known->name, name)) {
      return with_common_keys({known->name, known, {}});
    }
    names.push_back(known->name);
  }
  throw error(error_kind::usage, "no stage type ", quote(name), "; the types are ",
              join(names, ", "));
}

std::vector<stage_port> stage_type::ports() const {
  if (does == job::merge) return {{"output", 0}};
  // Stages after a Huffman coder make up for its floor of one bit a symbol, which `ans` lacks.
  if (does == job::code_symbols) return {{"output", std::nullopt}};
  std::vector<stage_port> own(codec->ports.size());
  for (u32 number = 0; number < own.size(); ++number) own[number] = {codec->ports[number], number};
  return own;
}

std::optional<stage_port> stage_type::find_port(std::string_view port) const {
  std::vector<stage_port> known = ports();
  if (codec->name == "quantize" || codec->name == "interpolate") {
    known.insert(known.end(), foreign_lossy_ports.begin(), foreign_lossy_ports.end());
  } else if (!known.empty() && !codec->is_lossy && codec->name != "mans") {
    known.push_back({"output", known.front().number});
  }
  const auto found = std::ranges::find(known, port, &stage_port::name);
  return found == known.end() ? std::nullopt : std::optional(*found);
}

bound_kind parse_bound_mode(std::string_view name) {
  if (equal_in_any_case(name, "ABS")) return bound_kind::absolute;
  if (equal_in_any_case(name, "NOA")) return bound_kind::relative;
  if (equal_in_any_case(name, "REL")) return bound_kind::pointwise;
  throw error(error_kind::usage, "error_bound_mode is ABS, NOA (relative to the range) or REL ",
              "(relative to each value), not ", quote(name));
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

bool equal_in_any_case(std::string_view a, std::string_view b) {
  return in_lower_case(a) == in_lower_case(b);
}

double as_number(const key_value& value) {
  const auto* const whole = std::get_if<std::int64_t>(&value);
  return whole != nullptr ? static_cast<double>(*whole) : std::get<double>(value);
}

}  // namespace warppack
