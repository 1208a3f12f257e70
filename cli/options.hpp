// The command line as values, and the commands.
#pragma once

#include <optional>
#include <string>

#include "warppack/io/file.hpp"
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

  std::string format = "wpk";
  std::string type = "u8";
  std::optional<std::string> extents;
  std::optional<std::string> tile;
  std::string pipeline = "auto";
  bool no_checksums = false;

  std::optional<std::string> name;
  bool salvage = false;
  std::optional<std::string> against;
};

/// What the options say of the array to compress. Throws if they are wrong whatever the input.
struct array_request {
  dtype type;
  std::optional<shape> extents;
  compress_options coding;

  explicit array_request(const options& given);

  /// The shape of an input of `bytes` bytes. Throws if it cannot have that size.
  shape shape_for(u64 bytes) const;
};

enum exit_status : u8 { done = 0, failed = 1, bad_usage = 2 };

exit_status compress(const options& given, io::input_file& input);
exit_status decompress(const options& given, io::input_file& input);
exit_status inspect(const options& given, io::input_file& input);
exit_status verify(const options& given, io::input_file& input);
exit_status benchmark(const options& given, io::input_file& input);

}  // namespace warppack::cli
