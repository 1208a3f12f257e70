#include <array>
#include <filesystem>

#include "cli/bounds.hpp"
#include "cli/in_order.hpp"
#include "cli/lz4_files.hpp"
#include "warppack/io/pieces.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::cli {
namespace {

struct piece {
  std::unique_ptr<workbench> bench;
  shape extents;
  std::span<const std::byte> values;
  u64 input_end = 0;
  std::optional<descriptor> described;
  std::span<const std::byte> frame;
  value_range range;
};

/// Reads the input piece by piece, and checks that it is as long as it should be.
class piece_reader {
 public:
  piece_reader(io::input_file& input, const array_request& request)
      : input_(&input),
        request_(&request),
        array_{"", request.type, input.size() ? request.shape_for(*input.size()) : request.extents},
        cutter_(request.type, array_.extents.value_or(shape{max_elements}), request.tile) {}

  const io::array_info& array() const { return array_; }

  bool is_one_piece() const { return array_.extents == cutter_.piece_at(0); }

  bool read(piece& next) {
    const u64 position = input_->position();
    if (input_->peek(1).empty() || position == array_.bytes()) {
      finish();
      return false;
    }
    const u32 element_bytes = size_of(array_.type);
    next.extents = cutter_.piece_at(position / element_bytes);
    const auto room =
        next.bench->input.room(element_count(next.extents).value_or(0) * element_bytes);
    next.values = room.first(input_->read(room));
    next.input_end = input_->position();
    if (next.values.size() < room.size()) {
      finish();
      next.extents = {next.values.size() / element_bytes};
    }
    return true;
  }

 private:
  /// Throws unless the input has ended, at a size that suits the array.
  void finish() {
    const bool ended = input_->peek(1).empty();
    if (input_->size() && (!ended || input_->position() != input_->size())) {
      throw error(error_kind::bad_data, "the file changed size while it was read");
    }
    if (!ended) {
      throw error(error_kind::bad_data, "the input is longer than ", request_->extents_from, ' ',
                  to_string(array_.extents.value_or(shape{})), " of ", to_string(array_.type), " (",
                  input_->position(), " bytes)");
    }
    request_->shape_for(input_->position());
  }

  io::input_file* input_;
  const array_request* request_;
  io::array_info array_;
  io::piece_cutter cutter_;
};

std::string output_path(const options& given) {
  if (!given.output.empty()) return given.output;
  return given.input == "-" ? "-" : concat(given.input, '.', given.format);
}

void compress_wpk(const options& given, const array_request& request, io::input_file& input,
                  io::output_file& output, const device& chosen, progress& shown) {
  piece_reader reader(input, request);
  compress_options coding = request.coding;
  const bool is_relative = coding.bound.kind == bound_kind::relative;
  // A frame finds its own range where it is coded, but several must all be told the file's.
  if (is_relative && input.size() && !reader.is_one_piece()) {
    coding.bound.range = range_of_file(input, request.type, coding.bound, chosen.threads());
  }
  const bool reports = request.is_lossy() && !given.quiet;
  recorded_bound kept;
  value_range range;

  std::array<piece, slot_count> pieces;
  for (piece& slot : pieces) slot.bench = chosen.make_workbench();
  io::wpk_writer writer(output);
  io::array_info array = reader.array();
  array.name = given.input == "-" ? "data" : std::filesystem::path(given.input).stem().string();
  writer.begin_array(array);
  run_in_order({
      .read = [&](u32 slot) { return reader.read(pieces[slot]); },
      .code =
          [&](u32 slot) {
            piece& own = pieces[slot];
            const descriptor& described = own.described.emplace(request.type, own.extents, coding);
            own.frame = own.bench->compress(described, own.values);
            if (reports && !is_relative)
              own.range = find_range(request.type, {own.values}, coding.bound, 1);
          },
      .write =
          [&](u32 slot) {
            writer.add_frame(pieces[slot].described.value(), pieces[slot].frame);
            shown.advance_to(pieces[slot].input_end);
            if (!reports) return;
            kept = read_bound(pieces[slot].frame);
            range.include(is_relative ? kept.range : pieces[slot].range);
          },
  });
  writer.finish();
  if (kept.kind != bound_kind::none) shown.note(concat(input.name(), ": ", describe(kept, range)));
}

}  // namespace

exit_status compress(const options& given, io::input_file& input) {
  const bool as_lz4 = given.format == "lz4";
  if (as_lz4 && (given.extents || given.tile || given.pipeline != "auto" || given.no_checksums)) {
    throw error(error_kind::usage,
                "--format lz4 takes no --shape, --tile, --pipeline or --no-checksums");
  }
  if (as_lz4 && (given.absolute || given.relative || given.pointwise)) {
    throw error(error_kind::usage, "--format lz4 loses nothing, so it takes no bound");
  }
  const array_request request(given);
  if (request.bounds.size() > 1) {
    throw error(error_kind::usage, "compress takes one bound; only bench sweeps a list");
  }
  if (request.is_lossy()) refuse_containers(input);
  if (request.coding.bound.kind == bound_kind::relative) require_known_range(input);
  if (input.size() && !as_lz4) request.shape_for(*input.size());
  const device chosen(given);
  io::output_file output(output_path(given), given.force, &input);
  if (output.is_terminal() && !given.force) {
    throw error(error_kind::usage,
                "compressed bytes do not go to a terminal; use -o, a pipe, or -f");
  }

  progress shown(given, input);
  if (as_lz4) {
    compress_lz4(input, output, std::min(size_of(request.type), 4U), chosen, shown);
  } else {
    compress_wpk(given, request, input, output, chosen, shown);
  }
  output.commit();
  shown.finish(output.name(), input.position(), output.position(), true, chosen.name());
  return done;
}

}  // namespace warppack::cli
