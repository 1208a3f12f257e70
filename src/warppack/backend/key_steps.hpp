// Steps that compare a column's values, for statistics and filters.
//
// They compare *keys*: strings of bytes that sort as the values do. A string is its own key. That
// of a number is a u64, whose highest byte comes first.
#pragma once

#include "warppack/backend/column_steps.hpp"
#include "warppack/codecs/cast/floats.hpp"
#include "warppack/core/dtype.hpp"

namespace warppack::steps {

inline constexpr u64 key_sign = u64{1} << 63;

/// Both zeros have one key. A NaN's lies beyond those of the infinities.
WARPPACK_HOST_DEVICE u64 key_of_double(double value) {
  const u64 bits = codecs::field::bits_as<u64>(value);
  return bits >= key_sign ? key_sign - (bits - key_sign) : key_sign + bits;
}

WARPPACK_HOST_DEVICE bool is_key_of_nan(u64 key) {
  constexpr u64 infinity = u64{0x7ff} << 52;
  return key - (key_sign - infinity) > 2 * infinity;
}

struct text_key {
  const std::byte* data;
  u64 size;

  /// Its first 8 bytes, with zeros after its end. It lies in `list`.
  WARPPACK_HOST_DEVICE u64 first_word([[maybe_unused]] const string_list& list) const {
#ifndef __CUDA_ARCH__
    if (list.text + list.text_bytes - data >= 8) {
      return load_le<u64>(data) & (size < 8 ? (u64{1} << 8 * size) - 1 : ~u64{0});
    }
#endif
    u64 word = 0;
    for (u32 at = 0; at < lesser<u64>(size, 8); ++at) word |= static_cast<u64>(data[at]) << 8 * at;
    return word;
  }

  /// A number that sorts as seven bytes and then the size, up to 8. It decides most comparisons.
  WARPPACK_HOST_DEVICE u64 head(const string_list& list) const {
    u64 word = first_word(list);
    word = (word & 0x00ff00ff00ff00ff) << 8 | (word >> 8 & 0x00ff00ff00ff00ff);
    word = (word & 0x0000ffff0000ffff) << 16 | (word >> 16 & 0x0000ffff0000ffff);
    return ((word << 32 | word >> 32) & ~u64{0xff}) | lesser<u64>(size, 8);
  }

  WARPPACK_HOST_DEVICE bool operator<(const text_key& other) const {
    const u64 shared = lesser(size, other.size);
    u64 at = 0;
#ifndef __CUDA_ARCH__
    while (at + 8 <= shared && load_le<u64>(data + at) == load_le<u64>(other.data + at)) at += 8;
#endif
    while (at < shared && data[at] == other.data[at]) ++at;
    return at < shared ? data[at] < other.data[at] : size < other.size;
  }
};

WARPPACK_HOST_DEVICE text_key key_in(const string_list& list, u64 entry) {
  const u64 begin = list.offsets[entry];
  return {list.text + begin, list.offsets[entry + 1] - begin};
}

/// The keys of rows: those of `numbers` if there are any, and else those of sound strings.
struct key_rows {
  string_rows strings;  ///< Its validity is that of the numbers too.
  const std::byte* numbers = nullptr;
  dtype type = dtype::u8;

  WARPPACK_HOST_DEVICE bool is_null(u64 row) const { return strings.validity.is_null(row); }
  WARPPACK_HOST_DEVICE text_key text(u64 row) const {
    return key_in(strings.list, strings.entry(row));
  }

