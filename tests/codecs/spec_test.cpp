// The worked examples on the format's pages. The pages hold the only copy of the bytes, in the
// notation that docs/format.md describes under "Reading the examples".
#include <map>
#include <regex>

#include "golden/lists.hpp"
#include "support/backend.hpp"
#include "support/scratch_folder.hpp"
#include "warppack/format/header.hpp"
#include "warppack/io/wpk_reader.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::test::specs {
namespace {

std::filesystem::path project_folder() { return golden::folder() / "../.."; }

std::string text_of(const std::filesystem::path& page) {
  std::ostringstream text;
  text << std::ifstream(page).rdbuf();
  return text.str();
}

/// Splits at spaces, and writes out `word{count}` and `(some words){count}`.
std::vector<std::string> words_in(const std::string& text) {
  static const std::regex item(R"((?:\(([^)]*)\)|([^\s{]+))(?:\{(\d+)\})?)");
  std::vector<std::string> words;
  for (std::sregex_iterator next(text.begin(), text.end(), item), end; next != end; ++next) {
    const std::smatch& found = *next;
    const auto once = found[1].matched ? words_in(found[1]) : std::vector{found[2].str()};
    for (int left = found[3].matched ? std::stoi(found[3]) : 1; left > 0; --left) {
      words.insert(words.end(), once.begin(), once.end());
    }
  }
  return words;
}

/// Sixteen bytes to a line, so that a failure shows what to put on the page.
std::string hex_of(std::span<const std::byte> contents) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (std::size_t at = 0; at < contents.size(); ++at) {
    const auto value = static_cast<u8>(contents[at]);
    text += {at % 16 == 0 ? '\n' : ' ', digits[value / 16], digits[value % 16]};
  }
  return text;
}

u64 bits_of_value(dtype type, const std::string& word) {
  if (word.starts_with("0x")) return std::stoull(word, nullptr, 16);
  if (type == dtype::f32) return std::bit_cast<u32>(std::stof(word));
  if (type == dtype::f64) return std::bit_cast<u64>(std::stod(word));
  return static_cast<u64>(std::stoll(word));
}

struct example {
  std::map<std::string, std::string> fields;

  bool has(const std::string& key) const { return fields.contains(key); }
  std::string word(const std::string& key) const { return words_in(fields.at(key)).at(0); }
  dtype type() const { return parse_dtype(word("dtype")); }

  shape extents(const std::string& key = "shape") const {
    shape listed;
    for (const std::string& extent : words_in(fields.at(key))) listed.push_back(std::stoul(extent));
    return listed;
  }

  bytes hex(const std::string& key) const {
    bytes made;
    for (const std::string& pair : words_in(fields.at(key))) {
      EXPECT_THAT(pair, testing::MatchesRegex("[0-9a-f][0-9a-f]")) << key;
      made.push_back(static_cast<std::byte>(std::stoi(pair, nullptr, 16)));
    }
    return made;
  }

  bytes values(const std::string& key = "values") const {
    const std::string& text = fields.at(key);
    if (const auto open = text.find('"'); open != std::string::npos) {
      const auto quoted = std::as_bytes(std::span(text).first(text.rfind('"')).subspan(open + 1));
      return {quoted.begin(), quoted.end()};
    }
    bytes made;
    for (const std::string& value : words_in(text)) {
      const u64 bits = bits_of_value(type(), value);
      for (u32 i = 0; i < size_of(type()); ++i)
        made.push_back(static_cast<std::byte>(bits >> 8 * i));
    }
    return made;
  }

  bytes decoded() const { return values(has("decoded") ? "decoded" : "values"); }

  descriptor described() const {
    if (has("base")) return {type(), extents(), {.difference = true}};
    compress_options options{.pipeline = fields.at("pipeline"),
                             .tile = extents(has("tile") ? "tile" : "shape")};
    if (has("bound")) {
      options.bound.kind =
          word("bound") == "pointwise" ? bound_kind::pointwise : bound_kind::absolute;
      options.bound.amount = std::stod(words_in(fields.at("bound")).at(1));
    }
    return {type(), extents(), options};
  }

  const codecs::codec& codec() const { return described().pipelines().at(0).codec(); }

  bytes compressed() const {
    const bytes input = values();
    const bytes base = has("base") ? values("base") : bytes{};
    return cpu::compress(described(), {.values = input, .base = base});
  }

  void expect_shows(const std::string& key, std::span<const std::byte> actual) const {
    EXPECT_EQ(hex_of(actual), hex_of(hex(key))) << key << " of " << fields.at("place");
  }
};

