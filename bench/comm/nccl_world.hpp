// An NCCL communicator of all MPI ranks, for the benchmark and the tests.
#pragma once

#include <mpi.h>
#include <nccl.h>

#include <cstdlib>

#include "warppack/engine/cuda/check.hpp"

namespace warppack::bench {

inline void require_nccl(ncclResult_t result) {
  if (result != ncclSuccess) throw error(error_kind::io, "NCCL: ", ncclGetErrorString(result));
}

/// The ranks are on one machine. NCCL lets them share a GPU only if each seems to be another host,
/// and they then talk through sockets on the loopback interface.
inline ncclComm_t make_nccl_world() {
  int rank = 0;
  int size = 0;
  int devices = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  engine::cuda::check(cudaGetDeviceCount(&devices), "counting GPUs");
  engine::cuda::check(cudaSetDevice(rank % devices), "choosing a GPU");
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  if (devices < size) {
    setenv("NCCL_HOSTID", concat("rank-", rank).c_str(), 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
  }
  ncclUniqueId id{};
  if (rank == 0) require_nccl(ncclGetUniqueId(&id));
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  ncclComm_t world = nullptr;
  require_nccl(ncclCommInitRank(&world, size, id, rank));
  return world;
}

}  // namespace warppack::bench
