#include <memory>

#include "warppack/batch/cpu_coders.hpp"
#include "warppack/core/host_bytes.hpp"
#include "warppack/core/inflater.hpp"

namespace warppack::batch::cpu {
namespace {

class deflate_decoder {
 public:
  explicit deflate_decoder(inflater::wrapper around)
      : inflater_(around), has_members_(around == inflater::wrapper::gzip) {}

  verdict decode(const chunk& one) {
    using enum inflater::outcome;
    std::span input(one.input, one.size);
    std::span room(one.output, lesser<u64>(one.capacity, max_chunk_bytes));
    inflater_.reset();
    for (u64 size = 0;;) {
      // What exceeds the capacity is only counted.
      if (room.empty()) room = {spill_.get(), spill_bytes};
      const u64 room_before = room.size();
      const inflater::outcome outcome = inflater_.run(input, room);
      size += room_before - room.size();
      if (size > max_chunk_bytes) return {chunk_status::too_large};
      if (outcome == needs_room) continue;
      if (outcome == needs_dictionary) return {chunk_status::needs_dictionary};
      if (outcome == ended && input.empty()) return verdict::of_size(size);
      if (outcome != ended || !has_members_) return {};
      inflater_.reset();
    }
  }

 private:
  static constexpr u64 spill_bytes = 256 << 10;

  inflater inflater_;
  bool has_members_;
  host_bytes spill_ = make_host_bytes(spill_bytes);
};

}  // namespace

chunk_coder make_deflate_decoder(chunk_codec codec) {
  using enum inflater::wrapper;
  const auto around = codec == chunk_codec::gzip ? gzip : codec == chunk_codec::zlib ? zlib : none;
  return [decoder = std::make_shared<deflate_decoder>(around)](const chunk& one, chunk_task) {
    return decoder->decode(one);
  };
}

}  // namespace warppack::batch::cpu
