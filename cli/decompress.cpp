#include <filesystem>

#include "cli/named_output.hpp"
#include "cli/region.hpp"

namespace warppack::cli {
namespace {

std::string restored_path(const options& given) {
  if (!given.output.empty()) return given.output;
  if (given.input == "-") return "-";
  std::filesystem::path path(given.input);
  if (path.extension() != ".wpk" && path.extension() != ".lz4") {
    throw error(error_kind::usage, given.input,
                " does not end in .wpk or .lz4, so name the output with -o");
  }
  return path.replace_extension().string();
}

}  // namespace

exit_status decompress(const options& given, io::input_file& input) {
  const device chosen(given);
  io::output_file output(restored_path(given), given.force, &input);
  progress shown(given, input);
  named_output formatted(given, input, output);
  const value_sink sink{[&](std::span<const std::byte> values) { formatted.write(values); },
                        [&](u64 bytes) { formatted.write_zeros(bytes); }};
  u64 bytes_read = 0;
  try {
    if (given.region) {
      bytes_read = restore_region(given, input, chosen, shown, sink);
    } else {
      restore(given, input, chosen, given.salvage, shown, sink);
      bytes_read = input.position();
    }
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data) throw;
    const bool escaped = output.is_direct() && output.position() != 0;
    throw error(failure.kind(), failure.what(), "; ",
                escaped ? concat("only the first ", output.position(), " bytes were written")
                        : "nothing was written");
  }
  formatted.finish();
  const bool whole = shown.complaints() == 0;
  shown.finish(concat(output.name(), whole ? "" : " (salvaged, with the damage above)"),
               output.position(), bytes_read, false, chosen.name());
  return whole ? done : failed;
}

}  // namespace warppack::cli
