// Which elements of an array are wanted, and where each goes in the result.
#pragma once

#include <array>
#include <span>
#include <variant>

#include "warppack/backend/cuts.hpp"
#include "warppack/gather/padding.hpp"

namespace warppack {

/// Evenly spaced indices along one axis.
struct index_range {
  u64 first;            ///< The first index.
  u64 count;            ///< The number of indices.
  coordinate step = 1;  ///< The distance between indices, which may be negative.
};

/// @cond INTERNAL
/// A box of an array. A frame of a file is one.
struct array_box {
  shape start;
  shape extents;
};
/// @endcond

/// The elements to read from an array. Indices and origins are in host memory, even for a GPU. A
/// selection that does not fit the array throws a usage error.
class selection {
 public:
  /// The indices along one axis, as a range or a list.
  using axis = std::variant<index_range, std::vector<u64>>;

  /// Selects indices along each axis of an array with the shape `array`. Omitted axes are selected
  /// whole. One axis may be a list, in any order and with repeats. The result has the array's rank.
  static selection of(const shape& array, const std::vector<axis>& axes);
  /// Selects a window of `extents` at each origin, one after another. Outside the array, a window
  /// repeats the edge if `repeats_edge` is true, and otherwise leaves the result unchanged.
  static selection of_windows(const shape& array, std::span<const coordinate> origins,
                              const shape& extents, bool repeats_edge);

  /// Returns the shape of the array.
  const shape& array() const { return array_; }
  /// Returns the number of elements in the result.
  u64 elements() const { return elements_; }
  /// Returns whether a read leaves some elements of the result unchanged.
  bool leaves_gaps() const { return leaves_gaps_; }

  /// @cond INTERNAL
  // For those who read it.

  using per_axis = std::array<u64, max_rank>;

  /// Along each axis, `counts` indices from `first` on, in rising order.
  struct block {
    per_axis first;
    per_axis counts;
    u32 repeated_axes;  ///< A bit for each along which all its indices are the first.
    u64 to;             ///< Where its first element goes.
  };

  std::span<const block> blocks() const { return blocks_; }
  /// The block's index number `place` along an axis.
  u64 index_at(const block& own, std::size_t along, u64 place) const;
  /// How many of them are below `index`.
  u64 places_before(const block& own, std::size_t along, u64 index) const;
  bool meets(const block& own, const array_box& box) const;

  /// Whether it is one box of neighbours, in the array's order.
  bool is_region() const { return is_region_; }
  const per_axis& steps() const { return steps_; }
  /// In the result, modulo 2^64.
  const per_axis& result_steps() const { return result_steps_; }
  /// The rank if there is none.
  std::size_t listed_axis() const { return listed_axis_; }
  /// Sorted by index.
  std::span<const steps::pick> picks() const { return picks_; }
  /// @endcond

 private:
  selection(const shape& array, const shape& result);
  void take_range(block& whole, std::size_t along, index_range range);
  void take_list(std::size_t along, const std::vector<u64>& list);
  void add_window(block own, std::size_t along, std::span<const coordinate> origin,
                  bool repeats_edge);

  shape array_;
  u64 elements_;
  std::vector<block> blocks_;
  per_axis steps_{};
  per_axis result_steps_{};
  std::size_t listed_axis_;
  std::vector<steps::pick> picks_;
  bool is_region_ = false;
  bool leaves_gaps_ = false;
};

}  // namespace warppack
