#include <unordered_set>

#include "warppack/table/dictionary.hpp"
#include "warppack/table/layout.hpp"
#include "warppack/table/table.hpp"

namespace warppack::table {
namespace {

/// Within what a frame in a file may hold.
constexpr u64 piece_bytes = 32 << 20;
constexpr u64 child_tile_bytes = 128 << 10;

/// A flat array that becomes a run of frames.
struct run_input {
  frame_role role;
  dtype type;
  held_bytes values;
  held_bytes validity = {};
};

/// Appends a column's frames in the order that `layout_of` reads them.
class column_encoder {
 public:
  column_encoder(executor& on, const encode_options& options, dictionary_cache* cache)
      : on_(&on), options_(&options), cache_(cache) {}

  std::vector<column_frame> encode(const column& whole) && {
    const auto given = options_->pipelines.find(whole.field.name);
    line_ = given == options_->pipelines.end() ? options_->preset : given->second;
    is_list_ = whole.field.type.is_list();
    add_rows(whole, leeway::dictionary_or_presence, /*is_top=*/true);
    return std::move(frames_);
  }

 private:
  struct null_survey {
    u64 nulls = 0;
    bool come_in_runs = false;
  };

  null_survey survey(const held_bytes& validity) const {
    if (validity.empty()) return {};
    const auto weigh = [&](bool as_changes) {
      return on_->count(steps::weigh_nulls{{validity.data()}, validity.size(), as_changes},
                        ceil_div<u64>(validity.size(), steps::weigh_nulls::grain));
    };
    const u64 as_bits = weigh(false);
    return {as_bits >> 32, as_bits >> 32 != 0 && weigh(true) < as_bits};
  }

  void add_frame(frame_role role, dtype type, array_input input, compress_options coding) {
    coding.checksums = options_->checksums;
    const descriptor described(type, {input.values.size() / size_of(type)}, coding);
    frames_.push_back({role, described, on_->encode(described, input)});
  }

  /// Only the column's own rows must line up with other columns', and may have to be light.
  compress_options coding_of(const run_input& run, bool is_top) const {
    const bool is_nested = run.role == frame_role::presence || (is_top && is_list_);
    const bool is_given = is_top ? !is_nested : run.role == frame_role::values && !in_entries_;
    const std::string& line = is_given ? line_ : options_->preset;
    if (is_top) return {.pipeline = line, .column = true, .light = options_->light};
    // A row mostly has several elements, and a longer tile finds more repeats.
    const u64 tile = lesser<u64>(child_tile_bytes / size_of(run.type), 1 << 16);
    return {.pipeline = line, .tile = {tile}, .column = line == "fast" && !is_float(run.type)};
  }

  void add_run(const run_input& run, bool is_top) {
    const null_survey found = survey(run.validity);
    compress_options coding = coding_of(run, is_top);
    coding.nullable = found.nulls != 0;
    coding.nulls_in_runs = found.come_in_runs;
    const u32 width = size_of(run.type);
    const u64 count = run.values.size() / width;
    const u64 each = is_top ? max_batch_rows : piece_bytes / width;
    for (u64 first = 0; first == 0 || first < count; first += each) {
      const u64 part = lesser(each, count - first);
      array_input input{run.values.span().subspan(first * width, part * width)};
      if (coding.nullable) input.validity = run.validity.span().subspan(first, part);
      add_frame(first == 0 ? run.role : frame_role::more, run.type, input, coding);
    }
  }

  void add_text(const held_bytes& text) {
    for (u64 at = 0; at < text.size(); at += piece_bytes) {
      add_frame(frame_role::text, dtype::u8,
                {text.span().subspan(at, lesser(piece_bytes, text.size() - at))},
                {.pipeline = options_->preset, .text = true});
    }
  }

  /// Whether values may be stored in a form that no kernel reads in place.
  bool seeks_size(bool is_top) const {
    return !(is_top && options_->light) && (line_ == "auto" || line_ == "small");
  }

  /// A null in a frame costs nearly as much as a value.
  bool is_sparse(const column& own) const {
    const u64 nulls = own.rows < column_tile_rows ? 0 : survey(own.validity).nulls;
    return nulls != own.rows && 4 * nulls >= 3 * own.rows;
  }