/// An example is a fenced block that starts with `dtype:`. There must be one.
std::vector<example> examples_on(const std::filesystem::path& page) {
  std::vector<example> found;
  std::ifstream lines(page);
  std::string* field = nullptr;
  u32 number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.starts_with("dtype:")) {
      field = &found.emplace_back().fields["place"];
      *field = concat(page.lexically_normal().string(), ':', number);
    }
    if (line.starts_with("```")) field = nullptr;
    line = line.substr(0, line.find('#'));
    if (field == nullptr || line.empty()) continue;
    if (!line.starts_with(' ')) {
      const auto colon = line.find(':');
      field = &found.back().fields[line.substr(0, colon)];
      line.erase(0, colon + 1);
    }
    *field += line + ' ';
  }
  EXPECT_FALSE(found.empty()) << page << " has no example";
  return found;
}

/// The examples on the page whose title is the codec's name.
std::vector<example> examples_of(const codecs::codec& codec) {
  const std::string title = concat("# `", codec.name, "`\n");
  for (const auto& folder :
       std::filesystem::directory_iterator(project_folder() / "src/warppack/codecs")) {
    const auto page = folder.path() / "spec.md";
    if (text_of(page).starts_with(title)) return examples_on(page);
  }
  ADD_FAILURE() << "no spec.md starts with " << title;
  return {};
}

std::vector<example> codec_examples() {
  auto all = examples_on(project_folder() / "src/warppack/codecs/light/spec.md");
  for (const codecs::codec* codec : codecs::all()) {
    std::ranges::copy(examples_of(*codec), std::back_inserter(all));
  }
  return all;
}

void append_padded(bytes& whole, std::span<const std::byte> part) {
  whole.insert(whole.end(), part.begin(), part.end());
  whole.resize(format::padded(whole.size()));
}

/// A tile whose root has `section` and whose ports are all stored.
bytes tile_of(u64 input_bytes, const bytes& section, const std::vector<bytes>& ports = {}) {
  std::vector directory{static_cast<u32>(input_bytes), static_cast<u32>(section.size())};
  for (const bytes& port : ports)
    directory.insert(directory.end(), 2, static_cast<u32>(port.size()));
  bytes tile;
  append_padded(tile, bytes_of(directory));
  append_padded(tile, section);
  for (const bytes& port : ports) append_padded(tile, port);
  return tile;
}

/// A frame that ends in the example. No tile may be larger than a whole raw one, as most examples
/// would be, so the example is the clipped tile that follows a larger tile of zeros.
bytes frame_ending_in(const example& shown) {
  const codecs::codec& codec = shown.codec();
  std::vector<bytes> ports;
  ports.reserve(codec.ports.size());
  for (const auto port : codec.ports) ports.push_back(shown.hex(concat("port ", port)));
  const u64 input_bytes = shown.values().size();
  const bytes last = tile_of(input_bytes, shown.hex("section"), ports);

  const bytes encoded = shown.compressed();
  format::header header = format::parse_header(encoded);
  const u64 growth = 2 + last.size() / input_bytes;
  header.tile[0] *= growth;
  header.extents[0] += header.tile[0];
  header.checksums = false;
  header.tile_checksum = format::checksum_kind::linear;
  const bytes first = tile_of(growth * input_bytes, bytes(growth * input_bytes));

  bytes frame = format::serialize(header);
  append_padded(frame, std::span(encoded).subspan(frame.size(), header.table_bytes));
  const u64 checked_bytes = frame.size();
  const u64 first_end = frame.size() + 2 * u64{format::index_entry_bytes} + first.size();
  const u64 last_end = first_end + last.size();
  append_padded(frame, bytes_of(std::vector<u64>{first_end << 8, 0, last_end << 8 | 1, 0}));
  append_padded(frame, first);
  append_padded(frame, last);
  store_le(&frame[format::field::frame_bytes], last_end);
  store_le(&frame[format::field::checksum], format::header_checksum(frame.data(), checked_bytes));
  return frame;
}

