// A CPU's passes over all elements.
#pragma once

#include <array>

#include "warppack/codecs/bins/alphabet.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::bins {

template <class Word>
using bin_table = std::array<bin<Word>, 256>;

/// Gives each element the symbol of its bin, even if it is a common value.
void map_to_bins(const step& work, const head& chosen, u8* symbols);

/// `table` is the data of a `bin_table`. Returns the number of words, and may write 8 bytes more.
u32 write_offsets(const step& work, const head& chosen, const u8* symbols, const void* table,
                  std::byte* words);

/// Replaces the symbols at the end of the values with the elements.
bool read_offsets(const step& work, const head& stored, const std::byte* section);

}  // namespace warppack::codecs::bins
