// The command line as values, and the commands.
#pragma once

#include <optional>
#include <string>

#include "warppack/io/file.hpp"
#include "warppack/io/wpk_records.hpp"
#include "warppack/warppack.hpp"

namespace warppack::cli {

struct options {
  std::string input;
  std::string output;
  std::string device = "auto";
  u32 threads = 0;
  bool force = false;
  bool quiet = false;
  bool json = false;
  bool remove_input = false;
  /// Only for a file of a folder: its share of the bytes that are still to be coded.
  std::optional<double> share_of_folder;

  std::optional<std::string> format;
  std::optional<std::string> type;
  std::optional<std::string> extents;
  std::optional<std::string> tile;
  std::string pipeline = "auto";
  std::optional<u32> level;  ///< As zstd counts them.
  bool no_checksums = false;

  // Each is a number, or for `bench` a list of them.
  std::optional<std::string> absolute;
  std::optional<std::string> relative;
  std::optional<std::string> pointwise;
  std::vector<std::string> fills;
  std::optional<std::string> huge;

  std::optional<std::string> name;
  std::optional<std::string> region;
  bool salvage = false;
  std::optional<std::string> against;
  /// Each but the first may be a difference from the one before it.
  std::vector<std::string> bases;
};

/// What the options say of the array to compress. Throws if they are wrong whatever the input.
struct array_request {
  dtype type = dtype::u8;
  bool big_endian = false;
  std::optional<shape> extents;
  std::string extents_from = "--shape";
  /// With the first of the bounds.
  compress_options coding;
  /// One at least, though its kind may be `none`.
  std::vector<error_bound> bounds;
  /// What pieces should hold whole; empty for the default tile.
  shape tile;

  /// `found` is the array, if the input says what it holds.
  explicit array_request(const options& given, const io::array_info* found = nullptr);

  bool is_lossy() const { return coding.bound.kind != bound_kind::none; }

  /// The shape of an input of `bytes` bytes. Throws if it cannot have that size.
  shape shape_for(u64 bytes) const;

 private:
  void take_pipeline_file(const options& given);
  void take_bounds(const options& given, const error_bound& otherwise, bool is_typed);
};

const char* preset_of_level(u32 level);

enum exit_status : u8 { done = 0, failed = 1, bad_usage = 2 };

using command = exit_status (*)(const options&, io::input_file&);

exit_status compress(const options& as_typed, io::input_file& input);
exit_status decompress(const options& given, io::input_file& input);
exit_status inspect(const options& given, io::input_file& input);
exit_status verify(const options& given, io::input_file& input);
exit_status benchmark(const options& given, io::input_file& input);

}  // namespace warppack::cli
