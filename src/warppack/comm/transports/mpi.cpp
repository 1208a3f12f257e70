#include "warppack/comm/mpi.hpp"

#include <array>
#include <climits>
#include <mutex>
#include <vector>

#include "warppack/comm/processors/processor.hpp"
#include "warppack/comm/transports/transport.hpp"

namespace warppack::comm {
namespace {

void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw error(error_kind::io, "MPI failed: ", text.data());
}

bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

/// MPI cannot call off a collective, and may touch its buffers until the process ends.
void keep_for_good(std::shared_ptr<void> memory) {
  static std::mutex lock;
  static auto* const kept = new std::vector<std::shared_ptr<void>>;
  const std::scoped_lock guard(lock);
  kept->push_back(std::move(memory));
}

class mpi_transport final : public transport {
 public:
  mpi_transport(MPI_Comm ranks, std::chrono::milliseconds timeout) : transport(timeout) {
    if (!mpi_is_running() || ranks == MPI_COMM_NULL) {
      throw error(error_kind::usage, "MPI is not running, or the communicator is null");
    }
    int is_inter = 0;
    check_mpi(MPI_Comm_test_inter(ranks, &is_inter));
    if (is_inter != 0) throw error(error_kind::usage, "an intercommunicator cannot be wrapped");
    check_mpi(MPI_Comm_rank(ranks, &rank_));
    check_mpi(MPI_Comm_size(ranks, &size_));
    untagged_ = duplicate(ranks);
    tagged_ = duplicate(untagged_);
  }

  ~mpi_transport() override {
    if (is_aborted_ || !mpi_is_running()) return;
    MPI_Comm_free(&tagged_);
    MPI_Comm_free(&untagged_);
  }

  u32 rank() const override { return static_cast<u32>(rank_); }
  u32 size() const override { return static_cast<u32>(size_); }

  void exchange(u32 lane, std::span<const message> sends, std::span<const message> receives,
                std::optional<u32> tag) override {
    MPI_Comm ranks = tag ? tagged_ : untagged_;
    const auto label = static_cast<int>(tag.value_or(0));
    for (const auto& [data, bytes, peer] : receives) {
      check_mpi(MPI_Irecv(data, counted(bytes), MPI_BYTE, static_cast<int>(peer), label, ranks,
                          add(lane, counted(bytes))));
    }
    for (const auto& [data, bytes, peer] : sends) {
      check_mpi(MPI_Isend(data, counted(bytes), MPI_BYTE, static_cast<int>(peer), label, ranks,
                          add(lane)));
    }
  }

  void allgather(u32 lane, const std::byte* from, std::byte* to, u64 bytes) override {
    check_mpi(MPI_Iallgather(from, counted(bytes), MPI_BYTE, to, counted(bytes), MPI_BYTE,
                             untagged_, add(lane)));
  }

  void broadcast(u32 lane, std::byte* data, u64 bytes, u32 root) override {
    check_mpi(
        MPI_Ibcast(data, counted(bytes), MPI_BYTE, static_cast<int>(root), untagged_, add(lane)));
  }

  void finish(u32 lane) override {
    for (pending& transfer : lanes_[lane]) {
      const MPI_Status outcome = complete(transfer.request);
      if (!transfer.expected_bytes) continue;
      int bytes = 0;
      check_mpi(MPI_Get_count(&outcome, MPI_BYTE, &bytes));
      if (bytes != transfer.expected_bytes) {
        throw error(error_kind::io, "rank ", outcome.MPI_SOURCE, " sent ", bytes, " bytes, not ",
                    *transfer.expected_bytes, "; the checking mode tells why");
      }
    }
    lanes_[lane].clear();
  }

  u32 match(u32 peer, u32 tag) override {
    u32 found = 0;
    const auto probe = [&](int wanted) {
      int arrived = 0;
      MPI_Status first{};
      check_mpi(MPI_Iprobe(static_cast<int>(peer), wanted, tagged_, &arrived, &first));
      found = static_cast<u32>(first.MPI_TAG);
      return arrived != 0;
    };
    // The oldest message if it matches, and else one that may overtake it.
    poll([&] {
      return probe(MPI_ANY_TAG) && (tag == any_tag || found == tag || found == any_tag ||
                                    probe(static_cast<int>(tag)) || probe(any_tag));
    });
    return found;
  }

  void wait() override {}

  void abort(std::shared_ptr<void> buffers) noexcept override {
    is_aborted_ = true;
    keep_for_good(std::move(buffers));
  }

 private:
  struct pending {
    MPI_Request request;
    std::optional<int> expected_bytes;
  };

  static int counted(u64 bytes) { return static_cast<int>(bytes); }

  MPI_Request* add(u32 lane, std::optional<int> expected_bytes = {}) {
    lanes_[lane].push_back({MPI_REQUEST_NULL, expected_bytes});
    return &lanes_[lane].back().request;
  }

  MPI_Status complete(MPI_Request& request) const {
    MPI_Status outcome{};
    poll([&] {
      int is_done = 0;
      check_mpi(MPI_Test(&request, &is_done, &outcome));
      return is_done != 0;
    });
    return outcome;
  }

  MPI_Comm duplicate(MPI_Comm ranks) const {
    const auto copy = std::make_shared<std::array<MPI_Comm, 1>>();
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Comm_idup(ranks, copy->data(), &request));
    try {
      complete(request);
    } catch (const error&) {
      keep_for_good(copy);
      throw;
    }
    check_mpi(MPI_Comm_set_errhandler(copy->front(), MPI_ERRORS_RETURN));
    return copy->front();
  }

  int rank_ = 0;
  int size_ = 0;
  MPI_Comm untagged_ = MPI_COMM_NULL;
  /// Apart, so that a receive of any tag cannot take a collective's message.
  MPI_Comm tagged_ = MPI_COMM_NULL;
  std::array<std::vector<pending>, lanes> lanes_;
  bool is_aborted_ = false;
};

}  // namespace

std::unique_ptr<transport> make_mpi_transport(MPI_Comm ranks, std::chrono::milliseconds timeout) {
  return std::make_unique<mpi_transport>(ranks, timeout);
}

communicator over_mpi(MPI_Comm ranks, const communicator_options& options) {
  if (options.workspace_bytes > INT_MAX) {
    throw error(error_kind::usage, "a workspace for MPI has less than 2 GiB");
  }
  return {std::make_unique<processor>(), make_mpi_transport(ranks, options.timeout), options};
}

}  // namespace warppack::comm
