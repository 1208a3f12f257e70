#include "warppack/comm/algorithm/session.hpp"

namespace warppack::comm {
namespace {

constexpr u64 least_workspace = 1 << 10;

signature signature_of(const call& asked, const call_options& options, const coder& format) {
  const auto* const wire = std::get_if<wire_type>(&options.wire);
  const bool is_pair = asked.is_point_to_point();
  const bool is_plain = wire == nullptr || (is_pair && *wire == wire_of(asked.source.type));
  return {.count = asked.count,
          .format_hash = format.hash(),
          .root = is_pair ? 0 : asked.peer,
          .tag = asked.tag,
          .what = is_pair ? operation::send : asked.what,
          .source_type = asked.source.type,
          .result_type = is_pair ? dtype::u8 : asked.result.type,
          .wire = is_plain ? wire_type::none : *wire,
          .op = asked.op,
          .has_pipeline = wire == nullptr};
}

/// Without a format, and in frames, an allreduce's results travel in their own dtype.
dtype type_going_back(const call& asked, const signature& own) {
  const bool is_rounded_once = asked.what == operation::allreduce && own.wire == wire_type::none;
  return is_rounded_once ? asked.result.type : asked.source.type;
}

}  // namespace

session::session(std::unique_ptr<processor> worker, std::unique_ptr<transport> link,
                 const communicator_options& options)
    : worker_(std::move(worker)), link_(std::move(link)), options_(options) {
  if (options_.workspace_bytes == 0) {
    options_.workspace_bytes = worker_->stream() ? u64{256} << 20 : u64{link_->size()} << 21;
  }
  if (options_.workspace_bytes < least_workspace) {
    throw error(error_kind::usage, "a workspace has at least ", least_workspace, " bytes");
  }
  const held<std::byte> zeros = worker_->on().zeros(letter_bytes() + options_.workspace_bytes);
  memory_ = {zeros.owner(), zeros.data()};
}

session::~session() {
  try {
    if (!failure_) link_->wait();
  } catch (const std::exception&) {
    link_->abort(memory_);
  }
}

void session::connect() {
  worker_->write(letter(), {.count = options_.workspace_bytes, .root = options_.checks ? 1U : 0U});
  const auto all = gather_letters<signature>();
  std::vector<message> sends;
  std::vector<message> receives;
  for (u32 peer = 0; peer < link_->size(); ++peer) {
    if (all[peer].count != all[0].count || all[peer].root != all[0].root) {
      throw error(error_kind::usage, "ranks 0 and ", peer,
                  " disagree on workspace_bytes or checks");
    }
    if (peer == link_->rank()) continue;
    sends.push_back({memory_.get(), sizeof(signature), peer});
    receives.push_back({letters() + peer * sizeof(signature), sizeof(signature), peer});
  }
  in_step([&] {
    link_->exchange(transport::alone, sends, receives, {});
    link_->finish(transport::alone);
    link_->wait();
  });
}

void session::require_intact() const {
  if (failure_) throw error(error_kind::io, "the communicator was aborted: ", *failure_);
}

void session::in_step(const std::function<void()>& step) {
  require_intact();
  try {
    step();
  } catch (const std::exception& failure) {
    failure_ = failure.what();
    link_->abort(memory_);
    throw;
  }
}

template <class T>
std::vector<T> session::gather_letters() {
  std::vector<T> all(link_->size());
  in_step([&] {
    link_->allgather(transport::alone, memory_.get(), letters(), sizeof(T));
    link_->finish(transport::alone);
    link_->wait();
    worker_->fetch(all.data(), letters(), all.size() * sizeof(T));
  });
  return all;
}

void session::require_all_agree(const signature& own) {
  worker_->write(letter(), own);
  const auto all = gather_letters<signature>();
  for (u32 other = 1; other < all.size(); ++other) require_agreement(0, all[0], other, all[other]);
}

local_calls session::local() {
  require_intact();
  return {*worker_, arithmetic_, workspace()};
}

void session::wait() {
  in_step([&] { link_->wait(); });
  receipts& noted = worker_->receipts();
  const status fault = worker_->take_fault();
  if (std::exchange(noted.is_disputed, false)) {
    require_agreement(noted.sender, noted.sent, link_->rank(), noted.expected);
  }
  check(fault);
}

void session::barrier() {
  require_intact();
  if (options_.checks) return require_all_agree({});
  in_step([&] {
    link_->allgather(transport::alone, memory_.get(), letters(), sizeof(signature));
    link_->finish(transport::alone);
  });
}

void session::enqueue(const call& asked, const call_options& options) {
  if (std::holds_alternative<compress_options>(options.wire)) {
    throw error(error_kind::usage, "a pipeline's messages vary in size, so a call must wait for ",
                "them; use ", to_string(asked.what), ", without _async");
  }
  submit(asked, options);
}

void session::run(const call& asked, const call_options& options) {
  submit(asked, options);
  wait();
}

void session::submit(const call& asked, const call_options& options) {
  require_intact();
  check_call(asked, options, link_->rank(), link_->size());
  try {
    carry_out(asked, options);
  } catch (const std::exception&) {
    if (failure_) blank_if_aborted(asked, options.residual);
    throw;
  }
  blank_if_aborted(asked, options.residual);
}

void session::blank_if_aborted(const call& asked, void* residual) {
  const auto blank = [&](output values, u32 parts, std::byte with) {
    const std::span bytes(static_cast<std::byte*>(values.data),
                          parts * asked.count * size_of(values.type));
    if (bytes.empty()) return;
    if (failure_) return worker_->on().fill(bytes.data(), static_cast<u8>(with), bytes.size());
    if (const u32* const flag = link_->abort_flag()) worker_->fill_if(flag, bytes, with);
  };
  const route way = route::of(asked.what, asked.peer, link_->rank(), link_->size());
  blank(asked.result, way.result_parts(), is_float(asked.result.type) ? nan_byte : std::byte{0});
  // Only here does the residual take in anything that came from other ranks.
  if (residual != nullptr && way.is_sharded) {
    blank({residual, asked.residual_type()}, 1, std::byte{0});
  }
}

void session::carry_out(const call& asked, const call_options& options) {
  coder out(*worker_, arithmetic_, asked.source.type, options.wire);
  const signature own = signature_of(asked, options, out);
  if (options_.checks && !asked.is_point_to_point()) require_all_agree(own);

  const auto* const frames = std::get_if<compress_options>(&options.wire);
  if (frames != nullptr && frames->bound.kind != bound_kind::none && options.residual == nullptr &&
      route::of(asked.what, asked.peer, link_->rank(), link_->size()).reduces) {
    out.plugin_for(asked.op);
    return reduce_within(asked, *frames, own);
  }
  coder back(*worker_, arithmetic_, type_going_back(asked, own), options.wire);
  transfer(asked, options.residual, out, back, own);
}

void session::reduce_within(const call& asked, const compress_options& frames,
                            const signature& own) {
  const u64 parts = asked.what == operation::reduce_scatter ? link_->size() : 1;
  worker_->write(letter(), {});
  worker_->fold({.from = static_cast<const std::byte*>(asked.source.data),
                 .from_type = wire_of(asked.source.type),
                 .to = nullptr,
                 .to_type = wire_of(asked.source.type),
                 .count = parts * asked.count,
                 .peak = &letter()->count});
  const error_budget budget = divide_bound(frames.bound.amount, asked, gather_letters<double>());

  const auto within = [&](dtype type, double amount) {
    compress_options chosen = frames;
    chosen.bound.amount = amount;
    if (amount == 0) chosen = {.pipeline = "float_split > ans", .checksums = frames.checksums};
    return coder(*worker_, arithmetic_, type, chosen);
  };
  coder out = within(asked.source.type, budget.each_input);
  coder back = within(type_going_back(asked, own), budget.result);
  transfer(asked, nullptr, out, back, own);
}

void session::transfer(const call& asked, void* residual, coder& out, coder& back,
                       const signature& own) {
  relay pieces(*worker_, *link_, workspace(), asked, residual, out, back);
  if (asked.count == 0 && !asked.is_point_to_point()) return;
  in_step([&] {
    if (asked.is_point_to_point()) pass_envelope(pieces, asked, own);
    pieces.run();
    if (asked.what == operation::recv) worker_->note_receipt(asked.peer, letter(), own);
  });
}

void session::pass_envelope(relay& pieces, const call& asked, const signature& own) {
  const bool sends = asked.what == operation::send;
  const u32 tag = sends ? asked.tag : link_->match(asked.peer, asked.tag);
  const message envelope{memory_.get(), sizeof(signature), asked.peer};
  if (sends) worker_->write(letter(), own);
  pieces.first_leg().set_envelope(tag, options_.checks ? message{} : envelope);
  if (!options_.checks) return;

  // Alone and ahead, it is read before any message of the wrong size can come.
  const std::span<const message> alone(&envelope, 1);
  link_->exchange(transport::alone, alone.first(sends ? 1 : 0), alone.first(sends ? 0 : 1), tag);
  link_->finish(transport::alone);
  if (sends) return;
  link_->wait();
  signature theirs;
  worker_->fetch(&theirs, memory_.get(), sizeof theirs);
  if (!theirs.fits(own)) require_agreement(asked.peer, theirs, link_->rank(), own);
}

}  // namespace warppack::comm
