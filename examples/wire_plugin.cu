// An allreduce with a wire format and a reduction of one's own: a bit for each value, and the value
// of greatest magnitude. It runs over MPI, and over NCCL too if there is a GPU for each rank.
//
//   mpirun -n 2 example-wire-plugin
#include <cmath>
#include <cstdio>
#include <vector>
#include <warppack/comm/mpi.hpp>

#ifdef __CUDACC__
#include <warppack/comm/nccl.hpp>

#include "cuda_helpers.cuh"
#endif

namespace comm = warppack::comm;
using warppack::dtype;
using warppack::u64;

/// 32 values keep their signs and their mean magnitude.
struct sign_block {
  float magnitude;
  unsigned signs;
};

// Each function is written once, for block or value number `i`.

struct compress {
  static u64 items(u64 count) { return (count + 31) / 32; }

  WARPPACK_HOST_DEVICE static void run(u64 i, const void* from, void* to, u64 count) {
    const float* values = static_cast<const float*>(from) + 32 * i;
    const u64 present = warppack::lesser<u64>(32, count - 32 * i);
    sign_block block{0, 0};
    for (u64 k = 0; k < present; ++k) {
      block.magnitude += fabsf(values[k]);
      block.signs |= (values[k] < 0 ? 1U : 0U) << k;
    }
    block.magnitude /= static_cast<float>(present);
    static_cast<sign_block*>(to)[i] = block;
  }
};

struct decompress {
  static u64 items(u64 count) { return count; }

  WARPPACK_HOST_DEVICE static void run(u64 i, const void* from, void* to, u64 /*count*/) {
    const sign_block block = static_cast<const sign_block*>(from)[i / 32];
    static_cast<float*>(to)[i] =
        (block.signs >> i % 32 & 1) != 0 ? -block.magnitude : block.magnitude;
  }
};

struct greatest_magnitude {
  static u64 items(u64 count) { return count; }

  WARPPACK_HOST_DEVICE static void run(u64 i, const void* a, const void* b, void* to,
                                       u64 /*count*/) {
    const float first = static_cast<const float*>(a)[i];
    const float second = static_cast<const float*>(b)[i];
    static_cast<float*>(to)[i] = fabsf(second) > fabsf(first) ? second : first;
  }
};

#ifdef __CUDACC__
template <class Function, class... Arguments>
__global__ void each_item(u64 items, Arguments... arguments) {
  const u64 i = u64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < items) Function::run(i, arguments...);
}
#endif

template <class Function, class... Pointers>
comm::plugin<Pointers..., u64> both_forms() {
  comm::plugin<Pointers..., u64> forms;
  forms.host = [](Pointers... pointers, u64 count) {
    for (u64 i = 0; i < Function::items(count); ++i) Function::run(i, pointers..., count);
  };
#ifdef __CUDACC__
  forms.device = [](Pointers... pointers, u64 count, cudaStream_t stream) {
    const u64 items = Function::items(count);
    each_item<Function><<<(items + 255) / 256, 256, 0, stream>>>(items, pointers..., count);
  };
#endif
  return forms;
}

void allreduce_signs(comm::communicator ranks, float* values, u64 count) {
  constexpr comm::wire_type one_bit = comm::plugin_wire(0);
  comm::arithmetic_table& table = ranks.arithmetic();
  table.add_conversion(1, both_forms<compress, const void*, void*>());
  table.add_conversion(2, both_forms<decompress, const void*, void*>());
  table.add_reduction(1, both_forms<greatest_magnitude, const void*, const void*, void*>());
  table.configure(dtype::f32, one_bit,
                  {.wide_bytes = sizeof(float),
                   .narrow_bytes = sizeof(sign_block),
                   .block_elements = 32,
                   .compress = 1,
                   .decompress = 2,
                   .reductions = {{comm::reduction::custom, 1}}});
  ranks.allreduce({values, dtype::f32}, {values, dtype::f32}, count, comm::reduction::custom,
                  {one_bit});
}

/// The format holds these exactly, and the last rank's are the greatest.
std::vector<float> values_of(int rank) {
  std::vector<float> values(100000, static_cast<float>(rank + 1));
  for (std::size_t i = rank; i < values.size(); i += 3) values[i] = -values[i];
  return values;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const auto report = [&](const char* over, const std::vector<float>& result) {
    const bool is_right = result == values_of(size - 1);
    std::printf("rank %d over %s: %s\n", rank, over, is_right ? "right" : "wrong");
    return is_right;
  };

  std::vector<float> values = values_of(rank);
  allreduce_signs(comm::over_mpi(MPI_COMM_WORLD), values.data(), values.size());
  bool is_right = report("MPI", values);

#ifdef __CUDACC__
  // Ranks that NCCL takes for different hosts may also share a GPU.
  int devices = 0;
  if (cudaGetDeviceCount(&devices) == cudaSuccess &&
      (devices >= size || (devices > 0 && std::getenv("NCCL_HOSTID") != nullptr))) {
    check(cudaSetDevice(rank % devices));
    ncclUniqueId id;
    if (rank == 0) ncclGetUniqueId(&id);
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    ncclComm_t world = nullptr;
    if (ncclCommInitRank(&world, size, id, rank) != ncclSuccess) return 1;
    const device_array<float> on_device(values_of(rank));
    allreduce_signs(comm::over_nccl(world, cudaStreamPerThread), on_device.data(), values.size());
    is_right &= report("NCCL", on_device.download());
    ncclCommDestroy(world);
  }
#endif
  MPI_Finalize();
  return is_right ? 0 : 1;
}
