// A filter's condition, made ready for its column.
#pragma once

#include "warppack/table/filter.hpp"
#include "warppack/table/statistics.hpp"

namespace warppack::table {

/// Of some rows, which pass.
enum class verdict : u8 { none, some, all };

/// Every condition comes down to a set of keys, and whether NaN and null pass.
class row_test {
 public:
  /// Throws a usage error if the condition does not suit the column.
  row_test(const condition& given, const field& of);

  /// `some` also stands for not knowing.
  verdict judge(const zone& known, u64 rows) const;

  /// A byte for each row, 1 if it passes. The work may still be queued.
  held<std::byte> flag_rows(const column& own, executor& on) const;

 private:
  void compare_with(std::string_view operation, const scalar& value);
  void add_members(std::span<const scalar> values);
  void invert();

  column_type type_;
  /// Sorted. At each, keys go from failing to passing, or back.
  std::vector<std::string> bounds_;
  bool has_least_key_ = false;
  bool has_nan_ = false;
  bool has_null_ = false;
};

}  // namespace warppack::table
