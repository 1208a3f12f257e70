// What a builder's stage can be: any codec, or a stage of FZGPUModules with that library's keys.
#pragma once

#include <string>
#include <type_traits>
#include <variant>

#include "warppack/codecs/codec.hpp"
#include "warppack/core/bound.hpp"

namespace warppack {

/// nvcc 12.1 cannot choose a plain variant's alternative for an `int`, so that is widened first.
struct key_value : std::variant<bool, std::int64_t, double, std::string> {
  template <class T, class Wide = std::conditional_t<std::is_same_v<T, int>, std::int64_t, T>>
    requires(!std::is_same_v<T, key_value> && std::is_convertible_v<Wide, variant>)
  key_value(T value) : variant(Wide{std::move(value)}) {}
};

/// A key that is not a setting of the stage's codec.
struct stage_key {
  enum class kind : u8 {
    flag,
    count,       ///< A whole number that is not negative.
    amount,      ///< Any finite number that is not negative.
    limit,       ///< A number above zero, which may be infinite.
    bound,       ///< A finite number above zero.
    bound_mode,  ///< ABS, NOA or REL.
    input_type,
    other_type,
  };

  std::string_view name;
  kind takes;

  /// Throws a usage error that says what the key takes.
  void check(const key_value& value) const;
};

struct stage_type {
  /// What a stage does to its first port's stream before the next stage gets it.
  enum class codes : u8 { as_they_are, fitted, predicted_and_fitted };

  std::string_view name;
  const codecs::codec* codec;
  std::vector<stage_key> keys;
  codes first_port = codes::as_they_are;
  /// Other lossy stages default to ABS. FZGPUModules has REL for this one, so no default is safe.
  bool needs_bound_mode = false;

  /// Names match in any case. Throws a usage error that lists the types.
  static stage_type named(std::string_view name);

  /// Whether "output" stands for the first port. It does where that carries the stage's result on.
  bool has_output() const;
};

/// Throws a usage error that says what would have been right.
bound_kind parse_bound_mode(std::string_view name);

std::string in_lower_case(std::string_view text);
bool equal_in_any_case(std::string_view a, std::string_view b);

/// A whole number or not. `value` must be one of those.
double as_number(const key_value& value);

/// As TOML writes it. A number reads back exactly.
std::string to_toml(const key_value& value);

}  // namespace warppack
