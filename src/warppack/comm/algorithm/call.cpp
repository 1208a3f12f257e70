#include "warppack/comm/algorithm/call.hpp"

#include "warppack/core/error.hpp"

namespace warppack::comm {
namespace {

void check_buffer(const char* name, const void* data, dtype type, u64 values) {
  if (static_cast<u32>(type) >= dtype_count) throw error(error_kind::usage, "no such dtype");
  if (values != 0 && (data == nullptr || !is_aligned(data, size_of(type)))) {
    throw error(error_kind::usage, "the ", name, " is null, or not aligned for ", to_string(type));
  }
}

void check_frames(const compress_options& frames, bool reduces) {
  if (frames.nullable) throw error(error_kind::usage, "a collective's values cannot be nullable");
  if (reduces && frames.bound.kind != bound_kind::none &&
      frames.bound.kind != bound_kind::absolute) {
    throw error(error_kind::usage, "a reduction can keep only an absolute bound");
  }
}

}  // namespace

route route::of(operation what, u32 peer, u32 rank, u32 size) {
  const rank_range all{0, size};
  const rank_range root{peer, 1};
  const auto at_root = [&](rank_range range) { return rank == peer ? range : rank_range{}; };
  switch (what) {
    case operation::send: return {means::exchange, root, {}, 1, 1};
    case operation::recv: return {means::exchange, {}, root, 1, 1};
    case operation::broadcast: return {means::broadcast, at_root(root), root, 1, 1};
    case operation::scatter: return {means::exchange, at_root(all), root, size, 1};
    case operation::gather:
    case operation::reduce:
      return {means::exchange, root, at_root(all), 1, size, what == operation::reduce};
    case operation::barrier:
    case operation::allgather: return {means::allgather, {rank, 1}, all, 1, size};
    case operation::allreduce:
      // For two ranks, swapping everything takes the same bytes, in one trip and one rounding.
      if (size <= 2) return {means::allgather, {rank, 1}, all, 1, size, true};
      return {means::exchange, all, all, size, size, true, true};
    default: return {means::exchange, all, all, size, size, what != operation::alltoall};
  }
}

void check_conversion(dtype from, dtype to) {
  const auto is_real = [](dtype type) { return is_float(type) && size_of(type) > 1; };
  if (from == to || (is_real(from) && is_real(to)) || (from == dtype::i32 && to == dtype::i64)) {
    return;
  }
  throw error(error_kind::usage, to_string(from), " does not convert to ", to_string(to),
              "; f16, bf16, f32 and f64 convert to each other, and i32 to i64");
}

void check_reduction(reduction op) {
  if (op > reduction::custom) throw error(error_kind::usage, "no such reduction");
}

void check_buffers(input source, u32 source_parts, output result, u32 result_parts, u64 count) {
  if (count > max_elements / greater(greater(source_parts, result_parts), 1U)) {
    throw error(error_kind::usage, "a buffer has at most ", max_elements, " values");
  }
  check_buffer("source", source.data, source.type, source_parts * count);
  check_buffer("result", result.data, result.type, result_parts * count);
  check_conversion(source.type, result.type);

  const auto from = reinterpret_cast<std::uintptr_t>(source.data);
  const auto to = reinterpret_cast<std::uintptr_t>(result.data);
  const u64 source_part = count * size_of(source.type);
  const u64 result_part = count * size_of(result.type);
  const u64 shared_end = lesser(from + source_parts * source_part, to + result_parts * result_part);
  if (shared_end <= greater(from, to)) return;
  if (source_part != result_part || (greater(from, to) - lesser(from, to)) % source_part != 0) {
    throw error(error_kind::usage, "the source and the result overlap, but not in whole parts");
  }
}

void check_call(const call& asked, const call_options& options, u32 rank, u32 size) {
  if (asked.peer >= size) {
    throw error(error_kind::usage, "there is no rank ", asked.peer, " among ", size);
  }
  if (asked.is_point_to_point() && asked.peer == rank) {
    throw error(error_kind::usage, "a rank cannot send to itself; use copy");
  }
  if (asked.tag > any_tag) {
    throw error(error_kind::usage, "a tag is at most ", max_tag, ", not ", asked.tag);
  }
  check_reduction(asked.op);
  const route way = route::of(asked.what, asked.peer, rank, size);
  check_buffers(asked.source, way.source_parts(), asked.result, way.result_parts(), asked.count);
  if (const auto* frames = std::get_if<compress_options>(&options.wire)) {
    check_frames(*frames, way.reduces);
  }
  if (options.residual == nullptr) return;
  check_buffer("residual", options.residual, asked.residual_type(), asked.count);
  if (asked.op != reduction::sum && asked.op != reduction::average) {
    throw error(error_kind::usage, "error feedback suits only a sum or an average");
  }
}

}  // namespace warppack::comm
