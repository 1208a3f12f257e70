// The work on columns and slices besides coding frames, written once for the CPU and the GPU.
//
// A step is a function of an item's number. Items run in any order, and what they return is summed.
#pragma once

#include <variant>

#include "warppack/backend/chunk_steps.hpp"
#include "warppack/backend/cuts.hpp"
#include "warppack/backend/dictionary_steps.hpp"
#include "warppack/backend/key_steps.hpp"
#include "warppack/backend/layout_steps.hpp"
#include "warppack/backend/row_steps.hpp"

namespace warppack::steps {

/// Instead of a number such a step returns a slot, or null. Whoever runs it must raise the slot
/// atomically to at least the complement of the item.
template <class Step>
concept claiming = std::is_pointer_v<std::invoke_result_t<const Step&, u64>>;

using step =
    std::variant<unpack_bits, pack_bits, widen_codes, copy_words, weigh_nulls, measure_strings,
                 copy_strings, number_elements, sum_lengths, claim_slots, follow_leaders,
                 mark_leaders, assign_codes, take_values, take_flags, spread_picks, check_codes,
                 mark_rows, list_marked, mark_entries, map_codes, shift_integers, count_differences,
                 locate_views, locate_list_views, find_runs, mark_runs, find_extremes,
                 merge_extremes, match_keys, combine_masks, make_wide_keys, copy_cuts,
                 reorder_bytes, sum_segments, check_sums>;

}  // namespace warppack::steps
