// The keys that statistics and filters compare; see backend/key_steps.hpp.
#pragma once

#include "warppack/table/filter.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::table {

/// That of the entries, if it has codes.
column_type value_type(const column_type& type);

/// Whether the values of a type without codes have an order.
bool has_keys(const column_type& type);
/// Whether its keys are those of numbers, and not strings.
bool has_number_keys(const column_type& type);

std::string key_of_number(u64 key);

/// The keys of a sound column, and the memory that they lie in.
class column_keys {
 public:
  column_keys(const column& own, executor& on);

  const steps::key_rows& rows() const { return rows_; }
  /// The strings of some of the rows, cut to `most` bytes. Waits.
  std::vector<std::string> fetch_text(std::vector<u64> rows, u32 most, executor& on) const;

 private:
  column values_;
  picks codes_{{}, 0};
  held_bytes validity_;
  steps::key_rows rows_;
};

/// Where a value falls among a type's keys: those below `first` are less than it, and those from
/// `after` on are greater. If the type cannot hold the value, the two are the same.
struct key_place {
  std::string first;
  std::string after;
};

/// Nothing for a NaN. Throws a usage error if the value does not suit the type, which has keys.
std::optional<key_place> place_among_keys(const scalar& value, const column_type& type);

}  // namespace warppack::table
