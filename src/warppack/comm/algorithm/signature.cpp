#include "warppack/comm/algorithm/signature.hpp"

#include <array>
#include <vector>

#include "warppack/comm/arithmetic.hpp"
#include "warppack/core/error.hpp"

namespace warppack::comm {
namespace {

/// A peer's signature may hold anything.
template <class Enum, std::size_t Count>
const char* name_in(const std::array<const char*, Count>& names, Enum value) {
  return static_cast<std::size_t>(value) < Count ? names[static_cast<std::size_t>(value)] : "?";
}

std::string_view name_of(dtype type) {
  return static_cast<u32>(type) < dtype_count ? to_string(type) : "?";
}

std::string format_of(const signature& call) {
  return call.has_pipeline ? "a pipeline" : to_string(call.wire);
}

}  // namespace

const char* to_string(operation what) {
  return name_in(std::array{"send", "recv", "broadcast", "scatter", "gather", "allgather", "reduce",
                            "allreduce", "reduce_scatter", "alltoall", "barrier"},
                 what);
}

void require_agreement(u32 rank, const signature& own, u32 other_rank, const signature& other) {
  std::vector<std::string> disputes;
  const auto compare = [&](const char* what, const auto& mine, const auto& theirs) {
    const std::string first = concat(mine);
    const std::string second = concat(theirs);
    if (first != second) disputes.push_back(concat(what, " (", first, " and ", second, ")"));
  };
  constexpr std::array reductions{"sum", "max", "min", "average", "custom"};
  compare("the operation", to_string(own.what), to_string(other.what));
  compare("the count", own.count, other.count);
  compare("the source's dtype", name_of(own.source_type), name_of(other.source_type));
  compare("the result's dtype", name_of(own.result_type), name_of(other.result_type));
  compare("the format", format_of(own), format_of(other));
  compare("the reduction", name_in(reductions, own.op), name_in(reductions, other.op));
  compare("the root", own.root, other.root);
  if (!own.matches_tag(other)) compare("the tag", own.tag, other.tag);
  if (disputes.empty() && own.format_hash != other.format_hash) {
    disputes.emplace_back(own.has_pipeline ? "the pipeline or its bound"
                                           : "the arithmetic configuration");
  }
  if (disputes.empty()) return;
  throw error(error_kind::usage, "ranks ", rank, " and ", other_rank, " disagree on ",
              join(disputes, ", "));
}

}  // namespace warppack::comm
