#include <algorithm>

#include "warppack/core/error.hpp"
#include "warppack/core/shape.hpp"
#include "warppack/interop/arrow.hpp"
#include "warppack/interop/arrow_abi.hpp"
#include "warppack/interop/arrow_formats.hpp"
#include "warppack/interop/arrow_views.hpp"

namespace warppack::interop {
namespace {

using table::column_type;
using table::logical_type;

void require(bool holds, const char* otherwise) {
  if (!holds) throw error(error_kind::bad_data, otherwise);
}

std::string_view format_of(const ArrowSchema& schema) {
  require(schema.release != nullptr && schema.format != nullptr,
          "the Arrow schema is released or has no format");
  return schema.format;
}

[[noreturn]] void refuse(std::string_view format) {
  constexpr auto names = std::to_array<std::pair<std::string_view, const char*>>({
      {"+l", "list"},
      {"+L", "large_list"},
      {"+vl", "list_view"},
      {"+vL", "large_list_view"},
      {"+w:", "fixed_size_list"},
      {"+s", "struct"},
      {"+m", "map"},
      {"+ud:", "dense_union"},
      {"+us:", "sparse_union"},
      {"+r", "run_end_encoded"},
      {"w:", "fixed_size_binary"},
      {"ti", "interval"},
      {"d:", "decimal"},
  });
  const auto named =
      std::ranges::find_if(names, [&](const auto& own) { return format.starts_with(own.first); });
  throw error(error_kind::unsupported, "Arrow's ", named == names.end() ? "unknown" : named->second,
              " type (format ", quote(format), ") is not supported");
}

/// Reads "d:precision,scale" or "d:precision,scale,bits".
column_type parse_decimal(std::string_view format) {
  std::array<i32, 3> numbers{0, 0, 128};
  const char* at = format.data() + 1;
  const char* const end = format.data() + format.size();
  std::size_t count = 0;
  for (; at != end; ++count) {
    if (count == numbers.size() || *at != (count == 0 ? ':' : ',')) refuse(format);
    const auto [stop, failure] = std::from_chars(at + 1, end, numbers[count]);
    if (failure != std::errc{}) refuse(format);
    at = stop;
  }
  const auto [precision, scale, bits] = numbers;
  if (count < 2 || precision < 1 || precision > 255 ||
      (bits != 32 && bits != 64 && bits != 128 && bits != 256)) {
    refuse(format);
  }
  return column_type::decimal(bits, static_cast<u8>(precision), scale);
}

column_type parse_type(std::string_view format) {
  if (format.starts_with("d:")) return parse_decimal(format);
  if (is_view_format(format)) return parse_type(format == "vu" ? "U" : "Z");
  for (const arrow_format& known : arrow_formats) {
    if (known.kind == logical_type::timestamp ? format.starts_with(known.text)
                                              : format == known.text) {
      return {known.storage, known.kind, known.unit, std::string(format.substr(known.text.size()))};
    }
  }
  refuse(format);
}

table::metadata parse_metadata(const char* bytes) {
  const auto read_count = [&] {
    const auto count = load_le<i32>(reinterpret_cast<const std::byte*>(bytes));
    require(count >= 0, "the Arrow schema's metadata is malformed");
    bytes += sizeof count;
    return static_cast<std::size_t>(count);
  };
  const auto read_text = [&] {
    const std::size_t size = read_count();
    return std::string(std::exchange(bytes, bytes + size), size);
  };
  table::metadata pairs;
  for (std::size_t left = bytes == nullptr ? 0 : read_count(); left > 0; --left) {
    std::string key = read_text();
    pairs.emplace_back(std::move(key), read_text());
  }
  return pairs;
}

/// Signed, since cuDF takes no other. Codes of 32 or 64 bits keep theirs: any that turns negative
/// was beyond every dictionary already.
dtype signed_codes(const column_type& index) {
  require(index.kind == logical_type::plain && index.storage <= dtype::i64,
          "a dictionary's indices are not integers");
  switch (index.storage) {
    case dtype::u8:
    case dtype::u16:
    case dtype::u32: return dtype::i32;
    case dtype::u64: return dtype::i64;
    default: return index.storage;
  }
}

/// Some rows of an array, with the array's offset applied.
struct window {
  const ArrowArray* array;
  u64 first;
  u64 rows;

  explicit window(const ArrowArray& whole)
      : array(&whole), first(static_cast<u64>(whole.offset)), rows(static_cast<u64>(whole.length)) {
    require(whole.release != nullptr, "the Arrow array is released");
    require(first <= max_elements && rows <= max_elements,
            "the Arrow array's offset or length is out of range");
  }

