#include "warppack/io/torch_tensor.hpp"

#include <algorithm>
#include <array>

namespace warppack::io {
namespace {

/// PyTorch's own limit.
constexpr std::size_t max_torch_rank = 64;

struct torch_type {
  std::string_view name;     ///< Empty for what only a quantised tensor has.
  std::string_view storage;  ///< The class. Newer types have none, and use untyped storage.
  dtype type;
  bool names_element = false;

  array_info flat(u64 count) const {
    array_info array{.name = "", .type = type, .extents = shape{count}};
    if (names_element) array.element = name;
    if (name.starts_with("complex")) array.extents->push_back(2);
    return array;
  }
};

constexpr std::array<torch_type, 28> torch_types{{
    {"float64", "DoubleStorage", dtype::f64},
    {"float32", "FloatStorage", dtype::f32},
    {"float16", "HalfStorage", dtype::f16},
    {"bfloat16", "BFloat16Storage", dtype::bf16},
    {"int64", "LongStorage", dtype::i64},
    {"int32", "IntStorage", dtype::i32},
    {"int16", "ShortStorage", dtype::i16},
    {"int8", "CharStorage", dtype::i8},
    {"uint8", "ByteStorage", dtype::u8},
    {"uint8", "UntypedStorage", dtype::u8},
    {"bool", "BoolStorage", dtype::boolean},
    {"complex128", "ComplexDoubleStorage", dtype::f64, true},
    {"complex64", "ComplexFloatStorage", dtype::f32, true},
    {"complex32", "", dtype::f16, true},
    {"uint64", "", dtype::u64},
    {"uint32", "", dtype::u32},
    {"uint16", "", dtype::u16},
    {"float8_e4m3fn", "", dtype::f8e4m3},
    {"float8_e5m2", "", dtype::f8e5m2},
    {"float8_e4m3fnuz", "", dtype::u8, true},
    {"float8_e5m2fnuz", "", dtype::u8, true},
    {"float8_e8m0fnu", "", dtype::u8, true},
    {"float4_e2m1fn_x2", "", dtype::u8, true},
    {"", "QInt32Storage", dtype::i32},
    {"", "QInt8Storage", dtype::i8},
    {"", "QUInt8Storage", dtype::u8},
    {"", "QUInt4x2Storage", dtype::u8},
    {"", "QUInt2x4Storage", dtype::u8},
}};

/// Null unless the global's name, less its module, is some type's `spelling`.
const torch_type* find_torch_type(const pickled& global, std::string_view torch_type::* spelling) {
  const std::string_view path = global.as(pickled::kind::global);
  const std::string_view name = path.substr(path.rfind('.') + 1);
  const auto* const found = std::ranges::find(torch_types, name, spelling);
  return name.empty() || found == torch_types.end() ? nullptr : found;
}

[[noreturn]] void refuse_torch_tensor() {
  throw error(error_kind::bad_data, "a tensor in it is malformed, or passes its storage's end");
}

u64 bounded_product(u64 first, u64 second) {
  const auto product = element_count({first, second});
  if (!product) refuse_torch_tensor();
  return *product;
}

shape pickled_counts(const pickled& tuple) {
  if (tuple.what != pickled::kind::sequence || tuple.items.size() > max_torch_rank) {
    refuse_torch_tensor();
  }
  shape counts;
  for (const pickled* item : tuple.items) counts.push_back(item->count());
  return counts;
}

void require_within_storage(const tensor_view& view, u64 storage_bytes) {
  const shape& extents = *view.info.extents;
  if (extents.size() != view.strides.size()) refuse_torch_tensor();
  u64 count = 1;
  u64 last = view.offset;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] < 2) continue;
    count = bounded_product(count, extents[axis]);
    last += bounded_product(extents[axis] - 1, view.strides[axis]);
  }
  if (view.bytes() != 0 && last >= storage_bytes / size_of(view.info.type)) refuse_torch_tensor();
}

torch_tensor refused_tensor(std::string why) {
  return {{.info = {.name = "", .extents = shape{0}}, .strides = {1}, .refusal = std::move(why)}};
}

