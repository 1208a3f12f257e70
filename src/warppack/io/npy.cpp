// An .npy header is a Python dictionary of `descr`, `fortran_order` and `shape`.
#include <algorithm>

#include "warppack/core/error.hpp"
#include "warppack/format/element.hpp"
#include "warppack/io/containers.hpp"

namespace warppack::io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

[[noreturn]] void refuse_npy(std::string_view why) {
  throw error(error_kind::bad_data, "its NumPy header ", why);
}

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(lesser(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

/// What the `separator`s between a literal's outer brackets divide.
std::vector<std::string_view> split_literal(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  std::size_t begin = 0;
  i32 depth = 0;
  char quote_mark = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote_mark != 0) {
      if (letter == '\\') ++i;
      if (letter == quote_mark) quote_mark = 0;
    } else if (letter == '\'' || letter == '"') {
      quote_mark = letter;
    } else if (letter == separator && depth == 0) {
      if (items.size() == max_container_items) refuse_npy("has too many keys or axes");
      items.push_back(without_blanks(text.substr(begin, i - begin)));
      begin = i + 1;
    } else {
      depth += std::string_view("([{").find(letter) != std::string_view::npos ? 1 : 0;
      depth -= std::string_view(")]}").find(letter) != std::string_view::npos ? 1 : 0;
    }
  }
  if (const auto last = without_blanks(text.substr(begin)); !last.empty()) items.push_back(last);
  return items;
}

/// What lies between one of `openers` and the last character.
std::optional<std::string_view> inside(std::string_view text, std::string_view openers) {
  if (text.size() < 2 || openers.find(text.front()) == std::string_view::npos) return std::nullopt;
  return text.substr(1, text.size() - 2);
}

std::string_view value_of(std::string_view dictionary, std::string_view key) {
  for (const std::string_view item : split_literal(inside(dictionary, "{").value_or(""), ',')) {
    const auto sides = split_literal(item, ':');
    if (sides.size() == 2 && inside(sides[0], "'\"") == key) return sides[1];
  }
  refuse_npy(concat("has no ", key));
}

shape npy_extents(std::string_view tuple) {
  const auto items = inside(tuple, "(");
  if (!items) refuse_npy("has a shape that is no tuple");
  shape extents;
  for (const std::string_view item : split_literal(*items, ',')) {
    const auto extent = parse_unsigned(item.substr(0, item.find('L')));  // Python 2 wrote 3L.
    if (!extent) refuse_npy(concat("has an extent of ", quote(item.substr(0, 40))));
    extents.push_back(*extent);
  }
  return extents;
}

/// Joins the slowest axes until few enough are left.
shape folded(const shape& extents) {
  shape kept;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (axis == 0 || extents.size() - axis < max_rank) {
      kept.push_back(extents[axis]);
    } else if (const auto joined = element_count({kept[0], extents[axis]})) {
      kept[0] = *joined;
    } else {
      return extents;
    }
  }
  return kept;
}

struct npy_type {
  stored_type stored;
  std::string element = {};
};

/// Times are their counts, and a complex number is an axis of two. Nothing for what is no number.
std::optional<npy_type> npy_element(std::string_view descr, shape& extents) {
  const std::string_view code = descr.substr(lesser<std::size_t>(descr.size(), 1));
  const bool big_endian = descr.starts_with('>');
  if (code.starts_with("M8") || code.starts_with("m8")) {
    const auto name = concat(code[0] == 'M' ? "datetime64" : "timedelta64", code.substr(2));
    return format::is_element_name(name) ? std::optional(npy_type{{dtype::i64, big_endian}, name})
                                         : std::nullopt;
  }
  if (code == "c8" || code == "c16") {
    extents.push_back(2);
    return code == "c8" ? npy_type{{dtype::f32, big_endian}, "complex64"}
                        : npy_type{{dtype::f64, big_endian}, "complex128"};
  }
  const bool is_number =
      code == "b1" || (code.size() == 2 && code != "f1" && code.find_first_of("iuf") == 0 &&
                       code.find_first_of("1248") == 1 && descr.find_first_of("<>|=") == 0);
  return is_number ? std::optional(npy_type{parse_stored_type(descr)}) : std::nullopt;
}

}  // namespace

std::optional<container_type> npy_type_of(const array_info& array) {
  const std::string& element = array.element;
  shape extents = array.extents.value_or(shape{});
  const u64 width = size_of(array.type);
  std::string code;
  u64 words = 1;
  if (element.empty()) {
    const std::string_view name = to_string(array.type);
    if (array.type == dtype::bf16 || name.starts_with("f8")) return std::nullopt;
    code = concat(name[0], width);
  } else if (element == "complex64" || element == "complex128") {
    words = 2;
    code = concat('c', 2 * width);
  } else if (element.starts_with("datetime64") || element.starts_with("timedelta64")) {
    code = concat(element[0] == 'd' ? "M8" : "m8", element.substr(element.find('4') + 1));
  } else if (const auto length = parse_unsigned(element.substr(1));
             length && element.find_first_of("SUV") == 0) {
    words = *length;
    code = element;
  }
  if (code.empty() || code.find_first_of("'\\") != std::string::npos) return std::nullopt;
  if (words != 1) {
    if (extents.empty() || extents.back() != words) return std::nullopt;
    extents.pop_back();
  }
  if (array.is_transposed) std::ranges::reverse(extents);
  return container_type{concat(width == 1 ? '|' : array.big_endian ? '>' : '<', code), extents};
}

std::optional<container> read_npy(input_file& file, const std::string& name) {
  const auto start = file.peek(12);
  if (start.size() < 12 || std::memcmp(start.data(), npy_magic.data(), npy_magic.size()) != 0) {
    return std::nullopt;
  }
  const bool is_first_version = start[6] == std::byte{1};
  const u64 text_at = is_first_version ? 10 : 12;
  const u64 data_at =
      text_at + (is_first_version ? load_le<u16>(&start[8]) : load_le<u32>(&start[8]));
  const auto dictionary = without_blanks(peek_header(file, data_at, "NumPy").substr(text_at));

  shape extents = npy_extents(value_of(dictionary, "shape"));
  const bool is_transposed = value_of(dictionary, "fortran_order") == "True" && extents.size() > 1;
  if (is_transposed) std::ranges::reverse(extents);
  array_info array{.name = name, .extents = std::nullopt};
  const auto descr = inside(value_of(dictionary, "descr"), "'\"");
  if (const auto element = descr ? npy_element(*descr, extents) : std::nullopt) {
    array = {.name = name,
             .type = element->stored.type,
             .extents = folded(extents),
             .big_endian = element->stored.big_endian,
             .is_transposed = is_transposed,
             .element = element->element};
    if (!element_count(folded(extents))) refuse_npy("has a shape of more than 2^48 elements");
  }
  return container{container_kind::npy, {framing_part("(header)", data_at), array}};
}

}  // namespace warppack::io
