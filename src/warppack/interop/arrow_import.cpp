#include <algorithm>

#include "warppack/interop/arrow.hpp"
#include "warppack/interop/arrow_views.hpp"

namespace warppack::interop {
namespace {

using table::column_type;
using table::logical_type;

/// Thrown before the memory is taken.
struct over_allowance : std::exception {};

/// Where an array's rows lie. The sizes of a view's buffers are listed anew for each export.
void add_identity(const ArrowSchema& schema, const arrow_window& own,
                  std::vector<std::uintptr_t>& identity) {
  identity.insert(identity.end(), {own.first, own.rows});
  const std::int64_t buffers = own.array->n_buffers - (schema.format[0] == 'v' ? 1 : 0);
  for (std::int64_t index = 0; own.array->buffers != nullptr && index < buffers; ++index) {
    identity.push_back(reinterpret_cast<std::uintptr_t>(own.array->buffers[index]));
  }
  for (std::int64_t index = 0; index < schema.n_children; ++index) {
    add_identity(*schema.children[index], own.of_child(index), identity);
  }
  if (schema.dictionary != nullptr && own.array->dictionary != nullptr) {
    add_identity(*schema.dictionary, arrow_window(*own.array->dictionary), identity);
  }
}

}  // namespace

/// A dictionary or the elements of list views, of which any piece may need any row.
struct whole_child {
  std::vector<std::uintptr_t> identity;
  std::shared_ptr<const ArrowArray> owner;  ///< Keeps those addresses from being used again.
  table::column column;
};

using whole_children = std::map<const ArrowSchema*, whole_child>;

/// Waits after each step that reads the producer's memory, so that the caller may release the array
/// as soon as an import throws.
class importer {
 public:
  importer(ArrowDeviceArray& source, executor& on, whole_children* known = nullptr)
      : source_(&source.array), on_(&on), wholes_(known) {
    require(source.array.release != nullptr, "the Arrow array is released");
    check_device(source);
    if (source.sync_event != nullptr) on.follow(*static_cast<cuda_event*>(source.sync_event));
  }

  table::column take_column(const ArrowSchema& schema) {
    table::column made = read_named_column(schema, import_field(schema), arrow_window(*source_));
    take_over();
    return made;
  }

  table::record_batch take_batch(const ArrowSchema& schema) {
    table::record_batch made = read_rows(schema, import_schema(schema), 0, rows());
    take_over();
    return made;
  }

  u64 rows() const { return arrow_window(*source_).rows; }
  u64 made_bytes() const { return made_bytes_; }

  /// `batch` has the schema's fields. Views and runs may expand to `allowance` bytes.
  table::record_batch read_rows(const ArrowSchema& schema, table::record_batch batch, u64 first,
                                u64 count, u64 allowance = ~u64{0}) {
    made_bytes_ = 0;
    allowance_ = allowance;
    arrow_window whole(*source_);
    whole.first += first;
    whole.rows = batch.rows = count;
    whole.expect_buffers(1);
    require(schema.n_children == source_->n_children,
            "the Arrow array and its schema differ in their children");
    if (!read_validity(whole).empty()) {
      throw error(error_kind::unsupported, "a batch with null rows is not supported");
    }
    for (std::int64_t index = 0; table::column & own : batch.columns) {
      own = read_named_column(*schema.children[index], own.field,
                              whole.of_child(index, whole.first, count));
      ++index;
    }
    return batch;
  }

