#include "warppack/linear/calls.hpp"

#include <memory>

#include "warppack/core/error.hpp"
#include "warppack/core/spans.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::linear {
namespace {

// The kernels count in 32 bits.
constexpr u64 most_rows = u64{1} << 30;
constexpr u64 most_columns = u64{1} << 24;
constexpr u64 most_elements = u64{1} << 34;
constexpr u64 most_frame_bytes = u64{1} << 36;

bool is_packed_matrix(const descriptor& weights) {
  const frame_plan& plan = weights.plan();
  const shape& extents = weights.extents();
  return extents.size() == 2 && plan.plan_count == 2 && !plan.nullable &&
         plan.at(plan.plans[1], 0).stage.codec == pack::id &&
         weights.tile()[0] == lesser<u64>(pack::tile_rows, extents[0]) &&
         weights.tile()[1] == lesser<u64>(pack::tile_columns, extents[1]);
}

packed_matrix matrix_in(const descriptor& weights, std::span<const std::byte> frame) {
  packed_matrix matrix = checked_matrix(weights);
  if (frame.size() < matrix.first_tile_at) check(status::of_frame(fault::truncated));
  if (!is_aligned(frame.data(), 16)) {
    throw error(error_kind::usage, "a frame of weights must start at a multiple of 16 bytes");
  }
  matrix.frame = frame.data();
  matrix.frame_bytes = lesser<u64>(frame.size(), most_frame_bytes) / 16 * 16;
  return matrix;
}

u64 rows_in(std::span<const std::byte> values, u64 columns, std::string_view name) {
  if (values.size() % (2 * columns) != 0) {
    throw error(error_kind::usage, "the ", name, " has ", values.size(),
                " bytes, which is not whole rows of ", columns, " 16-bit values");
  }
  if (!values.empty() && !is_aligned(values.data(), 2)) {
    throw error(error_kind::usage, "the ", name, " must start at a multiple of 2 bytes");
  }
  return values.size() / (2 * columns);
}

void check_operands(const packed_matrix& matrix, cuda::linear_operands operands, u32 batch) {
  if (const u64 rows = rows_in(operands.output, matrix.rows, "output"); rows != batch) {
    throw error(error_kind::usage, "the input has ", batch, " rows, and the output ", rows);
  }
  if (!operands.bias.empty() && rows_in(operands.bias, 1, "bias") != matrix.rows) {
    throw error(error_kind::usage, "the bias has ", operands.bias.size() / 2,
                " values, and the weights have ", matrix.rows, " rows");
  }
  if (overlap(operands.output, operands.input) || overlap(operands.output, operands.bias)) {
    throw error(error_kind::usage, "the output overlaps the input or the bias");
  }
}

sum_share* sums_in(std::span<std::byte> workspace, u64 needed) {
  if (workspace.size() < needed) {
    throw error(error_kind::usage, "the workspace has ", workspace.size(),
                " bytes, and this product needs ", needed);
  }
  void* start = workspace.data();
  std::size_t room = workspace.size();
  return static_cast<sum_share*>(std::align(alignof(sum_share), 0, start, room));
}

}  // namespace

packed_matrix checked_matrix(const descriptor& weights) {
  if (!is_packed_matrix(weights)) {
    throw error(error_kind::usage,
                "the weights must be a matrix with elements and no nulls, compressed with the "
                "pipeline float_pack alone and its default tile");
  }
  const shape& extents = weights.extents();
  if (extents[0] > most_rows || extents[1] > most_columns || weights.elements() > most_elements) {
    throw error(error_kind::usage, "weights of ", to_string(extents),
                " pass 2^30 rows, 2^24 columns or 2^34 elements");
  }
  const frame_plan& plan = weights.plan();
  return {.frame = nullptr,
          .frame_bytes = 0,
          .first_tile_at = plan.first_tile_at,
          .index_at = plan.index_at,
          .rows = static_cast<u32>(extents[0]),
          .columns = static_cast<u32>(extents[1]),
          .kind = pack::form_of(plan.at(plan.plans[1], 0).stage)};
}

u32 checked_batch(u64 rows) {
  if (rows > most_rows) throw error(error_kind::usage, "an input may have 2^30 rows, not ", rows);
  return static_cast<u32>(rows);
}

product_call checked_product(const descriptor& weights, std::span<const std::byte> frame,
                             cuda::linear_operands operands, std::span<std::byte> workspace,
                             engine::cuda::device_limits limits) {
  const packed_matrix matrix = matrix_in(weights, frame);
  const u32 batch = checked_batch(rows_in(operands.input, matrix.columns, "input"));
  check_operands(matrix, operands, batch);
  if (row_limit(matrix, limits) == 0) {
    throw error(error_kind::unsupported,
                "multiplying from compressed weights needs a GPU and a build of sm_80 or later");
  }
  if (batch == 0) return {};
  const schedule planned = make_schedule(matrix, batch, limits);
  const auto words = [](std::span<const std::byte> values) {
    return values.empty() ? nullptr : reinterpret_cast<const u16*>(values.data());
  };
  return {{.weights = matrix,
           .input = words(operands.input),
           .bias = words(operands.bias),
           .output = reinterpret_cast<u16*>(operands.output.data()),
           .batch = batch,
           .passes = planned.passes,
           .block_bands = planned.block_bands,
           .slices = planned.slices,
           .slice_panels = planned.slice_panels,
           .partial_sums = sums_in(workspace, planned.workspace_bytes)},
          planned.shape,
          static_cast<u32>(planned.blocks)};
}

unpack_job checked_unpack(const descriptor& weights, std::span<const std::byte> frame,
                          u64 first_row, std::span<std::byte> values) {
  const packed_matrix matrix = matrix_in(weights, frame);
  const u64 rows = rows_in(values, matrix.columns, "output");
  if (first_row % pack::band_rows != 0 || first_row > matrix.rows ||
      rows > matrix.rows - first_row) {
    throw error(error_kind::usage, "cannot unpack ", rows, " rows from row ", first_row,
                ": that must be a multiple of 16, and the weights have ", matrix.rows);
  }
  return {matrix, static_cast<u32>(first_row / pack::band_rows), static_cast<u32>(rows),
          reinterpret_cast<u16*>(values.data())};
}

}  // namespace warppack::linear
