// Turns a codec's callers into the teams that work, and gives all of them the result.
#pragma once

#include "warppack/device/execution.cuh"
#include "warppack/simt/team.cuh"

namespace warppack::device {

/// The result of a `codec` call.
struct result {
  /// Whether the call succeeded, or why it failed.
  chunk_status status;
  /// The output's size on success, a sufficient capacity for `output_too_small`, and otherwise 0.
  u32 size;

  /// Returns whether the call succeeded.
  WARPPACK_HOST_DEVICE bool ok() const { return status == chunk_status::ok; }
};

/// @cond INTERNAL
template <class Execution, u32 Teams, u32 TeamWarps>
struct team_runner {
  static constexpr bool all_work = Execution::is_complete && Teams * TeamWarps == Execution::warps;
  static constexpr bool is_one_team = all_work && Teams == 1;

  using team = simt::team<TeamWarps, Teams, is_one_team && Execution::is_block>;

  /// Runs `work(team)`, which gives a team's threads one result, between barriers of all callers.
  /// Teams' results may differ only in that some find the chunk malformed.
  template <class Work>
  WARPPACK_DEVICE static result run(std::byte* shared, const Work& work) {
    const u32 thread = Execution::thread();
    if constexpr (is_one_team) {
      const team callers{0, thread};
      callers.sync();
      const result made = work(callers);
      callers.sync();
      return made;
    } else {
      const simt::block callers;
      // The shuffle tells the compiler that a warp's lanes agree.
      const u32 number = simt::warp{}.shuffle(thread / team::size(), 0);
      callers.sync();
      result made{};
      if (all_work || number < Teams)
        made = work(team{Teams == 1 ? 0 : number, thread % team::size()});
      if (!callers.all(made.status != chunk_status::malformed)) return {chunk_status::malformed, 0};
      if constexpr (!all_work) {
        auto& posted = *reinterpret_cast<result*>(shared);
        if (thread == 0) posted = made;
        callers.sync();
        made = posted;
        callers.sync();  // The scratch is the caller's again.
      }
      return made;
    }
  }
};
/// @endcond

}  // namespace warppack::device
