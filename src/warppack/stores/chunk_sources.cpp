#include "warppack/stores/chunk_sources.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "warppack/core/threads.hpp"
#include "warppack/io/file.hpp"

namespace warppack::stores {
namespace {

std::optional<u64> size_of_source(const chunk_source& source) {
  const auto* const path = std::get_if<std::string>(&source);
  if (path == nullptr) return std::get<1>(source).size();
  io::checked_path(*path);
  struct stat found{};
  if (stat(path->c_str(), &found) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw io::file_error::cannot("open", *path);
  }
  if (S_ISDIR(found.st_mode)) return std::nullopt;
  return found.st_size;
}

}  // namespace

chunk_sources::chunk_sources(const chunk_layout& layout, std::span<const chunk_source> sources,
                             u32 threads)
    : layout_(&layout), sources_(sources), sizes_(sources.size()) {
  for_each_task(sources.size(), threads, [&](u64 i) { sizes_[i] = size_of_source(sources[i]); });
}

stored_chunk chunk_sources::located(stored_chunk chunk) const {
  if (chunk.source == stored_chunk::absent) return chunk;
  const std::optional<u64> end = sizes_.at(chunk.source);
  if (chunk.size == stored_chunk::whole) {
    if (!end) return {chunk.number};
    chunk.size = *end;
  }
  if (chunk.size == 0) layout_->refuse(chunk.number, "is empty");
  if (!end || chunk.offset > *end || chunk.size > *end - chunk.offset) {
    layout_->refuse(chunk.number, "is cut short");
  }
  if (chunk.size > layout_->most_stored_bytes()) {
    layout_->refuse(chunk.number, concat("has ", chunk.size, " bytes, too many for its shape"));
  }
  return chunk;
}

std::vector<held_bytes> chunk_sources::fetch(std::span<const stored_chunk> chunks,
                                             executor& on) const {
  std::vector<u64> starts{0};
  for (const stored_chunk& own : chunks) starts.push_back(starts.back() + align_up<16>(own.size));

  const held_bytes all = on.receive(starts.back(), [&](u64 offset, std::span<std::byte> part) {
    // A thread keeps one file open at most, however many the store has.
    std::optional<io::input_file> file;
    const u64 end = offset + part.size();
    for (u64 i = std::ranges::upper_bound(starts, offset) - starts.begin() - 1; starts[i] < end;
         ++i) {
      const stored_chunk& own = chunks[i];
      const u64 first = greater(starts[i], offset);
      const u64 last = lesser(starts[i] + own.size, end);
      if (first >= last) continue;
      const std::span<std::byte> to = part.subspan(first - offset, last - first);
      const u64 from = own.offset + first - starts[i];
      const auto* const path = std::get_if<std::string>(&sources_[own.source]);
      if (path == nullptr) {
        std::copy_n(&std::get<1>(sources_[own.source])[from], to.size(), to.data());
        continue;
      }
      if (!file || file->name() != *path) file.emplace(*path);
      const bool is_whole_file = own.size == sizes_[own.source];
      if ((is_whole_file && file->size() != own.size) || file->read_at(from, to) != to.size()) {
        layout_->refuse(own.number, "changed while it was read");
      }
    }
  });

  std::vector<held_bytes> each;
  each.reserve(chunks.size());
  for (std::size_t i = 0; i < chunks.size(); ++i)
    each.push_back(all.part(starts[i], chunks[i].size));
  return each;
}

}  // namespace warppack::stores
