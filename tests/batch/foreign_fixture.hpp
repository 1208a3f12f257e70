#pragma once

#include "batch/harness.hpp"
#include "batch/libraries.hpp"

namespace warppack::test {

using batch::chunk_codec;
using batch::chunk_status;
using batch::chunk_task;

class foreign_fixture : public on_each_backend {
 protected:
  struct sample {
    bytes packed;
    bytes values;
  };

  static bytes spelled(std::initializer_list<int> numbers) {
    bytes made;
    for (const int number : numbers) made.push_back(static_cast<std::byte>(number));
    return made;
  }

  static bytes joined(std::initializer_list<bytes> parts) {
    bytes made;
    for (const bytes& part : parts) made.insert(made.end(), part.begin(), part.end());
    return made;
  }

  static std::vector<chunk_input> inputs_of(const std::vector<sample>& samples) {
    std::vector<chunk_input> inputs;
    inputs.reserve(samples.size());
    for (const sample& one : samples) inputs.push_back({one.packed, one.values.size()});
    return inputs;
  }

  /// Something like text, repeats, or numbers, by turns.
  static bytes varied(u64 turn, u64 size) {
    constexpr std::array kinds{pattern::phrases, pattern::skewed, pattern::patchy, pattern::walk,
                               pattern::runs};
    bytes values = generate(kinds[turn % kinds.size()],
                            turn % kinds.size() < 3 ? dtype::u8 : dtype::i32, size, turn);
    values.resize(size);
    return values;
  }

  void expect_decoded(const batch::chunk_options& options, const std::vector<sample>& samples,
                      std::optional<u64> workspace_bytes = std::nullopt) {
    const auto results =
        code_on(target(), chunk_task::decompress, options, inputs_of(samples), workspace_bytes);
    for (u64 i = 0; i < samples.size(); ++i) {
      EXPECT_EQ(results[i].status, chunk_status::ok) << "chunk " << i;
      EXPECT_TRUE(same_bytes(results[i].contents, samples[i].values)) << "chunk " << i;
    }
  }

  chunk_status status_of(chunk_codec codec, const bytes& packed, u64 capacity = 100'000) {
    return code_on(target(), chunk_task::decompress, {codec, 1, 1 << 10}, {{packed, capacity}})[0]
        .status;
  }
};

}  // namespace warppack::test
