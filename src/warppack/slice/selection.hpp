// Which elements of an array are wanted, and where each goes in the result.
#pragma once

#include <array>
#include <span>
#include <variant>

#include "warppack/backend/cuts.hpp"
#include "warppack/gather/padding.hpp"

namespace warppack {

/// `count` indices, from `first` on. The step may be negative.
struct index_range {
  u64 first;
  u64 count;
  coordinate step = 1;
};

/// A box of an array. A frame of a file is one.
struct array_box {
  shape start;
  shape extents;
};

/// Indices and origins are in host memory. Whatever does not fit the array is a usage error.
class selection {
 public:
  using axis = std::variant<index_range, std::vector<u64>>;

  /// Axes that are left out are whole. One may be a list, in any order and with repeats. The result
  /// has the array's rank.
  static selection of(const shape& array, const std::vector<axis>& axes);
  /// A window of `extents` at each origin, one after another. Outside the array they repeat its
  /// edge, or else leave the result as it was.
  static selection of_windows(const shape& array, std::span<const coordinate> origins,
                              const shape& extents, bool repeats_edge);

  const shape& array() const { return array_; }
  /// Of the result.
  u64 elements() const { return elements_; }
  bool leaves_gaps() const { return leaves_gaps_; }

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
