#include "warppack/comm/algorithm/coder.hpp"

#include <bit>

namespace warppack::comm {
namespace {

constexpr u64 frame_at = sizeof(compress_result);

/// FNV-1a, which unlike `std::hash` is the same in every build.
u64 hash_of(std::string_view text) {
  u64 hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<u8>(letter)) * 0x100000001b3;
  return hash;
}

}  // namespace

coder::coder(processor& worker, const arithmetic_table& table, dtype type, const wire_format& wire)
    : worker_(&worker), table_(&table), type_(type) {
  if (const auto* frames = std::get_if<compress_options>(&wire)) {
    frames_ = *frames;
    described(1);
    // A lossless pipeline reduces as no format does.
    const arithmetic_config plain = table.find(type, wire_type::none);
    if (plain.reduce_in == precision::wide) config_.reductions = plain.reductions;
    return;
  }
  const auto narrow = std::get<wire_type>(wire);
  config_ = table.find(type, narrow);
  if (config_.compress == built_in) {
    folds_as_ = narrow == wire_type::none ? wire_of(type) : narrow;
  } else {
    compress_ = worker.usable(table.conversion(config_.compress), config_.compress);
    decompress_ = worker.usable(table.conversion(config_.decompress), config_.decompress);
  }
}

u64 coder::hash() const {
  std::string text = concat(config_.narrow_bytes, ' ', config_.block_elements, ' ',
                            static_cast<u32>(config_.reduce_in), ' ', config_.compress);
  for (const auto& [op, id] : config_.reductions) text += concat(' ', static_cast<u32>(op), id);
  if (frames_) {
    for (const pipeline& tree : descriptors_.at(1).pipelines()) text += to_string(tree);
    text +=
        concat(join(frames_->tile, "x"), frames_->checksums, frames_->column,
               static_cast<u32>(frames_->bound.kind), std::bit_cast<u64>(frames_->bound.amount));
  }
  return hash_of(text);
}

u64 coder::room(u64 count) const {
  if (count == 0) return 0;
  if (frames_) {
    return align_up<16>(frame_at + descriptor(type_, {count}, *frames_).max_compressed_size());
  }
  return align_up<16>(ceil_div<u64>(count, config_.block_elements) * config_.narrow_bytes);
}

const reduction_plugin* coder::plugin_for(reduction op) const {
  if (const auto found = config_.reductions.find(op); found != config_.reductions.end()) {
    if (frames_ && frames_->bound.kind != bound_kind::none) {
      throw error(error_kind::usage, "no bound can be kept through a reduction plugin");
    }
    return worker_->usable(table_->reducer(found->second), found->second);
  }
  if (op == reduction::custom || wire_of(type_) == wire_type::none ||
      (compress_ != nullptr && config_.reduce_in == precision::narrow)) {
    throw error(error_kind::usage, "this reduction of ", to_string(type_),
                " needs a plugin in the arithmetic configuration");
  }
  return nullptr;
}

bool coder::saturates(dtype result) const {
  return result == dtype::f16 && folds_as_ != wire_of(type_) &&
         (folds_as_ == wire_type::bf16 || folds_as_ >= wire_type::mxfp8);
}

const descriptor& coder::described(u64 count) {
  return descriptors_.try_emplace(count, type_, shape{count}, *frames_).first->second;
}

void coder::encode(input values, u64 count, std::byte* message, std::byte* spare, feedback lost) {
  if (count == 0) return;
  const auto* from = static_cast<const std::byte*>(values.data);
  const bool is_copy = folds_as_ == wire_of(values.type) && lost.residual == nullptr;
  if (folds_as_ != wire_type::none && !is_copy) {
    return worker_->fold({.from = from,
                          .from_type = wire_of(values.type),
                          .to = message,
                          .to_type = folds_as_,
                          .count = count,
                          .feedback = lost});
  }
  if (!frames_ && compress_ == nullptr) {
    return worker_->on().copy(message, from, count * size_of(values.type));
  }
  if (values.type != type_) {
    worker_->convert(values, {spare, type_}, count);
    from = spare;
  }
  if (!frames_) return worker_->run(*compress_, from, message, count);
  const descriptor& frame = described(count);
  worker_->compress(frame, from, {message + frame_at, frame.max_compressed_size()},
                    reinterpret_cast<compress_result*>(message));
}

void coder::decode(std::span<const std::byte> message, output values, u64 count, std::byte* spare) {
  if (count == 0) return;
  auto* const to = static_cast<std::byte*>(values.data);
  if (folds_as_ != wire_type::none && folds_as_ != wire_of(values.type)) {
    return worker_->fold({.from = message.data(),
                          .from_type = folds_as_,
                          .to = to,
                          .to_type = wire_of(values.type),
                          .count = count,
                          .saturates = saturates(values.type)});
  }
  if (!frames_ && decompress_ == nullptr) {
    return worker_->on().copy(to, message.data(), count * size_of(values.type));
  }
  std::byte* const own = values.type == type_ ? to : spare;
  if (frames_) {
    worker_->decompress(described(count), message.subspan(frame_at), own);
  } else {
    worker_->run(*decompress_, message.data(), own, count);
  }
  worker_->convert({own, type_}, values, count);
}

}  // namespace warppack::comm