  /// Calls `work` with a function from a row to its key, so that a loop in it has no switch.
  template <class Work>
  WARPPACK_HOST_DEVICE void with_number_keys(const Work& work) const {
    using namespace codecs::cast;
    const auto real = [](auto value) { return key_of_double(value); };
    const auto natural = [](auto value) { return u64{value}; };
    const auto integer = [](auto value) {
      return static_cast<u64>(std::int64_t{value}) ^ key_sign;
    };
    switch (type) {
      case dtype::boolean: return work(keys_of<u8>([](u8 value) { return u64{value != 0}; }));
      case dtype::u8: return work(keys_of<u8>(natural));
      case dtype::u16: return work(keys_of<u16>(natural));
      case dtype::u32: return work(keys_of<u32>(natural));
      case dtype::u64: return work(keys_of<u64>(natural));
      case dtype::i8: return work(keys_of<std::int8_t>(integer));
      case dtype::i16: return work(keys_of<std::int16_t>(integer));
      case dtype::i32: return work(keys_of<i32>(integer));
      case dtype::i64: return work(keys_of<std::int64_t>(integer));
      case dtype::f16:
        return work(keys_of<u16>([](u16 bits) { return key_of_double(f16_format::widen(bits)); }));
      case dtype::bf16:
        return work(keys_of<u16>([](u16 bits) { return key_of_double(bf16_format::widen(bits)); }));
      case dtype::f32: return work(keys_of<float>(real));
      default: return work(keys_of<double>(real));
    }
  }

  template <class T, class KeyOf>
  WARPPACK_HOST_DEVICE auto keys_of(KeyOf key_of) const {
    return [key_of, values = reinterpret_cast<const T*>(numbers)](u64 row) {
      return key_of(values[row]);
    };
  }
};

/// Of some rows. Nulls and NaNs are neither the lowest nor the highest.
struct extremes {
  u64 lowest = ~u64{0};  ///< A number's key, or a string's row.
  u64 highest = 0;
  u32 nulls = 0;
  u32 nans = 0;
  u32 others = 0;
};

/// An item is `grain` rows.
struct find_extremes {
  key_rows keys;
  bool has_keys;  ///< If not, it only counts.
  u64 rows;
  u32 grain;
  extremes* found;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const u64 begin = item * grain;
    const u64 end = lesser(begin + grain, rows);
    extremes own;
    for (u64 row = begin; row < end; ++row) own.nulls += keys.is_null(row) ? 1 : 0;
    if (has_keys && keys.numbers != nullptr) {
      keys.with_number_keys([&](const auto& key_of) { of_numbers(key_of, begin, end, own); });
    } else if (has_keys) {
      of_strings(begin, end, own);
    }
    own.others = static_cast<u32>(end - begin) - own.nulls - own.nans;
    found[item] = own;
    return 0;
  }

  template <class KeyOf>
  WARPPACK_HOST_DEVICE void of_numbers(const KeyOf& key_of, u64 begin, u64 end,
                                       extremes& own) const {
    const bool may_be_nan = is_float(keys.type);
    u64 lowest = own.lowest;
    u64 highest = own.highest;
    for (u64 row = begin; row < end; ++row) {
      const u64 key = key_of(row);
      if ((key >= lowest && key <= highest) || keys.is_null(row)) continue;
      if (may_be_nan && is_key_of_nan(key)) {
        ++own.nans;
      } else {
        lowest = lesser(lowest, key);
        highest = greater(highest, key);
      }
    }
    own.lowest = lowest;
    own.highest = highest;
  }

  WARPPACK_HOST_DEVICE void of_strings(u64 begin, u64 end, extremes& own) const {
    u64 lowest = ~u64{0};
    u64 highest = 0;
    for (u64 row = begin; row < end; ++row) {
      if (keys.is_null(row)) continue;
      const text_key key = keys.text(row);
      const u64 head = key.head(keys.strings.list);
      const bool is_first = lowest > highest;
      const bool is_long = key.size >= 8;
      if (head < lowest || (is_long && head == lowest && key < keys.text(own.lowest))) {
        lowest = head;
        own.lowest = row;
      }
      if (is_first || head > highest ||
          (is_long && head == highest && keys.text(own.highest) < key)) {
        highest = head;
        own.highest = row;
      }
    }
  }
};

/// An item merges `each` of the parts.
struct merge_extremes {
  key_rows keys;
  bool has_keys;
  const extremes* parts;
  u64 part_count;
  u32 each;
  extremes* merged;

