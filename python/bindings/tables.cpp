// Tables, through Arrow's PyCapsule interface.
#include <nanobind/stl/map.h>

#include <cerrno>
#include <ranges>

#include "bindings.hpp"
#include "files.hpp"
#include "warppack/interop/arrow.hpp"
#include "warppack/interop/arrow_abi.hpp"
#include "warppack/io/table_scan.hpp"
#include "warppack/table/keys.hpp"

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

void write_table(file_writer& to, const std::string& name, const nb::capsule& from,
                 const std::string& preset, const std::map<std::string, std::string>& pipelines,
                 bool light, u64 group_rows, const nb::object& report_rows, place where) {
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
  const table::record_batch no_rows = interop::import_schema(schema);
  const table::encode_options options{.preset = preset, .pipelines = pipelines, .light = light};
  check_options(options, no_rows);
  io::check_group_rows(group_rows);
  to.writer().begin_table(io::table_info::of(name, no_rows));

  u64 written_rows = 0;
  const auto write = [&](const std::vector<table::group_parts>& groups) {
    u64 rows = 0;
    u64 bytes = 1;
    for (const table::record_batch& part : groups | std::views::join) {
      rows += part.rows;
      bytes += bytes_of(part);
    }
    // Strings may be coded as far fewer bytes, so this is an estimate until all are written.
    const auto report = [&](u64 coded_bytes) {
      const nb::gil_scoped_acquire held;
      handle_signals();
      report_rows(written_rows +
                  lesser(coded_bytes / ceil_div(bytes, greater<u64>(rows, 1)), rows));
    };
    std::optional<watch> reporting;
    if (!report_rows.is_none()) reporting.emplace(report);
    to.writer().add_groups(groups, to.executor_at(where), options);
    written_rows += rows;
    if (reporting) report(0);
  };

  // Only this thread asks the source, which may be tied to it. All threads code what it has given.
  constexpr u64 most_waiting_bytes = 256 << 20;
  constexpr u64 most_waiting_groups = 256;
  table::row_queue queue(group_rows);
  interop::batch_pieces pieces(schema, group_rows);
  for (;;) {
    watch::check();
    owned<ArrowArray> array;
    require(stream.get_next(&stream, &array));
    if (array.release == nullptr) return write(queue.take_all());
    for (pieces.begin(array); auto piece = pieces.next();) {
      queue.push(std::move(piece->batch), piece->made_bytes);
      if (queue.full_bytes() >= most_waiting_bytes || queue.full_count() >= most_waiting_groups)
        write(queue.take_full());
    }
  }
}

/// As `_filters.py` makes them: a number that needs care is a tuple of its digits, and a time one
/// of its kind, seconds, nanoseconds and whether it has a zone.
table::scalar scalar_from(const nb::handle value) {
  if (value.is_none()) return nullptr;
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::bytes text; nb::try_cast(value, text)) return std::string(text.c_str(), text.size());
  if (nb::len(value) == 1) return table::decimal_text{nb::cast<std::string>(value[0])};
  return table::time_value{static_cast<table::logical_type>(nb::cast<u8>(value[0])),
                           nb::cast<std::int64_t>(value[1]), nb::cast<u32>(value[2]),
                           nb::cast<bool>(value[3])};
}

table::filter filter_from(const nb::list& alternatives) {
  table::filter made;
  for (const nb::handle conditions : alternatives) {
    std::vector<table::condition>& all = made.alternatives.emplace_back();
    for (const nb::handle own : conditions) {
      all.push_back({nb::cast<std::string>(own[0]), nb::cast<std::string>(own[1]), {}});
      for (const nb::handle value : own[2]) all.back().values.push_back(scalar_from(value));
    }
  }
  return made;
}

void open_table(io::table_scan* self, const file_path& path, std::optional<std::string> name,
                std::vector<std::string> columns, const nb::list& filter, u64 begin, u64 end,
                const std::optional<nb::bytes>& indices) {
  io::scan_options options{
      std::move(name), std::move(columns), {}, filter_from(filter), {begin, end}};
  if (indices) {
    std::vector<u64>& rows = options.indices.emplace(indices->size() / sizeof(u64));
    std::copy_n(indices->c_str(), rows.size() * sizeof(u64), reinterpret_cast<char*>(rows.data()));
  }
  const nb::gil_scoped_release released;
  new (self) io::table_scan(path.text, options);
}

nb::capsule schema_capsule_of(const io::table_scan& scan) {
  const auto [capsule, schema] = make_capsule<ArrowSchema>("arrow_schema");
  interop::export_schema(scan.info().fields, scan.info().metadata, *schema);
  return capsule;
}

/// The dtype that a filter on the first column compares, also through a dictionary or runs.
std::string first_dtype_of(const io::table_scan& scan) {
  return std::string(to_string(table::value_type(scan.info().fields.at(0).type).storage));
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
  bool has_begun = false;

  placed_scan(io::table_scan opened, place at)
      : scan(std::move(opened)), where(at), worker(entered(at).make_executor()) {
    worker->use_host_memory(host_pool::of_process());
  }

  std::optional<placed_batch> next() {
    const entered on(where);
    const bool is_first = !std::exchange(has_begun, true);
    auto batch = scan.next(*worker);
    if (!batch && is_first) batch = scan.empty_batch(*worker);
    return batch ? std::optional(placed_batch{*std::move(batch), where}) : std::nullopt;
  }
};

/// What an exported stream owns. Its batches are in host memory.
struct streamed_scan {
  std::unique_ptr<placed_scan> source;
  nb::object report_rows;  ///< Null if nobody asked, so that the GIL is not needed.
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
    report_rows(source->scan.rows_done());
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
    return attempt(stream, [&](const placed_scan& own) {
      interop::export_schema(own.scan.info().fields, own.scan.info().metadata, *schema);
    });
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* array) {
    *array = {};
    owned<ArrowSchema> unused;
    return attempt(stream, [&](placed_scan& scan) {
      const interruptible stops;
      const auto next = scan.next();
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
             nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  nb::class_<io::table_scan>(module, "OpenTable")
      .def("__init__", open_table, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def("schema", schema_capsule_of)
      .def_prop_ro("first_dtype", first_dtype_of)
      .def_prop_ro("rows", &io::table_scan::rows)
      .def("stream", stream_table, nb::arg().none());
  nb::class_<placed_batch>(module, "Batch")
      .def_prop_ro("rows", [](const placed_batch& self) { return self.batch.rows; })
      .def("on_host", &placed_batch::on_host)
      .def("in_place", &placed_batch::in_place);
  nb::class_<placed_scan>(module, "Scan")
      .def(nb::init<io::table_scan, place>())
      .def_prop_ro("rows_done", [](const placed_scan& self) { return self.scan.rows_done(); })
      .def("next", &placed_scan::next, without_gil());
}

}  // namespace warppack::python
