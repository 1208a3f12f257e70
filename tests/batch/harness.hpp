#pragma once

#include <numeric>
#include <optional>

#include "support/backend.hpp"

namespace warppack::test {

struct chunk_input {
  bytes contents;
  u64 capacity = 0;
};

struct chunk_result {
  batch::chunk_status status;
  u64 size;
  bytes contents;  ///< Empty unless the status is ok.
};

/// Runs one batch, with chunks at all alignments, and checks that nothing past a capacity changes.
/// The workspace has the recommended size unless another is given.
inline std::vector<chunk_result> code_on(backend& target, batch::chunk_task task,
                                         batch::chunk_options options,
                                         const std::vector<chunk_input>& chunks,
                                         std::optional<u64> workspace_bytes = std::nullopt) {
  constexpr u64 guard_bytes = 24;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  std::vector<u64> sizes;
  std::vector<u64> capacities;
  for (u32 i = 0; i < chunks.size(); ++i) {
    inputs.push_back(target.place(chunks[i].contents, i % 3 == 0 ? 0 : i % 16).data());
    outputs.push_back(
        target.place_poison(chunks[i].capacity + guard_bytes, i % 3 == 0 ? 0 : 7 * i % 16).data());
    sizes.push_back(chunks[i].contents.size());
    capacities.push_back(chunks[i].capacity);
  }
  const auto place = [&]<class T>(const std::vector<T>& array) {
    return reinterpret_cast<T*>(target.place(std::as_bytes(std::span(array)), 0).data());
  };
  const auto made_sizes = target.place_poison(8 * chunks.size());
  const auto statuses = target.place_poison(4 * chunks.size());
  const u64 total = std::reduce(capacities.begin(), capacities.end());
  options.workspace = target.place_poison(
      workspace_bytes.value_or(batch::cuda::workspace_size(options, chunks.size(), total)), 3);
  const bool measures = task == batch::chunk_task::measure;
  target.code_chunks(
      task, options,
      {chunks.size(), place(inputs), place(sizes), measures ? nullptr : place(outputs),
       measures ? nullptr : place(capacities), reinterpret_cast<u64*>(made_sizes.data()),
       reinterpret_cast<batch::chunk_status*>(statuses.data())});

  const bytes size_bytes = target.fetch(made_sizes);
  const bytes status_bytes = target.fetch(statuses);
  std::vector<chunk_result> results;
  for (u64 i = 0; i < chunks.size(); ++i) {
    chunk_result result{
        load_le<batch::chunk_status>(&status_bytes[4 * i]), load_le<u64>(&size_bytes[8 * i]),
        target.fetch({static_cast<std::byte*>(outputs[i]), capacities[i] + guard_bytes})};
    EXPECT_TRUE(same_bytes(std::span(result.contents).last(guard_bytes),
                           bytes(guard_bytes, std::byte{0xa5})))
        << "past the end of chunk " << i;
    result.contents.resize(result.status == batch::chunk_status::ok && !measures ? result.size : 0);
    results.push_back(std::move(result));
  }
  target.release();
  return results;
}

}  // namespace warppack::test
