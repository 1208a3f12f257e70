#include "warppack/table/keys.hpp"

#include "warppack/table/dictionary.hpp"

namespace warppack::table {

column_type value_type(const column_type& type) {
  return type.codes ? value_type(entry_field(type).type) : type;
}

bool has_keys(const column_type& type) {
  if (type.kind == logical_type::plain) return !is_float(type.storage) || size_of(type.storage) > 1;
  return type.kind < logical_type::null || type.kind == logical_type::fixed_binary;
}

bool has_number_keys(const column_type& type) {
  return has_keys(type) && !type.has_text() && !type.has_fixed_parts() && type.words == 1;
}

std::string key_of_number(u64 key) {
  std::string bytes(sizeof key, '\0');
  for (auto own = bytes.rbegin(); own != bytes.rend(); ++own, key >>= 8) {
    *own = static_cast<char>(key);
  }
  return bytes;
}

column_keys::column_keys(const column& own, executor& on) : values_(own) {
  // Entries that may be long are read through their codes, and others are looked up first.
  const auto has_short_entries = [&] {
    const column_type entry = entry_field(values_.field.type).type;
    return entry.codes || entry.value_bytes() != 0;
  };
  while (values_.field.type.codes && has_short_entries()) values_ = expand(values_, on);
  validity_ = values_.validity;
  if (values_.field.type.codes) {
    codes_ = codes_of(values_);
    values_ = entries_of(values_);
    if (!values_.validity.empty()) validity_ = take_flags(values_.validity, codes_, false, on);
  }

  const column_type type = values_.field.type;
  if (type.kind == logical_type::decimal && type.words > 1) {
    const held<std::byte> keys = on.allocate_bytes(values_.values.size());
    on.run(steps::make_wide_keys{values_.values.data(), type.value_bytes(), keys.data()},
           values_.rows);
    values_.values = keys;
  }
  if (has_number_keys(type)) {
    rows_ = {.strings = {}, .numbers = values_.values.data(), .type = type.storage};
  } else if (has_keys(type)) {
    if (!type.has_text()) values_ = as_strings(values_, on);
    rows_.strings = {spans_of(values_).list, {codes_.rows.data(), codes_.width}};
  }
  rows_.strings.validity = validity_of(validity_);
}

std::vector<std::string> column_keys::fetch_text(std::vector<u64> rows, u32 most,
                                                 executor& on) const {
  picks chosen{place_all(std::move(rows), on), sizeof(u64)};
  if (codes_.width != 0)
    chosen = {take_values(codes_.rows, codes_.width, chosen, on), codes_.width};
  const column taken = take(values_, chosen, on);
  const held_bytes offsets = on.to_host(taken.offsets);
  const held_bytes text = on.to_host(taken.text);
  const steps::string_list list{
      {offsets.data(), size_of(taken.field.type.storage)}, taken.rows, text.data(), text.size()};
  std::vector<std::string> keys;
  for (u64 row = 0; row < taken.rows; ++row) {
    const steps::text_key key = steps::key_in(list, row);
    keys.emplace_back(reinterpret_cast<const char*>(key.data), lesser<u64>(key.size, most));
  }
  return keys;
}

}  // namespace warppack::table
