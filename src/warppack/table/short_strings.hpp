#pragma once

#include "warppack/table/rows.hpp"

namespace warppack::table {

/// Gives `made` the offsets and text of the chosen strings, on a CPU and in a third of the steps'
/// time. It is for a small dictionary of short strings, and returns false for anything else.
bool take_short_strings(const column& whole, const picks& chosen, column& made, executor& on);

}  // namespace warppack::table