  void add_rows(const column& own, leeway may = leeway::dictionary_or_presence,
                bool is_top = false) {
    const column_type& type = own.field.type;
    if (type.codes) {
      add_given_dictionary(own, is_top);
    } else if (type.has_fixed_parts() ||
               (may == leeway::dictionary_or_presence && seeks_size(is_top) && is_sparse(own))) {
      add_present_rows(own, is_top);
    } else if (type.has_row_offsets()) {
      add_spans(own, may == leeway::none, is_top);
    } else {
      add_values(own, is_top);
    }
  }

  u64 bytes_from(std::size_t first, std::size_t end) const {
    u64 bytes = 0;
    for (std::size_t frame = first; frame < end; ++frame) bytes += frames_[frame].bytes.size();
    return bytes;
  }

  /// Tiles miss values that repeat further apart, such as ids. So where a row takes over a byte, a
  /// dictionary is tried if its codes would have an eighth fewer bits.
  void add_values(const column& own, bool is_top) {
    const std::size_t first = frames_.size();
    add_words(own, is_top);
    const std::size_t end = frames_.size();
    const u64 bytes = bytes_from(first, end);
    if (!options_->find_dictionaries || in_entries_ || !seeks_size(is_top) ||
        own.rows < column_tile_rows || bytes <= own.rows) {
      return;
    }
    const u64 quarter_bits = lesser<u64>(28 * bytes / own.rows, 4 * 32);
    const u64 most = lesser((4 + quarter_bits % 4) << quarter_bits / 4 >> 2, own.rows / 4);
    const auto found = find_distinct_values(own, most, *on_);
    if (!found) return;
    add_run({frame_role::codes, dtype::i32, found->codes, own.validity}, is_top);
    add_entries(take(own, found->entry_rows, *on_), own.field.type);
    if (16 * bytes_from(end, frames_.size()) < 15 * bytes) {
      frames_.erase(frames_.begin() + std::ptrdiff_t(first), frames_.begin() + std::ptrdiff_t(end));
    } else {
      frames_.erase(frames_.begin() + std::ptrdiff_t(end), frames_.end());
    }
  }

  void add_words(const column& own, bool is_top) {
    const column_type& type = own.field.type;
    if (type.words == 1)
      return add_run({frame_role::values, type.storage, own.values, own.validity}, is_top);
    const u32 width = size_of(type.storage);
    const held<std::byte> plane = on_->allocate_bytes(own.rows * width);
    for (u64 word = 0; word < type.words; ++word) {
      if (own.rows != 0) {
        on_->run(steps::copy_words{own.values.data() + word * width, type.words, plane.data(), 1,
                                   width, validity_of(own.validity)},
                 own.rows);
      }
      add_run({frame_role::values, type.storage, plane, word == 0 ? own.validity : held_bytes{}},
              is_top);
    }
  }

  void add_given_dictionary(const column& own, bool is_top) {
    const column entries = entries_of(own);
    check_codes(codes_of(own), entries.rows, *on_);
    add_run({frame_role::codes, own.field.type.codes.value(), own.values, own.validity}, is_top);
    if (const auto known = cache_ != nullptr ? cache_->find(entries) : std::nullopt) {
      frames_.insert(frames_.end(), known->begin(), known->end());
      return;
    }
    const auto first = std::ssize(frames_);
    add_entries(entries, own.field.type);
    if (cache_ != nullptr) cache_->add(entries, {frames_.begin() + first, frames_.end()});
  }

  void add_entries(const column& entries, const column_type& of) {
    const bool was_in_entries = std::exchange(in_entries_, true);
    add_rows(entries, leeway_of_entries(of));
    in_entries_ = was_in_entries;
  }

