// Where a filter's value falls among the keys of a column, exactly.
#include <algorithm>
#include <array>
#include <cmath>

#include "warppack/table/keys.hpp"

namespace warppack::table {
namespace {

/// An integer in two's complement, wider than any column's, and whether a fraction follows it.
struct whole_part {
  std::array<u32, 10> limbs{};  ///< The lowest first.
  bool has_fraction = false;

  static whole_part of(std::int64_t value) {
    whole_part made;
    made.limbs.fill(value < 0 ? ~u32{0} : 0);
    std::memcpy(made.limbs.data(), &value, sizeof value);
    return made;
  }

  void multiply_add(u32 factor, u64 carry) {
    for (u32& limb : limbs) {
      carry += u64{limb} * factor;
      limb = static_cast<u32>(carry);
      carry >>= 32;
    }
  }

  /// Rounding down.
  void negate() {
    for (u32& limb : limbs) limb = ~limb;
    multiply_add(1, has_fraction ? 0 : 1);
  }
};

[[noreturn]] void refuse(const char* what, const column_type& type) {
  throw error(error_kind::usage, what, " cannot be compared with ", to_string(type));
}

/// Of the number times 10^scale. One beyond every column's range is cut to 90 digits.
whole_part parse_scaled(std::string_view text, std::int64_t scale) {
  const std::string given(text);
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  bool is_sound = true;
  if (const auto mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::string_view power =
        text.substr(mark + (text.substr(mark + 1).starts_with('+') ? 2 : 1));
    i32 exponent = 0;
    const auto [stop, failure] =
        std::from_chars(power.data(), power.data() + power.size(), exponent);
    is_sound = failure == std::errc{} && stop == power.data() + power.size();
    scale += exponent;
    text = text.substr(0, mark);
  }
  std::string digits(text);
  if (const auto point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    scale -= std::ssize(digits) - static_cast<std::int64_t>(point);
  }
  if (!is_sound || digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) {
    throw error(error_kind::usage, quote(given), " is no decimal number");
  }
  digits.erase(0, digits.find_first_not_of('0'));

  const auto whole_digits =
      static_cast<std::size_t>(std::clamp<std::int64_t>(std::ssize(digits) + scale, 0, 90));
  whole_part made;
  for (std::size_t at = 0; at < whole_digits; ++at) {
    made.multiply_add(10, at < digits.size() ? static_cast<u32>(digits[at] - '0') : 0);
  }
  made.has_fraction = digits.find_first_not_of('0', whole_digits) != std::string::npos;
  if (is_negative) made.negate();
  return made;
}

/// A double stands for its shortest decimal, so that 0.1 equals a decimal column's.
std::string digits_of(double value) {
  if (std::isinf(value)) return value < 0 ? "-1e999" : "1e999";
  std::array<char, 400> text{};
  return {
      text.data(),
      std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed).ptr};
}

whole_part in_units(const time_value& value, const column_type& type) {
  const auto is_moment = [](logical_type kind) {
    return kind == logical_type::date || kind == logical_type::timestamp;
  };
  if (value.kind != type.kind && !(is_moment(value.kind) && is_moment(type.kind))) {
    refuse(is_moment(value.kind)              ? "a date or timestamp"
           : value.kind == logical_type::time ? "a time of day"
                                              : "a duration",
           type);
  }
  if (value.has_zone == type.zone.empty()) {
    refuse(value.has_zone ? "a time with a zone" : "a time without a zone", type);
  }
  if (type.unit == time_unit::day) {
    constexpr std::int64_t day = 86400;
    const std::int64_t rest = value.seconds % day;
    whole_part days = whole_part::of(value.seconds / day - (rest < 0 ? 1 : 0));
    days.has_fraction = rest != 0 || value.nanoseconds != 0;
    return days;
  }
  constexpr std::array<u32, 4> by_unit{1, 1'000, 1'000'000, 1'000'000'000};
  const u32 per_second =
      by_unit.at(static_cast<u32>(type.unit) - static_cast<u32>(time_unit::second));
  const u32 nanoseconds = by_unit.back() / per_second;
  whole_part units = whole_part::of(value.seconds);
  units.multiply_add(per_second, value.nanoseconds / nanoseconds);
  units.has_fraction = value.nanoseconds % nanoseconds != 0;
  return units;
}

key_place place_of(std::string key, bool is_exact = true) {
  std::string after = key + '\0';
  return {is_exact ? std::move(key) : after, after};
}

key_place place_of(const whole_part& number, const column_type& type) {
  constexpr std::array unsigned_types{dtype::u8, dtype::u16, dtype::u32, dtype::u64,
                                      dtype::boolean};
  const std::size_t bytes = sizeof(u64) * type.words;
  whole_part raised = number;
  // Adding half the range to a signed number makes its key.
  if (std::ranges::count(unsigned_types, type.storage) == 0) {
    u64 carry = u64{1} << 31;
    for (u32& limb : std::span(raised.limbs).subspan(bytes / 4 - 1)) {
      carry += limb;
      limb = static_cast<u32>(carry);
      carry >>= 32;
    }
  }
  if (raised.limbs.back() >> 31 != 0) return {};
  const auto beyond = std::span(raised.limbs).subspan(bytes / 4);
  if (std::ranges::max(beyond) != 0) return place_of(std::string(bytes, '\xff'), false);
  std::string key(reinterpret_cast<const char*>(raised.limbs.data()), bytes);
  std::ranges::reverse(key);
  return place_of(std::move(key), !number.has_fraction);
}

std::optional<key_place> place_among_floats(const scalar& value, const std::string& digits) {
  double number = 0;
  if (const auto* const given = std::get_if<double>(&value)) {
    number = *given;
  } else {
    const whole_part checked = parse_scaled(digits, 0);
    const char* const first = digits.data() + (digits.starts_with('+') ? 1 : 0);
    if (std::from_chars(first, digits.data() + digits.size(), number).ec != std::errc{}) {
      throw error(error_kind::usage, digits, " is beyond the range of a double");
    }
    // An integer that was rounded lies beside its double, and equals no row.
    if (!checked.has_fraction && std::abs(number) < 1e80) {
      const auto rounded = parse_scaled(digits_of(number), 0).limbs;
      if (rounded != checked.limbs) {
        const bool went_up = std::lexicographical_compare(
            checked.limbs.rbegin(), checked.limbs.rend(), rounded.rbegin(), rounded.rend());
        return place_of(key_of_number(steps::key_of_double(number) - (went_up ? 1 : 0)), false);
      }
    }
  }
  return place_of(key_of_number(steps::key_of_double(number)));
}

}  // namespace

std::optional<key_place> place_among_keys(const scalar& value, const column_type& type) {
  const bool holds_text = type.has_text() || type.kind == logical_type::fixed_binary;
  if (const auto* const text = std::get_if<std::string>(&value)) {
    if (!holds_text) refuse("a string", type);
    return place_of(*text);
  }
  if (const auto* const time = std::get_if<time_value>(&value)) {
    return place_of(in_units(*time, type), type);
  }
  if (holds_text) refuse("a number", type);

  std::string digits;
  if (const auto* const real = std::get_if<double>(&value)) {
    if (std::isnan(*real)) return std::nullopt;
    digits = digits_of(*real);
  } else if (const auto* const decimal = std::get_if<decimal_text>(&value)) {
    digits = decimal->digits;
  } else {
    const auto* const natural = std::get_if<u64>(&value);
    digits = natural != nullptr ? std::to_string(*natural)
                                : std::to_string(std::get<std::int64_t>(value));
  }
  if (is_float(type.storage)) return place_among_floats(value, digits);
  return place_of(parse_scaled(digits, type.scale), type);
}

}  // namespace warppack::table
