#include "cli/lz4_files.hpp"

#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "cli/chunks.hpp"
#include "warppack/codecs/lz4/codec.hpp"
#include "warppack/io/lz4_frame.hpp"
#include "warppack/io/pieces.hpp"

namespace warppack::cli {
namespace {

struct block_run {
  held<std::byte> input;
  io::lz4_run run;
  std::vector<std::span<const std::byte>> chunks;
  coded_chunks coded;
};

/// Takes a file's blocks in order, decodes the linked ones, and checks each frame's content.
class content_checker {
 public:
  content_checker(std::function<void(const std::string&)> on_damage, const value_sink& sink)
      : on_damage_(std::move(on_damage)), sink_(&sink) {}

  void take(const block_run& own) {
    const io::lz4_run& run = own.run;
    has_block_checksums_ = run.frame.block_checksums;
    auto coded = own.coded.each.begin();
    for (std::size_t i = 0; i < run.blocks.size(); ++i) {
      const io::lz4_block& block = run.blocks[i];
      coded_chunk made{batch::chunk_status::ok, run.bytes.subspan(block.offset, block.size)};
      if (!block.stored) made = run.frame.linked ? decode_linked(made.bytes, run.frame) : *coded++;
      if (const char* cause = fault_of(block, made, run.frame)) {
        on_damage_(concat("block ", run.first_block + i, ' ', cause));
        lose(made, run.frame, run.ends_frame && i + 1 == run.blocks.size());
        continue;
      }
      sink_->take(made.bytes);
      made_ += made.bytes.size();
      if (run.frame.content_checksum) content_.add(made.bytes);
      if (run.frame.linked) remember(made.bytes);
    }
    if (run.ends_frame) end_frame(run);
  }

  /// For a damaged frame, whose content checksum cannot be used.
  void doubt_unchecked_blocks() {
    if (has_block_checksums_ || made_ == 0) return;
    on_damage_(concat("the frame's blocks have no checksums", doubt()));
  }

 private:
  std::string doubt() const {
    return concat(", so bytes ", frame_start_, " to ", frame_start_ + made_, " may be wrong");
  }

  const char* fault_of(const io::lz4_block& block, const coded_chunk& made,
                       const io::lz4_frame_info& frame) const {
    if (block.damaged) return "fails its checksum";
    if (frame.linked && lost_) return "depends on a damaged one";
    return made.status == batch::chunk_status::ok ? nullptr : "is malformed";
  }

  /// A block's true size is lost with it, but writers make only a frame's last block short.
  void lose(const coded_chunk& made, const io::lz4_frame_info& frame, bool is_last) {
    u64 size = frame.block_bytes;
    if (frame.content_size) {
      size = std::min(size, *frame.content_size - std::min(made_, *frame.content_size));
    } else if (is_last) {
      on_damage_("that block's length is a guess");
      if (made.status == batch::chunk_status::ok) size = made.bytes.size();
    }
    sink_->take_lost(size);
    made_ += size;
    lost_ = true;
  }

  coded_chunk decode_linked(std::span<const std::byte> block, const io::lz4_frame_info& frame) {
    linked_output_.resize(frame.block_bytes);
    const auto made = codecs::lz4::decode_block(block, linked_output_, history_);
    if (!made.sound || made.size > frame.block_bytes) return {batch::chunk_status::malformed, {}};
    return {batch::chunk_status::ok, std::span(linked_output_).first(made.size)};
  }

  void remember(std::span<const std::byte> bytes) {
    constexpr std::size_t window = 64 << 10;
    bytes = bytes.last(std::min(bytes.size(), window));
    const std::size_t kept = std::min(history_.size(), window - bytes.size());
    history_.erase(history_.begin(), history_.end() - static_cast<std::ptrdiff_t>(kept));
    history_.insert(history_.end(), bytes.begin(), bytes.end());
  }

  void end_frame(const io::lz4_run& run) {
    if (!lost_ && run.frame.content_size.value_or(made_) != made_) {
      on_damage_(concat("an LZ4 frame holds ", made_, " bytes, and its header says ",
                        *run.frame.content_size, doubt()));
    } else if (!lost_ && run.frame.content_checksum &&
               content_.checksum() != run.content_checksum) {
      on_damage_(concat("an LZ4 frame's content fails its checksum", doubt()));
    }
    if (lost_) doubt_unchecked_blocks();
    content_ = {};
    history_.clear();
    frame_start_ += std::exchange(made_, 0);
    lost_ = false;
  }

