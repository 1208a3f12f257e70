// Reading the arrays of a .wpk file straight to where they are wanted, several frames at once.
#include <atomic>
#include <mutex>

#include "files.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/io/wpk_catalog.hpp"
#include "warppack/io/wpk_fingerprint.hpp"

namespace warppack::python {
namespace {

using needed_names = std::optional<std::vector<nb::bytes>>;

std::vector<io::stored_array> arrays_in(io::record_reader& records, const needed_names& needed) {
  const io::wpk_catalog catalog(records);
  if (!needed) catalog.require_sound();
  if (catalog.arrays().empty() && catalog.has_tables()) {
    throw error(error_kind::usage, records.name(), ": it holds a table, and no array; use scan");
  }
  for (std::size_t i = 0; needed && i < needed->size(); ++i) {
    catalog.array(std::string((*needed)[i].c_str(), (*needed)[i].size()));
  }
  std::vector<io::stored_array> arrays;
  for (const io::stored_array* own : catalog.arrays()) arrays.push_back(*own);
  return arrays;
}

struct frame_task {
  const io::array_info* array;
  io::directory::entry listed;
  u64 first_byte;
  std::span<std::byte> values;
};

/// Carries frames to a GPU through a little page-locked memory, and decodes them there.
class device_lane {
 public:
  explicit device_lane(u64 largest_frame)
      : frame_(largest_frame, stream_.get(), cuda::device_memory()) {}

  void decode(io::record_reader& records, const frame_task& task, const descriptor& described) {
    const auto frame = frame_.span().first(task.listed.body_bytes());
    for (u64 at = 0; at < frame.size(); at += stage_bytes) {
      const auto part = stage_.span().first(lesser(stage_bytes, frame.size() - at));
      records.read_at(task.listed.body_offset() + at, part);
      engine::cuda::copy_async(&frame[at], part.data(), part.size(), stream_.get());
      engine::cuda::synchronize(stream_.get());
    }
    if (const u64 needed = cuda::decompress_workspace_size(described); needed > workspace_.size()) {
      workspace_ = buffer(needed, stream_.get(), cuda::device_memory());
    }
    auto* const outcome = reinterpret_cast<status*>(stage_.data());
    cuda::decompress_async(described, frame, {task.values}, outcome, workspace_.span(),
                           stream_.get());
    engine::cuda::synchronize(stream_.get());
    check(*outcome);
  }

 private:
  /// Locking pages takes longer than filling them, and this much stays in a core's cache.
  static constexpr u64 stage_bytes = 1 << 20;

  engine::cuda::owned_stream stream_;
  buffer stage_{stage_bytes, nullptr, engine::cuda::pinned_memory()};
  buffer frame_;
  buffer workspace_;
};

/// What one thread needs.
class frame_loader {
 public:
  frame_loader(io::record_reader records, u64 largest_frame)
      : records_(std::move(records)), largest_frame_(largest_frame) {}

  void load(const frame_task& task, place where) {
    const io::frame_start start =
        records_.read_frame_start(task.listed, *task.array, task.first_byte, frame_);
    if (!start.index_is_sound) io::refuse_record(task.listed.offset);
    const entered on(where);
    if (on.is_gpu()) {
      if (!lane_) lane_ = std::make_unique<device_lane>(largest_frame_);
      return lane_->decode(records_, task, start.described);
    }
    frame_.resize(greater<u64>(frame_.size(), task.listed.body_bytes()));
    const auto frame = std::span(frame_).first(task.listed.body_bytes());
    records_.read_at(task.listed.body_offset() + start.bytes_read, frame.subspan(start.bytes_read));
    check(cpu::try_decompress(start.described, frame, {task.values}, on.threads()));
  }

 private:
  io::record_reader records_;
  u64 largest_frame_;
  std::vector<std::byte> frame_;
  std::unique_ptr<device_lane> lane_;
};

/// Serves one thread at a time.
class file_reader {
 public:
  /// A name, a dtype, a shape, an element type, whether the source had it in Fortran order, and
  /// whether it is framing.
  using listing = std::tuple<nb::bytes, std::string, shape, std::string, bool, bool>;
  /// An array's number, and where its values go.
  using target = std::pair<std::size_t, extent>;

