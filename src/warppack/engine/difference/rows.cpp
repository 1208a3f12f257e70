// The loops go along a row, so that the compiler gives each strand a lane of its vectors.
#include "warppack/engine/difference/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/engine/difference/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::engine::difference::HWY_NAMESPACE {

struct piece {
  u32 words[4];
};

HWY_INLINE piece piece_at(const std::byte* tile, std::size_t row, std::size_t strand) {
  const std::byte* const own = tile + row * row_bytes + strand * piece_bytes;
  return {load_le<u32>(own), load_le<u32>(own + 4), load_le<u32>(own + 8), load_le<u32>(own + 12)};
}

HWY_FLATTEN void hash_rows(const std::byte* base, u32 rows, u64 tile, format::base_hash& sum) {
  u32 states[4][strands] = {};
  const auto state_of = [&](u32 strand) HWY_ATTR {
    return strand_hash{states[0][strand], states[1][strand], states[2][strand], states[3][strand]};
  };
  for (u32 row = 0; row < rows; ++row) {
    for (u32 strand = 0; strand < strands; ++strand) {
      strand_hash hash = state_of(strand);
      hash.absorb(strand_key::of(tile, strand), piece_at(base, row, strand).words);
      for (u32 i = 0; i < 4; ++i) states[i][strand] = hash.state[i];
    }
  }
  format::base_hash own = sum;
  for (u32 strand = 0; strand < strands; ++strand) {
    state_of(strand).add_to(strand_key::of(tile, strand), own);
  }
  sum = own;
}

template <class Word, class Test>
HWY_INLINE void find_each(element_set* HWY_RESTRICT sets, const Test& test) {
  for (u32 strand = 0; strand < strands; ++strand) sets[strand] = 0;
  for (u32 row = 0; row < geometry<Word>::rows; ++row) {
    for (u32 strand = 0; strand < strands; ++strand) {
      sets[strand] |= element_set{test(row, strand)} << row * geometry<Word>::in_piece;
    }
  }
}

HWY_FLATTEN void small_rows(const std::byte* base, dtype type, u64 limit, element_set* sets) {
  with_word_of(type, [=]<class Word>(Word) HWY_ATTR {
    find_each<Word>(sets, [=](u32 row, u32 strand) HWY_ATTR {
      return small_in<Word>(piece_at(base, row, strand).words, static_cast<wide<Word>>(limit));
    });
  });
}

HWY_FLATTEN void changed_rows(const std::byte* base, const std::byte* values, dtype type,
                              element_set* sets) {
  with_word_of(type, [=]<class Word>(Word) HWY_ATTR {
    find_each<Word>(sets, [=](u32 row, u32 strand) HWY_ATTR {
      return changed_in<Word>(piece_at(base, row, strand).words,
                              piece_at(values, row, strand).words);
    });
  });
}

}  // namespace warppack::engine::difference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::engine::difference {

HWY_EXPORT(hash_rows);
HWY_EXPORT(small_rows);
HWY_EXPORT(changed_rows);

void add_hash(const std::byte* base, u32 rows, u64 tile, format::base_hash& sum) {
  HWY_DYNAMIC_DISPATCH(hash_rows)(base, rows, tile, sum);
}

void find_small(const std::byte* base, dtype type, u64 limit, element_set* sets) {
  HWY_DYNAMIC_DISPATCH(small_rows)(base, type, limit, sets);
}

void find_changed(const std::byte* base, const std::byte* values, dtype type, element_set* sets) {
  HWY_DYNAMIC_DISPATCH(changed_rows)(base, values, type, sets);
}

}  // namespace warppack::engine::difference
#endif
