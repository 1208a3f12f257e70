// Decoding a whole file, for `decompress` and `verify`.
#pragma once

#include <functional>

#include "cli/device.hpp"
#include "cli/progress.hpp"
#include "warppack/io/wpk_reader.hpp"

namespace warppack::cli {

/// Gets the values in order. Nothing reaches it before it is verified.
struct value_sink {
  std::function<void(std::span<const std::byte>)> take;
  std::function<void(u64 bytes)> take_lost;
  /// Told the decoded size of a table's column. Without it, tables and arrays with nulls are
  /// refused, since raw bytes cannot stand for them.
  std::function<void(u64 bytes)> take_column = {};
  /// Told of each frame of an array, before its values come.
  std::function<void(const io::wpk_item&)> begin_frame = {};
  /// Told of each array and table as it is read, which may be before earlier values have come.
  std::function<void(const io::array_info&)> begin_array = {};
  /// Told of a difference whose base was not given. It is then checked, and its values mean
  /// nothing. Without this it is refused.
  std::function<void()> lacks_base = {};
};

/// Complains if `salvage`, and throws if not.
std::function<void(const std::string&)> damage_handler(bool salvage, progress& shown);

/// Makes a .wpk file end before an append that was not finished, and returns a sentence on that.
std::optional<std::string> pass_over_open_append(io::input_file& input);

/// With `salvage`, all damage goes to `shown`, and bad tiles reach the sink as zeros. Without it,
/// the first damage throws.
void restore(const options& given, io::input_file& input, device& chosen, bool salvage,
             progress& shown, const value_sink& sink);

}  // namespace warppack::cli
