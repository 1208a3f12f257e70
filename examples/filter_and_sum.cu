// SELECT sum(price) WHERE day >= 100 AND day < 200 AND quantity < 24, on three compressed columns.
// No value is ever written to memory.
#include <cuda_runtime.h>

#include <iostream>
#include <random>
#include <warppack/array/reader.cuh>
#include <warppack/table/table.hpp>
#include <warppack/warppack.hpp>

namespace table = warppack::table;
using warppack::cuda::column_reader;
using warppack::cuda::tile_reader;

struct answer {
  unsigned long long cents;
  unsigned long long status;
};

/// A block is one warp, and takes one tile of each column.
__global__ void query(column_reader<int> days, column_reader<std::int8_t> quantities,
                      column_reader<double> prices, answer* result) {
  __shared__ tile_reader<int>::scratch for_days;
  __shared__ tile_reader<std::int8_t>::scratch for_quantities;
  __shared__ tile_reader<double>::scratch for_prices;
  tile_reader day_tile(days, blockIdx.x, for_days);
  tile_reader quantity_tile(quantities, blockIdx.x, for_quantities);
  tile_reader price_tile(prices, blockIdx.x, for_prices);
  unsigned long long cents = 0;
  for (unsigned group = 0; group < day_tile.groups(); ++group) {
    const auto day = day_tile.read(group);
    const auto quantity = quantity_tile.read(group);
    unsigned chosen = day.present & quantity.present;
#pragma unroll
    for (unsigned i = 0; i < day.count; ++i) {
      if (day.values[i] < 100 || day.values[i] >= 200 || quantity.values[i] >= 24)
        chosen &= ~(1U << i);
    }
    if (!__any_sync(~0U, chosen != 0)) continue;

    const auto price = price_tile.read(group);  // A null reads as zero.
#pragma unroll
    for (unsigned i = 0; i < price.count; ++i) {
      if ((chosen >> i & 1) != 0) cents += __double2ll_rn(100 * price.values[i]);
    }
  }
  atomicAdd(&result->cents, cents);
  for (const warppack::status found :
       {day_tile.finish(), quantity_tile.finish(), price_tile.finish()}) {
    if (!found.ok()) atomicMax(&result->status, found.word);
  }
}

template <class Value>
column_reader<Value> reader_of(const table::compressed_column& column) {
  return {column.frames[0].described, column.frames[0].bytes.span()};
}

int main() try {
  if (const auto why = warppack::cuda::why_unavailable()) {
    std::cout << "skipped: " << *why << '\n';
    return 77;
  }
  constexpr std::size_t rows = 3'000'001;
  std::vector<int> days(rows);
  std::vector<std::int8_t> quantities(rows);
  std::vector<std::uint8_t> has_quantity(rows);
  std::vector<double> prices(rows);
  std::mt19937 random;
  unsigned long long expected = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto cents = random() % 100'000;
    days[row] = static_cast<int>(row * 365 / rows);
    quantities[row] = static_cast<std::int8_t>(random() % 50);
    has_quantity[row] = random() % 10 != 0;
    prices[row] = static_cast<double>(cents) / 100;
    if (days[row] >= 100 && days[row] < 200 && has_quantity[row] && quantities[row] < 24)
      expected += cents;
  }

  using warppack::dtype;
  const auto bytes = [](const auto& values) { return std::as_bytes(std::span(values)); };
  const table::record_batch batch{
      rows,
      {{.field = {"day", {dtype::i32}}, .rows = rows, .values = bytes(days)},
       {.field = {"quantity", {dtype::i8}},
        .rows = rows,
        .values = bytes(quantities),
        .validity = bytes(has_quantity)},
       {.field = {"price", {dtype::f64}}, .rows = rows, .values = bytes(prices)}}};
  table::cuda_executor gpu(cudaStreamLegacy);
  const auto packed = compress(copy_to(table::memory_kind::device, batch, gpu), gpu);

  const auto on_device = gpu.zeros(sizeof(answer));
  const auto day = reader_of<int>(packed.columns[0]);
  query<<<static_cast<unsigned>(day.tile_count()), 32>>>(
      day, reader_of<std::int8_t>(packed.columns[1]), reader_of<double>(packed.columns[2]),
      reinterpret_cast<answer*>(on_device.data()));
  answer found{};
  gpu.copy(&found, on_device.data(), sizeof found);
  gpu.wait();
  warppack::check(warppack::status{found.status});
  std::cout << found.cents << " cents, and " << expected << " expected\n";
  return found.cents == expected ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
