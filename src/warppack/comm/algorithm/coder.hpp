// Between values of one dtype and messages in one wire format.
#pragma once

#include "warppack/comm/communicator.hpp"
#include "warppack/comm/processors/processor.hpp"

namespace warppack::comm {

class coder {
 public:
  /// Throws a usage error if the format does not suit the dtype.
  coder(processor& worker, const arithmetic_table& table, dtype type, const wire_format& wire);

  dtype type() const { return type_; }
  const arithmetic_config& config() const { return config_; }
  /// What a `fold_job` takes its messages for, or `none` if it cannot read them.
  wire_type folds_as() const { return folds_as_; }
  /// Then a message is a `compress_result`, which tells its size, and a frame.
  bool has_frames() const { return frames_.has_value(); }
  /// Differs, but for chance, between coders whose messages mean different things.
  u64 hash() const;

  /// The size of a message, or with frames the most that it can be. A multiple of 16.
  u64 room(u64 count) const;

  /// The plugin that takes the place of `op`, or null. Throws if nothing can do it.
  const reduction_plugin* plugin_for(reduction op) const;
  /// Whether a fold from its messages to `result` should saturate.
  bool saturates(dtype result) const;

  /// Unless it folds, values of another dtype pass through `spare`.
  void encode(input values, u64 count, std::byte* message, std::byte* spare, feedback lost = {});
  void decode(std::span<const std::byte> message, output values, u64 count, std::byte* spare);

 private:
  const descriptor& described(u64 count);

  processor* worker_;
  const arithmetic_table* table_;
  dtype type_;
  wire_type folds_as_ = wire_type::none;
  arithmetic_config config_;
  const conversion_plugin* compress_ = nullptr;
  const conversion_plugin* decompress_ = nullptr;
  std::optional<compress_options> frames_;
  std::map<u64, descriptor> descriptors_;
};

}  // namespace warppack::comm
