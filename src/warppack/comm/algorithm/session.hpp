// What is behind a communicator: its memory, what ranks tell each other around a call, and failure.
#pragma once

#include "warppack/comm/algorithm/budget.hpp"
#include "warppack/comm/algorithm/local.hpp"
#include "warppack/comm/algorithm/relay.hpp"

namespace warppack::comm {

class session {
 public:
  session(std::unique_ptr<processor> worker, std::unique_ptr<transport> link,
          const communicator_options& options);
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session();

  /// Meets every other rank once, so that no later call waits for a connection.
  void connect();

  transport& link() { return *link_; }
  arithmetic_table& arithmetic() { return arithmetic_; }
  local_calls local();
  u32 last_tag() { return worker_->receipts().last_tag; }

  void enqueue(const call& asked, const call_options& options);
  void run(const call& asked, const call_options& options);
  void barrier();
  void wait();

 private:
  void submit(const call& asked, const call_options& options);
  void carry_out(const call& asked, const call_options& options);
  /// Makes sure that nothing takes what an aborted call wrote for values, whether the abort has
  /// happened or comes while the call is on the stream.
  void blank_if_aborted(const call& asked, void* residual);
  void transfer(const call& asked, void* residual, coder& out, coder& back, const signature& own);
  void pass_envelope(relay& pieces, const call& asked, const signature& own);
  void reduce_within(const call& asked, const compress_options& frames, const signature& own);

  /// Gathers what each rank has in its `letter`, and waits.
  template <class T>
  std::vector<T> gather_letters();
  void require_all_agree(const signature& own);

  void require_intact() const;
  /// Once ranks are out of step nothing can follow, so a failure in `step` aborts.
  void in_step(const std::function<void()>& step);

  /// A signature for this rank, one for each rank, and then the workspace for messages.
  signature* letter() const { return reinterpret_cast<signature*>(memory_.get()); }
  std::byte* letters() const { return memory_.get() + sizeof(signature); }
  u64 letter_bytes() const { return (u64{link_->size()} + 1) * sizeof(signature); }
  std::span<std::byte> workspace() const {
    return {memory_.get() + letter_bytes(), options_.workspace_bytes};
  }

  std::unique_ptr<processor> worker_;
  std::shared_ptr<std::byte[]> memory_;
  std::unique_ptr<transport> link_;
  communicator_options options_;
  arithmetic_table arithmetic_;
  std::optional<std::string> failure_;
};

}  // namespace warppack::comm
