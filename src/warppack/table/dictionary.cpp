#include "warppack/table/dictionary.hpp"

#include <bit>

#include "warppack/table/layout.hpp"

namespace warppack::table {
namespace {

/// For a GPU, whose threads look for their rows' leaders all at once.
std::optional<distinct_strings> find_in_rounds(const steps::string_rows& rows,
                                               std::span<const u32> lengths, u64 most,
                                               executor& on) {
  // Five rounds are usual. The limit is for strings that were made to collide.
  constexpr u32 most_rounds = 32;
  const u64 count = lengths.size();
  const auto slots = on.allocate<u64>(count);
  const auto scratch = on.allocate<u32>(count);
  const auto leaders = on.allocate<u32>(count);
  on.fill(leaders.data(), 0xff, count * sizeof(u32));
  steps::leader_search search{rows,         lengths.data(), static_cast<u32>(count), 0,
                              slots.data(), scratch.data(), leaders.data()};
  u64 entries = 0;
  for (u32 open = 1; open != 0; ++search.round) {
    on.fill(slots.data(), 0, count * sizeof(u64));
    on.run(steps::claim_slots{search}, count);
    const u64 counts = on.count(steps::follow_leaders{search}, count);
    entries += counts >> 32;
    open = static_cast<u32>(counts);
    if (entries > most || search.round == most_rounds) return std::nullopt;
  }

  on.run(steps::mark_leaders{leaders.data(), scratch.data()}, count);
  const row_places ranks(scratch, sizeof(i32), on);
  const auto codes = on.allocate<i32>(count);
  const auto entry_rows = on.allocate<i32>(entries);
  on.run(steps::assign_codes{leaders.data(), reinterpret_cast<const i32*>(ranks.offsets.data()),
                             codes.data(), entry_rows.data()},
         count);
  return distinct_strings{codes, {entry_rows, sizeof(i32)}};
}

/// For a CPU: a hash table that grows with the entries, and so mostly stays in the nearest cache.
class entry_table {
 public:
  explicit entry_table(const steps::string_rows& rows) : rows_(rows) {}

  std::span<const i32> entry_rows() const { return entry_rows_; }
  /// Strings that were made to collide would take quadratic time.
  bool is_crowded_after(u64 rows) const { return probes_ > 16 * rows + 1024; }

  i32 code_of(u64 row, u32 length) {
    const steps::text_key text{rows_.start(row), length};
    const u64 tag = tag_of(text);
    for (u64 place = place_of(tag);; place = (place + 1) & (slots_.size() - 1), ++probes_) {
      const slot& own = slots_[place];
      if (own.code < 0) return add(place, tag, row, length);
      if (own.tag == tag && own.length == length &&
          (length <= 8 || std::memcmp(text.data, rows_.start(entry_rows_[own.code]), length) == 0))
        return own.code;
    }
  }

 private:
  static constexpr u64 multiplier = 0x9e3779b97f4a7c15;

  struct slot {
    u64 tag = 0;
    u32 length = 0;
    i32 code = -1;
  };

  /// A string of up to 8 bytes itself, or else a hash.
  u64 tag_of(steps::text_key text) const {
    if (text.size <= 8) return text.first_word(rows_.list);
    u64 hash = load_le<u64>(text.data + text.size - 8);
    for (u64 at = 0; at + 8 < text.size; at += 8) {
      hash = (hash ^ hash >> 29) * multiplier + load_le<u64>(text.data + at);
    }
    return hash;
  }

  u64 place_of(u64 tag) const { return (tag ^ tag >> 29) * multiplier >> shift_; }

  i32 add(u64 place, u64 tag, u64 row, u32 length) {
    const auto code = static_cast<i32>(entry_rows_.size());
    slots_[place] = {tag, length, code};
    entry_rows_.push_back(static_cast<i32>(row));
    if (3 * entry_rows_.size() > slots_.size()) grow();
    return code;
  }

  void grow() {
    --shift_;
    for (const slot& own : std::exchange(slots_, std::vector<slot>(2 * slots_.size()))) {
      if (own.code < 0) continue;
      u64 place = place_of(own.tag);
      while (slots_[place].code >= 0) place = (place + 1) & (slots_.size() - 1);
      slots_[place] = own;
    }
  }

