// Collectives on host memory.
#pragma once

#include <mpi.h>

#include "warppack/comm/communicator.hpp"

namespace warppack::comm {

/// Creates a communicator for buffers in host memory. All ranks must call this together. The
/// communicator works on duplicates of `ranks`, and should be destroyed before `MPI_Finalize`.
communicator over_mpi(MPI_Comm ranks, const communicator_options& options = {});

/// @cond INTERNAL
/// The transport alone, for a communicator with another processor of host memory.
std::unique_ptr<transport> make_mpi_transport(MPI_Comm ranks, std::chrono::milliseconds timeout);
/// @endcond

}  // namespace warppack::comm
