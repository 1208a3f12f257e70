// Usage: warppack-bench-ranks CORPUS FILTER KERNEL_BYTES DEVICES, where DEVICES holds "cpu", "cuda"
// or both. With 0 bytes, the kernels are not timed.
#include <algorithm>
#include <cmath>

#include "bench/comm/rows.hpp"
#include "warppack/comm/mpi.hpp"

#ifdef WARPPACK_HAS_NCCL
#include "bench/comm/nccl_world.hpp"
#include "warppack/comm/nccl.hpp"
#endif

namespace warppack::bench {

using comm::wire_type;

void require_near(std::span<const std::byte> result, std::span<const float> expected,
                  wire_type wire) {
  double squared_error = 0;
  double squared = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    squared_error += std::pow(load_le<float>(&result[4 * i]) - expected[i], 2);
    squared += std::pow(expected[i], 2);
  }
  const double allowed = wire == wire_type::mxfp4   ? 0.3
                         : wire >= wire_type::mxfp8 ? 0.06
                         : wire_ratio(wire) > 1     ? 0.005
                                                    : 1e-6;
  if (std::sqrt(squared_error) <= allowed * std::sqrt(squared)) return;
  throw error(error_kind::bad_data, "a sum in ", to_string(wire), " is wrong");
}

namespace {

constexpr u64 rank_bytes = 64 << 20;

/// What differs between MPI and NCCL.
struct setting {
  std::string device;
  std::string library;
  std::function<buffer(std::span<const std::byte>)> place;
  std::function<std::vector<std::byte>(const buffer&)> fetch;
  std::function<double(const buffer& result, const action&)> time;
  std::function<void(const buffer&, const buffer&)> plain_allreduce;
  std::function<void(const buffer&, const buffer&)> plain_allgather;
};

/// Each rank's values begin at another place in the file.
std::vector<std::byte> values_of(const corpus_file& file, u32 rank) {
  std::vector<std::byte> turned = file.bytes;
  std::ranges::rotate(
      turned, turned.begin() +
                  static_cast<std::ptrdiff_t>(turned.size() / 256 * 52 * rank % turned.size()));
  return repeat_to(turned, rank_bytes);
}

std::string input_name(const corpus_file& file, const comm::communicator& ranks) {
  return concat(file.name, " [", ranks.size(), " ranks]");
}

void time_allreduce(const setting& on, comm::communicator& ranks, const corpus_file& file) {
  constexpr u64 count = rank_bytes / sizeof(float);
  std::vector<float> sums(count);
  for (u32 rank = 0; rank < ranks.size(); ++rank) {
    const auto values = values_of(file, rank);
    for (u64 i = 0; i < count; ++i) sums[i] += load_le<float>(&values[4 * i]);
  }
  const buffer source = on.place(values_of(file, ranks.rank()));
  const buffer result = on.place(std::vector<std::byte>(rank_bytes));
  const auto time = [&](const std::string& impl, wire_type wire, const action& run) {
    const double seconds = on.time(result, run);
    ranks.wait();
    require_near(on.fetch(result), sums, wire);
    if (ranks.rank() != 0) return;
    print_row({"comm", input_name(file, ranks), impl, on.device}, "allreduce", rank_bytes, seconds,
              wire_ratio(wire));
  };
  time(on.library, wire_type::none, [&] { on.plain_allreduce(source, result); });
  std::vector<wire_type> wires{wire_type::none};
  wires.insert(wires.end(), timed_wires.begin(), timed_wires.end());
  for (const wire_type wire : wires) {
    time("warppack:" + to_string(wire), wire, [&] {
      ranks.allreduce_async({source.data(), dtype::f32}, {result.data(), dtype::f32}, count,
                            comm::reduction::sum, {wire});
    });
  }
}

void time_allgather(const setting& on, comm::communicator& ranks, const corpus_file& file) {
  std::vector<std::byte> all;
  for (u32 rank = 0; rank < ranks.size(); ++rank) {
    const auto values = values_of(file, rank);
    all.insert(all.end(), values.begin(), values.end());
  }
  const auto own = std::span(all).subspan(ranks.rank() * rank_bytes, rank_bytes);
  const u64 count = rank_bytes / size_of(file.type);
  const buffer source = on.place(own);
  const buffer result = on.place(all);
  const auto time = [&](const std::string& impl, double size_ratio, const action& run) {
    const double seconds = on.time(result, run);
    require_equal(all, on.fetch(result));
    if (ranks.rank() != 0) return;
    print_row({"comm", input_name(file, ranks), impl, on.device}, "allgather", rank_bytes, seconds,
              size_ratio);
  };
  time(on.library, 1, [&] { on.plain_allgather(source, result); });
  const compress_options lossless{.pipeline = "fast"};
  time("warppack:fast",
       ratio(rank_bytes, cpu::compress({file.type, {count}, lossless}, {own}).size()), [&] {
         ranks.allgather({source.data(), file.type}, {result.data(), file.type}, count, {lossless});
       });
}

void time_collectives(const setting& on, comm::communicator ranks,
                      std::span<const corpus_file> files) {
  for (const corpus_file& file : files) {
    if (file.type == dtype::f32) time_allreduce(on, ranks, file);
    if (file.type == dtype::bf16) time_allgather(on, ranks, file);
  }
}

class heap_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, cuda_stream /*stream*/) override {
    return new std::byte[bytes];
  }
  void deallocate(void* memory, std::size_t /*bytes*/, cuda_stream /*stream*/) noexcept override {
    delete[] static_cast<std::byte*>(memory);
  }
};