  void expect_buffers(std::int64_t count) const {
    require(array->n_buffers == count && array->buffers != nullptr,
            "the Arrow array does not have the buffers of its type");
  }

  const std::byte* buffer(u32 index) const {
    require(array->buffers[index] != nullptr, "a buffer of the Arrow array is missing");
    return static_cast<const std::byte*>(array->buffers[index]);
  }

  /// A count of -1 means that it is not known.
  bool may_have_nulls() const {
    return array->null_count > 0 || (array->null_count < 0 && array->buffers[0] != nullptr);
  }
};

/// Waits after each step that reads the producer's memory, so that the caller may release the array
/// as soon as an import throws.
class importer {
 public:
  importer(ArrowDeviceArray& source, executor& on) : source_(&source.array), on_(&on) {
    require(source.array.release != nullptr, "the Arrow array is released");
    check_device(source);
    if (source.sync_event != nullptr) on.follow(*static_cast<cuda_event*>(source.sync_event));
  }

  table::column take_column(const ArrowSchema& schema) {
    return taking_over(read_named_column(schema, window(*source_)));
  }

  table::record_batch take_batch(const ArrowSchema& schema) {
    if (format_of(schema) != "+s") {
      throw error(error_kind::usage, "a record batch has the Arrow format \"+s\", not ",
                  quote(schema.format), "; see import_column");
    }
    const window whole(*source_);
    whole.expect_buffers(1);
    require(schema.n_children == source_->n_children && schema.n_children >= 0 &&
                (schema.n_children == 0 ||
                 (schema.children != nullptr && source_->children != nullptr)),
            "the Arrow array and its schema differ in their children");
    refuse_nulls(whole, "a struct with null rows");

    table::record_batch batch{whole.rows, {}, parse_metadata(schema.metadata)};
    for (std::int64_t index = 0; index < schema.n_children; ++index) {
      require(schema.children[index] != nullptr && source_->children[index] != nullptr,
              "a child of the Arrow array is missing");
      window part(*source_->children[index]);
      require(whole.first + whole.rows <= part.rows, "a column is shorter than its batch");
      part.first += whole.first;
      part.rows = whole.rows;
      batch.columns.push_back(read_named_column(*schema.children[index], part));
    }
    return taking_over(std::move(batch));
  }

 private:
  void check_device(const ArrowDeviceArray& source) const {
    const ArrowDeviceType type = source.device_type;
    const bool on_host = type == ARROW_DEVICE_CPU || type == ARROW_DEVICE_CUDA_HOST;
    if (!on_host && type != ARROW_DEVICE_CUDA && type != ARROW_DEVICE_CUDA_MANAGED) {
      throw error(error_kind::unsupported, "Arrow's device type ", type,
                  " is not supported; those of the CPU and CUDA are");
    }
    if (on_host != (on_->memory() == memory_kind::host)) {
      throw error(error_kind::usage, "the Arrow array is in ", on_host ? "host" : "device",
                  " memory, so it needs a ", on_host ? "cpu_executor" : "cuda_executor");
    }
    if (type == ARROW_DEVICE_CUDA && source.device_id != on_->device()) {
      throw error(error_kind::usage, "the Arrow array is on GPU ", source.device_id,
                  ", and the current one is ", on_->device());
    }
  }

  template <class Result>
  Result taking_over(Result result) {
    on_->wait();
    *owner_ = *source_;
    source_->release = nullptr;
    return result;
  }

  table::column read_named_column(const ArrowSchema& schema, const window& part) {
    require(schema.release != nullptr, "the Arrow schema is released");
    const std::string name = schema.name == nullptr ? "" : schema.name;
    try {
      table::column made{
          {name, parse_type(format_of(schema)), (schema.flags & ARROW_FLAG_NULLABLE) != 0,
           parse_metadata(schema.metadata)},
          part.rows,
          on_->memory()};
      if (part.rows > table::max_batch_rows) {
        throw error(error_kind::usage, "it has 2^32 rows or more; slice it");
      }
      read_buffers(schema, part, made);
      return made;
    } catch (const error& failure) {
      throw error(failure.kind(), "column ", quote(name), ": ", failure.what());
    }
  }

  void read_buffers(const ArrowSchema& schema, const window& part, table::column& made) {
    const column_type& type = made.field.type;
    if (schema.dictionary != nullptr) {
      read_dictionary(schema, part, made);
    } else if (type.kind == logical_type::null) {
      made.values = made.validity = on_->zeros(part.rows);
      return;
    } else if (type.has_text()) {
      read_strings(schema, part, made);
    } else {
      part.expect_buffers(2);
      made.values = type.storage == dtype::boolean ? unpack(part, 1)
                                                   : share(part, 1, part.rows, type.value_bytes());
    }
    if (part.may_have_nulls()) made.validity = unpack(part, 0);
  }

