#include "warppack/codecs/quantize/exceptions.hpp"

#include <algorithm>
#include <bit>

#include "warppack/codecs/field/words.hpp"

namespace warppack::codecs::quantize {
namespace {

/// Returns how many there are.
template <class Bits>
u32 collect_outliers(const std::byte* values, masks marked, Bits* outliers) {
  u32 found = 0;
  for (u32 group = 0; group < marked.groups(); ++group) {
    u32 fresh = 0;
    for (u32 left = marked.exact[group]; left != 0; left &= left - 1) {
      const auto bit = static_cast<u32>(std::countr_zero(left));
      const auto value = load_le<Bits>(values + sizeof(Bits) * (group * group_elements + bit));
      if (found != 0 && value == outliers[found - 1]) continue;
      outliers[found++] = value;
      fresh |= 1U << bit;
    }
    marked.fresh[group] = fresh;
  }
  return found;
}

u32 write_masks(masks marked, std::byte* section) {
  u32 size = head_bytes(marked.count);
  const auto append = [&](u32 word) {
    store_le(section + size, word);
    size += 4;
  };
  for (u32 first = 0; first < marked.groups(); first += span_groups) {
    const u32 groups = std::min(span_groups, marked.groups() - first);
    span_head head{};
    for (u32 i = 0; i < groups; ++i) {
      const u32 exact = marked.exact[first + i];
      if (exact != 0) head.marked |= 1U << i;
      if (exact == 0 || exact == ~0U) continue;
      head.mixed |= 1U << i;
      append(exact);
    }
    for (u32 i = 0; i < groups; ++i) {
      if (marked.fresh[first + i] == 0) continue;
      head.fresh |= 1U << i;
      append(marked.fresh[first + i]);
    }
    store_le(section + first / span_groups * sizeof head, head);
  }
  return size;
}

template <class Bits>
bool patch_values(stream values, std::span<const std::byte> section, stream outliers) {
  const u32 count = values.size / u32{sizeof(Bits)};
  if (section.size() < head_bytes(count)) return false;
  std::size_t at = head_bytes(count);
  std::size_t taken = 0;
  const auto take_word_if = [&](u32 flags, u32 i, std::size_t& from, u32 otherwise) {
    if ((flags >> i & 1) == 0) return otherwise;
    from += 4;
    return load_le<u32>(&section[from - 4]);
  };
  for (u32 first = 0; first * group_elements < count; first += span_groups) {
    const auto head = load_le<span_head>(&section[first / span_groups * sizeof(span_head)]);
    std::size_t fresh_at = at + 4 * static_cast<std::size_t>(std::popcount(head.mixed));
    if (fresh_at + 4 * static_cast<std::size_t>(std::popcount(head.fresh)) > section.size()) {
      return false;
    }
    for (u32 i = 0; i < span_groups; ++i) {
      const u32 exact = take_word_if(head.mixed, i, at, 0 - (head.marked >> i & 1));
      const u32 fresh = take_word_if(head.fresh, i, fresh_at, 0);
      for (u32 left = exact & present_in(first + i, count); left != 0; left &= left - 1) {
        const auto bit = static_cast<u32>(std::countr_zero(left));
        taken += sizeof(Bits) * (fresh >> bit & 1);
        if (taken == 0 || taken > outliers.size) return false;
        std::copy_n(outliers.data + taken - sizeof(Bits), sizeof(Bits),
                    values.data + sizeof(Bits) * ((first + i) * group_elements + bit));
      }
    }
    at = fresh_at;
  }
  return at == section.size() && taken == outliers.size;
}

}  // namespace

u32 write_exceptions(step& work, masks marked, std::byte* section) {
  stream& outliers = work.ports[outliers_port];
  outliers.size = field::with_word(work.stage->input.type, [&]<class Bits>(Bits) {
    return u32{sizeof(Bits)} *
           collect_outliers(work.values.data, marked, field::words_at<Bits>(outliers.data));
  });
  return outliers.size == 0 ? 0 : write_masks(marked, section);
}

bool restore_exceptions(const step& work, std::span<const std::byte> section) {
  if (section.empty()) return work.ports[outliers_port].size == 0;
  return field::with_word(work.stage->input.type, [&]<class Bits>(Bits) {
    return patch_values<Bits>(work.values, section, work.ports[outliers_port]);
  });
}

}  // namespace warppack::codecs::quantize
