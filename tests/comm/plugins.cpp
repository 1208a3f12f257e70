#include "comm/ranks.hpp"

namespace warppack::test {
namespace {

// The format has three 10-bit whole numbers in a word.
constexpr wire_type triples = comm::plugin_wire(3);
constexpr u64 triple_count = 12001;

u64 words_for(u64 count) { return ceil_div<u64>(count, 3); }

void pack_triples(const void* from, void* to, u64 count) {
  auto* const words = static_cast<u32*>(to);
  std::fill_n(words, words_for(count), 0);
  for (u64 i = 0; i < count; ++i) {
    words[i / 3] |= static_cast<u32>(static_cast<const float*>(from)[i]) << i % 3 * 10;
  }
}

void unpack_triples(const void* from, void* to, u64 count) {
  for (u64 i = 0; i < count; ++i) {
    static_cast<float*>(to)[i] =
        static_cast<float>(static_cast<const u32*>(from)[i / 3] >> i % 3 * 10 & 1023);
  }
}

void add_triples(const void* a, const void* b, void* to, u64 count) {
  for (u64 i = 0; i < words_for(count); ++i) {
    static_cast<u32*>(to)[i] = static_cast<const u32*>(a)[i] + static_cast<const u32*>(b)[i];
  }
}

/// It tells the order of its operands.
void double_and_add(const void* a, const void* b, void* to, u64 count) {
  for (u64 i = 0; i < count; ++i) {
    static_cast<float*>(to)[i] =
        2 * static_cast<const float*>(a)[i] + static_cast<const float*>(b)[i];
  }
}

placed words_at(const void* data, u64 count) {
  return {static_cast<std::byte*>(const_cast<void*>(data)), dtype::i32, count};
}

TEST_P(ranks, plugins_convert_and_reduce) {
  // The device forms here go through the host. The example has real ones.
  const auto converting = [](auto function, bool packs) -> comm::conversion_plugin {
    return {function, [=](const void* from, void* to, u64 count, cuda_stream) {
              const placed target = words_at(to, packs ? words_for(count) : count);
              bytes result(4 * target.count);
              function(fetch(words_at(from, packs ? count : words_for(count))).data(),
                       result.data(), count);
              overwrite(target, result);
            }};
  };
  const auto reducing = [](auto function, bool is_narrow) -> comm::reduction_plugin {
    return {function, [=](const void* a, const void* b, void* to, u64 count, cuda_stream) {
              const u64 words = is_narrow ? words_for(count) : count;
              bytes total = fetch(words_at(a, words));
              function(total.data(), fetch(words_at(b, words)).data(), total.data(), count);
              overwrite(words_at(to, words), total);
            }};
  };
  comm::arithmetic_table& table = peers().arithmetic();
  table.add_conversion(1, converting(pack_triples, true));
  table.add_conversion(2, converting(unpack_triples, false));
  table.add_reduction(1, reducing(add_triples, true));
  table.add_reduction(2, reducing(double_and_add, false));

  const auto whole_number = [](u64 i, u32 owner) {
    return static_cast<double>((i + 5 * owner) % 61);
  };
  value_list own(triple_count);
  value_list sums(triple_count);
  value_list weighted(triple_count);
  for (u64 i = 0; i < triple_count; ++i) {
    own[i] = whole_number(i, rank) + 0.25;
    for (u32 owner = 0; owner < size; ++owner) {
      sums[i] += whole_number(i, owner);
      weighted[i] = 2 * weighted[i] + whole_number(i, owner);
    }
  }
  const placed source = place(dtype::f32, own);
  const auto allreduced = [&](reduction op, wire_type wire, dtype type = dtype::f32) {
    const placed result = blank(type, triple_count);
    peers().allreduce(source, result, triple_count, op, {wire});
    return read(result);
  };

  comm::arithmetic_config config{.wide_bytes = 4,
                                 .narrow_bytes = 4,
                                 .block_elements = 3,
                                 .compress = 1,
                                 .decompress = 2,
                                 .reductions = {{reduction::custom, 2}}};
  table.configure(dtype::f32, triples, config);
  EXPECT_TRUE(same_numbers(allreduced(reduction::sum, triples, dtype::f64), sums));
  EXPECT_TRUE(same_numbers(allreduced(reduction::custom, triples), weighted));

  config.reduce_in = comm::precision::narrow;
  config.reductions = {{reduction::sum, 1}};
  table.configure(dtype::f32, triples, config);
  EXPECT_TRUE(same_numbers(allreduced(reduction::sum, triples), sums));
  EXPECT_THAT([&] { allreduced(reduction::max, triples); },
              throws_error(error_kind::usage, "needs a plugin"));

  table.configure(dtype::f32, wire_type::none,
                  {.wide_bytes = 4, .narrow_bytes = 4, .reductions = {{reduction::custom, 2}}});
  for (double& value : weighted) value += 0.25 * ((1 << size) - 1);
  EXPECT_TRUE(same_numbers(allreduced(reduction::custom, wire_type::none), weighted));
  const placed tripled = blank(dtype::f64, triple_count);
  peers().combine(source, source, tripled, triple_count, reduction::custom);
  for (double& value : own) value *= 3;
  EXPECT_TRUE(same_numbers(read(tripled), own));
}

TEST_P(ranks, a_plugin_needs_the_form_that_runs_here) {
  comm::conversion_plugin other_form;
  if (is_nccl()) other_form.host = pack_triples;
  if (!is_nccl()) other_form.device = [](const void*, void*, u64, cuda_stream) {};
  peers().arithmetic().add_conversion(7, other_form);
  peers().arithmetic().configure(
      dtype::f32, triples, {.wide_bytes = 4, .narrow_bytes = 4, .compress = 7, .decompress = 7});
  const placed own = blank(dtype::f32, 1);
  EXPECT_THAT([&] { peers().broadcast(own, own, 1, 0, {triples}); },
              throws_error(error_kind::usage, is_nccl() ? "no device form" : "no host form"));
}

TEST(arithmetic_table, refuses_what_cannot_work) {
  comm::arithmetic_table table;
  table.add_conversion(1, {pack_triples});
  const auto expect_refused = [&](wire_type wire, const comm::arithmetic_config& config,
                                  const char* why) {
    EXPECT_THAT([&] { table.configure(dtype::f32, wire, config); },
                throws_error(error_kind::usage, why));
  };
  expect_refused(wire_type::f16, {8, 2}, "wide_bytes of f32 is 4");
  expect_refused(wire_type::mxfp4, {4, 16, 32}, "32 values in 17 bytes");
  expect_refused(triples, {4, 4}, "cannot travel as plugin wire 3");
  expect_refused(triples, {.wide_bytes = 4, .compress = 1, .decompress = 1}, "a block has from 1");
  expect_refused(triples, {.wide_bytes = 4, .compress = 1, .decompress = 9}, "function id 9");
  expect_refused(wire_type::f16,
                 {.wide_bytes = 4, .narrow_bytes = 2, .reductions = {{reduction::average, 1}}},
                 "cannot average");
  EXPECT_THAT([&] { table.add_conversion(1, {pack_triples}); },
              throws_error(error_kind::usage, "is taken"));
  EXPECT_THAT([&] { table.add_reduction(1, {}); }, throws_error(error_kind::usage, "neither"));
}

}  // namespace
}  // namespace warppack::test
