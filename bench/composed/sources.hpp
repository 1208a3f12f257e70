#pragma once

#include "bench/columns.hpp"

namespace warppack::bench::composed {

/// The whole corpus. What is drawn from it must not depend on which inputs were asked for.
struct sources {
  std::vector<corpus_file> bytes;
  std::vector<corpus_file> columns;
  std::vector<corpus_file> fields;
  std::vector<corpus_file> tensors;

  explicit sources(const std::filesystem::path& corpus)
      : bytes(read_corpus(corpus, "bytes", "")),
        columns(read_columns(corpus)),
        fields(read_corpus(corpus, "fields", "")),
        tensors(read_corpus(corpus, "tensors", "")) {}
};

}  // namespace warppack::bench::composed
