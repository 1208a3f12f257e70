#include "cli/container_headers.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "warppack/io/tensor_view.hpp"

namespace warppack::cli {
namespace {

constexpr std::string_view npy_start{"\x93NUMPY\x01\x00", 8};

template <class... Parts>
[[noreturn]] void refuse_array(const io::array_info& array, const Parts&... why) {
  throw error(error_kind::usage, quote(array.name), ' ', why...,
              "; use another output extension to get its raw bytes, or read it with Python");
}

io::container_type required(const std::optional<io::container_type>& type,
                            const io::array_info& array, const char* extension) {
  if (type) return *type;
  refuse_array(array, "is of ",
               array.element.empty() ? to_string(array.type) : array.element.substr(0, 80),
               ", which cannot be written as ", extension);
}

/// To the letter as NumPy writes it.
std::string npy_dictionary(const io::container_type& type, bool is_fortran) {
  return concat("{'descr': '", type.name, "', 'fortran_order': ", is_fortran ? "True" : "False",
                ", 'shape': (", join(type.extents, ", "), type.extents.size() == 1 ? "," : "",
                "), }");
}

template <class Size>
std::string after_its_size(const std::string& text) {
  std::string size(sizeof(Size), '\0');
  store_le(reinterpret_cast<std::byte*>(size.data()), static_cast<Size>(text.size()));
  return size + text;
}

/// Some releases of transformers refuse a file that does not name its format.
nlohmann::json safetensors_metadata(std::span<const std::string> texts) {
  const auto limit_depth = [](int depth, nlohmann::json::parse_event_t /*met*/,
                              const nlohmann::json& /*parsed*/) {
    if (depth <= int{io::max_container_items}) return true;
    throw error(error_kind::bad_data, "its metadata is nested too deeply");
  };
  nlohmann::json metadata{{"format", "pt"}};
  for (const std::string& text : texts) {
    const auto object = nlohmann::json::parse(text, limit_depth, false);
    if (!object.is_object()) continue;
    for (const auto& [key, value] : object.items()) {
      metadata[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return metadata;
}

}  // namespace

std::string npy_header(const io::array_info& array) {
  std::string text =
      npy_dictionary(required(io::npy_type_of(array), array, ".npy"), array.is_transposed);
  constexpr std::size_t alignment = 64;
  while ((npy_start.size() + sizeof(u16) + text.size() + 1) % alignment != 0) text += ' ';
  return concat(npy_start, after_its_size<u16>(text + '\n'));
}

std::string safetensors_header(std::span<const io::array_info> arrays,
                               std::span<const std::string> metadata) try {
  nlohmann::json tensors{{"__metadata__", safetensors_metadata(metadata)}};
  u64 end = 0;
  for (const io::array_info& array : arrays) {
    if (array.big_endian || array.is_transposed) {
      refuse_array(array,
                   "is big-endian or in Fortran order, which does not go into .safetensors "
                   "with --region or --salvage");
    }
    if (tensors.contains(array.name)) {
      refuse_array(array, "is a name that is taken in .safetensors");
    }
    const io::container_type type = required(io::tensor_type_of(array), array, ".safetensors");
    const u64 begin = std::exchange(end, end + io::tensor_view{array}.bytes());
    tensors[array.name] = {
        {"dtype", type.name}, {"shape", type.extents}, {"data_offsets", {begin, end}}};
  }
  std::string text = tensors.dump();
  while (text.size() % sizeof(u64) != 0) text += ' ';
  return after_its_size<u64>(text);
} catch (const nlohmann::json::type_error&) {
  throw error(error_kind::usage, "an array's name is not UTF-8, which .safetensors needs");
}

void require_described_by(std::string_view header, std::span<const io::array_info> arrays) {
  const bool is_npy = header.starts_with(npy_start.substr(0, 6));
  const auto tensors = nlohmann::json::parse(
      is_npy ? "" : header.substr(lesser(header.size(), sizeof(u64))), nullptr, false);
  const auto agrees = [&](const io::array_info& array) {
    const auto type = is_npy ? io::npy_type_of(array) : io::tensor_type_of(array);
    if (!type) return false;
    if (is_npy)
      return header.find(npy_dictionary(*type, array.is_transposed)) != std::string_view::npos;
    const auto own = tensors.find(array.name);
    return own != tensors.end() && own->is_object() &&
           own->value("dtype", nlohmann::json()) == type->name &&
           own->value("shape", nlohmann::json()) == nlohmann::json(type->extents);
  };
  for (const io::array_info& array : arrays) {
    if (!agrees(array))
      refuse_array(array, "has a type or shape that only its source's header gives");
  }
}

}  // namespace warppack::cli
