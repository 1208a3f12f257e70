// A GGUF file is key-value pairs, a list of tensors, and then their values, aligned.
#include <algorithm>
#include <array>
#include <set>

#include "warppack/io/model_file.hpp"

namespace warppack::io {
namespace {

constexpr std::array<std::pair<u32, dtype>, 8> gguf_plain_types{{{0, dtype::f32},
                                                                 {1, dtype::f16},
                                                                 {24, dtype::i8},
                                                                 {25, dtype::i16},
                                                                 {26, dtype::i32},
                                                                 {27, dtype::i64},
                                                                 {28, dtype::f64},
                                                                 {30, dtype::bf16}}};

/// Each `values` values of a row take `bytes` bytes.
struct gguf_quantization {
  u32 id;
  std::string_view name;
  u64 values;
  u64 bytes;
};

constexpr std::array<gguf_quantization, 25> gguf_quantizations{{
    {2, "Q4_0", 32, 18},      {3, "Q4_1", 32, 20},      {6, "Q5_0", 32, 22},
    {7, "Q5_1", 32, 24},      {8, "Q8_0", 32, 34},      {10, "Q2_K", 256, 84},
    {11, "Q3_K", 256, 110},   {12, "Q4_K", 256, 144},   {13, "Q5_K", 256, 176},
    {14, "Q6_K", 256, 210},   {15, "Q8_K", 256, 292},   {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},  {18, "IQ3_XXS", 256, 98}, {19, "IQ1_S", 256, 50},
    {20, "IQ4_NL", 32, 18},   {21, "IQ3_S", 256, 110},  {22, "IQ2_S", 256, 82},
    {23, "IQ4_XS", 256, 136}, {29, "IQ1_M", 256, 56},   {34, "TQ1_0", 256, 54},
    {35, "TQ2_0", 256, 66},   {39, "MXFP4", 32, 17},    {40, "NVFP4", 64, 36},
    {41, "Q1_0", 128, 18},
}};

// The types of the pairs' values.
constexpr u32 gguf_u32 = 4;
constexpr u32 gguf_string = 8;
constexpr u32 gguf_array = 9;
constexpr std::array<u8, 13> gguf_value_bytes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

[[noreturn]] void refuse_gguf(std::string_view why) {
  throw error(error_kind::bad_data, "its GGUF header ", why);
}

std::string read_gguf_name(byte_cursor& header) {
  const u64 bytes = header.read<u64>();
  if (bytes > max_name_bytes) refuse_gguf("has a name that is too long");
  return std::string(header.take(bytes));
}

void skip_gguf_values(byte_cursor& header, u32 type, u64 count, u32 depth) {
  if (type >= gguf_value_bytes.size() || count > max_elements || depth > max_container_items) {
    refuse_gguf("has a malformed value");
  }
  if (type != gguf_string && type != gguf_array) return header.skip(count * gguf_value_bytes[type]);
  for (u64 i = 0; i < count; ++i) {
    if (type == gguf_string) {
      header.skip(header.read<u64>());
    } else {
      const u32 item_type = header.read<u32>();
      skip_gguf_values(header, item_type, header.read<u64>(), depth + 1);
    }
  }
}

/// Passes over the pairs.
u64 read_gguf_alignment(byte_cursor& header, u64 pairs) {
  u32 alignment = 32;
  for (u64 i = 0; i < pairs; ++i) {
    const bool is_alignment = read_gguf_name(header) == "general.alignment";
    if (const u32 type = header.read<u32>(); is_alignment && type == gguf_u32) {
      alignment = header.read<u32>();
    } else {
      skip_gguf_values(header, type, 1, 0);
    }
  }
  if (alignment == 0) refuse_gguf("has an alignment of 0");
  return alignment;
}

struct gguf_tensor {
  array_info array;  ///< It has no extents if its type is unknown.
  std::string quantization = {};
  u64 offset = 0;
};

/// A quantised tensor is bytes, in its own rows.
gguf_tensor read_gguf_tensor(byte_cursor& header) {
  gguf_tensor tensor{{.name = read_gguf_name(header), .extents = std::nullopt}};
  const u32 rank = header.read<u32>();
  if (rank > max_rank) refuse_gguf("has a tensor with too many axes");
  shape extents(rank);
  std::generate(extents.rbegin(), extents.rend(), [&] { return header.read<u64>(); });
  const u32 type = header.read<u32>();
  tensor.offset = header.read<u64>();
  if (!element_count(extents) || tensor.offset > max_elements) {
    refuse_gguf("has a tensor that is too large");
  }

  const auto* const plain =
      std::ranges::find(gguf_plain_types, type, &std::pair<u32, dtype>::first);
  const auto* const quantized = std::ranges::find(gguf_quantizations, type, &gguf_quantization::id);
  if (plain != gguf_plain_types.end()) {
    tensor.array.type = plain->second;
  } else if (quantized != gguf_quantizations.end()) {
    if (rank == 0 || extents.back() % quantized->values != 0) refuse_gguf("has a row that is cut");
    extents.back() = extents.back() / quantized->values * quantized->bytes;
    if (!element_count(extents)) refuse_gguf("has a tensor that is too large");
    tensor.quantization = quantized->name;
  } else {
    tensor.quantization = concat("type ", type);
    return tensor;
  }
  tensor.array.extents = extents;
  return tensor;
}

}  // namespace

bool starts_as_gguf(std::string_view start) {
  if (!start.starts_with("GGUF") || start.size() < 8) return false;
  return std::ranges::count(start.substr(4, 4), '\0') == 3;  // A version, in either byte order.
}

model_layout read_gguf(const byte_source& file) {
  byte_cursor header(file, 4);
  if (const u32 version = header.read<u32>(); version != 2 && version != 3) {
    refuse_gguf("is big-endian, or of another version than 2 or 3");
  }
  const u64 count = header.read<u64>();
  if (count > max_model_tensors) refuse_gguf("lists too many tensors");
  const u64 alignment = read_gguf_alignment(header, header.read<u64>());

  const u64 list_at = header.position();
  std::vector<gguf_tensor> listed;
  std::set<std::string> names;
  std::set<u64> offsets;
  while (listed.size() < count) {
    const gguf_tensor& own = listed.emplace_back(read_gguf_tensor(header));
    if (header.position() - list_at > max_container_header_bytes) refuse_gguf("is too large");
    if (!names.insert(own.array.name).second) refuse_gguf("has a name twice");
    offsets.insert(own.offset);
  }

  const u64 values_at = ceil_div(header.position(), alignment) * alignment;
  model_layout layout;
  for (gguf_tensor& own : listed) {
    const u64 begin = values_at + own.offset;
    if (!own.array.extents) {
      const auto next = offsets.upper_bound(own.offset);
      const u64 end = next == offsets.end() ? greater(file.size, begin) : values_at + *next;
      own.array.extents = shape{end - begin};
    }
    layout.tensors.push_back({tensor_view::of(own.array), layout.blocks.size(), own.quantization});
    layout.blocks.push_back({begin, own.array});
  }
  return layout;
}

}  // namespace warppack::io
