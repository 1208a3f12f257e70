#include "bench/composed/mixed_batch.hpp"

#include <random>

#include "bench/timed_field.hpp"

namespace warppack::bench::composed {

std::vector<repeated_array> mixed_batch(const sources& files) {
  /// A file, the bytes that it can be cut at, and how a piece of so many bytes is described.
  struct origin {
    const corpus_file* file;
    u64 unit_bytes;
    std::function<descriptor(u64)> describe;
  };
  std::vector<std::vector<origin>> kinds;
  const auto add_flat = [&](const std::vector<corpus_file>& folder, const std::string& line,
                            bool are_columns) {
    std::vector<origin>& kind = kinds.emplace_back();
    for (const corpus_file& file : folder) {
      kind.push_back({&file, size_of(file.type), [=, type = file.type](u64 bytes) {
                        if (are_columns) return describe_column(type, bytes, line);
                        return descriptor(type, {bytes / size_of(type)}, {.pipeline = line});
                      }});
    }
  };
  add_flat(files.columns, "auto", true);
  add_flat(files.columns, "small", true);
  add_flat(files.tensors, "float_split > ans", false);
  add_flat(files.bytes, "ans", false);
  kinds.emplace_back();
  for (const corpus_file& file : files.fields) {
    const timed_field field(file, 0);
    const u64 slice_bytes = file.bytes.size() / field.extents.front();
    kinds.back().push_back({&file, slice_bytes, [=](u64 bytes) {
                              shape extents = field.extents;
                              extents.front() = bytes / slice_bytes;
                              return descriptor(field.file.type, extents, {.bound = field.bound});
                            }});
  }
  std::erase_if(kinds, [](const std::vector<origin>& kind) { return kind.empty(); });

  std::mt19937 random(1);
  std::vector<repeated_array> arrays;
  for (u64 frame = 0; frame < batch_frames && !kinds.empty(); ++frame) {
    const std::vector<origin>& kind = kinds[frame % kinds.size()];
    const auto& [file, unit_bytes, describe] = kind[frame / kinds.size() % kind.size()];
    const u64 octave = u64{16 << 10} << random() % 5;
    const u64 units = ceil_div<u64>(octave + random() % octave, unit_bytes);
    const u64 first_unit = random() % (file->bytes.size() / unit_bytes);
    arrays.push_back({describe(units * unit_bytes), file->bytes, first_unit * unit_bytes});
  }
  return arrays;
}

}  // namespace warppack::bench::composed