  steps::string_rows rows_;
  u32 shift_ = 64 - 10;
  std::vector<slot> slots_{u64{1} << (64 - shift_)};
  std::vector<i32> entry_rows_;
  u64 probes_ = 0;
};

std::optional<distinct_strings> find_in_order(const steps::string_rows& rows,
                                              std::span<const u32> lengths, u64 most,
                                              executor& on) {
  const auto codes = on.allocate<i32>(lengths.size());
  entry_table table(rows);
  for (u64 row = 0; row < lengths.size(); ++row) {
    codes.data()[row] = rows.validity.is_null(row) ? 0 : table.code_of(row, lengths[row]);
    if (table.entry_rows().size() > most || table.is_crowded_after(row)) return std::nullopt;
  }
  const auto entry_rows = on.allocate<i32>(table.entry_rows().size());
  std::ranges::copy(table.entry_rows(), entry_rows.data());
  return distinct_strings{codes, {entry_rows, sizeof(i32)}};
}

}  // namespace

std::optional<distinct_strings> find_distinct(const steps::string_rows& rows,
                                              const held_bytes& lengths, u64 most, executor& on) {
  const std::span each(reinterpret_cast<const u32*>(lengths.data()), lengths.size() / sizeof(u32));
  if (each.empty() || each.size() >> 31 != 0) return std::nullopt;
  return (on.memory() == memory_kind::host ? find_in_order : find_in_rounds)(rows, each, most, on);
}

std::optional<distinct_strings> find_distinct_rows(const column& spans, const held_bytes& lengths,
                                                   u64 most, executor& on) {
  steps::string_rows rows = spans_of(spans);
  if (rows.list.text_bytes == 0) return std::nullopt;
  if (spans.field.type.has_text()) return find_distinct(rows, lengths, most, on);

  const column& child = spans.children[0];
  if (child.values.empty() || child.values.size() >> 32 != 0 || child.field.type.codes ||
      !child.validity.empty()) {
    return std::nullopt;
  }
  const auto offsets = on.allocate<u64>(spans.rows + 1);
  const steps::integer_room room{reinterpret_cast<std::byte*>(offsets.data()), sizeof(u64)};
  on.run(steps::shift_integers{rows.list.offsets, 0, 0, room, child.field.type.value_bytes()},
         offsets.size());
  rows.list = {{room.data, room.width}, spans.rows, child.values.data(), child.values.size()};
  return find_distinct(rows, measure(rows, spans.rows, on), most, on);
}

std::optional<distinct_strings> find_distinct_values(const column& fixed, u64 most, executor& on) {
  const auto find_in = [&](const column& part, u64 limit) {
    const column strings = as_strings(part, on);
    return find_distinct(spans_of(strings), measure(spans_of(strings), part.rows, on), limit, on);
  };
  // Up to a quarter of a million distinct values pass.
  constexpr u64 sample = 1 << 15;
  if (fixed.rows > 2 * sample && !find_in(slice(fixed, 0, sample), lesser(most, sample * 15 / 16)))
    return std::nullopt;
  return find_in(fixed, most);
}

column as_strings(const column& fixed, executor& on) {
  return {.field = strings_of_fixed_binary(),
          .rows = fixed.rows,
          .memory = fixed.memory,
          .validity = fixed.validity,
          .offsets = count_from(0, fixed.field.type.value_bytes(), fixed.rows + 1, sizeof(u64), on),
          .text = fixed.values};
}

dictionary_cache::identity dictionary_cache::identity_of(column entries) {
  identity places{entries.rows};
  for (const held_bytes* buffer : buffers_of(entries)) {
    places.insert(places.end(), {reinterpret_cast<std::uintptr_t>(buffer->data()), buffer->size()});
  }
  return places;
}

std::optional<std::vector<column_frame>> dictionary_cache::find(const column& entries) const {
  const std::scoped_lock lock(mutex_);
  for (auto [own, end] = items_.equal_range(identity_of(entries)); own != end; ++own) {
    if (own->second.entries.field == entries.field) return own->second.frames;
  }
  return std::nullopt;
}

void dictionary_cache::add(const column& entries, std::vector<column_frame> frames) {
  const std::scoped_lock lock(mutex_);
  items_.emplace(identity_of(entries), item{entries, std::move(frames)});
}

}  // namespace warppack::table
