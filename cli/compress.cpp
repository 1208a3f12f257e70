#include <mutex>
#include <utility>

#include "cli/bases.hpp"
#include "cli/bounds.hpp"
#include "cli/estimate.hpp"
#include "cli/file_kinds.hpp"
#include "cli/inputs.hpp"
#include "cli/lz4_files.hpp"
#include "cli/named_output.hpp"
#include "cli/parts.hpp"
#include "cli/piped_model.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/pieces.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::cli {
namespace {

struct input_piece {
  const part* of = nullptr;
  bool is_first = false;  ///< Of its part. An empty part has one piece, with no values.
  bool is_last = false;
  u64 first_byte = 0;  ///< In its part.
  u64 bytes = 0;
  u64 input_end = 0;
  held<std::byte> values;  ///< A file's are read later, beside those of other pieces.
  std::optional<descriptor> described;
  std::optional<io::outgoing_frame> frame;
  value_range range;
};

/// Cuts the input into pieces, and checks that it is as long as it should be.
class piece_reader {
 public:
  piece_reader(io::input_file& input, const input_parts& layout, u32 threads)
      : input_(&input), layout_(&layout), threads_(threads) {}

  bool read(input_piece& next, const executor& on) {
    if (number_ == layout_->parts.size()) return false;
    const part& own = layout_->parts[number_];
    const io::array_info& array = own.array;
    const u32 element_bytes = size_of(array.type);
    const u64 taken = input_->position() - start_;
    const io::piece_cutter cutter(array.type, array.extents.value_or(shape{max_elements}),
                                  own.request.tile, own.piece_bytes());
    next.of = &own;
    next.is_first = taken == 0;
    next.first_byte = taken;
    shape extents = cutter.piece_at(taken / element_bytes);
    if (next.is_first) find_whole_range(own, extents);

    const u64 wanted = element_count(extents).value_or(0) * element_bytes;
    if (input_->size()) {
      next.bytes = input_->skip(wanted);
    } else if (!input_->peek(1).empty()) {
      next.values = on.allocate_on_host(wanted);
      next.bytes = input_->read(next.values.span());
    }
    next.input_end = input_->position();
    if (next.bytes < wanted) extents = {next.bytes / element_bytes};
    next.is_last =
        next.input_end - start_ == array.bytes() || next.bytes < wanted || input_->peek(1).empty();
    if (next.is_last) end_part(own);
    if (next.bytes == 0) return true;
    compress_options coding = own.request.coding;
    coding.bound.range = whole_range_;
    next.described.emplace(array.type, extents, coding);
    return true;
  }

 private:
  /// A frame finds its own range where it is coded, but several must all be told their array's.
  void find_whole_range(const part& own, const shape& first_piece) {
    const error_bound& bound = own.request.coding.bound;
    whole_range_.reset();
    if (bound.kind == bound_kind::relative && input_->size() && own.array.extents != first_piece) {
      whole_range_ = range_in_file(*input_, start_, own.array, bound, threads_);
    }
  }

  /// Throws unless the part is whole and, if it is the last, the input has ended.
  void end_part(const part& own) {
    const u64 taken = input_->position() - std::exchange(start_, input_->position());
    const bool ended = input_->peek(1).empty();
    const bool is_final = ++number_ == layout_->parts.size();
    if (input_->size() && (is_final || ended) && (!ended || start_ != input_->size())) {
      throw error(error_kind::bad_data, "the file changed size while it was read");
    }
    if (!layout_->is_raw) {
      if (taken == own.array.bytes().value_or(taken)) return;
      throw error(error_kind::bad_data, "it ends within ", quote(own.array.name), ", after ", taken,
                  " of the ", own.array.bytes().value_or(0), " bytes that its header promises");
    }
    if (!ended) {
      throw error(error_kind::bad_data, "the input is longer than ", own.request.extents_from, ' ',
                  to_string(own.array.extents.value_or(shape{})), " of ", to_string(own.array.type),
                  " (", taken, " bytes)");
    }
    own.request.shape_for(taken);
  }

