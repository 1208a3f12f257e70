#include "warppack/backend/executor.hpp"

#include <algorithm>

#include "warppack/core/threads.hpp"

namespace warppack {

/// Runs `enqueue(place for a Result, workspace)`, and waits for the result.
template <class Result, class Enqueue>
Result executor::await(const Enqueue& enqueue) {
  const held<Result> place = allocate<Result>(1);
  held<std::byte> workspace;
  enqueue(place.data(), workspace);
  Result result{};
  copy(&result, place.data(), sizeof result);
  wait();
  return result;
}

held<std::byte> executor::zeros(u64 bytes) {
  held<std::byte> made = allocate_bytes(bytes);
  fill(made.data(), 0, bytes);
  return made;
}

held_bytes executor::place(const held_bytes& on_host) {
  if (memory() == memory_kind::host) return on_host;
  return receive(on_host.size(), [&](u64 offset, std::span<std::byte> part) {
    std::copy_n(on_host.data() + offset, part.size(), part.data());
  });
}

held_bytes executor::to_host(const held_bytes& own) {
  const held<std::byte> made = allocate_on_host(own.size());
  copy(made.data(), own.data(), own.size());
  wait();
  return made;
}

void executor::send(const held_bytes& own, const consumer& consume) {
  constexpr u64 each = host_pool::huge_page_bytes;
  const held_bytes all = to_host(own);
  for_each_task(ceil_div(all.size(), each), threads(), [&](u64 part) {
    consume(part * each, all.span().subspan(part * each, lesser(each, all.size() - part * each)));
  });
}

held_bytes executor::encode_in_room(const descriptor& described, array_input input) {
  const held<std::byte> room = allocate_bytes(described.max_compressed_size());
  const auto result = await<compress_result>([&](compress_result* place, auto& workspace) {
    encode_async(described, input, room.span(), place, workspace);
  });
  check(result.status);
  return room.part(0, result.frame_bytes);
}

held_bytes executor::encode(const descriptor& described, array_input input) {
  const held_bytes in_room = encode_in_room(described, input);
  const held<std::byte> frame = allocate_bytes(in_room.size());
  copy(frame.data(), in_room.data(), frame.size());
  wait();
  return frame;
}

status executor::try_decode(const decode_task& task) {
  return await<status>(
      [&](status* place, auto& workspace) { decode_async(task, place, workspace); });
}

std::vector<status> executor::read_outcomes(const held<const status>& own) {
  std::vector<status> on_host(own.size());
  copy(on_host.data(), own.data(), own.span().size_bytes());
  wait();
  return on_host;
}

status executor::try_gather(const descriptor& described, std::span<const std::byte> frame,
                            const windows& chosen, batch_output batch) {
  return await<status>([&](status* place, auto& workspace) {
    gather_async(described, frame, chosen, batch, place, workspace);
  });
}

u64 executor::count(const steps::step& work, u64 items) {
  return await<u64>([&](u64* sum, auto& /*workspace*/) {
    fill(sum, 0, sizeof *sum);
    run(work, items, sum);
  });
}

}  // namespace warppack