  std::function<void(const std::string&)> on_damage_;
  const value_sink* sink_;
  io::lz4_content content_;
  std::vector<std::byte> history_;
  std::vector<std::byte> linked_output_;
  u64 frame_start_ = 0;
  u64 made_ = 0;
  bool has_block_checksums_ = false;
  bool lost_ = false;
};

}  // namespace

void compress_lz4(io::input_file& input, io::output_file& output, u32 element_bytes, device& chosen,
                  progress& shown) {
  constexpr u32 block_bytes = io::lz4_writer::block_bytes;
  io::lz4_writer writer(output, input.size());
  chosen.convey(input, [&]() -> std::optional<file_piece> {
    if (input.peek(1).empty()) return std::nullopt;
    const auto own = std::make_shared<block_run>();
    own->input = chosen.on().allocate_on_host(
        std::min(io::default_piece_bytes, input.size().value_or(~u64{0} / 2) + block_bytes));
    const auto values = own->input.span().first(input.read(own->input.span()));
    for (std::size_t at = 0; at < values.size(); at += block_bytes) {
      own->chunks.push_back(
          values.subspan(at, std::min<std::size_t>(block_bytes, values.size() - at)));
    }
    // A block that does not fit its own size is stored instead.
    const auto code = [=](executor& lane) {
      own->coded = code_chunks(batch::chunk_task::compress, {.element_bytes = element_bytes},
                               values, own->chunks, block_bytes, lane);
    };
    const auto write = [&, own, end = input.position()] {
      for (std::size_t i = 0; i < own->chunks.size(); ++i) {
        writer.add_block(own->chunks[i], own->coded.each[i].bytes);
      }
      shown.advance_to(end);
    };
    return file_piece{values.size(), {2 * own->input.size(), code, write}};
  });
  if (input.size().value_or(input.position()) != input.position()) {
    throw error(error_kind::bad_data, "the file changed size while it was read");
  }
  writer.finish();
}

void restore_lz4(io::input_file& input, device& chosen, bool salvage, progress& shown,
                 const value_sink& sink) {
  const auto on_damage = damage_handler(salvage, shown);
  io::lz4_reader reader(input);
  content_checker checker(on_damage, sink);
  const auto next = [&]() -> std::optional<file_piece> {
    const auto own = std::make_shared<block_run>();
    auto run = reader.next([&](std::size_t bytes) {
      return (own->input = chosen.on().allocate_on_host(bytes)).span();
    });
    if (!run) return std::nullopt;
    own->run = std::move(*run);
    for (const io::lz4_block& block : own->run.blocks) {
      if (block.stored || own->run.frame.linked) continue;
      own->chunks.push_back(own->run.bytes.subspan(block.offset, block.size));
    }
    const u32 block_bytes = own->run.frame.block_bytes;
    const auto code = [=](executor& lane) {
      own->coded = code_chunks(batch::chunk_task::decompress, {.typical_chunk_bytes = block_bytes},
                               own->run.bytes, own->chunks, block_bytes, lane);
    };
    const auto write = [&, own, end = input.position()] {
      checker.take(*own);
      shown.advance_to(end);
    };
    const u64 bytes = own->chunks.size() * block_bytes;
    return file_piece{bytes, {own->input.size() + bytes, code, write}};
  };
  try {
    chosen.convey(input, next);
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data) throw;
    on_damage(failure.what());
    checker.doubt_unchecked_blocks();
  }
}

void inspect_lz4(io::input_file& input, bool as_json) {
  io::lz4_reader reader(input);
  std::vector<std::byte> memory;
  const auto room = [&](std::size_t bytes) {
    memory.resize(bytes);
    return std::span(memory);
  };
  auto frames = nlohmann::ordered_json::array();
  for (u64 blocks = 0; const auto run = reader.next(room);) {
    blocks += run->blocks.size();
    if (!run->ends_frame) continue;
    const io::lz4_frame_info& frame = run->frame;
    frames.push_back({{"blocks", std::exchange(blocks, 0)},
                      {"block_bytes", frame.block_bytes},
                      {"legacy", frame.legacy},
                      {"linked", frame.linked},
                      {"block_checksums", frame.block_checksums},
                      {"content_checksum", frame.content_checksum}});
    if (frame.content_size) frames.back()["content_size"] = *frame.content_size;
  }
  if (as_json) {
    const nlohmann::ordered_json all{
        {"format", "lz4"}, {"file_bytes", input.position()}, {"frames", frames}};
    std::cout << all.dump(2) << '\n';
    return;
  }
  std::cout << input.name() << ": LZ4, " << input.position() << " bytes\n";
  for (const auto& frame : frames) {
    std::vector<std::string> facts;
    for (const auto& [key, value] : frame.items()) facts.push_back(concat(key, ' ', value.dump()));
    std::cout << "  frame: " << join(facts, ", ") << '\n';
  }
}

}  // namespace warppack::cli
