// A .safetensors file is the size of a JSON header, that header, and the tensors that it places.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "warppack/core/error.hpp"
#include "warppack/io/containers.hpp"

namespace warppack::io {
namespace {

constexpr u64 size_field_bytes = 8;

/// In the order of `dtype`.
constexpr std::array<std::string_view, dtype_count> tensor_type_names{
    "U8",  "I8",   "U16", "I16", "U32",     "I32",     "U64", "I64",
    "F16", "BF16", "F32", "F64", "F8_E4M3", "F8_E5M2", "BOOL"};

/// A tensor type that has no dtype: each `values` of its values are an element of `words` words.
struct tensor_element {
  std::string_view name;
  std::string_view element;
  dtype type = dtype::u8;
  u64 values = 1;
  u64 words = 1;
};

constexpr std::array<tensor_element, 7> tensor_elements{{
    {"C64", "complex64", dtype::f32, 1, 2},
    {"F8_E8M0", "float8_e8m0fnu"},
    {"F8_E4M3FNUZ", "float8_e4m3fnuz"},
    {"F8_E5M2FNUZ", "float8_e5m2fnuz"},
    {"F4", "float4_e2m1fn_x2", dtype::u8, 2},
    {"F6_E2M3", "float6_e2m3fn_x4", dtype::u8, 4, 3},
    {"F6_E3M2", "float6_e3m2fn_x4", dtype::u8, 4, 3},
}};

std::optional<tensor_element> find_tensor_type(std::string_view name) {
  if (const auto* plain = std::ranges::find(tensor_type_names, name);
      plain != tensor_type_names.end()) {
    return {{*plain, "", static_cast<dtype>(plain - tensor_type_names.begin())}};
  }
  const auto* const found = std::ranges::find(tensor_elements, name, &tensor_element::name);
  return found == tensor_elements.end() ? std::nullopt : std::optional(*found);
}

/// Flat if there are too many axes, or if rows end within an element. Nothing if it is too large.
std::optional<shape> stored_extents(shape extents, const tensor_element& kind) {
  const bool has_whole_rows = (extents.empty() ? 1 : extents.back()) % kind.values == 0;
  if (!has_whole_rows || extents.size() + (kind.words > 1 ? 1 : 0) > max_rank) {
    u64 count = 1;
    for (const u64 extent : extents) {
      const auto product = element_count({count, extent});
      if (!product) return std::nullopt;
      count = *product;
    }
    extents = {count};
  }
  if (!extents.empty()) extents.back() /= kind.values;
  if (kind.words > 1) extents.push_back(kind.words);
  return element_count(extents) ? std::optional(extents) : std::nullopt;
}

/// The format has no signature, so this goes by what only it has. Its size is never text.
bool starts_as_safetensors(input_file& file) {
  const auto bytes = file.peek(2 * std::size_t{max_name_bytes});
  const std::string_view start(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (start.size() <= size_field_bytes || start[size_field_bytes] != '{') return false;
  const auto is_text = [](char letter) { return letter >= '\t'; };
  return !std::ranges::all_of(start.substr(0, size_field_bytes), is_text) &&
         (start.find("\"data_offsets\"") != std::string_view::npos ||
          start.find("\"__metadata__\"") != std::string_view::npos);
}

struct placed_tensor {
  u64 begin;
  u64 end;
  array_info array;
};

std::vector<u64> counts_in(const nlohmann::json& tensor, const char* key) {
  const nlohmann::json& list = tensor.at(key);
  const auto is_count = [](const nlohmann::json& item) { return item.is_number_unsigned(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count)) {
    throw std::invalid_argument(concat("its ", key, " is no list of counts"));
  }
  return list.get<std::vector<u64>>();
}

[[noreturn]] void refuse_tensor(const std::string& name, const char* why) {
  throw error(error_kind::bad_data, "its tensor ", quote(name.substr(0, 200)),
              " is malformed: ", why);
}

/// A dtype that warppack does not know is taken as bytes.
placed_tensor read_tensor(const std::string& name, const nlohmann::json& tensor) try {
  const std::vector<u64> offsets = counts_in(tensor, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] > max_elements) {
    throw std::invalid_argument("its data_offsets are no range");
  }
  if (name.size() > max_name_bytes) throw std::invalid_argument("its name is too long");
  const u64 bytes = offsets[1] - offsets[0];
  placed_tensor found{offsets[0], offsets[1], {.name = name, .extents = shape{bytes}}};
  const auto kind = find_tensor_type(tensor.at("dtype").get<std::string>());
  if (!kind) return found;

  const shape extents = counts_in(tensor, "shape");
  found.array.type = kind->type;
  found.array.element = kind->element;
  found.array.extents = stored_extents(extents, *kind);
  if (found.array.bytes() != bytes) {
    throw std::invalid_argument(
        concat(to_string(extents), " of ", kind->name, " is not ", bytes, " bytes"));
  }
  return found;
} catch (const std::exception& failure) {
  refuse_tensor(name, failure.what());
}

/// Each tensor is taken as soon as it is parsed and then dropped from the JSON tree, which keeps
/// time and memory in proportion to the text.
std::vector<placed_tensor> read_tensors(std::string_view text) {
  using event = nlohmann::json::parse_event_t;
  std::vector<placed_tensor> tensors;
  std::string name;
  u32 items = 0;
  const auto keeps = [&](int depth, event met, const nlohmann::json& parsed) {
    if (depth == 0) return true;
    if (depth > int{max_container_items}) {
      throw error(error_kind::bad_data, "its safetensors header is nested too deeply");
    }
    if (depth == 1 && met == event::key) {
      name = parsed.get<std::string>();
      items = 0;
    }
    if (name == "__metadata__") return false;
    if (++items > max_container_items) refuse_tensor(name, "it has too many keys or axes");
    const bool ends = met == event::value || met == event::object_end || met == event::array_end;
    if (depth > 1 || !ends) return true;
    tensors.push_back(read_tensor(name, parsed));
    return false;
  };
  if (!nlohmann::json::parse(text, keeps, false).is_object()) {
    throw error(error_kind::bad_data, "its safetensors header is not JSON");
  }
  return tensors;
}

}  // namespace

std::optional<container_type> tensor_type_of(const array_info& array) {
  shape extents = array.extents.value_or(shape{});
  if (array.element.empty()) {
    return container_type{std::string(tensor_type_names.at(static_cast<u8>(array.type))), extents};
  }
  const auto* const kind =
      std::ranges::find(tensor_elements, array.element, &tensor_element::element);
  if (kind == tensor_elements.end()) return std::nullopt;
  if (kind->words > 1) {
    if (extents.empty() || extents.back() != kind->words) return std::nullopt;
    extents.pop_back();
  }
  if (kind->values > 1) {
    if (extents.empty()) return std::nullopt;
    extents.back() *= kind->values;
  }
  return container_type{std::string(kind->name), extents};
}

std::optional<container> read_safetensors(input_file& file) {
  if (!starts_as_safetensors(file)) return std::nullopt;
  const u64 text_bytes = load_le<u64>(file.peek(size_field_bytes).data());
  const u64 data_at = greater(text_bytes, text_bytes + size_field_bytes);
  const auto text = peek_header(file, data_at, "safetensors").substr(size_field_bytes);
  std::vector<placed_tensor> tensors = read_tensors(text);
  std::ranges::sort(tensors, {}, [](const placed_tensor& own) {
    return std::tie(own.begin, own.end, own.array.name);
  });
  container found{container_kind::safetensors, {framing_part("(header)", data_at)}};
  u64 end = 0;
  for (const placed_tensor& own : tensors) {
    if (own.begin < end) {
      throw error(error_kind::bad_data, "its tensor ", quote(own.array.name), " overlaps another");
    }
    if (own.begin > end) found.parts.push_back(framing_part("(gap)", own.begin - end));
    found.parts.push_back(own.array);
    end = own.end;
  }
  return found;
}

}  // namespace warppack::io