/// The arguments are a storage, an offset, a shape and strides. Then may follow `requires_grad`,
/// hooks, a dtype if it `has_dtype`, and flags.
torch_tensor strided_tensor(const pickled& arguments, bool has_dtype) {
  const auto storage = torch_storage::of(arguments.item(0));
  if (!storage) refuse_torch_tensor();
  tensor_view view{storage->array, pickled_counts(arguments.item(3)), arguments.item(1).count()};
  if (has_dtype) {
    const torch_type* const type = find_torch_type(arguments.item(6), &torch_type::name);
    if (type == nullptr) return refused_tensor("is of " + quote(arguments.item(6).text));
    view.info = type->flat(0);
  }
  if (const std::size_t flags = has_dtype ? 7 : 6;
      flags < arguments.items.size() && !arguments.item(flags).entries.empty()) {
    return refused_tensor("is a conjugated or negated view");
  }
  view.info.extents = pickled_counts(arguments.item(2));
  if (view.is_complex()) {
    view.offset *= 2;
    for (u64& stride : view.strides) stride *= 2;
    view.strides.push_back(1);
    view.info.extents->push_back(2);
  }
  require_within_storage(view, storage->array.bytes().value());
  return {view, storage->key};
}

std::optional<torch_tensor> tensor_from_call(const pickled* callee, const pickled* arguments) {
  constexpr int most_wrappers = 8;
  for (int wrappers = 0; wrappers < most_wrappers; ++wrappers) {
    const std::string_view path = callee->text;
    if (callee->what != pickled::kind::global || !path.starts_with("torch.")) return std::nullopt;
    const std::string_view name = path.substr(path.rfind('.') + 1);
    if (name.starts_with("_rebuild_parameter") ||
        (name == "Parameter" && !arguments->items.empty())) {
      const pickled& data = arguments->item(0);
      if (data.what != pickled::kind::call) refuse_torch_tensor();
      callee = data.callee;
      arguments = data.arguments;
    } else if (name.starts_with("_rebuild_from_type")) {  // It has attributes, or is of a subclass.
      callee = &arguments->item(0);
      arguments = &arguments->item(2);
    } else if (name == "_rebuild_tensor" || name == "_rebuild_tensor_v2") {
      return strided_tensor(*arguments, false);
    } else if (name == "_rebuild_tensor_v3") {
      return strided_tensor(*arguments, true);
    } else if (name == "_rebuild_sparse_tensor") {
      return refused_tensor("is sparse");
    } else if (name == "_rebuild_qtensor") {
      return refused_tensor("is quantised");
    } else if (name.starts_with("_rebuild")) {
      return refused_tensor("is made by " + quote(path));
    } else {
      return std::nullopt;
    }
  }
  refuse_torch_tensor();
}

}  // namespace

/// Its id is "storage", a class, a key, a device and a count. The legacy format adds None, or
/// before PyTorch 0.4 the part of it that is meant.
std::optional<torch_storage> torch_storage::of(const pickled& value) {
  if (value.what != pickled::kind::persistent) return std::nullopt;
  const pickled& id = *value.arguments;
  if (id.item(0).text != "storage") return std::nullopt;
  const torch_type* const type = find_torch_type(id.item(1), &torch_type::storage);
  if (type == nullptr || (id.items.size() > 5 && id.item(5).what != pickled::kind::none)) {
    throw error(error_kind::bad_data, "it has an unknown kind of ", quote(id.item(1).text));
  }
  const array_info array = type->flat(id.item(4).count());
  if (!element_count(*array.extents)) refuse_torch_tensor();
  return torch_storage{id.item(2).as(pickled::kind::text), array};
}

std::optional<torch_tensor> torch_tensor::of(const pickled& value) {
  if (value.what == pickled::kind::call) return tensor_from_call(value.callee, value.arguments);
  const auto storage = torch_storage::of(value);
  if (!storage) return std::nullopt;
  return torch_tensor{tensor_view::of(storage->array), storage->key};
}

}  // namespace warppack::io
