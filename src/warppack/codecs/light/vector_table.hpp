// Looks up the codes of a `table_transform` on a CPU. Highway includes this file once for each
// instruction set.
#if defined(WARPPACK_VECTOR_TABLE_TOGGLE) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPPACK_VECTOR_TABLE_TOGGLE
#undef WARPPACK_VECTOR_TABLE_TOGGLE
#else
#define WARPPACK_VECTOR_TABLE_TOGGLE
#endif

#include "warppack/codecs/light/vector_crew.hpp"

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::light::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// A short table is cut into *planes*, one for each byte of an element, and those into *rows* of 16
/// entries. One byte shuffle then looks up a whole vector of codes in a row. A long table is read
/// an entry at a time, which gather instructions do not beat.
template <class Element>
class vector_table {
 public:
  /// With `may_stream`, all that it writes to must be aligned to a block.
  vector_table(const elements& entries, bool may_stream)
      : entries_(entries.data), count_(entries.count), may_stream_(may_stream) {
    if (!is_short()) return;
    std::array<Element, most_rows * row_size> padded{};
    std::copy_n(entries_, count_ * sizeof(Element), reinterpret_cast<std::byte*>(padded.data()));
    for (u32 row = 0; row * row_size < count_; ++row) {
      for (u32 column = 0, i = row * row_size; column < row_size; ++column, ++i) {
        const Element change = row == 0 ? padded[i] : padded[i] ^ padded[i - row_size];
        for (u32 plane = 0; plane < planes; ++plane) {
          changes_[row][plane][column] = static_cast<u8>(change >> 8 * plane);
        }
      }
    }
  }

  /// Whether its stores bypass the cache.
  bool streams() const { return may_stream_ && is_short(); }

  /// Writes the entries of `count` codes, of a byte each. False if one is beyond the table.
  HWY_NOINLINE bool look_up(const u8* codes, std::size_t count, std::byte* to) const {
    std::size_t done = 0;
#if HWY_TARGET != HWY_SCALAR
    if (is_short()) {
      done = count - count % lanes_of<u8>;
      if (!shuffle(codes, done, to)) return false;
    }
#endif
    u8 highest = 0;
    for (std::size_t i = done; i < count; ++i) highest = greater(highest, codes[i]);
    if (done != count && highest >= count_) return false;
    load_each(codes + done, count - done, to + sizeof(Element) * done);
    return true;
  }

  /// The same for the lowest `bits` of held codes, which it may change.
  HWY_NOINLINE bool look_up(held<u32, vector_crew>& codes, u32 bits, std::size_t count,
                            std::byte* to) const {
    const u32 mask = low_bits<u32>(bits);
#if HWY_TARGET != HWY_SCALAR
    if (is_short() && count == group_size) {
      HWY_ALIGN_MAX std::array<u8, group_size> bytes;
      saturate_to_bytes(codes.at, mask, bytes.data());
      return look_up(bytes.data(), count, to);
    }
#endif
    u32 highest = 0;
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < count; ++i) highest = greater(highest, codes.at[i] &= mask);
    if (highest >= count_) return false;
    load_each(codes.at, count, to);
    return true;
  }

 private:
  static constexpr u32 planes = sizeof(Element);
  static constexpr u32 row_size = 16;
  /// Beyond 32 shuffles for 32 codes, loads are faster. The eighth row ends at a code's sign bit.
  static constexpr u32 most_rows = lesser(32 / planes, 8U);

  bool is_short() const { return HWY_TARGET != HWY_SCALAR && count_ <= most_rows * row_size; }

  template <class Code>
  HWY_INLINE void load_each(const Code* codes, std::size_t count, std::byte* to) const {
    const std::byte* const entries = entries_;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < count; ++i) {
      store_le(to + sizeof(Element) * i, load_le<Element>(entries + sizeof(Element) * codes[i]));
    }
  }