void time_over_mpi(std::span<const corpus_file> files) {
  heap_resource heap;
  const setting on{
      "cpu",
      concat("mpi-", MPI_VERSION, '.', MPI_SUBVERSION, ":plain"),
      [&](std::span<const std::byte> values) {
        buffer copy(values.size(), nullptr, heap);
        std::ranges::copy(values, copy.data());
        return copy;
      },
      [](const buffer& values) { return std::vector(values.span().begin(), values.span().end()); },
      [](const buffer& result, const action& run) {
        return median_on_cpu([&] { std::ranges::fill(result.span(), std::byte{poison_byte}); },
                             run);
      },
      [](const buffer& from, const buffer& to) {
        MPI_Allreduce(from.data(), to.data(), rank_bytes / sizeof(float), MPI_FLOAT, MPI_SUM,
                      MPI_COMM_WORLD);
      },
      [](const buffer& from, const buffer& to) {
        MPI_Allgather(from.data(), rank_bytes, MPI_BYTE, to.data(), rank_bytes, MPI_BYTE,
                      MPI_COMM_WORLD);
      }};
  time_collectives(on, comm::over_mpi(MPI_COMM_WORLD), files);
}

#ifdef WARPPACK_HAS_NCCL
void time_over_nccl(std::span<const corpus_file> files, u64 kernel_bytes) {
  ncclComm_t world = make_nccl_world();
  const engine::cuda::owned_stream owner;
  const cuda_stream stream = owner.get();
  int version = 0;
  int rank = 0;
  require_nccl(ncclGetVersion(&version));
  require_nccl(ncclCommUserRank(world, &rank));
  const setting on{
      engine::cuda::device_name(),
      concat("nccl-", version / 10000, '.', version / 100 % 100, '.', version % 100, ":plain"),
      [&](std::span<const std::byte> values) { return upload(values, stream); },
      [&](const buffer& values) { return download(values.span(), stream); },
      [&](const buffer& result, const action& run) {
        return median_on_gpu(stream, result.span(), run);
      },
      [&](const buffer& from, const buffer& to) {
        require_nccl(ncclAllReduce(from.data(), to.data(), rank_bytes / sizeof(float), ncclFloat,
                                   ncclSum, world, stream));
      },
      [&](const buffer& from, const buffer& to) {
        require_nccl(ncclAllGather(from.data(), to.data(), rank_bytes, ncclUint8, world, stream));
      }};
  time_collectives(on, comm::over_nccl(world, stream), files);
  require_nccl(ncclCommDestroy(world));
  MPI_Barrier(MPI_COMM_WORLD);
  for (const corpus_file& file : files) {
    if (rank == 0 && kernel_bytes != 0 && file.type == dtype::f32)
      time_fold_kernels(file, kernel_bytes);
  }
}
#endif

void run_rank(std::span<char*> arguments) {
  if (arguments.size() != 5) throw error(error_kind::usage, "this is for warppack-bench to start");
  const auto files = read_corpus(arguments[1], "tensors", arguments[2]);
  const std::string_view devices = arguments[4];
  if (devices.find("cpu") != std::string_view::npos) time_over_mpi(files);
#ifdef WARPPACK_HAS_NCCL
  if (devices.ends_with("cuda")) time_over_nccl(files, std::stoull(arguments[3]));
#endif
}

}  // namespace
}  // namespace warppack::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    warppack::bench::run_rank({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& failure) {
    std::cerr << "warppack-bench-ranks: " << failure.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
