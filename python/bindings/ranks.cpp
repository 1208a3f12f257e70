// The compressing allreduce, over messages that Python moves. So it needs neither NCCL nor MPI.
#include "bindings.hpp"
#include "warppack/comm/communicator.hpp"
#include "warppack/comm/processors/processor.hpp"
#include "warppack/comm/transports/transport.hpp"

namespace warppack::python {
namespace {

/// `start(sends, receives)` takes lists of an extent and a peer, and returns things to `wait` for.
/// Timeouts are its business.
class borrowed_transport final : public comm::transport {
 public:
  borrowed_transport(nb::callable start, u32 rank, u32 size, comm::processor& worker)
      : transport({}), start_(std::move(start)), rank_(rank), size_(size), worker_(&worker) {}

  u32 rank() const override { return rank_; }
  u32 size() const override { return size_; }

  void exchange(u32 lane, std::span<const comm::message> sends,
                std::span<const comm::message> receives, std::optional<u32> /*tag*/) override {
    // A framework that gives up on a transfer may let the stream run on, and tells us nothing.
    for (const comm::message& awaited : receives) {
      worker_->on().fill(awaited.data, static_cast<u8>(comm::nan_byte), awaited.bytes);
    }
    const nb::gil_scoped_acquire held;
    for (const nb::handle transfer : start_(listed(sends), listed(receives))) {
      pending_.at(lane).append(transfer);
    }
  }

  void allgather(u32 lane, const std::byte* from, std::byte* to, u64 bytes) override {
    std::byte* const own = to + rank_ * bytes;
    if (own != from) worker_->on().copy(own, from, bytes);
    std::vector<comm::message> sends;
    std::vector<comm::message> receives;
    for (u32 peer = 0; peer < size_ && bytes != 0; ++peer) {
      if (peer == rank_) continue;
      sends.push_back({own, bytes, peer});
      receives.push_back({to + peer * bytes, bytes, peer});
    }
    exchange(lane, sends, receives, {});
  }

  void broadcast(u32 /*lane*/, std::byte* /*data*/, u64 /*bytes*/, u32 /*root*/) override {
    throw error(error_kind::unsupported, "this transport serves only an allreduce");
  }

  void finish(u32 lane) override {
    const nb::gil_scoped_acquire held;
    for (const nb::handle transfer : std::exchange(pending_.at(lane), {})) transfer.attr("wait")();
  }

  u32 match(u32 /*peer*/, u32 tag) override { return tag; }

  void wait() override { worker_->on().wait(); }

  /// Nothing tells when the framework has stopped writing to the buffers.
  void abort(std::shared_ptr<void> buffers) noexcept override {
    new (std::nothrow) std::shared_ptr<void>(std::move(buffers));
  }  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)

 private:
  static nb::list listed(std::span<const comm::message> messages) {
    nb::list all;
    for (const auto& [data, bytes, peer] : messages) {
      all.append(nb::make_tuple(extent(reinterpret_cast<std::uintptr_t>(data), bytes), peer));
    }
    return all;
  }

  nb::callable start_;
  u32 rank_;
  u32 size_;
  comm::processor* worker_;
  std::array<nb::list, lanes> pending_;
};

std::unique_ptr<comm::processor> processor_for([[maybe_unused]] const entered& on) {
#ifdef WARPPACK_HAS_CUDA
  if (on.is_gpu()) return comm::make_cuda_processor(on.stream(), cuda::device_memory());
#endif
  return std::make_unique<comm::processor>();
}

comm::communicator communicator_over(nb::callable start, u32 rank, u32 size, place where) {
  const entered on(where);
  auto worker = processor_for(on);
  auto link = std::make_unique<borrowed_transport>(std::move(start), rank, size, *worker);
  return {std::move(worker), std::move(link), {}};
}

/// A fixed-rate format's name, or else frames with these options.
comm::wire_format wire_named(const std::string& name, const compress_options& frames) {
  for (u8 id = 0; id <= static_cast<u8>(comm::wire_type::mxfp4); ++id) {
    const auto wire = static_cast<comm::wire_type>(id);
    if (comm::to_string(wire) != name) continue;
    if (frames.bound.kind == bound_kind::none) return wire;
    throw error(error_kind::usage, name, " has a fixed rate, and takes no bound");
  }
  return frames;
}

struct averager {
  comm::communicator ranks;
  comm::wire_format wire;
  place where;

  /// In place. It waits only if the format's size varies.
  void average(extent values, const std::string& type_name, std::uintptr_t residual) {
    const entered on(where);
    const dtype type = parse_dtype(type_name);
    std::byte* const data = span_of(values).data();
    const auto call = std::holds_alternative<comm::wire_type>(wire)
                          ? &comm::communicator::allreduce_async
                          : &comm::communicator::allreduce;
    (ranks.*call)({data, type}, {data, type}, values.second / size_of(type),
                  comm::reduction::average, {wire, span_of({residual, 0}).data()});
  }
};

}  // namespace

void bind_ranks(nb::module_& module) {
  nb::class_<averager>(module, "Averager")
      .def(nb::new_([](nb::callable start, u32 rank, u32 size, const std::string& wire,
                       const compress_options& frames, place where) {
        comm::wire_format format = wire_named(wire, frames);
        return averager{communicator_over(std::move(start), rank, size, where), std::move(format),
                        where};
      }))
      .def("average", &averager::average, without_gil());
}

}  // namespace warppack::python
