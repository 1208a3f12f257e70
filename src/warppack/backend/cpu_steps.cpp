// Running steps on CPU threads. The loops take their step by value, so that no store can change it.
#include <atomic>

#include "warppack/backend/executor.hpp"
#include "warppack/core/threads.hpp"

namespace warppack {
namespace {

template <class Step>
u64 run_items(const Step work, u64 begin, u64 end) {
  u64 sum = 0;
  for (u64 item = begin; item < end; ++item) sum += work(item);
  return sum;
}

void raise_to(u64* word, u64 least) {
  if (word == nullptr) return;
  const std::atomic_ref<u64> shared(*word);
  u64 seen = shared.load(std::memory_order_relaxed);
  while (seen < least && !shared.compare_exchange_weak(seen, least, std::memory_order_relaxed)) {
  }
}

template <steps::claiming Step>
u64 run_items(const Step work, u64 begin, u64 end) {
  for (u64 row = begin; row < end; ++row) raise_to(work(row), ~row);
  return 0;
}

u64 run_items(const steps::sum_lengths work, u64 begin, u64 end) {
  u64 sum = 0;
  work.offsets.set(begin, sum);
  for (u64 item = begin; item < end; ++item) {
    sum += work.lengths[item];
    work.offsets.set(item + 1, sum);
  }
  return sum;
}

/// The compiler vectorises this for the usual codes, of which a null's is in range too.
u64 run_items(const steps::check_codes work, u64 begin, u64 end) {
  if (work.codes.rows.width == sizeof(u32)) {
    const auto* const codes = reinterpret_cast<const u32*>(work.codes.rows.data);
    u32 all_bits = 0;
    u32 beyond = 0;
    const auto entries = static_cast<i32>(lesser<u64>(work.entries, ~u32{0} >> 1));
    for (u64 row = begin; row < end; ++row) {
      all_bits |= codes[row];
      beyond |= static_cast<i32>(codes[row]) >= entries ? 1 : 0;
    }
    if (beyond == 0 && all_bits >> 31 == 0) return 0;
  }
  return run_items<steps::check_codes>(work, begin, end);
}

/// A short string is one move of 16 bytes, whose excess the next string overwrites.
u64 run_items(const steps::copy_strings work, u64 begin, u64 end) {
  constexpr u64 move_bytes = 16;
  const steps::string_list& list = work.rows.list;
  const u64 stop = lesser(end * work.joined.grain, work.joined.offsets[work.joined.count]);
  for (u64 item = begin; item < end; ++item) {
    work.joined.for_each_stretch(item, [=](u64 row, u64 within, u64 at, u64 length) {
      const u64 from = list.offsets[work.rows.entry(row)] + within;
      if (length <= move_bytes && at + move_bytes <= stop && from + move_bytes <= list.text_bytes) {
        std::memcpy(work.text + at, list.text + from, move_bytes);
      } else {
        std::memcpy(work.text + at, list.text + from, length);
      }
    });
  }
  return 0;
}

u64 run_items(const steps::copy_cuts& work, u64 begin, u64 end) {
  while (begin < end) {
    const steps::copy_cuts::row row = work.row_at(begin);
    const u64 count = lesser<u64>(row.count, end - begin);
    if (row.from_step == 1 && row.to_step == 1) {
      std::memcpy(work.result + row.to * work.width, work.tiles + row.from * work.width,
                  count * work.width);
    } else {
      for (u64 i = 0; i < count; ++i)
        work.move(row.from + i * row.from_step, row.to + i * row.to_step);
    }
    begin += count;
  }
  return 0;
}

/// About as much work as is worth waking a thread for.
template <class Step>
u64 items_of_task(const Step& work, u64 items) {
  constexpr u64 usual = 1 << 16;
  if constexpr (std::is_same_v<Step, steps::sum_lengths>) {
    return greater<u64>(items, 1);
  } else if constexpr (requires { work.joined; }) {
    return ceil_div<u64>(4 * usual, work.joined.grain);
  } else if constexpr (requires { work.grain; }) {
    return ceil_div<u64>(2 * usual, work.grain);
  } else {
    return usual;
  }
}

}  // namespace

void cpu_executor::run(const steps::step& work, u64 items, u64* sum) {
  std::atomic<u64> total = 0;
  std::visit(
      [&](const auto& own) {
        const u64 each = items_of_task(own, items);
        for_each_task(greater<u64>(ceil_div(items, each), 1), threads(), [&](u64 part) {
          total += run_items(own, part * each, lesser((part + 1) * each, items));
        });
      },
      work);
  if (sum != nullptr) *sum += total;
}

}  // namespace warppack
