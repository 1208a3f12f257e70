#include <numeric>
#include <thread>

#include "comm/ranks.hpp"

namespace warppack::test {
namespace {

struct movement_case {
  dtype source;
  comm::wire_format wire;
  dtype result;
  u64 count;
  bool in_place = false;

  value_list arriving(const value_list& sent) const {
    const auto* const fixed = std::get_if<wire_type>(&wire);
    return rounded(rounded(sent, fixed != nullptr ? *fixed : wire_type::none), result);
  }
};

std::vector<movement_case> movement_cases() {
  const compress_options lossless{.pipeline = "float_split > ans"};
  return {{dtype::f32, wire_type::none, dtype::f32, 9001},
          {dtype::f32, wire_type::mxfp8, dtype::f32, 0},
          {dtype::f32, wire_type::mxfp4, dtype::f32, 1, true},
          {dtype::f32, wire_type::f16, dtype::f64, 1024},
          {dtype::f32, wire_type::bf16, dtype::f32, 13001, true},
          {dtype::bf16, wire_type::mxfp8, dtype::f32, 1543},
          {dtype::f64, wire_type::mxint8, dtype::f16, 577},
          {dtype::f16, wire_type::mxfp4, dtype::bf16, 2080},
          {dtype::f64, wire_type::f32, dtype::f64, 33},
          {dtype::i32, wire_type::none, dtype::i64, 700},
          {dtype::bf16, lossless, dtype::bf16, 25001, true},
          {dtype::f32, lossless, dtype::f16, 5000},
          {dtype::i64, compress_options{}, dtype::i64, 3}};
}

TEST_P(ranks, send_and_recv) {
  for (const movement_case& each : movement_cases()) {
    SCOPED_TRACE(each.count);
    const auto all = inputs(each.source, each.count);
    // A chain, so that the ranks in the middle do both.
    if (rank > 0) {
      const placed result = blank(each.result, each.count);
      EXPECT_EQ(peers().recv(result, each.count, rank - 1, 9,
                             {.wire = each.wire, .sent_type = each.source}),
                9U);
      EXPECT_TRUE(same_numbers(read(result), each.arriving(all[rank - 1])));
    }
    if (rank + 1 < size) {
      peers().send(place(each.source, all[rank]), each.count, rank + 1, 9, {each.wire});
    }
  }
}

TEST_P(ranks, broadcast) {
  u32 root = 0;
  for (const movement_case& each : movement_cases()) {
    SCOPED_TRACE(each.count);
    root = (root + 1) % size;
    const auto all = inputs(each.source, each.count);
    const placed source = place(each.source, all[rank]);
    const placed result = each.in_place ? source : blank(each.result, each.count);
    peers().broadcast(source, result, each.count, root, {each.wire});
    EXPECT_TRUE(same_numbers(read(result), each.arriving(all[root])));
    expect_same_on_all_ranks(fetch(result));
  }
}

TEST_P(ranks, scatter) {
  u32 root = 0;
  for (const movement_case& each : movement_cases()) {
    SCOPED_TRACE(each.count);
    root = (root + 1) % size;
    const value_list parts = gradients(each.source, size * each.count, 1);
    const placed source =
        rank == root ? place(each.source, parts) : placed{nullptr, each.source, 0};
    const placed result = each.in_place && rank == root ? source.part(rank, each.count)
                                                        : blank(each.result, each.count);
    peers().scatter(source, result, each.count, root, {each.wire});
    EXPECT_TRUE(same_numbers(read(result), each.arriving(part_of(parts, rank, each.count))));
  }
}

TEST_P(ranks, gather_and_allgather) {
  u32 root = 0;
  for (const movement_case& each : movement_cases()) {
    root = (root + 1) % size;
    const auto all = inputs(each.source, each.count);
    for (const bool to_all : {false, true}) {
      SCOPED_TRACE(concat(each.count, to_all ? " to all" : " to the root"));
      const bool receives = to_all || rank == root;
      const placed result = blank(each.result, receives ? size * each.count : 0);
      const placed source = each.in_place && receives ? result.part(rank, each.count)
                                                      : blank(each.source, each.count);
      overwrite(source, stored_as(each.source, all[rank]));
      if (to_all) {
        peers().allgather(source, result, each.count, {each.wire});
        expect_same_on_all_ranks(fetch(result));
      } else {
        peers().gather(source, result, each.count, root, {each.wire});
      }
      for (u32 from = 0; receives && from < size; ++from) {
        EXPECT_TRUE(same_numbers(read(result.part(from, each.count)), each.arriving(all[from])));
      }
    }
  }
}

TEST_P(ranks, alltoall) {
  for (const movement_case& each : movement_cases()) {
    SCOPED_TRACE(each.count);
    const auto all = inputs(each.source, size * each.count);
    const placed source = place(each.source, all[rank]);
    const placed result = each.in_place ? source : blank(each.result, size * each.count);
    peers().alltoall(source, result, each.count, {each.wire});
    for (u32 from = 0; from < size; ++from) {
      EXPECT_TRUE(same_numbers(read(result.part(from, each.count)),
                               each.arriving(part_of(all[from], rank, each.count))));
    }
  }
}

TEST_P(ranks, lossless_formats_keep_the_bits_of_any_dtype) {
  for (const dtype type : {dtype::u8, dtype::f16, dtype::f32, dtype::u64}) {
    for (const auto& wire : {comm::wire_format{}, {compress_options{.pipeline = "fast"}}}) {
      const placed result = blank(type, size * 3001);
      peers().allgather(place(type, generate(pattern::patchy, type, 3001, rank)), result, 3001,
                        {wire});
      for (u32 from = 0; from < size; ++from) {
        EXPECT_TRUE(same_bytes(fetch(result.part(from, 3001)),
                               generate(pattern::patchy, type, 3001, from)));
      }
    }
  }
}

TEST_P(ranks, a_bounded_broadcast_keeps_its_bound) {
  const value_list values = gradients(dtype::f32, 9000, 1);
  const placed own = place(dtype::f32, values);
  peers().broadcast(own, own, 9000, 0, {compress_options{.bound = error_bound::absolute(0.01)}});
  EXPECT_THAT(read(own), testing::Pointwise(testing::DoubleNear(0.01), values));
  EXPECT_FALSE(same_numbers(read(own), values));
  expect_same_on_all_ranks(fetch(own));
}

TEST_P(ranks, a_barrier_holds_every_rank_until_the_last_comes) {
  const u32 last = size - 1;
  const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
  if (rank == last) std::this_thread::sleep_for(std::chrono::milliseconds(30));
  std::int64_t last_came = now();
  peers().barrier();
  const std::int64_t left = now();
  MPI_Bcast(&last_came, 1, MPI_INT64_T, static_cast<int>(last), MPI_COMM_WORLD);
  EXPECT_GE(left, last_came);
}

TEST_P(ranks, copy_rounds_every_half_and_every_tie_to_nearest) {
  for (const dtype half : {dtype::f16, dtype::bf16}) {
    std::vector<u16> patterns(1 << 16);
    std::iota(patterns.begin(), patterns.end(), 0);
    const value_list exact = numbers_in(half, bytes_of(patterns));
    const placed widened = blank(dtype::f32, exact.size());
    peers().copy(place(half, bytes_of(patterns)), widened, exact.size());
    EXPECT_TRUE(same_numbers(read(widened), exact));

    for (const dtype wide : {dtype::f32, dtype::f64}) {
      value_list near_ties{65519, 65520, 1e30, -1e-30, NAN, -HUGE_VAL};
      for (std::size_t i = rank; i + 1 < exact.size(); i += 7) {
        const double nudge = wide == dtype::f64 ? 0x1p-50 : 0x1p-23;
        for (const double factor : {1 - nudge, 1.0, 1 + nudge}) {
          near_ties.push_back((exact[i] + exact[i + 1]) / 2 * factor);
        }
      }
      near_ties = rounded(near_ties, wide);
      const placed narrowed = blank(half, near_ties.size());
      peers().copy(place(wide, near_ties), narrowed, near_ties.size());
      EXPECT_TRUE(same_numbers(read(narrowed), rounded(near_ties, half)));
    }
  }
}

TEST_P(ranks, tags_match_themselves_and_any) {
  if (size == 1) return;
  const std::array<std::array<u32, 2>, 4> sent_and_asked{
      {{5, comm::any_tag}, {comm::any_tag, 6}, {comm::max_tag, comm::max_tag}, {0, 0}}};
  for (const auto& [sent, asked] : sent_and_asked) {
    const placed value = place(dtype::i32, value_list{rank == 0 ? sent : -1.0});
    if (rank == 0) peers().send(value, 1, 1, sent);
    if (rank != 1) continue;
    EXPECT_EQ(peers().recv(value, 1, 0, asked), sent);
    EXPECT_EQ(read(value).front(), sent);
  }
}

TEST_P(ranks, tags_out_of_order_overtake_on_mpi_and_are_an_error_on_nccl) {
  if (rank == 0 && size > 1) {
    for (const u32 tag : {1, 2})
      peers().send_async(place(dtype::i32, value_list(1, tag)), 1, 1, tag);
    peers().wait();
  }
  for (u32 tag = 2; rank == 1 && tag > 0; --tag) {
    const placed value = blank(dtype::i32, 1);
    if (is_nccl()) {
      EXPECT_THAT([&] { peers().recv(value, 1, 0, tag); },
                  throws_error(error_kind::usage, concat("the tag (", 3 - tag, " and ", tag, ")")));
    } else {
      peers().recv(value, 1, 0, tag);
    }
    EXPECT_EQ(read(value).front(), is_nccl() ? 3 - tag : tag);
  }
  peers().barrier();
}

}  // namespace
}  // namespace warppack::test
