#include "bench/columns.hpp"

namespace warppack::bench {

std::vector<corpus_file> read_columns(const std::filesystem::path& corpus) {
  std::vector<corpus_file> files = read_corpus(corpus, "columns", "");
  std::erase_if(files, [](const corpus_file& file) { return file.type == dtype::u8; });
  return files;
}

descriptor describe_column(dtype type, u64 bytes, const std::string& line) {
  return {type, {bytes / size_of(type)}, {.pipeline = line, .column = line != "small"}};
}

descriptor describe_repeated(const corpus_file& file, u64 bytes, const std::string& line) {
  // A longer tile than the file's would hold repeats, and matching would be chosen for them.
  const shape tile =
      line == "small" ? describe_column(file.type, file.bytes.size(), line).tile() : shape{};
  return {file.type,
          {bytes / size_of(file.type)},
          {.pipeline = line, .tile = tile, .column = line != "small"}};
}

std::vector<repeated_array> column_batch(std::span<const corpus_file> files) {
  std::vector<repeated_array> arrays;
  for (u64 frame = 0; frame < batch_frames; ++frame) {
    const corpus_file& file = files[frame % files.size()];
    const u64 bytes = batch_frame_rows * size_of(file.type);
    arrays.push_back(
        {describe_column(file.type, bytes, "auto"), file.bytes, frame / files.size() * bytes});
  }
  return arrays;
}

}  // namespace warppack::bench
