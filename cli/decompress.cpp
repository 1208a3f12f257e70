#include "cli/bases.hpp"
#include "cli/foreign_files.hpp"
#include "cli/inputs.hpp"
#include "cli/named_output.hpp"
#include "cli/region.hpp"
#include "cli/safetensors_output.hpp"
#include "cli/salvage_tables.hpp"
#include "warppack/io/checkpoint_manifest.hpp"
#include "warppack/io/wpk_catalog.hpp"

namespace warppack::cli {
namespace {

void refuse_sharded(const io::input_file& input, std::span<const std::byte> manifest) {
  if (const auto listed = io::checkpoint_manifest::parse(manifest);
      listed && !listed->shards.empty()) {
    throw error(error_kind::usage, input.name(), ": it only lists the shards of a checkpoint; ",
                "name the output .safetensors, or read it with warppack.torch");
  }
}

/// A raw file cannot tell where one array ends and the next begins.
void refuse_to_drop_names(const io::input_file& input, bool is_converted_model) {
  io::input_file file = input.from_start();
  if (!file.size() || foreign_kind(file)) return;
  const io::record_reader records(file);
  const io::wpk_catalog catalog(records);
  const auto arrays = catalog.arrays();
  if (!is_converted_model && catalog.metadata(records).empty() &&
      (arrays.size() < 2 || arrays[0]->info.is_framing))
    return;
  throw error(error_kind::io, input.name(),
              ": not removed, because the output may lack its array names or metadata");
}

/// Writes the values in the file's order. Returns how many bytes it read.
u64 restore_to(const options& given, io::input_file& input, io::output_file& output, device& chosen,
               progress& shown) {
  named_output formatted(given, input, output);
  bool is_manifest = false;
  const value_sink sink{
      .take =
          [&](std::span<const std::byte> values) {
            if (is_manifest && !given.name) refuse_sharded(input, values);
            formatted.write(values);
          },
      .take_lost = [&](u64 bytes) { formatted.write_zeros(bytes); },
      .begin_frame =
          [&](const io::wpk_item& item) { is_manifest = item.array.name == io::manifest_name; }};
  u64 bytes_read = 0;
  if (given.region) {
    bytes_read = restore_region(given, input, chosen, shown, sink);
  } else {
    restore(given, input, chosen, given.salvage, shown, sink);
    bytes_read = input.position();
  }
  formatted.finish();
  return bytes_read;
}

}  // namespace

exit_status decompress(const options& given, io::input_file& input) {
  if (given.remove_input && (given.name || given.region || given.salvage)) {
    throw error(error_kind::usage,
                "--rm needs all of the input restored, so it cannot be used with ",
                "--name, --region or --salvage");
  }
  // Replacing the base itself brings it up to date.
  if (const auto base = open_base(given)) base->refuse_replacing(output_path(given, false), 1);
  device chosen(given);
  io::output_file output(output_path(given, false), given.force, &input);
  progress shown(given, input);
  const auto tail = given.salvage ? std::nullopt : pass_over_open_append(input);
  if (tail && given.remove_input)
    throw error(error_kind::bad_data, *tail, "; --rm would lose them");
  if (tail) shown.note(concat(input.name(), ": ", *tail));
  std::optional<conversion> converted;
  u64 bytes_read = 0;
  std::optional<u64> table_bytes;
  try {
    converted = convert_to_safetensors(given, input, output, chosen, shown);
    if (converted) {
      bytes_read = converted->bytes_read;
    } else if (salvages_tables(given, input)) {
      table_bytes = salvage_tables(given, input, output, chosen, shown);
      bytes_read = input.position();
    } else {
      bytes_read = restore_to(given, input, output, chosen, shown);
    }
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data) throw;
    const bool escaped = output.is_direct() && output.position() != 0;
    throw error(failure.kind(), failure.what(), "; ",
                escaped ? concat("only the first ", output.position(), " bytes were written")
                        : "nothing was written");
  }
  output.commit();
  const bool whole = shown.complaints() == 0;
  shown.finish(
      concat(output.name(), whole || !given.salvage ? "" : " (salvaged, with the damage above)"),
      table_bytes.value_or(output.position()), bytes_read, false, chosen.name());
  if (given.remove_input) {
    if (!whole)
      throw error(error_kind::bad_data, "not removed, because part of it was not decompressed");
    refuse_to_drop_names(input, converted && converted->is_of_model);
    remove_input(given, input, output, shown);
  }
  return whole ? done : failed;
}

}  // namespace warppack::cli
