// Tables, through Arrow's PyCapsule interface.
#include <nanobind/stl/map.h>

#include <cerrno>

#include "bindings.hpp"
#include "files.hpp"
#include "warppack/interop/arrow.hpp"
#include "warppack/interop/arrow_abi.hpp"
#include "warppack/io/table_scan.hpp"

// Arrow's C Stream interface, under the guard that its specification prescribes.
#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {  // NOLINT(readability-identifier-naming)
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};
#endif

namespace warppack::python {
namespace {

/// One of Arrow's structs, released unless it has been moved on.
template <class Struct>
struct owned : Struct {
  owned() : Struct{} {}
  owned(const owned&) = delete;
  owned& operator=(const owned&) = delete;
  ~owned() {
    if constexpr (std::is_same_v<Struct, ArrowDeviceArray>) {
      if (this->array.release != nullptr) this->array.release(&this->array);
    } else if (this->release != nullptr) {
      this->release(this);
    }
  }
};

template <class Struct>
std::pair<nb::capsule, Struct*> make_capsule(const char* name) {
  auto* const made = new owned<Struct>();
  return {
      nb::capsule(made, name, [](void* own) noexcept { delete static_cast<owned<Struct>*>(own); }),
      made};
}

std::unique_ptr<table::executor> executor_for(const entered& on) {
  if (on.is_gpu()) return std::make_unique<table::cuda_executor>(on.stream());
  return std::make_unique<table::cpu_executor>(on.threads());
}

/// An array of no rows, which gives a stream without batches its fields.
struct empty_array : ArrowArray {
  std::array<const void*, 3> no_buffers{};
  std::vector<std::unique_ptr<empty_array>> parts;
  std::vector<ArrowArray*> child_list;

  explicit empty_array(const ArrowSchema& schema) : ArrowArray{} {
    const std::string_view format = schema.format;
    for (std::int64_t i = 0; i < schema.n_children; ++i) {
      child_list.push_back(parts.emplace_back(new empty_array(*schema.children[i])).get());
    }
    if (schema.dictionary != nullptr) {
      dictionary = parts.emplace_back(new empty_array(*schema.dictionary)).get();
    }
    const bool has_three = format.find_first_of("uUzZv") == 0;
    n_buffers = format == "n" ? 0 : format == "+s" ? 1 : has_three ? 3 : 2;
    buffers = no_buffers.data();
    n_children = schema.n_children;
    children = child_list.data();
    release = [](ArrowArray* self) { self->release = nullptr; };
  }
};

void write_table(file_writer& to, const std::string& name, const nb::capsule& from,
                 const std::string& preset, const std::map<std::string, std::string>& pipelines,
                 u64 group_rows, place where) {
  auto& stream = *static_cast<ArrowArrayStream*>(from.data("arrow_array_stream"));
  const nb::gil_scoped_release released;
  const entered on(where);
  const auto executor = executor_for(on);
  const auto require = [&](int code) {
    if (code == 0) return;
    const char* const why = stream.get_last_error(&stream);
    throw error(error_kind::io, "the table's source failed: ", why != nullptr ? why : "");
  };
  if (stream.release == nullptr) throw error(error_kind::usage, "the Arrow stream is used up");
  owned<ArrowSchema> schema;
  require(stream.get_schema(&stream, &schema));
  empty_array no_rows(schema);
  to.writer.begin_table(io::table_info::of(name, interop::import_batch(schema, no_rows)));
  for (;;) {
    owned<ArrowArray> array;
    require(stream.get_next(&stream, &array));
    if (array.release == nullptr) return;
    const table::record_batch batch = interop::import_batch(schema, array);
    for (u64 first = 0; first < batch.rows; first += greater<u64>(group_rows, 1)) {
      const auto group = slice(batch, first, lesser(group_rows, batch.rows - first));
      to.writer.add_rows(copy_to(executor->memory(), group, *executor), *executor,
                         {.preset = preset, .pipelines = pipelines}, group_rows);
    }
  }
}

struct placed_batch {
  table::record_batch batch;
  place where;

