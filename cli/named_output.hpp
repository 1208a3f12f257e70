// An output's extension is a promise: `-o x.npy`, `x.safetensors` and `x.lz4` get that format.
#pragma once

#include <deque>

#include "cli/options.hpp"

namespace warppack::cli {

/// The extension, or nothing if the name promises no format.
std::string promised_format(const std::string& path);
/// Whether a file that starts with these bytes is of a format that a name can promise.
bool starts_as(std::string_view extension, std::span<const std::byte> bytes);

/// "wpk" or "lz4". Throws a usage error if the output's name promises something else.
std::string format_to_compress_to(const options& given);

/// Takes what `decompress` restores. If that is not already the format that the output's name
/// promises, it adds a header, or else throws a usage error before it writes anything.
class named_output {
 public:
  named_output(const options& given, io::input_file& input, io::output_file& output);

  void write(std::span<const std::byte> values);
  void write_zeros(u64 bytes);
  void finish();

 private:
  struct stretch {
    u64 bytes;
    bool is_framing;
  };

  void start(std::span<const std::byte> first_values, bool is_lost);
  void convert();
  template <class Write>
  void leave_out_framing(u64 bytes, const Write& write);

  const options* given_;
  io::input_file* input_;
  io::output_file* output_;
  std::string promised_;         ///< The extension, until the output has started.
  std::deque<stretch> to_come_;  ///< Empty unless it converts a whole file.
};

}  // namespace warppack::cli