  io::input_file* input_;
  const input_parts* layout_;
  u32 threads_;
  std::size_t number_ = 0;  ///< Of the current part, which starts at `start_`.
  u64 start_ = 0;
  std::optional<value_range> whole_range_;
};

/// Brings a piece's values to the executor, and takes in their range on the way if asked.
held_bytes load_piece(input_piece& own, const io::input_file& input, bool finds_range,
                      executor& on) {
  const io::array_info& array = own.of->array;
  std::mutex guard;
  const auto prepare = [&](std::span<std::byte> values) {
    if (array.big_endian) io::swap_bytes(array.type, values);
    if (!finds_range) return;
    const value_range range =
        find_range(array.type, {values}, own.of->request.coding.bound, on.threads());
    const std::scoped_lock lock(guard);
    own.range.include(range);
  };
  if (!input.size()) {
    const held<std::byte> values = std::exchange(own.values, {}).part(0, own.bytes);
    prepare(values.span());
    return on.place(values);
  }
  return on.receive(own.bytes, [&](u64 offset, std::span<std::byte> values) {
    if (input.read_at(own.input_end - own.bytes + offset, values) != values.size()) {
      throw error(error_kind::bad_data, "the file changed size while it was read");
    }
    prepare(values);
  });
}

void compress_wpk(const options& given, const input_parts& layout, const io::base_files* base,
                  io::input_file& input, io::output_file& output, device& chosen, progress& shown) {
  choose_for_encoding(chosen, layout, input);
  piece_reader reader(input, layout, chosen.threads());
  io::wpk_writer writer(output, input.size().value_or(0));
  if (base != nullptr) writer.name_base(base->name_for(output.name()));
  bool has_difference = false;
  value_range range;
  const auto code = [&](input_piece& own, executor& lane) {
    if (!own.described) return;
    const bool is_relative = own.of->request.coding.bound.kind == bound_kind::relative;
    const bool finds_range = !given.quiet && own.of->request.is_lossy() && !is_relative;
    const held_bytes values = load_piece(own, input, finds_range, lane);
    const io::base_reader read_base = base != nullptr ? base->find(own.of->array) : nullptr;
    const held_bytes earlier =
        read_base ? read_base(own.first_byte, own.bytes, lane) : held_bytes{};
    own.frame = writer.encode_frame(*own.described,
                                    {.values = values.span(), .base = earlier.span()}, lane);
  };
  const auto deliver = [&](input_piece& own) {
    const io::array_info& array = own.of->array;
    if (own.is_first && (own.described || !array.is_framing)) writer.begin_array(array);
    if (own.is_first) range = {};
    if (!own.frame) return;
    const bool is_lossy = own.described->bound() != bound_kind::none;
    const recorded_bound bound = is_lossy ? read_bound(own.frame->start.span()) : recorded_bound{};
    has_difference = has_difference || own.frame->described.is_difference();
    writer.place_frame(*own.frame);
    shown.advance_to(own.input_end);
    range.include(bound.kind == bound_kind::relative ? bound.range : own.range);
    if (!own.is_last || !is_lossy) return;
    shown.note(
        concat(layout.is_raw ? input.name() : quote(array.name), ": ", describe(bound, range)));
  };
  const auto finish = [&](input_piece& own, executor& lane) {
    if (own.frame) writer.finish_frame(*own.frame, lane);
  };
  chosen.convey(input, [&]() -> std::optional<file_piece> {
    const auto own = std::make_shared<input_piece>();
    if (!reader.read(*own, chosen.on())) return std::nullopt;
    const std::optional<descriptor>& described = own->described;
    return file_piece{
        own->bytes,
        {described ? own->bytes + io::bytes_to_encode(*described, base != nullptr) : 0,
         [&, own](executor& lane) { code(*own, lane); }, [&, own] { deliver(*own); },
         [&, own](executor& lane) { finish(*own, lane); }}};
  });
  writer.finish();
  if (base != nullptr && !has_difference) {
    shown.note(concat(input.name(), ": nothing in it is similar to ", base->path(),
                      ", so it is stored in full"));
  }
}

}  // namespace

exit_status compress(const options& as_typed, io::input_file& source) {
  options given = as_typed;
  given.format = format_to_compress_to(as_typed);
  const bool as_lz4 = given.format == "lz4";
  if (as_lz4 && (given.extents || given.tile || given.pipeline != "auto" || given.no_checksums)) {
    throw error(error_kind::usage,
                "--format lz4 cannot be used with --shape, --tile, --pipeline or --no-checksums");
  }
  if (as_lz4 && (given.absolute || given.relative || given.pointwise)) {
    throw error(error_kind::usage, "--format lz4 is lossless, so it cannot be used with a bound");
  }
  if (!given.bases.empty() && (as_lz4 || given.absolute || given.relative || given.pointwise)) {
    throw error(
        error_kind::usage,
        "--base writes a lossless .wpk file, so it cannot be used with a bound or --format lz4");
  }
  if (given.level) given.pipeline = preset_of_level(*given.level);
  std::optional<io::input_file> spooled = spool_piped_model(given, source);
  io::input_file& input = spooled ? *spooled : source;
  const input_parts layout(given, input);
  for (const part& own : layout.parts) {
    if (own.request.bounds.size() > 1) {
      throw error(error_kind::usage, "compress accepts one bound; only bench accepts a list");
    }
    if (own.request.coding.bound.kind == bound_kind::relative) require_known_range(input);
  }
  const auto base = open_base(given);
  if (base) base->refuse_replacing(output_path(given, true));
  if (base && given.input != "-" && base->needs(given.input)) {
    throw error(error_kind::usage, given.input, ": it is its own base; compress it without --base");
  }
  device chosen(given);
  io::output_file output(output_path(given, true), given.force, &source);
  if (output.is_terminal() && !given.force) {
    throw error(error_kind::usage,
                "will not write compressed data to a terminal; use -o, a pipe, or -f");
  }

  progress shown(given, input);
  if (!layout.why_unread.empty()) {
    shown.note(concat(source.name(), ": compressed as plain bytes, since ", layout.why_unread));
  }
  if (const auto kind = kind_of_table(input)) {
    shown.note(concat(source.name(), ": this is ", *kind,
                      " file, and is compressed as plain bytes; ",
                      "warppack convert would do better, and make a table that can be queried"));
  }
  if (as_lz4) {
    compress_lz4(input, output, std::min(size_of(layout.parts[0].array.type), 4U), chosen, shown);
  } else {
    compress_wpk(given, layout, base.get(), input, output, chosen, shown);
  }
  output.commit();
  shown.finish(output.name(), input.position(), output.position(), true, chosen.name());
  if (given.remove_input) remove_input(given, source, output, shown);
  return done;
}

}  // namespace warppack::cli