  WARPPACK_HOST_DEVICE bool is_below(u64 left, u64 right) const {
    return keys.numbers != nullptr ? left < right : keys.text(left) < keys.text(right);
  }

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    extremes own;
    for (u64 index = item * each; index < lesser((item + 1) * each, part_count); ++index) {
      const extremes part = parts[index];
      if (has_keys && part.others != 0) {
        if (own.others == 0 || is_below(part.lowest, own.lowest)) own.lowest = part.lowest;
        if (own.others == 0 || is_below(own.highest, part.highest)) own.highest = part.highest;
      }
      own.nulls += part.nulls;
      own.nans += part.nans;
      own.others += part.others;
    }
    merged[item] = own;
    return 0;
  }
};

/// Flags the rows whose key is in a set. Whether a key is in it changes at each of the sorted
/// bounds. An item is `grain` rows.
struct match_keys {
  key_rows keys;
  const u64* number_bounds;
  string_list text_bounds;
  u64 bound_count;
  bool has_least_key;
  bool has_nan;
  bool has_null;
  u64 rows;
  u32 grain;
  std::byte* mask;

  /// `is_below(bound)` says whether the key is.
  template <class IsBelow>
  WARPPACK_HOST_DEVICE bool has_key(const IsBelow& is_below) const {
    // The number of turns depends only on the number of bounds, so the loop is predictable.
    u64 passed = 0;
    for (u64 left = bound_count; left != 0; left /= 2) {
      passed += is_below(passed + left / 2) ? 0 : left - left / 2;
    }
    return (passed % 2 != 0) != has_least_key;
  }

  /// A store to the mask could change any member, so the loop has copies.
  template <class Test>
  WARPPACK_HOST_DEVICE void flag_rows(u64 item, const Test test) const {
    const row_validity validity = keys.strings.validity;
    const bool of_null = has_null;
    std::byte* const flags = mask;
    for (u64 row = item * grain, end = lesser(row + grain, rows); row < end; ++row) {
      flags[row] = static_cast<std::byte>(validity.is_null(row) ? of_null : test(row));
    }
  }

  template <class KeyOf>
  WARPPACK_HOST_DEVICE void flag_numbers(u64 item, const KeyOf key_of) const {
    const bool may_be_nan = is_float(keys.type);
    const bool of_nan = has_nan;
    if (bound_count == 1 || bound_count == 2) {
      // A comparison is one range of keys, or all others.
      const u64 first = number_bounds[0];
      const u64 count = (bound_count == 2 ? number_bounds[1] : 0) - first;
      const bool is_all = bound_count == 1 && first == 0;
      const bool outside = has_least_key != is_all;
      return flag_rows(item, [=](u64 row) {
        const u64 key = key_of(row);
        return may_be_nan && is_key_of_nan(key) ? of_nan : (key - first < count) != outside;
      });
    }
    flag_rows(item, [&](u64 row) {
      const u64 key = key_of(row);
      if (may_be_nan && is_key_of_nan(key)) return of_nan;
      return has_key([&](u64 bound) { return key < number_bounds[bound]; });
    });
  }

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    if (keys.numbers != nullptr) {
      keys.with_number_keys([&](const auto& key_of) { flag_numbers(item, key_of); });
    } else {
      flag_rows(item, [&](u64 row) {
        return has_key([&](u64 bound) { return keys.text(row) < key_in(text_bounds, bound); });
      });
    }
    return 0;
  }
};

/// An item is a row.
struct combine_masks {
  std::byte* mask;
  const std::byte* other;
  bool needs_both;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    const bool one = mask[row] != std::byte{};
    const bool two = other[row] != std::byte{};
    mask[row] = static_cast<std::byte>(needs_both ? one && two : one || two);
    return 0;
  }
};

/// The keys of wide decimals are their bytes, reversed and with the sign flipped. An item is a row.
struct make_wide_keys {
  const std::byte* values;
  u32 width;
  std::byte* keys;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    for (u32 at = 0; at < width; ++at) keys[row * width + at] = values[(row + 1) * width - 1 - at];
    keys[row * width] = static_cast<std::byte>(static_cast<u8>(keys[row * width]) ^ 0x80);
    return 0;
  }
};

}  // namespace warppack::steps