  void take_over() {
    on_->wait();
    *owner_ = *source_;
    std::exchange(source_, owner_.get())->release = nullptr;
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

  void make_room(u64 bytes) {
    made_bytes_ += bytes;
    if (made_bytes_ > allowance_) throw over_allowance();
  }

  table::column read_named_column(const ArrowSchema& schema, const table::field& field,
                                  const arrow_window& part) {
    table::column made;
    within_column(field, [&] { made = read_column(schema, field, part); });
    return made;
  }

  table::column read_column(const ArrowSchema& schema, const table::field& field,
                            const arrow_window& part) {
    if (part.rows > table::max_batch_rows) {
      if (allowance_ != ~u64{0}) throw over_allowance();
      throw error(error_kind::usage, "it has 2^32 rows or more; slice it");
    }
    table::column made{field, part.rows, on_->memory()};
    const column_type& type = field.type;
    if (type.kind == logical_type::null) {
      made.values = made.validity = on_->zeros(part.rows);
      return made;
    }
    if (type.kind == logical_type::run_end) {
      read_runs(schema, part, made);
      return made;
    }
    part.expect_buffers(greater<std::int64_t>(part.array->n_buffers, 1));
    made.validity = read_validity(part);
    if (type.codes) {
      read_dictionary(schema, part, made);
    } else if (type.has_row_offsets()) {
      read_spans(schema, part, made);
    } else if (type.has_fixed_parts() && type.kind != logical_type::fixed_binary) {
      read_children(schema, part, made);
    } else {
      part.expect_buffers(2);
      made.values = type.storage == dtype::boolean ? unpack(part, 1).first
                    : type.has_fixed_parts()       ? share(part, 1, part.rows, type.size, 1)
                                                   : share(part, 1, part.rows, type.value_bytes());
    }
    return made;
  }

  /// Once for all the pieces and batches that share it.
  table::column read_whole(const ArrowSchema& schema, const table::field& field,
                           const arrow_window& whole) {
    if (wholes_ == nullptr) return read_column(schema, field, whole);
    std::vector<std::uintptr_t> identity;
    add_identity(schema, whole, identity);
    whole_child& known = (*wholes_)[&schema];
    if (known.identity == identity) return known.column;
    const u64 allowance = std::exchange(allowance_, ~u64{0});
    const u64 made_bytes = made_bytes_;
    known = {identity, owner_, read_column(schema, field, whole)};
    allowance_ = allowance;
    made_bytes_ = made_bytes;
    return known.column;
  }

  void read_children(const ArrowSchema& schema, const arrow_window& part, table::column& made) {
    const column_type& type = made.field.type;
    part.expect_buffers(1);
    const u64 each = type.kind == logical_type::fixed_list ? type.size : 1;
    require(each == 0 || part.first + part.rows <= max_elements / each,
            "the Arrow array is too long");
    for (std::int64_t index = 0; const table::field& child : type.children) {
      made.children.push_back(
          read_column(*schema.children[index], child,
                      part.of_child(index, part.first * each, part.rows * each)));
      ++index;
    }
  }

  void read_dictionary(const ArrowSchema& schema, const arrow_window& part, table::column& made) {
    require(part.array->dictionary != nullptr, "the Arrow array has no dictionary");
    set_entries(made, read_whole(*schema.dictionary, entry_field(made.field.type),
                                 arrow_window(*part.array->dictionary)));
    part.expect_buffers(2);
    const u32 width = parse_type(schema.format).value_bytes();
    made.values = share(part, 1, part.rows, width);
    if (width == made.field.type.value_bytes()) return;
    const auto wide = on_->allocate<i32>(part.rows);
    on_->run(steps::widen_codes{{made.values.data(), width}, wide.data()}, part.rows);
    on_->wait();
    made.values = wide;
  }

  /// The first and the last of some integers, which are not negative.
  std::pair<u64, u64> read_ends(const held_bytes& integers, u32 width) {
    std::pair<u64, u64> ends;
    on_->copy(&ends.first, integers.data(), width);
    on_->copy(&ends.second, integers.data() + integers.size() - width, width);
    on_->wait();
    require(ends.first <= ends.second && ends.second >> (8 * width - 1) == 0,
            "offsets are negative or go backwards");
    return ends;
  }

  void read_spans(const ArrowSchema& schema, const arrow_window& part, table::column& made) {
    const column_type& type = made.field.type;
    const u32 width = size_of(type.storage);
    const std::string_view format = schema.format;
    if (part.rows == 0) {
      made = copy_to(on_->memory(), table::record_batch{0, {empty_column(made.field)}}, *on_)
                 .columns[0];
      return;
    }
    if (format.starts_with("+v")) return read_list_views(schema, part, made);
    if (format.starts_with('v')) {
      const string_views views(part, made.validity, *on_);
      make_room(views.text_bytes() + part.rows * width);
      return views.flatten(made, *on_);
    }
    part.expect_buffers(type.has_text() ? 3 : 2);
    made.offsets = share(part, 1, part.rows + 1, width);
    // The interface gives no buffer's size, so the last offset stands for the text's.
    const auto [begin, end] = read_ends(made.offsets, width);
    if (type.has_text()) {
      if (end != 0) made.text = {{part.buffer(2), end}, owner_};
      return;
    }
    if (begin != 0) {
      made.offsets =
          table::count_from(-begin, 0, part.rows + 1, width, *on_, {made.offsets.data(), width});
      on_->wait();
    }
    made.children = {
        read_column(*schema.children[0], type.children[0], part.of_child(0, begin, end - begin))};
  }

  void read_list_views(const ArrowSchema& schema, const arrow_window& part, table::column& made) {
    const u32 width = size_of(made.field.type.storage);
    part.expect_buffers(3);
    const table::column child =
        read_whole(*schema.children[0], made.field.type.children[0], part.of_child(0));
    const held_bytes starts = share(part, 1, part.rows, width);
    const held_bytes sizes = share(part, 2, part.rows, width);
    const auto lengths = on_->allocate<u32>(part.rows);
    const steps::locate_list_views locate{{starts.data(), width},
                                          {sizes.data(), width},
                                          table::validity_of(made.validity),
                                          child.rows,
                                          lengths.data()};
    require(on_->count(locate, part.rows) == 0, "a list view points outside its elements");
    const table::row_places places(lengths, width, *on_);
    make_room(places.total * (sizeof(u64) + bytes_of(child) / greater<u64>(child.rows, 1)));
    places.require_fit();
    made.offsets = places.offsets;
    made.children = {
        take(child, places.list_elements({{locate.places, part.rows, nullptr, child.rows}}, *on_),
             *on_)};
    on_->wait();
  }

  /// The entries are the runs that the rows touch.
  void read_runs(const ArrowSchema& schema, const arrow_window& part, table::column& made) {
    const column_type& type = made.field.type;
    const u32 width = size_of(type.storage);
    const arrow_window all = part.of_child(0);
    all.expect_buffers(2);
    held_bytes ends = share(all, 1, all.rows, width);
    const auto find_runs = [&](u64 step, u64 count, u32 code_width) {
      const held<std::byte> codes = on_->allocate_bytes(count * code_width);
      on_->run(steps::find_runs{{ends.data(), width},
                                ends.size() / width,
                                part.first,
                                step,
                                {codes.data(), code_width}},
               count);
      on_->wait();
      return codes;
    };
    u64 first = 0;
    u64 count = 0;
    if (part.rows != 0) {
      make_room(part.rows * sizeof(i32));
      const auto [lowest, highest] =
          read_ends(find_runs(part.rows - 1, 2, sizeof(u64)), sizeof(u64));
      first = lowest;
      count = highest - lowest + 1;
      require(highest < all.rows && count >> 31 == 0, "the runs end before their rows do");
      ends = ends.part(first * width, count * width);
      table::measure({{{ends.data(), width}, count - 1, nullptr, max_elements}}, count - 1, *on_);
      made.values = find_runs(1, part.rows, sizeof(i32));
    }
    made.children = {
        read_column(*schema.children[1], type.children[0], part.of_child(1, first, count))};
  }

  held_bytes share(const arrow_window& part, u32 index, u64 count, u32 width, u32 alignment = 8) {
    if (count * width == 0) return {};
    const std::span bytes(part.buffer(index) + part.first * width, count * width);
    if (is_aligned(bytes.data(), lesser(width, alignment))) return {bytes, owner_};
    // Arrow recommends alignment, but does not require it.
    const auto aligned = on_->allocate_bytes(bytes.size());
    on_->copy(aligned.data(), bytes.data(), bytes.size());
    on_->wait();
    return aligned;
  }

  /// A byte for each bit, and how many are 0.
  std::pair<held_bytes, u64> unpack(const arrow_window& part, u32 index) {
    if (part.rows == 0) return {};
    const auto bytes = on_->allocate_bytes(part.rows);
    const steps::unpack_bits work{part.buffer(index), part.first, part.rows, bytes.data()};
    return {bytes, on_->count(work, ceil_div<u64>(part.rows, 8))};
  }

  held_bytes read_validity(const arrow_window& part) {
    if (!part.may_have_nulls()) return {};
    const auto [bytes, nulls] = unpack(part, 0);
    return nulls == 0 ? held_bytes{} : bytes;
  }

  ArrowArray* source_;
  executor* on_;
  whole_children* wholes_;
  u64 made_bytes_ = 0;
  u64 allowance_ = ~u64{0};
  /// Empty until the import has succeeded.
  std::shared_ptr<ArrowArray> owner_{new ArrowArray{}, [](ArrowArray* own) {
                                       if (own->release != nullptr) own->release(own);
                                       delete own;
                                     }};
};

namespace {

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

struct batch_pieces::state {
  const ArrowSchema* schema;
  table::record_batch no_rows;
  u64 most_rows;
  u64 piece_rows = most_rows;
  cpu_executor host{};
  whole_children wholes = {};
  std::unique_ptr<importer> source = {};
  u64 rows = 0;
  u64 next_row = 0;
  bool is_empty_piece_due = false;
};

batch_pieces::batch_pieces(const ArrowSchema& schema, u64 most_rows)
    : state_(new state{&schema, import_schema(schema), most_rows}) {}

batch_pieces::~batch_pieces() = default;

void batch_pieces::begin(ArrowArray& array) {
  state& own = *state_;
  ArrowDeviceArray wrapped{array, -1, ARROW_DEVICE_CPU, nullptr, {}};
  own.next_row = own.rows = 0;
  own.is_empty_piece_due = false;
  own.source = std::make_unique<importer>(wrapped, own.host, &own.wholes);
  own.rows = own.source->rows();
  own.is_empty_piece_due = own.rows == 0;
  own.source->take_over();
  array.release = nullptr;
}

std::optional<batch_pieces::piece> batch_pieces::next() {
  constexpr u64 allowance = 16 << 20;
  state& own = *state_;
  // A batch without rows still has dictionaries.
  if (std::exchange(own.is_empty_piece_due, false))
    return piece{own.source->read_rows(*own.schema, own.no_rows, 0, 0), 0};
  while (const u64 count = lesser(own.piece_rows, own.rows - own.next_row)) {
    try {
      piece made{own.source->read_rows(*own.schema, own.no_rows, own.next_row, count,
                                       count == 1 ? ~u64{0} : allowance),
                 own.source->made_bytes()};
      own.next_row += count;
      if (4 * made.made_bytes < allowance)
        own.piece_rows = lesser(2 * own.piece_rows, own.most_rows);
      return made;
    } catch (const over_allowance&) {
      own.piece_rows = count / 2;
    }
  }
  return std::nullopt;
}

}  // namespace warppack::interop