/// Calls the codec itself, since a frame would store so small a tile raw.
void expect_encodes(const example& shown) {
  const codecs::codec& codec = shown.codec();
  const bytes frame = shown.compressed();
  const format::header header = format::parse_header(frame);
  bytes values = shown.values();
  codecs::stage stage{codec.id, {shown.type(), static_cast<u32>(values.size())}, {}};
  std::ranges::copy(header.stages[0].settings, stage.settings);
  format::tile_box box{};
  format::make_tiling(header.type, header.extents, header.tile).find(0, box);

  const auto start = std::span(frame).first(format::header_and_table_bytes(frame));
  const auto table = start.last(header.table_bytes);
  shown.expect_shows("stage", start.subspan(format::field::shape + 12 * header.extents.size(),
                                            2 + 4 * header.stages[0].settings.size()));
  if (shown.has("step")) shown.expect_shows("step", table.first(sizeof(u64)));
  if (shown.has("decode only")) return;

  constexpr u32 slack = 256;
  const codecs::needs most = codec.needs(stage);
  codecs::step work = codecs::step_on(stage, {nullptr, stage.input.capacity});
  values.resize(values.size() + slack);
  work.values.data = values.data();
  work.table = table.data();
  work.box = &box;
  std::vector<bytes> ports(codec.ports.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    ports[i].resize(most.ports[i].capacity + slack);
    work.ports[i].data = ports[i].data();
  }
  bytes section(most.section + slack);
  const u32 section_bytes = codec.encode(work, section.data());
  ASSERT_NE(section_bytes, codecs::refused) << shown.fields.at("place");
  shown.expect_shows("section", std::span(section).first(section_bytes));
  for (std::size_t i = 0; i < ports.size(); ++i) {
    shown.expect_shows(concat("port ", codec.ports[i]),
                       std::span(ports[i]).first(work.ports[i].size));
  }
}

TEST(spec_examples, every_codec_has_one) {
  for (const codecs::codec* codec : codecs::all()) {
    bool is_shown = false;
    for (const example& shown : examples_of(*codec)) {
      // What a search for matches finds depends on the back end, and on the version of liblz4.
      is_shown |=
          &shown.codec() == codec && shown.has("decode only") == codec->searches_for_matches;
    }
    EXPECT_TRUE(is_shown) << codec->name << ": see docs/adding-a-codec.md";
  }
}

TEST(spec_examples, codecs_encode_to_the_bytes) {
  for (const example& shown : codec_examples()) expect_encodes(shown);
}

TEST(spec_examples, the_format_lists_every_codec) {
  const std::string page = text_of(project_folder() / "docs/format.md");
  for (const codecs::codec* codec : codecs::all()) {
    const std::string row = concat("| ", u32{codec->id}, " | [`", codec->name, "`]");
    EXPECT_NE(page.find(row), std::string::npos) << row;
  }
}

std::vector<example> whole_frames() {
  auto all = examples_on(project_folder() / "docs/format.md");
  std::ranges::copy(examples_on(project_folder() / "src/warppack/engine/difference/spec.md"),
                    std::back_inserter(all));
  return all;
}

TEST(spec_examples, arrays_compress_to_the_frames) {
  for (const example& shown : whole_frames()) shown.expect_shows("frame", shown.compressed());
}

TEST(spec_examples, the_file_is_written_and_read_as_shown) {
  const example shown = examples_on(project_folder() / "docs/files.md").at(0);
  const scratch_folder folder;
  const std::string path = folder / "example.wpk";
  io::output_file output(path, false);
  io::wpk_writer writer(output, shown.values().size());
  writer.begin_array(
      {.name = shown.word("name"), .type = shown.type(), .extents = shown.extents()});
  writer.add_frame(shown.described(), shown.compressed());
  writer.finish();
  output.commit();
  shown.expect_shows("file", read_file(path));

  io::input_file input(path);
  io::wpk_reader reader(input);
  bytes frame;
  const auto room = [&](std::size_t size) {
    frame.resize(size);
    return std::span(frame);
  };
  bytes decoded;
  while (const auto item = reader.next(room)) {
    if (item->what == io::wpk_item::kind::frame) decoded = cpu::decompress(item->frame);
  }
  EXPECT_EQ(decoded, shown.decoded());
}

class spec_decoding : public on_each_backend {
 protected:
  void expect_ends_in_its_values(const example& shown, const bytes& frame) {
    SCOPED_TRACE(shown.fields.at("place"));
    const descriptor described = descriptor::read(frame);
    const auto room = target().place_poison(described.uncompressed_size());
    array_output output{.values = room};
    if (shown.has("base")) output.base = target().place(shown.values("base"), 0);
    EXPECT_TRUE(target().decompress(described, target().place(frame, 0), output).ok());
    const bytes expected = shown.decoded();
    ASSERT_EQ(expected.size(), shown.described().uncompressed_size());
    EXPECT_EQ(hex_of(target().fetch(room.last(expected.size()))), hex_of(expected));
    target().release();
  }
};

TEST_P(spec_decoding, codecs_give_the_values) {
  for (const example& shown : codec_examples()) {
    expect_ends_in_its_values(shown, frame_ending_in(shown));
  }
}

TEST_P(spec_decoding, frames_give_the_values) {
  for (const example& shown : whole_frames()) expect_ends_in_its_values(shown, shown.hex("frame"));
}

WARPPACK_ON_EACH_BACKEND(spec_decoding);

}  // namespace
}  // namespace warppack::test::specs
