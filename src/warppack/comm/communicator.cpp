#include "warppack/comm/communicator.hpp"

#include "warppack/comm/algorithm/session.hpp"

namespace warppack::comm {
namespace {

call receiving(output result, u64 count, u32 from, u32 tag, const call_options& options) {
  const input sent{nullptr, options.sent_type.value_or(result.type)};
  return {operation::recv, sent, result, count, from, reduction::sum, tag};
}

}  // namespace

communicator::communicator(std::unique_ptr<processor> worker, std::unique_ptr<transport> link,
                           const communicator_options& options)
    : session_(std::make_unique<session>(std::move(worker), std::move(link), options)) {
  session_->connect();
}

communicator::communicator(communicator&&) noexcept = default;
communicator& communicator::operator=(communicator&&) noexcept = default;
communicator::~communicator() = default;

u32 communicator::rank() const { return session_->link().rank(); }
u32 communicator::size() const { return session_->link().size(); }
arithmetic_table& communicator::arithmetic() { return session_->arithmetic(); }
void communicator::wait() { session_->wait(); }

void communicator::set_timeout(std::chrono::milliseconds timeout) {
  session_->link().set_timeout(timeout);
}

void communicator::send(input source, u64 count, u32 to, u32 tag, const call_options& options) {
  session_->run({operation::send, source, {nullptr, source.type}, count, to, reduction::sum, tag},
                options);
}

u32 communicator::recv(output result, u64 count, u32 from, u32 tag, const call_options& options) {
  session_->run(receiving(result, count, from, tag, options), options);
  return session_->last_tag();
}

void communicator::broadcast(input source, output result, u64 count, u32 root,
                             const call_options& options) {
  session_->run({operation::broadcast, source, result, count, root}, options);
}

void communicator::scatter(input source, output result, u64 count, u32 root,
                           const call_options& options) {
  session_->run({operation::scatter, source, result, count, root}, options);
}

void communicator::gather(input source, output result, u64 count, u32 root,
                          const call_options& options) {
  session_->run({operation::gather, source, result, count, root}, options);
}

void communicator::allgather(input source, output result, u64 count, const call_options& options) {
  session_->run({operation::allgather, source, result, count}, options);
}

void communicator::alltoall(input source, output result, u64 count, const call_options& options) {
  session_->run({operation::alltoall, source, result, count}, options);
}

void communicator::reduce(input source, output result, u64 count, reduction op, u32 root,
                          const call_options& options) {
  session_->run({operation::reduce, source, result, count, root, op}, options);
}

void communicator::allreduce(input source, output result, u64 count, reduction op,
                             const call_options& options) {
  session_->run({operation::allreduce, source, result, count, 0, op}, options);
}

void communicator::reduce_scatter(input source, output result, u64 count, reduction op,
                                  const call_options& options) {
  session_->run({operation::reduce_scatter, source, result, count, 0, op}, options);
}

void communicator::barrier() {
  barrier_async();
  wait();
}

void communicator::copy(input source, output result, u64 count) {
  copy_async(source, result, count);
  wait();
}

void communicator::combine(input a, input b, output result, u64 count, reduction op) {
  combine_async(a, b, result, count, op);
  wait();
}

void communicator::send_async(input source, u64 count, u32 to, u32 tag,
                              const call_options& options) {
  session_->enqueue(
      {operation::send, source, {nullptr, source.type}, count, to, reduction::sum, tag}, options);
}

void communicator::recv_async(output result, u64 count, u32 from, u32 tag,
                              const call_options& options) {
  session_->enqueue(receiving(result, count, from, tag, options), options);
}

void communicator::broadcast_async(input source, output result, u64 count, u32 root,
                                   const call_options& options) {
  session_->enqueue({operation::broadcast, source, result, count, root}, options);
}

void communicator::scatter_async(input source, output result, u64 count, u32 root,
                                 const call_options& options) {
  session_->enqueue({operation::scatter, source, result, count, root}, options);
}

void communicator::gather_async(input source, output result, u64 count, u32 root,
                                const call_options& options) {
  session_->enqueue({operation::gather, source, result, count, root}, options);
}

void communicator::allgather_async(input source, output result, u64 count,
                                   const call_options& options) {
  session_->enqueue({operation::allgather, source, result, count}, options);
}

void communicator::alltoall_async(input source, output result, u64 count,
                                  const call_options& options) {
  session_->enqueue({operation::alltoall, source, result, count}, options);
}

void communicator::reduce_async(input source, output result, u64 count, reduction op, u32 root,
                                const call_options& options) {
  session_->enqueue({operation::reduce, source, result, count, root, op}, options);
}

void communicator::allreduce_async(input source, output result, u64 count, reduction op,
                                   const call_options& options) {
  session_->enqueue({operation::allreduce, source, result, count, 0, op}, options);
}

void communicator::reduce_scatter_async(input source, output result, u64 count, reduction op,
                                        const call_options& options) {
  session_->enqueue({operation::reduce_scatter, source, result, count, 0, op}, options);
}

void communicator::barrier_async() { session_->barrier(); }

void communicator::copy_async(input source, output result, u64 count) {
  session_->local().copy(source, result, count);
}

void communicator::combine_async(input a, input b, output result, u64 count, reduction op) {
  session_->local().combine(a, b, result, count, op);
}

}  // namespace warppack::comm
