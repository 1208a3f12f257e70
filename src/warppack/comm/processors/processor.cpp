#include "warppack/comm/processors/processor.hpp"

#include "warppack/comm/fold/fold.hpp"
#include "warppack/core/rounding.hpp"

namespace warppack::comm {
namespace {

/// A thread has two consecutive blocks.
template <bool Whole>
struct thread_lanes {
  static constexpr u32 block_quads = codecs::mx::block_elements / 4;
  static constexpr u32 quads = 2 * block_quads;
  static constexpr bool is_whole = Whole;

  u64 start;
  u32 left = 0;
  u32 padding = 0;

  static u32 offset(u32 q) { return 4 * q; }

  template <class T>
  static T read(const void* from) {
    return load_le<T>(static_cast<const std::byte*>(from));
  }

  template <class T>
  static void write(void* to, const T& value) {
    store_le(static_cast<std::byte*>(to), value);
  }

  static void share_peaks(u32* /*peaks*/) {}
  static void raise(u64* word, u64 value) { *word = greater(*word, value); }
};

template <class Real>
void fold_on_thread(const fold_job& job) {
  constexpr u32 each = 4 * thread_lanes<true>::quads;
  const auto left = static_cast<u32>(job.count % each);
  for (u64 start = 0; start < job.count - left; start += each) {
    folder<Real, thread_lanes<true>, true>::run(job, {start});
  }
  if (left == 0) return;
  const u32 padding = align_up<codecs::mx::block_elements>(left) - left;
  folder<Real, thread_lanes<false>, true>::run(job, {job.count - left, left, padding});
}

}  // namespace

processor::processor()
    : processor(std::make_unique<cpu_executor>(1), std::make_shared<reports>()) {}

processor::processor(std::unique_ptr<executor> on, std::shared_ptr<reports> place)
    : on_(std::move(on)), noted_(std::move(place)), outcome_(on_->allocate<status>(1)) {}

void processor::convert(input from, output to, u64 count) {
  const auto* const source = static_cast<const std::byte*>(from.data);
  auto* const result = static_cast<std::byte*>(to.data);
  if (from.type != to.type) {
    fold({source, wire_of(from.type), result, wire_of(to.type), count});
  } else if (source != result && count != 0) {
    on_->copy(result, source, count * size_of(to.type));
  }
}

void processor::fill_if(const u32* condition, std::span<std::byte> to, std::byte value) {
  if (*condition != 0) on_->fill(to.data(), static_cast<u8>(value), to.size());
}

void processor::fetch(void* to, const std::byte* from, u64 bytes) const {
  on_->copy(to, from, bytes);
  on_->wait();
}

void processor::fold(const fold_job& job) {
  const rounding_to_nearest rounding;
  if (is_integer(job.from_type)) return fold_on_thread<i64>(job);
  if (job.works_in_double()) return fold_on_thread<double>(job);
  fold_on_thread<float>(job);
}

void processor::compress(const descriptor& described, const std::byte* values,
                         std::span<std::byte> frame, compress_result* result) {
  on_->encode_async(described, {{values, described.uncompressed_size()}}, frame, result,
                    workspace_);
}

void processor::decompress(const descriptor& described, std::span<const std::byte> frame,
                           std::byte* values) {
  on_->decode_async({described, frame, {{values, described.uncompressed_size()}}}, outcome_.data(),
                    workspace_);
  note_fault(outcome_.data());
}

void processor::note_fault(const status* outcome) {
  if (noted_->fault.ok()) noted_->fault = *outcome;
}

}  // namespace warppack::comm
