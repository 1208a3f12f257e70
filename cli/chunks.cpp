#include "cli/chunks.hpp"

namespace warppack::cli {

coded_chunks code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                         std::span<const std::byte> all,
                         std::span<const std::span<const std::byte>> chunks, u64 capacity,
                         executor& on) {
  const u64 count = chunks.size();
  if (count == 0) return {};
  const held_bytes input = on.place(all);
  const held<std::byte> output = on.allocate_bytes(count * capacity);
  std::vector<const void*> inputs;
  std::vector<u64> input_sizes;
  std::vector<void*> outputs;
  const std::vector<u64> capacities(count, capacity);
  for (u64 i = 0; i < count; ++i) {
    inputs.push_back(input.data() + (chunks[i].data() - all.data()));
    input_sizes.push_back(chunks[i].size());
    outputs.push_back(output.data() + i * capacity);
  }
  std::vector<held_bytes> lists;
  const auto placed = [&]<class T>(const std::vector<T>& list) {
    return reinterpret_cast<const T*>(
        lists.emplace_back(on.place(std::as_bytes(std::span(list)))).data());
  };
  const auto sizes = on.allocate<u64>(count);
  const auto statuses = on.allocate<batch::chunk_status>(count);
  on.code_chunks(task, options,
                 {count, placed(inputs), placed(input_sizes), placed(outputs), placed(capacities),
                  sizes.data(), statuses.data()});

  const held_bytes found_sizes = on.to_host(sizes);
  const held_bytes found_statuses = on.to_host(statuses);
  coded_chunks coded{std::vector<coded_chunk>(count), on.to_host(output)};
  for (u64 i = 0; i < count; ++i) {
    coded_chunk& own = coded.each[i];
    own.status = load_le<batch::chunk_status>(found_statuses.data() + i * sizeof own.status);
    if (own.status != batch::chunk_status::ok) continue;
    own.bytes = coded.memory.span().subspan(i * capacity,
                                            load_le<u64>(found_sizes.data() + i * sizeof(u64)));
  }
  return coded;
}

}  // namespace warppack::cli
