#include "warppack/table/layout.hpp"

#include <algorithm>

#include "warppack/core/error.hpp"

namespace warppack::table {
namespace {

/// Consumes a column's frames from the front.
class layout_parser {
 public:
  explicit layout_parser(const compressed_column& given) : given_(&given) {}

  layout parse() && {
    layout whole = take_rows(given_->field);
    const u64 tile = lesser<u64>(greater<u64>(given_->rows, 1), column_tile_rows);
    for (const frame_run& run : whole.runs) {
      require(run.role == frame_role::text ||
              (run.elements == given_->rows && run.end == run.first + 1 &&
               given_->frames[run.first].described.tile()[0] == tile));
    }
    require(next_ == given_->frames.size());
    return whole;
  }

 private:
  void require(bool holds) const {
    if (holds) return;
    throw error(error_kind::bad_data, "the frames of column ", quote(given_->field.name),
                " are not those of ", given_->rows, " rows of ", to_string(given_->field.type));
  }

  bool comes(frame_role role) const {
    return next_ < given_->frames.size() && given_->frames[next_].role == role;
  }

  /// Only text may have no frame, and only a first run nulls.
  void take_run(layout& own, frame_role role, dtype type) {
    const bool is_text = role == frame_role::text;
    require(is_text || comes(role));
    frame_run run{{next_, next_}, role, type};
    run.nullable = own.runs.empty() && role != frame_role::presence &&
                   given_->frames[next_].described.nullable();
    for (; comes(is_text || next_ == run.first ? role : frame_role::more); run.end = ++next_) {
      const descriptor& described = given_->frames[next_].described;
      require(described.type() == type && described.extents().size() == 1 &&
              described.nullable() == run.nullable && described.elements() <= max_batch_rows);
      run.elements += described.elements();
    }
    require(is_text ||
            (run.elements <= max_batch_rows && (own.runs.empty() || run.elements == own.rows())));
    own.runs.push_back(run);
  }

  layout take_rows(const field& of, leeway may = leeway::dictionary_or_presence) {
    const column_type& type = of.type;
    layout own{.field = of, .frames = {next_, next_}};
    if (type.codes || type.has_fixed_parts()) may = leeway::none;
    if (may == leeway::dictionary_or_presence && comes(frame_role::presence)) {
      take_run(own, frame_role::presence, dtype::boolean);
      own.children.push_back(take_rows(of, leeway::dictionary));
    } else if (type.codes || (may != leeway::none && comes(frame_role::codes))) {
      take_run(own, frame_role::codes, type.codes.value_or(dtype::i32));
      own.children.push_back(take_rows(entry_field(type), leeway_of_entries(type)));
      require(type.codes || !own.children[0].runs[0].nullable);
    } else if (type.has_text()) {
      take_run(own, may == leeway::none ? frame_role::entry_lengths : frame_role::lengths,
               dtype::u32);
      take_run(own, frame_role::text, dtype::u8);
    } else if (type.is_list() || type.has_fixed_parts()) {
      take_run(own, type.is_list() ? frame_role::lengths : frame_role::presence,
               type.is_list() ? dtype::u32 : dtype::boolean);
      for (const field& child : type.children) {
        own.children.push_back(take_rows(child));
      }
      if (type.kind == logical_type::fixed_binary) {
        own.children.push_back(take_rows(strings_of_fixed_binary()));
      }
    } else {
      for (u32 word = 0; word < type.words; ++word) take_run(own, frame_role::values, type.storage);
    }
    own.frames.end = next_;
    return own;
  }

  const compressed_column* given_;
  u32 next_ = 0;
};

}  // namespace

layout layout_of(const compressed_column& given) { return layout_parser(given).parse(); }

std::vector<const layout*> dictionaries_in(const layout& whole) {
  if (whole.field.type.codes) return {whole.children.data()};
  std::vector<const layout*> found;
  for (const layout& child : whole.children) {
    std::ranges::copy(dictionaries_in(child), std::back_inserter(found));
  }
  return found;
}

}  // namespace warppack::table
