#pragma once

#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::engine::cuda {

/// An event that is recorded again and again. Making one for each copy would hold up the other
/// threads' calls for longer than the copy takes.
class stream_mark {
 public:
  /// After all that is on this stream of the current GPU.
  void set(cuda_stream stream);
  /// Until the GPU has come to it, if it is set.
  void wait() const {
    if (event_) wait_on_host(*event_);
  }

 private:
  std::shared_ptr<cuda_event> event_;
  int device_ = -1;
};

}  // namespace warppack::engine::cuda
