// What a builder's stage can be: any codec, or a stage of FZGPUModules with that library's keys.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "warppack/codecs/codec.hpp"
#include "warppack/core/bound.hpp"

namespace warppack {

/// nvcc 12.1 cannot choose a plain variant's alternative for an `int`, so that is widened first.
struct key_value : std::variant<bool, std::int64_t, double, std::string, std::vector<std::string>> {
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
    text,
    names,  ///< A list of them, or how many there are.
    input_type,
    other_type,
  };

  std::string_view name;
  kind takes;

  /// Throws a usage error that says what the key takes.
  void check(const key_value& value) const;
};

struct stage_port {
  std::string_view name;
  /// Which of the codec's ports it is. None for a port of FZGPUModules that is always empty here.
  std::optional<u32> number;

  bool is_same_as(const stage_port& other) const {
    return number ? number == other.number : name == other.name;
  }
};

struct stage_type {
  /// What a stage of FZGPUModules is for, where one codec does not do that for every stream.
  enum class job : u8 {
    of_its_codec,
    quantize_and_predict,
    interpolate,
    code_symbols,
    pack_blocks,
    remove_repeats,
    count_runs,
    merge,
  };

  std::string_view name;
  /// It has this codec's ports and settings, even where another codec takes its place.
  const codecs::codec* codec;
  std::vector<stage_key> keys;
  job does = job::of_its_codec;
  /// Other lossy stages default to ABS. FZGPUModules has REL for this one, so no default is safe.
  bool needs_bound_mode = false;
  /// One of FZGPUModules'. From such a stage on, streams are fitted to the stages that they feed.
  bool is_foreign = false;

  /// Names match in any case. One that both libraries have is the codec only in lower case. Throws
  /// a usage error that lists the types.
  static stage_type named(std::string_view name);

  /// The first carries the stage's result on. Empty if nothing can follow the stage.
  std::vector<stage_port> ports() const;
  /// Also knows FZGPUModules' names for them.
  std::optional<stage_port> find_port(std::string_view port) const;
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
