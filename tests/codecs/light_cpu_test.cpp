// The CPU's vector code for the light codecs, on every instruction set that this machine has.
#include <bit>
#include <cfenv>
#include <random>

#include "conformance/harness.hpp"
#include "support/instruction_sets.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {
namespace {

constexpr std::array unsigned_types{dtype::u8, dtype::u16, dtype::u32, dtype::u64};

template <class NumberAt>
bytes numbers_of(dtype type, std::size_t count, NumberAt&& number_at) {
  bytes values(count * size_of(type));
  for (std::size_t i = 0; i < count; ++i) {
    const u64 number = number_at(i);
    std::memcpy(&values[i * size_of(type)], &number, size_of(type));
  }
  return values;
}

/// One tile, which its line must have coded.
struct coded_tile {
  bytes values;
  descriptor described;
  bytes frame;
  engine::index_entry entry;

  coded_tile(dtype type, const std::string& line, bytes numbers)
      : values(std::move(numbers)),
        described(type, {values.size() / size_of(type)},
                  {.pipeline = line, .tile = {values.size() / size_of(type)}, .checksums = false}),
        frame(cpu::compress(described, {values}, 1)),
        entry(engine::read_index_entry(described.plan(), frame.data(), frame.size(), 0)) {
    EXPECT_EQ(entry.place.pipeline, 1U) << line;
  }

  std::byte* section_of(u32 stage) {
    std::array<engine::stage_extent, max_operations> stages{};
    std::byte* const tile = &frame[entry.place.begin];
    EXPECT_TRUE(engine::read_directory(described.plan(), described.plan().plans[1], tile,
                                       entry.size(), static_cast<u32>(described.elements()),
                                       stages.data()));
    return tile + stages[stage].section_at;
  }

  void expect_decoded() const {
    on_each_instruction_set([&] { EXPECT_TRUE(same_bytes(cpu::decompress(frame, 1), values)); });
  }

  void expect_refused() const {
    on_each_instruction_set([&] {
      bytes restored(values.size());
      EXPECT_EQ(cpu::try_decompress(described, frame, {restored}, 1).cause(),
                fault::tile_malformed);
    });
  }
};

TEST(light_on_cpu, every_width_of_every_element) {
  std::mt19937_64 random(1);
  for (const dtype type : unsigned_types) {
    const u32 bits = 8 * size_of(type);
    SCOPED_TRACE(bits);
    // A group of each width, the first and last with none and one bit, and outliers of all lengths.
    u64 sum = 0;
    const auto step = [&](std::size_t i) -> u64 {
      const std::size_t width = i % 300 == 299 ? bits : i / 512 % (bits + 1);
      return width == 0 ? 0 : random() >> (64 - width);
    };
    const std::size_t count = (bits + 2) * 512 + 77;
    coded_tile(type, "bitpack", numbers_of(type, count, step)).expect_decoded();
    coded_tile(type, "delta > bitpack",
               numbers_of(type, count, [&](std::size_t i) { return sum += step(i); }))
        .expect_decoded();
  }
}

TEST(light_on_cpu, dictionaries_of_every_kind_of_length) {
  std::mt19937_64 random(2);
  for (const dtype type : unsigned_types) {
    for (const u32 entries : {1, 2, 3, 7, 16, 17, 33, 64, 65, 127, 128, 129, 256, 300}) {
      if (type == dtype::u8 && entries > 128) continue;
      SCOPED_TRACE(concat(to_string(type), ", ", entries));
      // The third group has few of the entries, and one other as a patch.
      const bytes values = numbers_of(type, 3 * 512 + 45, [&](std::size_t i) {
        const u64 any = i < entries ? i : random();
        return (i / 512 == 2 && i != 1100 ? 0 : any % entries) * 0x9e3779b97f4a7c15;
      });
      coded_tile(type, "dict > bitpack", values).expect_decoded();
      coded_tile(type, "dict > delta > zigzag > bitpack", values).expect_decoded();
      if (type == dtype::u8 || entries > 256) continue;
      coded_tile(type, "dict(limit=256)", values).expect_decoded();
      coded_tile(type, "zigzag > dict(limit=256) > dict > bitpack", values).expect_decoded();
    }
  }
}

TEST(light_on_cpu, a_code_just_beyond_its_dictionary_is_refused_wherever_it_lies) {
  for (const u32 entries : {5, 64, 128, 200}) {
    const bytes values = numbers_of(dtype::u32, 1069, [&](std::size_t i) { return i % entries; });
    for (const std::size_t index : {0, 31, 500, 1024, 1068}) {
      SCOPED_TRACE(concat(entries, " entries, code ", index));
      coded_tile narrow(dtype::u32, "dict(limit=256)", values);
      for (const u32 code : {entries, 255U}) {
        store_le(narrow.section_of(1) + index, static_cast<u8>(code));
        narrow.expect_refused();
      }
      coded_tile wide(dtype::u32, "dict(limit=300)", values);
      for (const u32 code : {entries, 256U}) {
        store_le(wide.section_of(1) + 2 * index, static_cast<u16>(code));
        wide.expect_refused();
      }
    }
  }
  coded_tile packed(dtype::u32, "dict > bitpack",
                    numbers_of(dtype::u32, 1069, [](std::size_t i) { return i % 7; }));
  *packed.section_of(2) |= std::byte{7};
  packed.expect_refused();
}

TEST(light_on_cpu, an_array_too_large_for_the_cache_at_any_address) {
  constexpr std::size_t count = (32 << 20) / sizeof(u64) + 777;
  const bytes values = numbers_of(dtype::u64, count, [](std::size_t i) {
    return i < 20'000 ? i % 200 : i + 20'000 > count ? i % 40 << 33 : 3 * i;
  });
  const descriptor described(dtype::u64, {count},
                             {.pipeline = "sequence | dict(limit=256) > bitpack"});
  const bytes frame = cpu::compress(described, {values});
  bytes room(values.size() + 8);
  for (const std::size_t offset : {0, 8}) {
    const auto restored = std::span(room).subspan(offset, values.size());
    cpu::decompress(frame, {restored});
    EXPECT_TRUE(same_bytes(restored, values));
  }
}

TEST(light_on_cpu, decimals_do_not_depend_on_the_rounding_mode) {
  const auto tenths = [](std::size_t i) {
    return std::bit_cast<u64>((static_cast<double>(i) - 700) / 10);
  };
  const coded_tile tile(dtype::f64, "alp > for > bitpack", numbers_of(dtype::f64, 2000, tenths));
  std::fesetround(FE_DOWNWARD);
  EXPECT_TRUE(same_bytes(cpu::compress(tile.described, {tile.values}), tile.frame));
  tile.expect_decoded();
  EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
  std::fesetround(FE_TONEAREST);
}

// Encoders make no digits beyond 2^51, but a frame may hold any.
TEST(light_on_cpu, digits_too_long_for_a_double_round_to_nearest) {
  constexpr std::size_t count = 600;
  const auto whole = [](auto number) { return std::bit_cast<u64>(static_cast<double>(number)); };
  coded_tile tile(dtype::f64, "alp > sequence", numbers_of(dtype::f64, count, whole));
  constexpr u64 step = 0x9e3779b97f4a7c15;
  store_le(tile.section_of(1) + 8, step);
  tile.values = numbers_of(
      dtype::f64, count, [&](std::size_t i) { return whole(static_cast<std::int64_t>(i * step)); });
  tile.expect_decoded();
}

}  // namespace
}  // namespace warppack::test
