// Arrow's views of strings, which columns hold end to end.
#pragma once

#include "warppack/interop/arrow_window.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::interop {

/// Where the strings lie. Nothing is copied yet.
class string_views {
 public:
  /// Throws if a view that is not null points outside its buffers. Waits.
  string_views(const arrow_window& part, const held_bytes& validity, executor& on);

  u64 text_bytes() const { return places_.total; }
  /// Gives `made` its offsets, of 64 bits, and its text.
  void flatten(table::column& made, executor& on) const;

 private:
  const std::byte* lowest_ = nullptr;  ///< Of all the array's buffers.
  held_bytes starts_;                  ///< From there.
  table::row_places places_{{}, 0, 0, 0};
};

}  // namespace warppack::interop
