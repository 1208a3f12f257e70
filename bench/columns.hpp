// The corpus's columns, as every suite describes them.
#pragma once

#include "bench/corpus.hpp"
#include "bench/repeated_array.hpp"

namespace warppack::bench {

inline constexpr u64 batch_frames = 1000;
inline constexpr u64 batch_frame_rows = 64 << 10;

/// The files of columns/ that are plain arrays.
std::vector<corpus_file> read_columns(const std::filesystem::path& corpus);

descriptor describe_column(dtype type, u64 bytes, const std::string& line);
/// The same for `file` repeated to `bytes`.
descriptor describe_repeated(const corpus_file& file, u64 bytes, const std::string& line);

/// `batch_frames` columns under `auto`, each with a descriptor of its own. They take turns among
/// the files, and each goes on where its file's last one ended.
std::vector<repeated_array> column_batch(std::span<const corpus_file> files);

}  // namespace warppack::bench
