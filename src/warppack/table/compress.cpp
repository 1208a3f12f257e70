#include <algorithm>

#include "warppack/core/error.hpp"
#include "warppack/table/strings.hpp"
#include "warppack/table/table.hpp"

namespace warppack::table {
namespace {

/// Within what a frame in a file may hold.
constexpr u64 text_piece_bytes = 32 << 20;

/// Entries are numbered in the order in which they first occur.
struct dictionary {
  held<i32> codes;
  held<i32> entry_rows;
};

/// Nothing if over half of the rows are distinct.
std::optional<dictionary> find_dictionary(const steps::string_rows& rows, const held<u32>& lengths,
                                          executor& on) {
  // Five rounds are usual. The limit is for strings that were made to collide.
  constexpr u32 most_rounds = 16;
  const u64 count = lengths.size();
  if (count >> 31 != 0) return std::nullopt;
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
    if (2 * entries > count || search.round == most_rounds) return std::nullopt;
  }

  on.run(steps::mark_leaders{leaders.data(), scratch.data()}, count);
  const string_places ranks(scratch, sizeof(i32), on);
  dictionary found{on.allocate<i32>(count), on.allocate<i32>(entries)};
  on.run(steps::assign_codes{leaders.data(), reinterpret_cast<const i32*>(ranks.offsets.data()),
                             found.codes.data(), found.entry_rows.data()},
         count);
  return found;
}

class column_encoder {
 public:
  column_encoder(const column& source, executor& on, const encode_options& options)
      : source_(&source), on_(&on), options_(&options) {}

  std::vector<column_frame> encode() && {
    const column_type& type = source_->field.type;
    if (type.codes) {
      add_given_dictionary();
    } else if (type.has_text()) {
      add_strings();
    } else if (type.words > 1) {
      add_words();
    } else {
      add_rows(frame_role::values, type.storage, source_->values);
    }
    return std::move(frames_);
  }

 private:
  struct measured {
    steps::string_rows rows;
    held<u32> lengths;
    string_places places;
  };

  void add(frame_role role, dtype type, array_input input, compress_options coding) {
    coding.checksums = options_->checksums;
    coding.nullable = !input.validity.empty();
    const descriptor described(type, {input.values.size() / size_of(type)}, coding);
    frames_.push_back({role, described, on_->encode(described, input)});
  }

  void add_rows(frame_role role, dtype type, const held_bytes& values) {
    const auto own = options_->pipelines.find(source_->field.name);
    add(role, type, {values.span(), (frames_.empty() ? source_->validity : held_bytes{}).span()},
        {.pipeline = own == options_->pipelines.end() ? options_->preset : own->second,
         .column = true});
  }

  void add_words() {
    const u32 words = source_->field.type.words;
    const auto plane = on_->allocate<u64>(source_->rows);
    const auto* values = reinterpret_cast<const u64*>(source_->values.data());
    for (u32 word = 0; word < words; ++word) {
      if (!plane.empty()) {
        on_->run(steps::take_word{values + word, words, validity_of(*source_), plane.data()},
                 plane.size());
      }
      add_rows(frame_role::values, dtype::i64, plane);
    }
  }

  measured measure(const steps::string_rows& rows, u64 count) const {
    const auto lengths = on_->allocate<u32>(count);
    if (on_->count(steps::measure_strings{rows, lengths.data()}, count) != 0) {
      throw error(error_kind::bad_data,
                  "offsets go backwards, pass the end of the text, or are 4 GiB apart");
    }
    return {rows, lengths, string_places(lengths, sizeof(u64), *on_)};
  }

  void add_text(const measured& strings) {
    const held_bytes text = strings.places.gather(strings.rows, *on_);
    for (u64 at = 0; at < text.size(); at += text_piece_bytes) {
      add(frame_role::text, dtype::u8,
          {text.span().subspan(at, lesser(text_piece_bytes, text.size() - at))},
          {.pipeline = options_->preset});
    }
  }

  void add_dictionary(dtype code_type, const held_bytes& codes, const measured& entries) {
    add_rows(frame_role::codes, code_type, codes);
    add(frame_role::entry_lengths, dtype::u32, {std::as_bytes(entries.lengths.span())},
        {.pipeline = options_->preset, .column = true});
    add_text(entries);
  }

  void add_given_dictionary() {
    const dtype code_type = source_->field.type.codes.value();
    const steps::string_list list = list_of(*source_);
    const measured entries = measure({list}, list.count);
    measure_codes(*source_, nullptr, *on_);
    add_dictionary(code_type, source_->values, entries);
  }

  void add_strings() {
    const measured all = measure({list_of(*source_), {}, validity_of(*source_)}, source_->rows);
    if (options_->find_dictionaries && all.places.text_bytes != 0 && add_found_dictionary(all)) {
      return;
    }
    add_rows(frame_role::lengths, dtype::u32, all.lengths);
    add_text(all);
  }

  /// Only if it halves the size, since matching would find some of the repeats too.
  bool add_found_dictionary(const measured& all) {
    const auto found = find_dictionary(all.rows, all.lengths, *on_);
    if (!found) return false;
    const held_bytes picks = found->entry_rows;
    const measured entries =
        measure({all.rows.list, {picks.data(), sizeof(i32)}}, found->entry_rows.size());
    // A length is taken to cost a byte.
    const auto size = [](const measured& own) { return own.places.text_bytes + own.places.count; };
    const u64 code_bytes = source_->rows * bit_length(entries.places.count - 1) / 8;
    if (2 * (size(entries) + code_bytes) > size(all)) return false;
    add_dictionary(dtype::i32, found->codes, entries);
    return true;
  }

  const column* source_;
  executor* on_;
  const encode_options* options_;
  std::vector<column_frame> frames_;
};

void check_options(const encode_options& options, const record_batch& batch) {
  if (options.preset != "fast" && options.preset != "auto" && options.preset != "small") {
    throw error(error_kind::usage, quote(options.preset),
                " is not a preset; they are fast, auto and small");
  }
  for (const auto& given : options.pipelines) {
    if (std::ranges::none_of(batch.columns,
                             [&](const column& own) { return own.field.name == given.first; })) {
      throw error(error_kind::usage, "a pipeline is given for ", quote(given.first),
                  ", but no column has that name");
    }
  }
}

}  // namespace

compressed_batch compress(const record_batch& batch, executor& on, const encode_options& options) {
  check_options(options, batch);
  for (const column& own : batch.columns) check_column(own, batch.rows, on.memory());
  compressed_batch result{batch.rows, {}, batch.metadata};
  for (const column& own : batch.columns) {
    try {
      result.columns.push_back(
          {own.field, own.rows, own.memory, column_encoder(own, on, options).encode()});
    } catch (const error& failure) {
      throw error(failure.kind(), "column ", quote(own.field.name), ": ", failure.what());
    }
  }
  return result;
}

}  // namespace warppack::table
