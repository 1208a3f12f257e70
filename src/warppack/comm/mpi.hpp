// Collectives on host memory.
#pragma once

#include <mpi.h>

#include "warppack/comm/communicator.hpp"

namespace warppack::comm {

/// Collective. It works on duplicates of `ranks`, and should be destroyed before MPI is finalised.
communicator over_mpi(MPI_Comm ranks, const communicator_options& options = {});

/// The transport alone, for a communicator with another processor of host memory.
std::unique_ptr<transport> make_mpi_transport(MPI_Comm ranks, std::chrono::milliseconds timeout);

}  // namespace warppack::comm
