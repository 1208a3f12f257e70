#pragma once

#include "warppack/core/shape.hpp"
#include "warppack/interop/arrow_schema.hpp"

namespace warppack::interop {

/// Some rows of an array, with the array's offset applied.
struct arrow_window {
  const ArrowArray* array;
  u64 first;
  u64 rows;

  explicit arrow_window(const ArrowArray& whole)
      : array(&whole), first(static_cast<u64>(whole.offset)), rows(static_cast<u64>(whole.length)) {
    require(whole.release != nullptr, "the Arrow array is released");
    require(first <= max_elements && rows <= max_elements,
            "the Arrow array's offset or length is out of range");
  }

  void expect_buffers(std::int64_t count) const {
    require(array->n_buffers == count && array->buffers != nullptr,
            "the Arrow array does not have the buffers of its type");
  }

  const std::byte* buffer(u32 index) const {
    require(array->buffers[index] != nullptr, "a buffer of the Arrow array is missing");
    return static_cast<const std::byte*>(array->buffers[index]);
  }

  /// `count` rows of a child, from its row `from`.
  arrow_window of_child(std::int64_t index, u64 from, u64 count) const {
    arrow_window part = of_child(index);
    require(from <= part.rows && count <= part.rows - from,
            "a column is shorter than its batch, or a child than its parent");
    part.first += from;
    part.rows = count;
    return part;
  }

  arrow_window of_child(std::int64_t index) const {
    require(index < array->n_children && array->children != nullptr &&
                array->children[index] != nullptr,
            "a child of the Arrow array is missing");
    return arrow_window(*array->children[index]);
  }

  /// A count of -1 means that it is not known.
  bool may_have_nulls() const {
    return array->null_count > 0 || (array->null_count < 0 && array->buffers[0] != nullptr);
  }
};

}  // namespace warppack::interop