  /// Throws unless the arrays in `needed`, or else all, are there and have sound records.
  file_reader(const file_path& path, int device, const needed_names& needed)
      : file_(path.text), device_(device) {
    io::record_reader records = io::within(path.text, [&] { return io::record_reader(file_); });
    arrays_ = io::within(path.text, [&] { return arrays_in(records, needed); });
    u64 largest_frame = 0;
    for (const io::stored_array& array : arrays_) {
      for (const auto& listed : array.frames) largest_frame = greater(largest_frame, listed.bytes);
    }
    for (u32 i = 0; i < most_loaders; ++i) loaders_.emplace_back(records, largest_frame);
  }

  file_reader(const file_reader&) = delete;
  file_reader& operator=(const file_reader&) = delete;
  ~file_reader() = default;

  std::vector<listing> arrays() const {
    std::vector<listing> all;
    for (const io::stored_array& array : arrays_) {
      const io::array_info& info = array.info;
      all.emplace_back(nb::bytes(info.name.data(), info.name.size()), to_string(info.type),
                       info.extents.value_or(shape{}), info.element, info.is_transposed,
                       info.is_framing);
    }
    return all;
  }

  std::optional<std::string> fingerprint() const { return io::fingerprint_of(file_); }

  /// On a GPU, it first waits for `stream`, which may still be using the targets.
  void read(const std::vector<target>& targets, std::uintptr_t stream) {
    const std::vector<frame_task> tasks = tasks_for(targets);
    const entered on({device_, stream});
    if (on.is_gpu()) engine::cuda::synchronize(on.stream());
    const u32 workers = thread_count(0, lesser<u64>(tasks.size(), most_loaders));
    const place where(device_, on.is_gpu() ? 0 : thread_count(0, ~u32{0}) / workers);
    std::atomic<std::size_t> next = 0;
    std::exception_ptr failure;
    std::once_flag first_failure;
    run_workers(workers, [&](u32 worker) {
      try {
        for (std::size_t task = next++; task < tasks.size(); task = next++) {
          load(loaders_[worker], tasks[task], where);
        }
      } catch (...) {
        next = tasks.size();
        std::call_once(first_failure, [&] { failure = std::current_exception(); });
      }
    });
    if (failure) std::rethrow_exception(failure);
  }

 private:
  /// One thread copies out of the page cache at about a tenth of what PCIe carries.
  static constexpr u32 most_loaders = 8;

  std::vector<frame_task> tasks_for(const std::vector<target>& targets) const {
    std::vector<frame_task> tasks;
    for (const auto& [number, values] : targets) {
      const io::array_info& info = arrays_.at(number).info;
      io::within(file_.name(), [&] { arrays_[number].require_type(); });
      if (info.nullable || info.bytes() != values.second) {
        throw error(error_kind::usage, quote(info.name), " has nulls, or does not fit its target");
      }
      u64 first = 0;
      for (const io::directory::entry& listed : arrays_[number].frames) {
        tasks.push_back({&info, listed, first, span_of(values).subspan(first, listed.detail)});
        first += listed.detail;
      }
    }
    return tasks;
  }

  void load(frame_loader& loader, const frame_task& task, place where) const {
    io::within(concat(file_.name(), ": ", quote(task.array->name)),
               [&] { loader.load(task, where); });
  }

  io::input_file file_;
  int device_;
  std::vector<io::stored_array> arrays_;
  std::vector<frame_loader> loaders_;
};

}  // namespace

void bind_loading(nb::module_& module) {
  nb::class_<file_reader>(module, "Reader")
      .def(nb::init<const file_path&, int, const needed_names&>(), nb::arg(), nb::arg(),
           nb::arg().none() = nb::none(), without_gil())
      .def("arrays", &file_reader::arrays)
      .def("fingerprint", &file_reader::fingerprint, without_gil())
      .def("read", &file_reader::read, without_gil());
}

}  // namespace warppack::python
