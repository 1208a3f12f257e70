#include "warppack/codegen/descriptor.hpp"

#include "warppack/core/error.hpp"

namespace warppack::codegen {
namespace {

constexpr u64 warp_size = 32;

template <class... Parts>
void require(bool holds, const Parts&... message) {
  if (!holds) throw error(error_kind::usage, message...);
}

bool is_identifier(std::string_view name) {
  constexpr std::string_view letters =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && name.find_first_not_of(letters) == std::string_view::npos &&
         name.front() > '9';
}

const char* name_of(algorithm chosen) { return chosen == algorithm::lz4 ? "lz4" : "ans"; }

const char* name_of(direction chosen) {
  return chosen == direction::compress ? "compress" : "decompress";
}

}  // namespace

void descriptor::choices::check() const {
  require(algorithm.has_value(), "the descriptor has no algorithm");
  require(direction.has_value(), "the descriptor has no direction");
  require(type.has_value(), "the descriptor has no data type");
  require(sm.has_value(), "the descriptor has no SM");
  require(execution.has_value(), "the descriptor has no execution");
  require(max_chunk_bytes || direction == direction::decompress,
          "a compressor needs a maximum chunk size");
  require(device::takes(*algorithm, *type),
          algorithm == algorithm::lz4 ? "LZ4 takes u8, u16 or u32" : "ANS takes u8 or a float type",
          ", not ", to_string(*type));
  if (execution == execution::block) {
    require(dimensions || warps, "block execution needs the block's dimensions or its warps");
  } else {
    require(!dimensions && !warps, "warp execution takes no block dimensions or block warps");
  }
}

u32 descriptor::choices::chunk_limit() const {
  return static_cast<u32>(max_chunk_bytes.value_or(batch::max_chunk_bytes));
}

block_warps descriptor::choices::callers() const {
  if (!dimensions) return warps.value_or(block_warps{1});
  const auto [x, y, z] = *dimensions;
  return {x * y * z / warp_size, x * y * z % warp_size == 0};
}

device::needs descriptor::choices::needs() const {
  return {*algorithm, *direction, *type, chunk_limit(), static_cast<u32>(callers().count)};
}

template <class Field, class Value>
descriptor& descriptor::set(Field choices::* field, Value value) {
  const std::scoped_lock lock(mutex_);
  require(!is_locked_, "the descriptor was locked by its first query; make another");
  choices changed = chosen_;
  changed.*field = std::move(value);
  require(!changed.dimensions || !changed.warps,
          "a block is given by its dimensions or by its warps, not both");
  chosen_ = std::move(changed);
  return *this;
}

const descriptor::choices& descriptor::locked() const {
  const std::scoped_lock lock(mutex_);
  chosen_.check();
  is_locked_ = true;
  return chosen_;
}

descriptor& descriptor::set_algorithm(algorithm chosen) {
  require(chosen <= algorithm::ans, "the algorithm is LZ4 or ANS");
  return set(&choices::algorithm, chosen);
}

descriptor& descriptor::set_direction(direction chosen) {
  require(chosen <= direction::decompress, "the direction is compress or decompress");
  return set(&choices::direction, chosen);
}

descriptor& descriptor::set_type(dtype chosen) {
  require(device::takes(algorithm::lz4, chosen) || device::takes(algorithm::ans, chosen),
          "the data type is u8, u16, u32 or a float type");
  return set(&choices::type, chosen);
}

descriptor& descriptor::set_sm(u64 sm) { return set(&choices::sm, checked_sm(sm)); }

descriptor& descriptor::set_execution(execution chosen) {
  require(chosen <= execution::block, "the execution is warp or block");
  return set(&choices::execution, chosen);
}

descriptor& descriptor::set_max_chunk_bytes(u64 bytes) {
  require(bytes >= 1 && bytes <= batch::max_chunk_bytes,
          "the maximum chunk size is 1 byte to 16 MiB, not ", bytes);
  return set(&choices::max_chunk_bytes, bytes);
}

descriptor& descriptor::set_block_dimensions(block_dimensions chosen) {
  constexpr u64 most = device::max_block_threads;
  const auto [x, y, z] = chosen;
  require(x <= most && y <= most && z <= device::max_block_depth && x * y * z >= warp_size &&
              x * y * z <= most,
          "a block has 32 to 1024 threads, and at most 64 along z, not ", join(chosen, " x "));
  return set(&choices::dimensions, chosen);
}

descriptor& descriptor::set_block_warps(block_warps chosen) {
  require(chosen.count >= 1 && chosen.count <= device::max_block_threads / warp_size,
          "a block has 1 to 32 warps, not ", chosen.count);
  return set(&choices::warps, chosen);
}

descriptor& descriptor::set_symbol(std::string name) {
  require(is_identifier(name), "the symbol ", quote(name), " is not a C identifier");
  return set(&choices::symbol, std::move(name));
}

descriptor& descriptor::set_signature(signature chosen) {
  require(chosen <= signature::checked, "the signature is trusting or checked");
  return set(&choices::signature, chosen);
}

u32 descriptor::shared_bytes() const { return locked().needs().shared_bytes(); }
u32 descriptor::global_bytes() const { return locked().needs().global_bytes; }
u32 descriptor::shared_alignment() const { return locked().needs().scratch_alignment; }
u32 descriptor::global_alignment() const { return locked().needs().scratch_alignment; }
u32 descriptor::input_alignment() const { return locked().needs().chunk_alignment; }
u32 descriptor::output_alignment() const { return locked().needs().chunk_alignment; }
u32 descriptor::sm() const { return *locked().sm; }

u32 descriptor::max_compressed_bytes() const {
  require(locked().direction == direction::compress,
          "only a compressor has a maximum compressed size");
  return locked().needs().max_compressed_bytes;
}

block_dimensions descriptor::dimensions() const {
  require(locked().dimensions.has_value(), "the block's dimensions were not set");
  return *locked().dimensions;
}

block_warps descriptor::warps() const {
  require(locked().execution == execution::block, "warp execution has no block warps");
  return locked().callers();
}

std::string descriptor::symbol() const {
  const choices& own = locked();
  if (own.symbol) return *own.symbol + (own.signature ? "" : "_checked");
  std::string callers = "warp";
  if (own.dimensions) callers = "block_" + join(*own.dimensions, "x");
  if (own.warps) callers = concat("warps_", own.warps->count, own.warps->complete ? "" : "_plus");
  return concat("warppack_", name_of(*own.algorithm), '_', name_of(*own.direction), '_',
                to_string(*own.type), '_', own.chunk_limit(), '_', callers,
                own.is_checked() ? "_checked" : "");
}

std::string descriptor::codec_type() const {
  const choices& own = locked();
  std::string callers = "warp";
  if (own.dimensions) callers = concat("block<", join(*own.dimensions, ", "), '>');
  if (own.warps) {
    callers = concat("block_warps<", own.warps->count, own.warps->complete ? ">" : ", false>");
  }
  return concat("warppack::device::", name_of(*own.direction),
                "or<warppack::device::algorithm::", name_of(*own.algorithm),
                ", warppack::dtype::", to_string(*own.type), ", ", own.chunk_limit(),
                ", warppack::device::", callers, '>');
}

std::string descriptor::source() const {
  const bool is_checked = locked().is_checked();
  const char* const parameters =
      is_checked ? "const void* input, void* output, size_t input_size, size_t capacity"
                 : "void* input, void* output, size_t* input_size";
  return concat(
      "#include \"warppack/device/linkable.cuh\"\n"
      "extern \"C\" __device__ ",
      is_checked ? "int " : "void ", symbol(), '(', parameters,
      ", size_t* output_size, unsigned char* shared, unsigned char* global) {\n"
      "  return warppack::device::",
      is_checked ? "call_checked<" : "call_trusting<", codec_type(),
      ">(input, output, input_size, ", is_checked ? "capacity, " : "",
      "output_size, shared, global);\n}\n");
}

}  // namespace warppack::codegen
