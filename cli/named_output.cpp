#include "cli/named_output.hpp"

#include <filesystem>
#include <utility>

#include "cli/container_headers.hpp"
#include "cli/foreign_files.hpp"
#include "warppack/builder/stage_types.hpp"
#include "warppack/io/checkpoint_manifest.hpp"
#include "warppack/io/lz4_frame.hpp"
#include "warppack/io/model_file.hpp"
#include "warppack/io/region_reader.hpp"

namespace warppack::cli {
namespace {

std::string read_source_header(io::record_reader& records, const io::stored_array& header) {
  std::string text;
  for (const io::directory::entry& listed : header.frames) {
    if (text.size() > io::max_container_header_bytes) break;
    const io::frame_start start = records.read_frame_start(listed, header.info, text.size());
    std::vector<std::byte> frame(listed.body_bytes());
    records.read_at(listed.body_offset(), frame);
    text.resize(text.size() + listed.detail);
    const auto room = std::as_writable_bytes(std::span(text)).last(listed.detail);
    check(cpu::try_decompress(start.described, frame, {room}, 1));
  }
  return text;
}

}  // namespace

std::string promised_format(const std::string& path) {
  const std::string extension = std::filesystem::path(path).extension();
  for (const char* known : {".npy", ".safetensors", ".lz4"}) {
    if (equal_in_any_case(extension, known)) return known;
  }
  return "";
}

bool starts_as(std::string_view extension, std::span<const std::byte> bytes) {
  const std::string_view start(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (extension == ".npy") return start.starts_with("\x93NUMPY");
  if (extension == ".lz4") return io::starts_as_lz4(bytes);
  if (start.size() <= sizeof(u64) || start[sizeof(u64)] != '{') return false;
  const std::string_view text = start.substr(sizeof(u64), load_le<u64>(bytes.data()));
  return text.starts_with("{}") || text.find("\"data_offsets\"") != std::string_view::npos ||
         text.find("\"__metadata__\"") != std::string_view::npos;
}

std::string format_to_compress_to(const options& given) {
  std::string promised = promised_format(given.output);
  for (const char* extension : {".wpk", ".gz", ".tgz", ".zst", ".tzst"}) {
    if (given.output.ends_with(extension)) promised = extension;
  }
  const std::string format = given.format.value_or(promised == ".lz4" ? "lz4" : "wpk");
  if (promised.empty() || promised == '.' + format) return format;
  throw error(error_kind::usage, given.output, ": it would be a .", format, " file, not ", promised,
              "; give it another name");
}

named_output::named_output(const options& given, io::input_file& input, io::output_file& output)
    : given_(&given), input_(&input), output_(&output), promised_(promised_format(output.name())) {
  if (promised_.empty()) return;
  if (given.name || given.region) {
    convert();
  } else if (given.output.empty()) {
    promised_.clear();  // The file that was compressed had this name, and comes back as it was.
  }
}

void named_output::start(std::span<const std::byte> first_values, bool is_lost) {
  if (promised_.empty() || starts_as(promised_, first_values)) return promised_.clear();
  try {
    convert();
  } catch (const error& failure) {
    // What salvage lost may be the header itself, and the arrays still go in their places.
    const bool is_blank = given_->salvage && failure.kind() == error_kind::bad_data &&
                          first_values.size() >= sizeof(u64) &&
                          load_le<u64>(first_values.data()) == 0;
    if (!(is_lost || is_blank) || failure.kind() == error_kind::io) throw;
    to_come_.clear();
  }
}

void named_output::convert() {
  const std::string extension = std::exchange(promised_, "");
  const auto refuse = [&](const auto&... why) {
    return error(error_kind::usage, output_->name(), ": cannot be a ", extension,
                 " file: ", why...);
  };
  if (extension == ".lz4") throw refuse("decompress first, and then use compress --format lz4");
  if (!input_->size()) throw refuse("its header needs an input that is not a pipe");
  io::input_file file = input_->from_start();
  if (const auto kind = foreign_kind(file)) throw refuse(*kind, " has no dtype or shape");
  io::record_reader records(file);
  const io::wpk_catalog catalog(records);
  const std::vector<const io::stored_array*> all = catalog.arrays();

  std::vector<io::array_info> arrays;
  if (given_->name || given_->region) {
    const io::stored_array& chosen = catalog.array(given_->name);
    chosen.require_type();
    arrays.push_back(chosen.info);
  } else {
    catalog.require_all_arrays();
    for (const io::stored_array* own : all) {
      if (own->info.name == io::manifest_name || io::model_kind_of(own->info)) {
        throw refuse(given_->salvage ? "salvage a model to a file of another name"
                                     : "the input is a model; pick one array with --name");
      }
      if (!own->info.is_framing) arrays.push_back(own->info);
      to_come_.push_back({own->info.bytes().value_or(0), own->info.is_framing});
    }
  }
  const bool is_npy = extension == ".npy";
  if (is_npy && arrays.size() != 1) {
    throw refuse("that holds one array, and the input has ", arrays.size(),
                 "; pick one with --name");
  }
  if (!all.empty() && io::is_source_header(all.front()->info)) {
    require_described_by(read_source_header(records, *all.front()), arrays);
  }
  if (given_->region) {
    arrays[0].extents = io::parse_region(*given_->region, arrays[0].extents.value()).extents();
  }
  const std::string header = is_npy ? npy_header(arrays[0]) : safetensors_header(arrays, {});
  output_->write(std::as_bytes(std::span(header)));
}

/// Calls `write` with the offset and size of each part of the next `bytes` that is kept.
template <class Write>
void named_output::leave_out_framing(u64 bytes, const Write& write) {
  u64 at = 0;
  while (at < bytes && !to_come_.empty()) {
    stretch& next = to_come_.front();
    const u64 count = lesser(next.bytes, bytes - at);
    if (!next.is_framing) write(at, count);
    at += count;
    next.bytes -= count;
    if (next.bytes == 0) to_come_.pop_front();
  }
  if (at < bytes) write(at, bytes - at);
}

void named_output::write(std::span<const std::byte> values) {
  start(values, false);
  leave_out_framing(values.size(),
                    [&](u64 at, u64 count) { output_->write(values.subspan(at, count)); });
}

void named_output::write_zeros(u64 bytes) {
  start({}, true);
  leave_out_framing(bytes, [&](u64 /*at*/, u64 count) { output_->write_zeros(count); });
}

void named_output::finish() { start({}, false); }

}  // namespace warppack::cli