  void add_spans(const column& given, bool is_plain, bool is_top) {
    const column own = trim(given, *on_);
    const steps::string_rows rows = spans_of(own);
    const held_bytes lengths = measure(rows, own.rows, *on_);
    const bool is_text = own.field.type.has_text();
    if (!is_plain && add_found_dictionary(own, lengths, is_top)) return;
    add_run({is_text && is_plain ? frame_role::entry_lengths : frame_role::lengths, dtype::u32,
             lengths, own.validity},
            is_top);

    // Only nulls can have bytes or elements that must be left out.
    std::optional<row_places> places;
    if (!own.validity.empty()) places.emplace(lengths, sizeof(u64), *on_);
    if (!places || places->total == rows.list.text_bytes) {
      is_text ? add_text(own.text) : add_rows(own.children[0]);
    } else if (is_text) {
      add_text(places->copy_text(rows, *on_));
    } else {
      add_rows(take(own.children[0], places->list_elements(rows, *on_), *on_));
    }
  }

  /// Only if it halves the size, since matching would find some of the repeats too.
  bool add_found_dictionary(const column& own, const held_bytes& lengths, bool is_top) {
    if (!options_->find_dictionaries) return false;
    const auto found = find_distinct_rows(own, lengths, own.rows / 2, *on_);
    if (!found || found->entry_rows.count() == 0) return false;
    const column entries = take(own, found->entry_rows, *on_);
    // A length is taken to cost a byte, and so is an element.
    const auto size = [](const column& spans) {
      return spans_of(spans).list.text_bytes + spans.rows;
    };
    const u64 code_bytes = own.rows * bit_length(entries.rows - 1) / 8;
    if (2 * (size(entries) + code_bytes) > size(own)) return false;
    add_run({frame_role::codes, dtype::i32, found->codes, own.validity}, is_top);
    add_entries(entries, own.field.type);
    return true;
  }

  /// What lies under a null is not stored at all.
  void add_present_rows(const column& own, bool is_top) {
    column present = own;
    const held<std::byte> presence = on_->allocate_bytes(own.rows);
    on_->fill(presence.data(), 1, own.rows);
    if (survey(own.validity).nulls != 0) {
      on_->run(steps::combine_masks{presence.data(), own.validity.data(), true}, own.rows);
      present = take(own, flagged_rows(rank_flags(presence, 1, *on_), *on_), *on_);
    }
    add_run({frame_role::presence, dtype::boolean, presence}, is_top);
    if (!own.field.type.has_fixed_parts()) return add_rows(present, leeway::dictionary);
    if (own.field.type.kind == logical_type::fixed_binary) add_rows(as_strings(present, *on_));
    for (const column& child : present.children) add_rows(child);
  }

  executor* on_;
  const encode_options* options_;
  dictionary_cache* cache_;
  std::string line_;  ///< For a flat column's rows, or the values in a nested one.
  bool is_list_ = false;
  bool in_entries_ = false;
  std::vector<column_frame> frames_;
};

}  // namespace

void check_options(const encode_options& options, const record_batch& batch) {
  if (options.preset != "fast" && options.preset != "auto" && options.preset != "small") {
    throw error(error_kind::usage, quote(options.preset),
                " is not a preset; they are fast, auto and small");
  }
  if (options.pipelines.empty()) return;
  std::unordered_set<std::string_view> names;
  for (const column& own : batch.columns) names.insert(own.field.name);
  for (const auto& [name, line] : options.pipelines) {
    if (!names.contains(name)) {
      throw error(error_kind::usage, "a pipeline is given for ", quote(name),
                  ", but no column has that name");
    }
  }
}

compressed_column compress(const column& own, executor& on, const encode_options& options,
                           dictionary_cache* cache) {
  check_column(own, own.rows, on.memory());
  compressed_column result{own.field, own.rows, own.memory};
  within_column(own.field, [&] { result.frames = column_encoder(on, options, cache).encode(own); });
  return result;
}

compressed_batch compress(const record_batch& batch, executor& on, const encode_options& options) {
  check_options(options, batch);
  for (const column& own : batch.columns) check_column(own, batch.rows, on.memory());
  compressed_batch result{batch.rows, std::vector<compressed_column>(batch.columns.size()),
                          batch.metadata};
  for_each_column(batch.columns.size(), on, [&](u64 index) {
    result.columns[index] = compress(batch.columns[index], on, options, nullptr);
  });
  return result;
}

}  // namespace warppack::table