  void read_dictionary(const ArrowSchema& schema, const window& part, table::column& made) {
    column_type& type = made.field.type;
    const dtype codes = signed_codes(type);
    const u32 width = size_of(type.storage);
    type = parse_type(format_of(*schema.dictionary));
    if (!type.has_text()) {
      throw error(error_kind::unsupported, "Arrow's dictionary of ", to_string(type),
                  " is not supported; one of strings is");
    }
    type.codes = codes;
    type.ordered = (schema.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;

    require(part.array->dictionary != nullptr, "the Arrow array has no dictionary");
    const window entries(*part.array->dictionary);
    read_strings(*schema.dictionary, entries, made);
    refuse_nulls(entries, "a dictionary with null entries");

    part.expect_buffers(2);
    made.values = share(part, 1, part.rows, width);
    if (width == size_of(codes)) return;
    const auto wide = on_->allocate<i32>(part.rows);
    on_->run(steps::widen_codes{{made.values.data(), width}, wide.data()}, part.rows);
    on_->wait();
    made.values = wide;
  }

  void read_strings(const ArrowSchema& schema, const window& part, table::column& made) {
    if (is_view_format(format_of(schema)))
      return flatten_views(*part.array, part.first, part.rows, *on_, made);
    part.expect_buffers(3);
    const u32 width = size_of(made.field.type.storage);
    if (part.rows == 0) {
      made.offsets = on_->zeros(width);
      return;
    }
    made.offsets = share(part, 1, part.rows + 1, width);
    // The interface gives no buffer's size, so the last offset stands for the text's.
    u64 end = 0;
    on_->copy(&end, made.offsets.data() + part.rows * width, width);
    on_->wait();
    require(end >> (8 * width - 1) == 0, "the last offset is negative");
    if (end != 0) made.text = {{part.buffer(2), end}, owner_};
  }

  held_bytes share(const window& part, u32 index, u64 count, u32 width) {
    if (count == 0) return {};
    const std::span bytes(part.buffer(index) + part.first * width, count * width);
    if (is_aligned(bytes.data(), lesser(width, 8U))) return {bytes, owner_};
    // Arrow recommends alignment, but does not require it.
    const auto aligned = on_->allocate_bytes(bytes.size());
    on_->copy(aligned.data(), bytes.data(), bytes.size());
    on_->wait();
    return aligned;
  }

  held_bytes unpack(const window& part, u32 index) {
    if (part.rows == 0) return {};
    const auto bytes = on_->allocate_bytes(part.rows);
    on_->run(steps::unpack_bits{part.buffer(index), part.first, bytes.data()}, part.rows);
    on_->wait();
    return bytes;
  }

  void refuse_nulls(const window& part, const char* what) {
    if (!part.may_have_nulls() || part.rows == 0) return;
    const auto bytes = on_->allocate_bytes(part.rows);
    if (on_->count(steps::unpack_bits{part.buffer(0), part.first, bytes.data()}, part.rows) != 0) {
      throw error(error_kind::unsupported, what, " is not supported");
    }
  }

  ArrowArray* source_;
  executor* on_;
  /// Empty until the import has succeeded.
  std::shared_ptr<ArrowArray> owner_{new ArrowArray{}, [](ArrowArray* own) {
                                       if (own->release != nullptr) own->release(own);
                                       delete own;
                                     }};
};

template <class Result>
Result import_from_host(Result (importer::*take)(const ArrowSchema&), const ArrowSchema& schema,
                        ArrowArray& array, u32 threads) {
  cpu_executor host(threads);
  ArrowDeviceArray wrapped{array, -1, ARROW_DEVICE_CPU, nullptr, {}};
  Result result = (importer(wrapped, host).*take)(schema);
  array.release = nullptr;
  return result;
}

}  // namespace

table::column import_column(const ArrowSchema& schema, ArrowArray& array, u32 threads) {
  return import_from_host(&importer::take_column, schema, array, threads);
}

table::column import_column(const ArrowSchema& schema, ArrowDeviceArray& array, executor& on) {
  return importer(array, on).take_column(schema);
}

table::record_batch import_batch(const ArrowSchema& schema, ArrowArray& array, u32 threads) {
  return import_from_host(&importer::take_batch, schema, array, threads);
}

table::record_batch import_batch(const ArrowSchema& schema, ArrowDeviceArray& array, executor& on) {
  return importer(array, on).take_batch(schema);
}

}  // namespace warppack::interop
