// Reading the arrays of a .wpk file straight to where they are wanted, several frames at once.
#include <atomic>
#include <mutex>

#include "files.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/format/header.hpp"
#include "warppack/io/record_reader.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::python {
namespace {

struct stored_array {
  io::array_info info;  ///< It always has extents.
  std::vector<io::directory::entry> frames = {};
};

/// Passes over tables.
std::vector<stored_array> arrays_in(io::record_reader& records) {
  std::vector<stored_array> arrays;
  bool is_in_array = false;
  for (const io::directory::entry& listed : records.read_directory()) {
    if (listed.kind == io::record_kind::array) {
      arrays.push_back({io::array_info::parse(records.read_body(listed))});
    } else if (listed.kind == io::record_kind::frame) {
      if (!is_in_array || listed.detail > io::max_frame_values_bytes)
        io::refuse_record(listed.offset);
      arrays.back().frames.push_back(listed);
    }
    is_in_array = listed.kind == io::record_kind::array || listed.kind == io::record_kind::frame;
  }
  for (auto& [info, frames] : arrays) {
    u64 bytes = 0;
    for (const io::directory::entry& listed : frames) bytes += listed.detail;
    if (!info.extents) info.extents = shape{bytes / size_of(info.type)};
    if (info.bytes() != bytes) {
      throw error(error_kind::bad_data, "the frames of ", quote(info.name), " do not add up to it");
    }
  }
  return arrays;
}

struct frame_task {
  const io::array_info* array;
  io::directory::entry listed;
  u64 first_byte;
  std::span<std::byte> values;

  u64 frame_offset() const { return listed.offset + io::record_header::stored_bytes; }
  u64 frame_bytes() const { return listed.bytes - io::record_header::stored_bytes; }
};

/// Carries frames to a GPU through a little page-locked memory, and decodes them there.
class device_lane {
 public:
  explicit device_lane(u64 largest_frame)
      : frame_(largest_frame, stream_.get(), cuda::device_memory()) {}

  void decode(io::record_reader& records, const frame_task& task, const descriptor& described) {
    const auto frame = frame_.span().first(task.frame_bytes());
    for (u64 at = 0; at < frame.size(); at += stage_bytes) {
      const auto part = stage_.span().first(lesser(stage_bytes, frame.size() - at));
      records.read_at(task.frame_offset() + at, part);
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
      : records_(records), largest_frame_(largest_frame) {}

  void load(const frame_task& task, place where) {
    filled_ = 0;
    const descriptor described = read_checked_start(task);
    const entered on(where);
    if (on.is_gpu()) {
      if (!lane_) lane_ = std::make_unique<device_lane>(largest_frame_);
      return lane_->decode(records_, task, described);
    }
    const auto frame = start_of(task, task.frame_bytes());
    check(cpu::try_decompress(described, frame, {task.values}, on.threads()));
  }

 private:
  std::span<const std::byte> start_of(const frame_task& task, u64 bytes) {
    bytes = std::clamp(bytes, filled_, task.frame_bytes());
    if (bytes > start_.size()) start_.resize(bytes);
    const auto start = std::span(start_).first(bytes);
    records_.read_at(task.frame_offset() + filled_, start.subspan(filled_));
    filled_ = bytes;
    return start;
  }

  descriptor read_checked_start(const frame_task& task) {
    std::array<std::byte, io::record_header::stored_bytes> stored{};
    const io::record_header record = records_.read_record(task.listed, stored);
    const u64 head = format::header_and_table_bytes(start_of(task, format::max_header_bytes));
    descriptor described = descriptor::read(start_of(task, head), task.frame_bytes());
    const auto checked = start_of(task, described.plan().first_tile_at);
    const u64 checked_bytes = lesser<u64>(checked.size(), described.plan().first_tile_at);
    if (record.first_byte != task.first_byte || described.type() != task.array->type ||
        described.nullable() || described.uncompressed_size() != task.values.size() ||
        format::checksum(checked.data(), checked_bytes) != record.body_checksum) {
      io::refuse_record(task.listed.offset);
    }
    return described;
  }

  io::record_reader records_;
  u64 largest_frame_;
  std::vector<std::byte> start_;
  u64 filled_ = 0;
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

  file_reader(const file_path& path, int device) : file_(path.text), device_(device) {
    io::record_reader records(file_);
    arrays_ = arrays_in(records);
    u64 largest_frame = 0;
    for (const stored_array& array : arrays_) {
      for (const auto& listed : array.frames) largest_frame = greater(largest_frame, listed.bytes);
    }
    for (u32 i = 0; i < most_loaders; ++i) loaders_.emplace_back(records, largest_frame);
  }

  file_reader(const file_reader&) = delete;
  file_reader& operator=(const file_reader&) = delete;
  ~file_reader() = default;

  std::vector<listing> arrays() const {
    std::vector<listing> all;
    for (const auto& [info, frames] : arrays_) {
      all.emplace_back(nb::bytes(info.name.data(), info.name.size()), to_string(info.type),
                       info.extents.value_or(shape{}), info.element, info.is_transposed,
                       info.is_framing);
    }
    return all;
  }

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
      const auto& [info, frames] = arrays_.at(number);
      if (info.nullable || info.bytes() != values.second) {
        throw error(error_kind::usage, quote(info.name), " has nulls, or does not fit its target");
      }
      u64 first = 0;
      for (const io::directory::entry& listed : frames) {
        tasks.push_back({&info, listed, first, span_of(values).subspan(first, listed.detail)});
        first += listed.detail;
      }
    }
    return tasks;
  }

  void load(frame_loader& loader, const frame_task& task, place where) const try {
    loader.load(task, where);
  } catch (const error& failure) {
    throw error(failure.kind(), file_.name(), ": ", quote(task.array->name), ": ", failure.what());
  }

  io::input_file file_;
  int device_;
  std::vector<stored_array> arrays_;
  std::vector<frame_loader> loaders_;
};

}  // namespace

void bind_loading(nb::module_& module) {
  nb::class_<file_reader>(module, "Reader")
      .def(nb::init<const file_path&, int>(), without_gil())
      .def("arrays", &file_reader::arrays)
      .def("read", &file_reader::read, without_gil());
}

}  // namespace warppack::python
