#include "bench/comm/rows.hpp"
#include "warppack/comm/processors/processor.hpp"

namespace warppack::bench {

void time_fold_kernels(const corpus_file& file, u64 bytes) {
  using comm::wire_type;
  const engine::cuda::owned_stream owner;
  const cuda_stream stream = owner.get();
  const auto worker = comm::make_cuda_processor(stream, cuda::device_memory());
  const u64 count = bytes / sizeof(float);
  const buffer values = upload(repeat_to(file.bytes, bytes), stream);
  const buffer messages(2 * bytes, stream, cuda::device_memory());
  const buffer total(bytes, stream, cuda::device_memory());
  const buffer restored(bytes, stream, cuda::device_memory());
  std::vector<float> doubled(lesser<u64>(file.bytes.size(), bytes) / sizeof(float));
  for (std::size_t i = 0; i < doubled.size(); ++i)
    doubled[i] = 2 * load_le<float>(&file.bytes[4 * i]);

  std::vector<wire_type> wires(timed_wires.begin(), timed_wires.end());
  wires.push_back(wire_type::f32);
  for (const wire_type wire : wires) {
    const auto narrow = static_cast<u64>(static_cast<double>(bytes) / wire_ratio(wire));
    // As for a copy, the bytes are those read and those written.
    const auto time = [&](const char* op, u64 moved, const comm::fold_job& job) {
      const double seconds = median_on_gpu(stream, {job.to, bytes}, [&] { worker->fold(job); });
      print_row({"comm", file.name + " [kernel]", "warppack:" + to_string(wire),
                 engine::cuda::device_name()},
                op, moved, seconds, wire_ratio(wire));
    };
    time("encode", bytes + narrow, {values.data(), wire_type::f32, messages.data(), wire, count});
    worker->on().copy(messages.data() + bytes, messages.data(), bytes);
    time("reduce", 3 * narrow, {messages.data(), wire, total.data(), wire, count, 2, bytes});
    time("decode", narrow + bytes, {total.data(), wire, restored.data(), wire_type::f32, count});
    require_near(download(restored.span().first(4 * doubled.size()), stream), doubled, wire);
    time("reduce-decode", 2 * narrow + bytes,
         {messages.data(), wire, restored.data(), wire_type::f32, count, 2, bytes});
    require_near(download(restored.span().first(4 * doubled.size()), stream), doubled, wire);
  }
}

}  // namespace warppack::bench