  nb::tuple on_host() const {
    const entered on(where);
    const auto [schema_capsule, schema] = make_capsule<ArrowSchema>("arrow_schema");
    const auto [array_capsule, array] = make_capsule<ArrowArray>("arrow_array");
    interop::export_batch(copy_to(table::memory_kind::host, batch, *executor_for(on)), *schema,
                          *array);
    return nb::make_tuple(schema_capsule, array_capsule);
  }

  nb::tuple in_place() const {
    const entered on(where);
    const auto [schema_capsule, schema] = make_capsule<ArrowSchema>("arrow_schema");
    const auto [array_capsule, array] = make_capsule<ArrowDeviceArray>("arrow_device_array");
    interop::export_batch(batch, *schema, *array, *executor_for(on));
    return nb::make_tuple(schema_capsule, array_capsule);
  }
};

struct placed_scan {
  io::table_scan scan;
  place where;
  std::unique_ptr<table::executor> executor;

  placed_scan(io::table_scan opened, place at)
      : scan(std::move(opened)), where(at), executor(executor_for(entered(at))) {}

  std::optional<placed_batch> next() {
    const entered on(where);
    auto batch = scan.next(*executor);
    return batch ? std::optional(placed_batch{*std::move(batch), where}) : std::nullopt;
  }

  table::record_batch no_rows() const {
    alignas(u64) static constexpr std::array<std::byte, sizeof(u64)> zero{};
    table::record_batch batch{.metadata = scan.info().metadata};
    for (const table::field& own : scan.info().fields) {
      table::column& column = batch.columns.emplace_back(table::column{.field = own});
      if (own.type.has_text()) column.offsets = std::span(zero).first(size_of(own.type.storage));
    }
    return batch;
  }
};

/// What an exported stream owns. Its batches are in host memory.
struct streamed_scan {
  std::unique_ptr<placed_scan> source;
  std::string failure = {};

  static streamed_scan& of(ArrowArrayStream* stream) {
    return *static_cast<streamed_scan*>(stream->private_data);
  }

  template <class Call>
  static int attempt(ArrowArrayStream* stream, const Call& call) try {
    call(*of(stream).source);
    return 0;
  } catch (const std::exception& failure) {
    of(stream).failure = failure.what();
    return EIO;
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* schema) {
    owned<ArrowArray> unused;
    return attempt(
        stream, [&](placed_scan& scan) { interop::export_batch(scan.no_rows(), *schema, unused); });
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* array) {
    *array = {};
    owned<ArrowSchema> unused;
    return attempt(stream, [&](placed_scan& scan) {
      if (const auto next = scan.next()) interop::export_batch(next->batch, unused, *array);
    });
  }
};

nb::capsule stream_table(const io::table_scan& opened) {
  auto source = std::make_unique<placed_scan>(opened, place(-1, 0));
  const auto [capsule, stream] = make_capsule<ArrowArrayStream>("arrow_array_stream");
  *stream = {streamed_scan::get_schema, streamed_scan::get_next,
             [](ArrowArrayStream* self) { return streamed_scan::of(self).failure.c_str(); },
             [](ArrowArrayStream* self) {
               delete &streamed_scan::of(self);
               self->release = nullptr;
             },
             new streamed_scan{std::move(source)}};
  return capsule;
}

}  // namespace

void bind_tables(nb::module_& module) {
  module.def("write_table", write_table);
  nb::class_<io::table_scan>(module, "OpenTable")
      .def(
          "__init__",
          [](io::table_scan* self, const file_path& path, const std::optional<std::string>& name,
             const std::vector<std::string>& columns) {
            new (self) io::table_scan(path.text, {name, columns});
          },
          nb::arg(), nb::arg().none(), nb::arg(), without_gil())
      .def_prop_ro("rows", &io::table_scan::rows)
      .def("stream", stream_table);
  nb::class_<placed_batch>(module, "Batch")
      .def_prop_ro("rows", [](const placed_batch& self) { return self.batch.rows; })
      .def("on_host", &placed_batch::on_host)
      .def("in_place", &placed_batch::in_place);
  nb::class_<placed_scan>(module, "Scan")
      .def(nb::init<io::table_scan, place>())
      .def("next", &placed_scan::next, without_gil());
}

}  // namespace warppack::python
