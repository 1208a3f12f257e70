// The steps that undo the filters of Zarr and HDF5, on many chunks at once.
#pragma once

#include "warppack/backend/cuts.hpp"
#include "warppack/core/integer.hpp"

namespace warppack::steps {

struct byte_run {
  const std::byte* data;
  u64 size;
};

/// An item is 16 bytes of the result, in which each chunk has `items_each`. What does not fit there
/// is left out, and bytes after a chunk's last whole word keep their places.
struct reorder_bytes {
  const byte_run* chunks;
  u32 items_each;
  u32 width;
  /// Whether it turns each word round. Otherwise it joins planes: with a width of 2, "aceBDF"
  /// gives "aBcDeF".
  bool swaps;
  sixteen_bytes* result;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const byte_run own = chunks[static_cast<u32>(item) / items_each];
    const u32 first = static_cast<u32>(item) % items_each * 16;
    if (first >= own.size) return 0;
    // With a constant width, the divisions are shifts.
    switch (first + 16 <= own.size ? width : 0) {
      case 2: result[item] = of_whole_words<2>(own, first); break;
      case 4: result[item] = of_whole_words<4>(own, first); break;
      case 8: result[item] = of_whole_words<8>(own, first); break;
      default: result[item] = of_any_bytes(own, first);
    }
    return 0;
  }

  template <u32 Width>
  WARPPACK_HOST_DEVICE sixteen_bytes of_whole_words(byte_run own, u32 first) const {
    if (swaps) return collect([&](u32 at) { return own.data[first + (at ^ (Width - 1))]; });
    const std::byte* const start = own.data + first / Width;
    return collect([&](u32 at) { return start[at % Width * (own.size / Width) + at / Width]; });
  }

  WARPPACK_HOST_DEVICE sixteen_bytes of_any_bytes(byte_run own, u32 first) const {
    const u32 words = static_cast<u32>(own.size) / width;
    return collect([&](u32 place) {
      const u32 at = first + place;
      if (at >= words * width) return at < own.size ? own.data[at] : std::byte{};
      const u32 word = at / width;
      const u32 plane = at % width;
      return own.data[swaps ? (word + 1) * width - 1 - plane : plane * words + word];
    });
  }

  template <class ByteAt>
  WARPPACK_HOST_DEVICE static sixteen_bytes collect(const ByteAt& byte_at) {
    sixteen_bytes made{};
    WARPPACK_UNROLL
    for (u32 at = 0; at < 8; ++at) {
      made.low |= static_cast<u64>(byte_at(at)) << 8 * at;
      made.high |= static_cast<u64>(byte_at(at + 8)) << 8 * at;
    }
    return made;
  }
};

/// Chunks that end in a checksum of 4 bytes. Their segments are summed side by side, and joined.
struct summed_chunks {
  static constexpr u32 segment_bytes = 4096;
  static constexpr u32 crc_polynomial = 0x82f63b78;

  const byte_run* chunks;  ///< Without their checksums.
  u32 segments_each;
  u32* segment_sums;
  /// Null for HDF5's Fletcher-32. For CRC-32C, entry 256 n + b is the state that the byte b and
  /// then n zeros lead to, for n below 8.
  const u32* crc_table;
  u32 crc_of_segment;  ///< x to the power of a segment's bits.

  /// The sum so far, taken on over at most a segment.
  WARPPACK_HOST_DEVICE u32 extended(u32 sum, const std::byte* data, u32 size) const {
    return crc_table != nullptr ? extended_crc(sum, data, size)
                                : extended_fletcher(sum, data, size);
  }

  /// The same from a whole segment's own sum, which started from 0.
  WARPPACK_HOST_DEVICE u32 joined(u32 sum, u32 of_segment) const {
    if (crc_table == nullptr) {
      const u64 low = sum & 0xffff;
      return fletcher_of(low + (of_segment & 0xffff),
                         (sum >> 16) + low * (segment_bytes / 2) + (of_segment >> 16));
    }
    for (u32 factor = crc_of_segment; factor != 0; factor <<= 1, sum = times_x(sum)) {
      of_segment ^= factor >> 31 != 0 ? sum : 0;
    }
    return of_segment;
  }

  WARPPACK_HOST_DEVICE static constexpr u32 times_x(u32 crc) {
    return crc >> 1 ^ ((crc & 1) != 0 ? crc_polynomial : 0);
  }

  WARPPACK_HOST_DEVICE u32 extended_crc(u32 crc, const std::byte* data, u32 size) const {
    u32 at = 0;
    for (; at + 8 <= size; at += 8) {
      const u64 word = load_le<u64>(data + at) ^ crc;
      crc = 0;
      WARPPACK_UNROLL
      for (u32 i = 0; i < 8; ++i) crc ^= crc_table[256 * (7 - i) + (word >> 8 * i & 0xff)];
    }
    for (; at < size; ++at) crc = crc >> 8 ^ crc_table[(crc ^ static_cast<u32>(data[at])) & 0xff];
    return crc;
  }

  WARPPACK_HOST_DEVICE static u32 extended_fletcher(u32 sum, const std::byte* data, u32 size) {
    u64 low = sum & 0xffff;
    u64 high = sum >> 16;
    for (u32 at = 0; at < size; at += 2) {
      low += static_cast<u32>(data[at]) << 8 | (at + 1 < size ? static_cast<u32>(data[at + 1]) : 0);
      high += low;
    }
    return fletcher_of(low, high);
  }

  /// Carries wrap round, so only a sum of zeros is 0.
  WARPPACK_HOST_DEVICE static u32 fletcher_of(u64 low, u64 high) {
    return low == 0 ? 0
                    : static_cast<u32>(((high - 1) % 0xffff + 1) << 16 | ((low - 1) % 0xffff + 1));
  }
};

/// An item is a segment, of which each chunk has `segments_each` or fewer.
struct sum_segments {
  summed_chunks all;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    constexpr u32 bytes = summed_chunks::segment_bytes;
    const byte_run own = all.chunks[item / all.segments_each];
    const u64 first = item % all.segments_each * bytes;
    if (first + bytes <= own.size)
      all.segment_sums[item] = all.extended(0, own.data + first, bytes);
    return 0;
  }
};

/// An item is a chunk.
struct check_sums {
  summed_chunks all;
  bool* are_sound;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    constexpr u32 bytes = summed_chunks::segment_bytes;
    const byte_run own = all.chunks[item];
    const u32 inverted = all.crc_table != nullptr ? ~u32{0} : 0;
    const u64 segments = own.size / bytes;
    u32 sum = inverted;
    for (u64 segment = 0; segment < segments; ++segment) {
      sum = all.joined(sum, all.segment_sums[item * all.segments_each + segment]);
    }
    sum = all.extended(sum, own.data + segments * bytes, own.size % bytes) ^ inverted;
    const auto stored = load_le<u32>(own.data + own.size);
    // HDF5 still accepts the byte order that it wrote before 1.6.3.
    const u32 of_old_hdf5 = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff);
    are_sound[item] = stored == sum || (all.crc_table == nullptr && stored == of_old_hdf5);
    return 0;
  }
};

}  // namespace warppack::steps