#if HWY_TARGET != HWY_SCALAR
  HWY_INLINE static void saturate_to_bytes(const u32* codes, u32 mask, u8* to) {
    const tag<u32> words;
    const tag<u16> halves;
    constexpr std::size_t lanes = lanes_of<u32>;
    const auto as_half = [&](const u32* from) HWY_ATTR {
      const auto code = hn::And(hn::LoadU(words, from), hn::Set(words, mask));
      return hn::BitCast(halves, hn::Min(code, hn::Set(words, 0xff)));
    };
    const auto as_bytes = [&](const u32* from) HWY_ATTR {
      return hn::BitCast(tag<u8>{}, hn::ConcatEven(halves, as_half(from + lanes), as_half(from)));
    };
    for (std::size_t i = 0; i < group_size; i += 4 * lanes) {
      hn::StoreU(hn::ConcatEven(tag<u8>{}, as_bytes(codes + i + 2 * lanes), as_bytes(codes + i)),
                 tag<u8>{}, to + i);
    }
  }

  /// `count` is a whole number of vectors.
  HWY_INLINE bool shuffle(const u8* codes, std::size_t count, std::byte* to) const {
    const tag<u8> bytes;
    const u32 rows = ceil_div(count_, row_size);
    const bool streaming = streams();
    auto highest = hn::Zero(bytes);
    for (std::size_t i = 0; i < count; i += lanes_of<u8>, to += lanes_of<u8> * planes) {
      const auto some = hn::LoadU(bytes, codes + i);
      highest = hn::Max(highest, some);
      vector<u8> a, b, c, d;
      look_up_planes<0>(some, rows, a, b, c, d);
      if constexpr (planes == 1) {
        store_blocks(to, streaming, a);
      } else if constexpr (planes == 2) {
        zip<u8>(a, b);
        store_blocks(to, streaming, a, b);
      } else if constexpr (planes == 4) {
        make_words(a, b, c, d);
        store_blocks(to, streaming, a, b, c, d);
      } else {
        vector<u8> e, f, g, h;
        look_up_planes<4>(some, rows, e, f, g, h);
        make_words(a, b, c, d), make_words(e, f, g, h);
        zip<u32>(a, e), zip<u32>(b, f), zip<u32>(c, g), zip<u32>(d, h);
        store_blocks(to, streaming, a, e, b, f, c, g, d, h);
      }
    }
    return count == 0 ||
           hn::AllTrue(bytes, hn::Lt(highest, hn::Set(bytes, static_cast<u8>(count_))));
  }

  /// The four planes from `First` on, or as many as there are.
  template <u32 First>
  HWY_INLINE void look_up_planes(vector<u8> codes, u32 rows, vector<u8>& a, vector<u8>& b,
                                 vector<u8>& c, vector<u8>& d) const {
    const tag<u8> bytes;
    a = b = c = d = hn::Zero(bytes);
    for (u32 row = 0; row < rows; ++row) {
      // The codes of earlier rows have gone negative, and so get zeros. x86 ignores the bits
      // between the sign and the column by itself.
      constexpr bool is_x86 = HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128;
      const auto columns = is_x86 ? codes : hn::And(codes, hn::Set(bytes, 0x8f));
      const auto add = [&](vector<u8>& sum, u32 plane) HWY_ATTR {
        if (plane >= planes) return;
        const auto changes = hn::LoadDup128(bytes, changes_[row][plane]);
        sum = hn::Xor(sum, hn::TableLookupBytesOr0(changes, columns));
      };
      add(a, First), add(b, First + 1), add(c, First + 2), add(d, First + 3);
      codes = hn::Sub(codes, hn::Set(bytes, row_size));
    }
  }

  /// Interleaves the `Unit`s of two vectors in each block: the first half to `a`, the rest to `b`.
  template <class Unit>
  HWY_INLINE static void zip(vector<u8>& a, vector<u8>& b) {
    const tag<Unit> units;
    const auto even = hn::BitCast(units, a), odd = hn::BitCast(units, b);
    a = hn::BitCast(tag<u8>{}, hn::InterleaveLower(units, even, odd));
    b = hn::BitCast(tag<u8>{}, hn::InterleaveUpper(units, even, odd));
  }

  /// From four planes to their words, in order.
  HWY_INLINE static void make_words(vector<u8>& a, vector<u8>& b, vector<u8>& c, vector<u8>& d) {
    zip<u8>(a, c), zip<u8>(b, d);
    zip<u8>(a, b), zip<u8>(c, d);
  }
#endif

  const std::byte* entries_;
  u32 count_;
  bool may_stream_;
  /// Each row XOR the one before, so that an entry is the XOR of all rows up to its own.
  alignas(row_size) u8 changes_[most_rows][planes][row_size];
};

}  // namespace warppack::codecs::light::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
