// The `comm` suite runs in a program of its own, which MPI starts once for each rank, so that
// warppack-bench itself needs neither MPI nor NCCL. The first rank prints a line for each row.
#pragma once

#include <iostream>

#include "bench/corpus.hpp"
#include "bench/report.hpp"
#include "warppack/comm/arithmetic.hpp"

namespace warppack::bench {

inline constexpr std::string_view row_mark = "row";

inline constexpr std::array timed_wires{comm::wire_type::f16, comm::wire_type::bf16,
                                        comm::wire_type::mxfp8, comm::wire_type::mxint8,
                                        comm::wire_type::mxfp4};

inline void print_row(const subject& what, const std::string& op, u64 bytes, double seconds,
                      double size_ratio) {
  std::cout << join(std::array{std::string(row_mark), what.input, what.impl, what.device, op,
                               concat(bytes, ' ', seconds, ' ', size_ratio)},
                    "\t")
            << '\n'
            << std::flush;
}

/// The bytes of `f32` over those on the wire.
inline double wire_ratio(comm::wire_type wire) {
  const comm::arithmetic_config config = comm::arithmetic_table().find(dtype::f32, wire);
  return ratio(u64{config.wide_bytes} * config.block_elements, config.narrow_bytes);
}

/// Throws unless `result` is `expected` but for what two trips in `wire` can cost.
void require_near(std::span<const std::byte> result, std::span<const float> expected,
                  comm::wire_type wire);

/// The conversion and reduction kernels alone, on `bytes` bytes of `f32`. Only with NCCL.
void time_fold_kernels(const corpus_file& file, u64 bytes);

}  // namespace warppack::bench
