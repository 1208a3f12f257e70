#include "warppack/table/row_test.hpp"

#include <algorithm>

#include "warppack/table/keys.hpp"

namespace warppack::table {
namespace {

/// The least number whose key is not below `bound`, if there is one.
std::optional<u64> number_from(const std::string& bound) {
  u64 key = 0;
  for (std::size_t at = 0; at < sizeof key; ++at) {
    key = key << 8 | (at < bound.size() ? static_cast<u8>(bound[at]) : 0);
  }
  if (bound.size() <= sizeof key) return key;
  return key == ~u64{0} ? std::nullopt : std::optional(key + 1);
}

std::optional<key_place> place_of(const scalar& value, const column_type& type) {
  if (has_keys(type)) return place_among_keys(value, type);
  if (type.kind == logical_type::null) return key_place{};
  throw error(error_kind::usage, to_string(type), " has no order, and can be tested only for null");
}

}  // namespace

row_test::row_test(const condition& given, const field& of) : type_(value_type(of.type)) {
  constexpr std::array comparisons{"==", "=", "!=", "<", "<=", ">", ">="};
  within_column(of, [&] {
    if (given.operation == "in" || given.operation == "not in") {
      add_members(given.values);
      if (given.operation == "not in") invert();
    } else if (std::ranges::count(comparisons, given.operation) == 0) {
      throw error(error_kind::usage, quote(given.operation), " is no operator; they are ",
                  warppack::join(comparisons, ", "), ", in and not in");
    } else if (given.values.size() != 1) {
      throw error(error_kind::usage, given.operation, " takes one value, not ",
                  given.values.size());
    } else if (!std::holds_alternative<std::nullptr_t>(given.values[0])) {
      compare_with(given.operation, given.values[0]);
    }
  });
}

void row_test::compare_with(std::string_view operation, const scalar& value) {
  const std::optional<key_place> place = place_of(value, type_);
  has_nan_ = operation == "!=";
  has_least_key_ = has_nan_ || (place && operation.starts_with('<'));
  if (!place) return;
  if (operation != "<=" && operation != ">") bounds_.push_back(place->first);
  if (operation != "<" && operation != ">=") bounds_.push_back(place->after);
}

void row_test::add_members(std::span<const scalar> values) {
  std::vector<key_place> places;
  for (const scalar& value : values) {
    if (std::holds_alternative<std::nullptr_t>(value)) {
      has_null_ = true;
    } else if (const auto place = place_of(value, type_); !place) {
      has_nan_ = true;
    } else if (place->first != place->after) {
      places.push_back(*place);
    }
  }
  std::ranges::sort(places, {}, &key_place::first);
  places.erase(std::ranges::unique(places, {}, &key_place::first).begin(), places.end());
  for (const key_place& own : places) bounds_.insert(bounds_.end(), {own.first, own.after});
}

void row_test::invert() {
  for (bool* const flag : {&has_least_key_, &has_nan_, &has_null_}) *flag = !*flag;
}

verdict row_test::judge(const zone& known, u64 rows) const {
  bool some_pass = false;
  bool some_fail = false;
  const auto note = [&](bool passes) { (passes ? some_pass : some_fail) = true; };
  if (known.nulls != 0) note(has_null_);
  if (known.nans != 0) note(has_nan_);
  if (u64{known.nulls} + known.nans != rows) {
    if (!known.keys && !bounds_.empty()) return verdict::some;
    const auto passed = [&](const std::string& key) {
      return std::ranges::upper_bound(bounds_, key) - bounds_.begin();
    };
    const auto by_lowest = known.keys ? passed(known.keys->first) : 0;
    if (known.keys && by_lowest != passed(known.keys->second)) return verdict::some;
    note((by_lowest % 2 != 0) != has_least_key_);
  }
  return !some_pass ? verdict::none : some_fail ? verdict::some : verdict::all;
}

held<std::byte> row_test::flag_rows(const column& own, executor& on) const {
  const held<std::byte> mask = on.allocate_bytes(own.rows);
  if (own.field.type.codes && entries_of(own).rows <= own.rows) {
    const held_bytes of_entries = flag_rows(entries_of(own), on);
    on.run(steps::take_flags{codes_of(own), validity_of(of_entries), has_null_, mask.data()},
           own.rows);
    return mask;
  }

  std::vector<u64> numbers;  // Or the offsets of the strings.
  std::vector<char> text;
  if (!has_number_keys(type_)) numbers.push_back(0);
  for (const std::string& bound : bounds_) {
    if (!has_number_keys(type_)) {
      text.insert(text.end(), bound.begin(), bound.end());
      numbers.push_back(text.size());
    } else if (const auto number = number_from(bound)) {
      numbers.push_back(*number);
    }
  }
  const u64 count = numbers.size() - (has_number_keys(type_) ? 0 : 1);
  const held_bytes placed_numbers = place_all(std::move(numbers), on);
  const held_bytes placed_text = place_all(std::move(text), on);
  const column_keys keys(own, on);
  const u32 grain = on.memory() == memory_kind::device ? 1 : 4096;
  on.run(
      steps::match_keys{
          keys.rows(),
          reinterpret_cast<const u64*>(placed_numbers.data()),
          {{placed_numbers.data(), sizeof(u64)}, count, placed_text.data(), placed_text.size()},
          count,
          has_least_key_,
          has_nan_,
          has_null_,
          own.rows,
          grain,
          mask.data()},
      ceil_div<u64>(own.rows, grain));
  return mask;
}

}  // namespace warppack::table
