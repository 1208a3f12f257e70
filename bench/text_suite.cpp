// Whole calls of table/ by the clock, with their lengths, offsets, allocations and waits. Speeds
// and ratios count the strings' characters.
#include <algorithm>

#include "bench/chunks.hpp"
#include "bench/peers.hpp"
#include "bench/suites.hpp"
#include "warppack/table/table.hpp"

namespace warppack::bench {
namespace {

bool is_text(const corpus_file& file) { return std::ranges::count(file.bytes, std::byte{0}) == 0; }

/// A string for each line, without its line feed.
class line_column {
 public:
  explicit line_column(std::span<const std::byte> file) {
    constexpr std::byte line_feed{'\n'};
    text_.reserve(file.size());
    for (const std::byte own : file) {
      if (own == line_feed) {
        offsets_.push_back(static_cast<i32>(text_.size()));
      } else {
        text_.push_back(own);
      }
    }
    if (!file.empty() && file.back() != line_feed)
      offsets_.push_back(static_cast<i32>(text_.size()));
  }

  std::span<const std::byte> text() const { return text_; }
  std::span<const std::byte> offsets() const { return std::as_bytes(std::span(offsets_)); }

  table::record_batch batch() const {
    const u64 rows = offsets_.size() - 1;
    return {rows,
            {{.field = {"line", table::column_type::strings()},
              .rows = rows,
              .offsets = offsets(),
              .text = text()}}};
  }

 private:
  std::vector<std::byte> text_;
  std::vector<i32> offsets_{0};
};

/// Repeats would otherwise become a dictionary.
table::encode_options coding_for(const std::string& preset) {
  return {.preset = preset, .find_dictionaries = false};
}

u64 text_frame_bytes(const table::compressed_batch& batch) {
  u64 bytes = 0;
  for (const table::column_frame& frame : batch.columns.front().frames)
    bytes += frame.role == table::frame_role::text ? frame.bytes.size() : 0;
  return bytes;
}

table::record_batch batch_on(executor& on, const line_column& lines) {
  return on.memory() == memory_kind::host ? lines.batch()
                                          : table::copy_to(on.memory(), lines.batch(), on);
}

round_trip measure_lines(const line_column& lines, const std::string& preset, executor& on) {
  const table::record_batch batch = batch_on(on, lines);
  table::compressed_batch compressed;
  table::record_batch restored;
  round_trip timed;
  // Each call gets the memory that the one before has given back.
  timed.encode_seconds = median_on_cpu([] {},
                                       [&] {
                                         compressed = {};
                                         compressed =
                                             table::compress(batch, on, coding_for(preset));
                                         on.wait();
                                       });
  const auto poison = [&] {
    const held_bytes& text = restored.columns.front().text;
    on.fill(const_cast<std::byte*>(text.data()), poison_byte, text.size());
    on.wait();
  };
  timed.decode_seconds = median_on_cpu(poison, [&] {
    restored = {};
    restored = table::decompress(compressed, on);
  });
  require_equal(lines.text(), on.to_host(restored.columns.front().text).span());
  require_equal(lines.offsets(), on.to_host(restored.columns.front().offsets).span());
  timed.compressed_bytes = text_frame_bytes(compressed);
  return timed;
}

struct text_input {
  std::string name;
  line_column file;
  line_column repeated;
};

void time_text_presets(const text_input& input, executor& on, const std::string& device,
                       report& results) {
  for (const std::string preset : {"fast", "auto"}) {
    const u64 of_file =
        text_frame_bytes(table::compress(batch_on(on, input.file), on, coding_for(preset)));
    results.add({"text", input.name, "warppack:" + preset, device}, input.repeated.text().size(),
                measure_lines(input.repeated, preset, on),
                ratio(input.file.text().size(), of_file));
  }
}

/// These have only the characters, and no offsets to restore.
void time_text_peers(const text_input& input, report& results) {
  for (const char* codec : {"ans", "lz4", "zstd"}) {
    for (const auto& peer : nvcomp_codecs(codec)) {
      const round_trip of_file = measure_chunks(*peer, input.file.text(), peer_chunk_bytes);
      results.add({"text", input.name, peer->name(), engine::cuda::device_name()},
                  input.repeated.text().size(),
                  measure_chunks(*peer, input.repeated.text(), peer_chunk_bytes),
                  ratio(input.file.text().size(), of_file.compressed_bytes));
    }
  }
}

}  // namespace

void run_text_suite(const run_options& options, report& results) {
  for (const corpus_file& file : read_corpus(options.corpus, "bytes", options.filter)) {
    if (!is_text(file)) continue;
    const text_input input{file.name, line_column(file.bytes),
                           line_column(repeat_to(file.bytes, options.bytes))};
    if (options.on_gpu) {
      time_text_presets(input, *cuda_executor::with_own_stream(), engine::cuda::device_name(),
                        results);
      if (options.with_peers) time_text_peers(input, results);
    }
    if (options.on_cpu) {
      cpu_executor one_core(1);
      time_text_presets(input, one_core, "cpu", results);
    }
  }
}

}  // namespace warppack::bench
