// Building and reading the small pieces of text in messages, settings and shapes.
#pragma once

#include <charconv>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "warppack/core/integer.hpp"

namespace warppack {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    text += concat(first ? "" : separator, item);
    first = false;
  }
  return text;
}

/// The value of `text` if it is decimal digits and nothing else.
inline std::optional<u64> parse_unsigned(std::string_view text) {
  u64 value = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// `text` in quotes, with anything that could steer a terminal written as \xNN.
inline std::string quote(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<u8>(letter);
    if (code < 0x20 || code >= 0x7f || letter == '"' || letter == '\\') {
      quoted += {'\\', 'x', digits[code >> 4], digits[code & 15]};
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

}  // namespace warppack
