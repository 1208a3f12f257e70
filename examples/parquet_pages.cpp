// Decodes a Parquet reader's LZ4 pages in one batch, on the GPU if there is one.
//
// A page's header gives its two sizes. With the codec LZ4_RAW a page is one block. With the older
// LZ4 it has Hadoop's framing: blocks, each after its decoded and its stored size, big-endian.
#include <algorithm>
#include <iostream>
#include <warppack/warppack.hpp>

namespace {

namespace batch = warppack::batch;
namespace runtime = warppack::engine::cuda;
using warppack::u64;
using bytes = std::vector<std::byte>;

struct page {
  u64 offset;
  u64 stored_size;
  u64 size;
  bool hadoop;
};

/// Blocks by their places in the file and in the output.
struct block_list {
  std::vector<u64> offsets, stored_sizes, output_offsets, sizes;
  u64 output_size = 0;

  void add(u64 offset, u64 stored_size, u64 size) {
    offsets.push_back(offset);
    stored_sizes.push_back(stored_size);
    output_offsets.push_back(output_size);
    sizes.push_back(size);
    output_size += size;
  }
};

u64 big_endian_at(const bytes& file, u64 offset) {
  u64 value = 0;
  for (u64 i = 0; i < 4; ++i) value = value << 8 | static_cast<u64>(file.at(offset + i));
  return value;
}

block_list list_blocks(const bytes& file, const std::vector<page>& pages) {
  block_list blocks;
  for (const page& one : pages) {
    const u64 end = one.offset + one.stored_size;
    const u64 output_end = blocks.output_size + one.size;
    u64 at = one.offset;
    for (; at < end; at = blocks.offsets.back() + blocks.stored_sizes.back()) {
      if (one.hadoop) {
        blocks.add(at + 8, big_endian_at(file, at + 4), big_endian_at(file, at));
      } else {
        blocks.add(at, one.stored_size, one.size);
      }
    }
    if (at != end || end > file.size() || blocks.output_size != output_end) {
      throw std::runtime_error("a page's blocks do not add up to it");
    }
  }
  return blocks;
}

/// Host arrays, and their copies on the GPU if one is used.
class mirrored {
 public:
  explicit mirrored(bool on_gpu) : on_gpu_(on_gpu) {}

  template <class T>
  T* place(std::vector<T>& host) {
    if (!on_gpu_) return host.data();
    const auto& copy =
        copies_.emplace_back(host.size() * sizeof(T), nullptr, runtime::device_memory());
    runtime::copy_async(copy.data(), static_cast<const void*>(host.data()), copy.size(), nullptr);
    return reinterpret_cast<T*>(copy.data());
  }

  template <class T>
  void fetch(std::vector<T>& host, const T* placed) const {
    if (!on_gpu_) return;
    runtime::copy_async(host.data(), placed, host.size() * sizeof(T), nullptr);
    runtime::synchronize(nullptr);
  }

 private:
  bool on_gpu_;
  std::vector<warppack::buffer> copies_;
};

bytes decode_pages(bytes file, const std::vector<page>& pages, bool on_gpu) {
  block_list blocks = list_blocks(file, pages);
  const u64 count = blocks.offsets.size();
  bytes output(blocks.output_size);
  mirrored memory(on_gpu);
  const std::byte* const from = memory.place(file);
  std::byte* const to = memory.place(output);
  std::vector<const void*> inputs(count);
  std::vector<void*> outputs(count);
  for (u64 i = 0; i < count; ++i) {
    inputs[i] = from + blocks.offsets[i];
    outputs[i] = to + blocks.output_offsets[i];
  }
  std::vector<u64> sizes(count);
  std::vector<batch::chunk_status> statuses(count);
  const batch::chunk_arrays chunks{count,
                                   memory.place(inputs),
                                   memory.place(blocks.stored_sizes),
                                   memory.place(outputs),
                                   memory.place(blocks.sizes),
                                   memory.place(sizes),
                                   memory.place(statuses)};
  if (on_gpu) {
    batch::cuda::decompress_async({}, chunks, nullptr);
  } else {
    batch::cpu::decompress({}, chunks);
  }

  memory.fetch(statuses, chunks.statuses);
  memory.fetch(sizes, chunks.output_sizes);
  for (u64 i = 0; i < count; ++i) {
    if (statuses[i] != batch::chunk_status::ok)
      throw std::runtime_error(warppack::concat("block ", i, ' ', explain(statuses[i])));
  }
  if (sizes != blocks.sizes) throw std::runtime_error("a page is shorter than its header says");
  memory.fetch(output, to);
  return output;
}

/// Stands in for a Parquet writer.
void append_block(bytes& file, std::span<const std::byte> values, bool hadoop) {
  bytes block(batch::max_compressed_size(batch::chunk_codec::lz4, values.size()));
  const void* input = values.data();
  void* output = block.data();
  const u64 input_size = values.size();
  const u64 capacity = block.size();
  u64 size = 0;
  batch::chunk_status status{};
  batch::cpu::compress({}, {1, &input, &input_size, &output, &capacity, &size, &status});
  block.resize(size);
  for (const u64 field : {input_size, size}) {
    for (int shift = 24; hadoop && shift >= 0; shift -= 8)
      file.push_back(static_cast<std::byte>(field >> shift));
  }
  file.insert(file.end(), block.begin(), block.end());
}

}  // namespace

int main() try {
  std::vector<u64> column(1 << 20);
  for (u64 row = 0; row < column.size(); ++row) column[row] = row * row / 1000 % 977;
  const auto values = std::as_bytes(std::span(column));

  constexpr u64 page_bytes = 1 << 20;
  bytes file;
  std::vector<page> pages;
  for (u64 at = 0; at < values.size(); at += page_bytes) {
    page one{file.size(), 0, page_bytes, pages.size() % 2 == 1};
    const u64 block_bytes = one.hadoop ? page_bytes / 4 : page_bytes;
    for (u64 done = 0; done < page_bytes; done += block_bytes) {
      append_block(file, values.subspan(at + done, block_bytes), one.hadoop);
    }
    one.stored_size = file.size() - one.offset;
    pages.push_back(one);
  }

  const bool on_gpu = !warppack::cuda::why_unavailable();
  const bytes decoded = decode_pages(file, pages, on_gpu);
  std::cout << pages.size() << " pages, " << file.size() << " -> " << decoded.size()
            << " bytes on the " << (on_gpu ? "GPU" : "CPU") << '\n';
  return std::ranges::equal(decoded, values) ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
