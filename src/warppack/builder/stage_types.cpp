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
  stage_type::codes first_port = stage_type::codes::as_they_are;
  bool needs_bound_mode = false;
};

std::vector<foreign_type> foreign_types() {
  constexpr stage_key input{"input_type", key_kind::input_type};
  constexpr stage_key data{"data_type", key_kind::input_type};
  constexpr stage_key symbols{"dtype", key_kind::input_type};
  constexpr stage_key output{"output_type", key_kind::other_type};
  constexpr stage_key chunk{"chunk_size", key_kind::count};
  constexpr stage_key block{"block_size", key_kind::count};
  const std::vector<stage_key> quantizing{
      input,
      {"code_type", key_kind::other_type},
      {"quant_radius", key_kind::count},
      {"outlier_capacity", key_kind::amount},
      {"zigzag_codes", key_kind::flag},
      {"inplace_outliers", key_kind::flag},
  };
  return {
      {"LorenzoQuant", "quantize", quantizing, stage_type::codes::predicted_and_fitted},
      {"Quantizer", "quantize", quantizing, stage_type::codes::fitted, /*needs_bound_mode=*/true},
      {"Lorenzo", "lorenzo", {input, data, block}},
      {"Difference", "delta", {input, output, chunk}},
      {"Zigzag", "zigzag", {input, output}},
      {"Bitshuffle", "bitshuffle", {block, {"element_width", key_kind::count}}},
      {"RZE", "zero_runs", {chunk, {"levels", key_kind::count}, {"word_size", key_kind::count}}},
      {"RLE", "rle", {input, data}},
      {"Bitpack", "bitpack", {input, {"nbits", key_kind::count}, {"auto_detect", key_kind::flag}}},
      {"ADM", "adm", {input, symbols}},
      {"MANS", "mans", {input, symbols}},
  };
}

stage_type with_common_keys(stage_type type) {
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
      return with_common_keys(
          {type.name, codecs::find(type.codec), type.keys, type.first_port, type.needs_bound_mode});
    }
    if (!equal_in_any_case(type.name, type.codec)) names.push_back(type.name);
  }
  for (const codecs::codec* known : codecs::all()) {
    if (equal_in_any_case(known->name, name)) {
      return with_common_keys({known->name, known, {{"input_type", key_kind::input_type}}});
    }
    names.push_back(known->name);
  }
  throw error(error_kind::usage, "no stage type ", quote(name), "; the types are ",
              join(names, ", "));
}

bool stage_type::has_output() const {
  return !codec->ports.empty() && !codec->is_lossy && codec->name != "mans";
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
