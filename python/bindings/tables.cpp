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
                 u64 group_rows, const nb::object& report_rows, place where) {
  auto& stream = *static_cast<ArrowArrayStream*>(from.data("arrow_array_stream"));
  const interruptible stops;
  const nb::gil_scoped_release released;
  const entered on(where);
  const auto require = [&](int code) {
    if (code == 0) return;
    const char* const why = stream.get_last_error(&stream);
    throw error(error_kind::io, "the table's source failed: ", why != nullptr ? why : "");
  };
  if (stream.release == nullptr) throw error(error_kind::usage, "the Arrow stream is used up");
  owned<ArrowSchema> schema;
  require(stream.get_schema(&stream, &schema));
  empty_array no_rows(schema);
  to.writer().begin_table(io::table_info::of(name, interop::import_batch(schema, no_rows)));

  // Only this thread asks the source, which may be tied to it. All threads code what it has given.
  constexpr u64 most_waiting_bytes = 256 << 20;
  constexpr std::size_t most_waiting_groups = 256;
  std::vector<table::record_batch> waiting;
  u64 waiting_bytes = 0;
  u64 written_rows = 0;
  u64 waiting_rows = 0;
  const auto report = [&](u64 coded_bytes) {
    const nb::gil_scoped_acquire held;
    handle_signals();
    // Strings may be coded as far fewer bytes, so this is an estimate until all are written.
    const u64 bytes_per_row =
        ceil_div(greater<u64>(waiting_bytes, 1), greater<u64>(waiting_rows, 1));
    report_rows(written_rows + lesser(coded_bytes / bytes_per_row, waiting_rows));
  };
  const auto write_waiting = [&] {
    std::optional<watch> reporting;
    if (!report_rows.is_none()) reporting.emplace(report);
    to.writer().add_rows(std::exchange(waiting, {}), to.executor_at(where),
                         {.preset = preset, .pipelines = pipelines}, group_rows);
    written_rows += std::exchange(waiting_rows, 0);
    waiting_bytes = 0;
    if (reporting) report(0);
  };
  for (;;) {
    watch::check();
    owned<ArrowArray> array;
    require(stream.get_next(&stream, &array));
    if (array.release == nullptr) return write_waiting();
    const table::record_batch batch = interop::import_batch(schema, array);
    for (u64 first = 0; first < batch.rows; first += greater<u64>(group_rows, 1)) {
      waiting.push_back(slice(batch, first, lesser(group_rows, batch.rows - first)));
      waiting_rows += waiting.back().rows;
      waiting_bytes += bytes_of(waiting.back());
      if (waiting_bytes >= most_waiting_bytes || waiting.size() == most_waiting_groups)
        write_waiting();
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
    interop::export_batch(copy_to(memory_kind::host, batch, *on.make_executor()), *schema, *array);
    return nb::make_tuple(schema_capsule, array_capsule);
  }

  nb::tuple in_place() const {
    const entered on(where);
    const auto [schema_capsule, schema] = make_capsule<ArrowSchema>("arrow_schema");
    const auto [array_capsule, array] = make_capsule<ArrowDeviceArray>("arrow_device_array");
    interop::export_batch(batch, *schema, *array, *on.make_executor());
    return nb::make_tuple(schema_capsule, array_capsule);
  }
};

struct placed_scan {
  io::table_scan scan;
  place where;
  std::unique_ptr<executor> worker;

  placed_scan(io::table_scan opened, place at)
      : scan(std::move(opened)), where(at), worker(entered(at).make_executor()) {}

  std::optional<placed_batch> next() {
    const entered on(where);
    auto batch = scan.next(*worker);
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
  nb::object report_rows;  ///< Null if nobody asked, so that the GIL is not needed.
  u64 rows = 0;
  std::chrono::steady_clock::time_point signals_due = {};
  std::string failure = {};

  /// The caller is another library's loop, which handles no signal itself.
  void hear_from_python() {
    if (const auto now = std::chrono::steady_clock::now(); now >= signals_due && is_main_thread()) {
      signals_due = now + watch::interval;
      handle_signals();
    }
    if (!report_rows) return;
    const nb::gil_scoped_acquire held;
    report_rows(rows);
  }

  static streamed_scan& of(ArrowArrayStream* stream) {
    return *static_cast<streamed_scan*>(stream->private_data);
  }

  template <class Call>
  static int attempt(ArrowArrayStream* stream, const Call& call) try {
    call(*of(stream).source);
    return 0;
  } catch (const nb::python_error& failure) {
    // No exception can pass through Arrow, so Ctrl-C is pressed again for the caller.
    const nb::gil_scoped_acquire held;
    of(stream).failure = failure.what();
    if (failure.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    return EINTR;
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
      const interruptible stops;
      const auto next = scan.next();
      if (next) of(stream).rows += next->batch.rows;
      of(stream).hear_from_python();
      if (next) interop::export_batch(next->batch, unused, *array);
    });
  }
};

nb::capsule stream_table(const io::table_scan& opened, const nb::object& report_rows) {
  auto source = std::make_unique<placed_scan>(opened, place(-1, 0));
  const auto [capsule, stream] = make_capsule<ArrowArrayStream>("arrow_array_stream");
  *stream = {
      streamed_scan::get_schema, streamed_scan::get_next,
      [](ArrowArrayStream* self) { return streamed_scan::of(self).failure.c_str(); },
      [](ArrowArrayStream* self) {
        if (nb::object& report = streamed_scan::of(self).report_rows; report) {
          const nb::gil_scoped_acquire held;
          report.reset();
        }
        delete &streamed_scan::of(self);
        self->release = nullptr;
      },
      new streamed_scan{std::move(source), report_rows.is_none() ? nb::object() : report_rows}};
  return capsule;
}

}  // namespace

void bind_tables(nb::module_& module) {
  module.def("write_table", write_table, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none(), nb::arg());
  nb::class_<io::table_scan>(module, "OpenTable")
      .def(
          "__init__",
          [](io::table_scan* self, const file_path& path, const std::optional<std::string>& name,
             const std::vector<std::string>& columns) {
            new (self) io::table_scan(path.text, {name, columns});
          },
          nb::arg(), nb::arg().none(), nb::arg(), without_gil())
      .def_prop_ro("rows", &io::table_scan::rows)
      .def("stream", stream_table, nb::arg().none());
  nb::class_<placed_batch>(module, "Batch")
      .def_prop_ro("rows", [](const placed_batch& self) { return self.batch.rows; })
      .def("on_host", &placed_batch::on_host)
      .def("in_place", &placed_batch::in_place);
  nb::class_<placed_scan>(module, "Scan")
      .def(nb::init<io::table_scan, place>())
      .def("next", &placed_scan::next, without_gil());
}

}  // namespace warppack::python
