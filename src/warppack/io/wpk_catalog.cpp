#include "warppack/io/wpk_catalog.hpp"

#include <algorithm>
#include <utility>

#include "warppack/io/record_stream.hpp"
#include "warppack/io/wpk_tables.hpp"

namespace warppack::io {
namespace {

/// In a list of records, stands for a stretch of the file in which none was found.
constexpr record_kind gap_kind{};

/// Gives a section's entries their checksums, and returns that of its `SUMS`.
u64 take_sums(const record_reader& records, std::span<directory::entry> section) {
  const directory::entry& last = section.back();
  if (last.kind != record_kind::sums) refuse_record(last.offset);
  const std::vector<std::byte> sums = records.read_body(last);
  if (sums.size() / sizeof(u64) + 1 < section.size()) refuse_record(last.offset);
  for (std::size_t i = 0; i + 1 < section.size(); ++i) {
    section[i].checksum = load_le<u64>(&sums[i * sizeof(u64)]);
  }
  return records.read_header(last).checksum(last.offset);
}

/// The same for each section that is sealed, which must follow from the one before.
void take_all_sums(const record_reader& records, std::span<directory::entry> rest) {
  for (u64 earlier_sums = 0; !rest.empty();) {
    const auto end = std::ranges::find(rest, record_kind::directory, &directory::entry::kind);
    const std::span section(rest.begin(), end);
    rest = rest.subspan(lesser(section.size() + 1, rest.size()));
    const record_kind first = section.empty() ? gap_kind : section.front().kind;
    if (first != record_kind::seal && first != record_kind::more) continue;
    const u64 expected = std::exchange(earlier_sums, take_sums(records, section));
    if (first == record_kind::more &&
        records.read_header(section.front()).earlier_sums() != expected) {
      refuse_record(section.front().offset);
    }
  }
}

}  // namespace

void stored_array::require_type() const {
  if (!lacks_its_type) return;
  throw error(error_kind::bad_data, "the header that gives the type of ", quote(info.name),
              " is lost; decompress --name still gives its bytes");
}

array_box stored_array::box_of(std::size_t frame) const {
  const shape& array = info.extents.value();
  const u32 width = size_of(info.type);
  const u32 bytes = frames[frame].detail;
  if (bytes == 0 || bytes % width != 0) refuse_record(frames[frame].offset);
  array_box box{array, array};
  u64 first = first_bytes[frame] / width;
  u64 last = first + bytes / width - 1;
  for (std::size_t axis = array.size(); axis-- > 0; first /= array[axis], last /= array[axis]) {
    box.start[axis] = first % array[axis];
    box.extents[axis] = greater(last % array[axis] + 1, box.start[axis]) - box.start[axis];
  }
  if (element_count(box.extents) == bytes / width) return box;
  throw error(error_kind::unsupported, "a frame is no box of ", quote(info.name));
}

wpk_catalog::wpk_catalog(const record_reader& records) : file_name_(records.name()) {
  record_kind open = gap_kind;
  for (const directory::entry& listed : list_records(records)) {
    if (listed.kind == record_kind::metadata) metadata_.push_back(listed);
    if (listed.kind == record_kind::base) base_ = listed;
    if (listed.kind == record_kind::statistics && open == record_kind::table)
      items_.back().table.records.push_back(listed);
    if (listed.kind != gap_kind && !is_content(listed.kind)) continue;
    if (listed.kind == record_kind::frame && open == record_kind::array) {
      items_.back().array.frames.push_back(listed);
    } else if (open == record_kind::table &&
               (listed.kind == record_kind::rows || listed.kind == record_kind::column)) {
      items_.back().table.records.push_back(listed);
    } else {
      if (open != gap_kind) end_item(listed.kind == gap_kind);
      begin_item(records, listed);
      open = items_.back().kind;
    }
  }
  if (open != gap_kind) end_item(false);
}

void wpk_catalog::note(const error& fault) {
  if (!first_fault_) first_fault_ = fault;
}

std::vector<directory::entry> wpk_catalog::list_records(const record_reader& records) {
  const input_file& file = records.file();
  if (!is_wpk_signature(file.from_start().peek(wpk_signature_bytes))) {
    note(error(error_kind::bad_data, "the file's signature is damaged"));
  }
  std::optional<directory> listed = directory::read(file);
  if (!listed) return find_records(file, std::nullopt);
  records.count_as_read(wpk_signature_bytes + record_header::plain_bytes +
                        16 * (listed->entries.size() + 1));
  try {
    if (!listed->entries.empty() && listed->entries.front().kind == record_kind::seal) {
      records.read_body(listed->entries.front());
    }
  } catch (const file_error&) {
    throw;
  } catch (const error& failure) {
    note(failure);
  }
  try {
    take_all_sums(records, listed->entries);
    return listed->entries;
  } catch (const file_error&) {
    throw;
  } catch (const error& failure) {
    note(failure);
    return find_records(file, std::move(listed));
  }
}

/// Records vouch for each other then, by their links. `listed` is what `DIRS` says, if it is sound.
std::vector<directory::entry> wpk_catalog::find_records(const input_file& file,
                                                        std::optional<directory> listed) {
  input_file own = file.from_start();
  record_stream stream(own, [&](const std::string& damage, damage_reach reach) {
    if (reach == damage_reach::file) throw error(error_kind::bad_data, damage);
    if (reach == damage_reach::end) fault_at_end_ = error(error_kind::bad_data, damage);
    note(error(error_kind::bad_data, damage));
  });
  std::vector<directory::entry> found;
  for (u64 end = wpk_signature_bytes;; end = found.back().end()) {
    const bool has_more = stream.next().has_value();
    if (stream.follows_gap()) found.push_back({end, gap_kind});
    if (!has_more) break;
    found.push_back(stream.seen().entries.back());
  }
  note(error(error_kind::bad_data, "the directory does not match the file"));
  if (!listed) return found;
  require_end();  // The directory is of a longer file, which this one was written over.
  for (directory::entry& entry : listed->entries) {
    const auto same = std::ranges::lower_bound(found, entry.offset, {}, &directory::entry::offset);
    if (same != found.end()) entry.checksum = same->checksum;
  }
  return listed->entries;
}

void wpk_catalog::begin_item(const record_reader& records, const directory::entry& listed) {
  item& own = items_.emplace_back();
  try {
    if (listed.kind != record_kind::array && listed.kind != record_kind::table) {
      refuse_record(listed.offset);
    }
    own.kind = listed.kind;
    std::vector<std::byte> body = records.read_body(listed);
    if (own.kind == record_kind::table) {
      own.name = table_info::name_in(body);
      own.table.schema = std::move(body);
    } else {
      own.name = array_info::name_in(body);
      own.array.info = array_info::parse(body);
    }
  } catch (const file_error&) {
    throw;
  } catch (const error& failure) {
    note(failure);
    own.fault = failure;
  }
  if (own.kind == record_kind::array && own.name && !own.array.info.is_framing) {
    array_numbers_.emplace(*own.name, items_.size() - 1);
  }
}

void wpk_catalog::end_item(bool may_lack_its_end) {
  item& own = items_.back();
  if (own.fault) return;
  array_info& info = own.array.info;
  u64 bytes = 0;
  for (const directory::entry& listed : own.array.frames) {
    own.array.first_bytes.push_back(std::exchange(bytes, bytes + listed.detail));
  }
  // Only an .npy file gives bytes of no stated length after another array.
  const item& first = items_.front();
  own.array.lacks_its_type =
      first.fault && info.type == dtype::u8 &&
      (info.extents ? first.array.info.is_framing && info.extents->size() == 1
                    : !has_sound_item_ && (!first.name || first.array.info.is_framing));
  if (!info.extents && !may_lack_its_end) info.extents = shape{bytes / size_of(info.type)};
  if (info.bytes() == bytes) {
    has_sound_item_ = true;
    return;
  }
  const std::string name = quote(own.name.value_or(""));
  own.fault = info.extents
                  ? error(error_kind::bad_data, "the frames of ", name, " do not add up to it")
                  : error(error_kind::bad_data, "the end of ", name, " may be lost");
  note(*own.fault);
}

void wpk_catalog::require_sound() const {
  if (!first_fault_) return;
  throw error(first_fault_->kind(), first_fault_->what(),
              arrays().empty() ? "" : "; its sound arrays can still be read by name");
}

void wpk_catalog::require_end() const {
  if (fault_at_end_) throw error(*fault_at_end_);
}

void wpk_catalog::require_all_arrays() const {
  require_end();
  for (const item& own : items_) {
    if (own.kind != record_kind::table && own.fault) throw error(*own.fault);
  }
}

std::vector<const stored_array*> wpk_catalog::arrays() const {
  std::vector<const stored_array*> sound;
  for (const item& own : items_) {
    if (own.kind == record_kind::array && !own.fault) sound.push_back(&own.array);
  }
  return sound;
}

bool wpk_catalog::has_tables() const {
  return std::ranges::count(items_, record_kind::table, &item::kind) != 0;
}

std::vector<std::string> wpk_catalog::names() const {
  std::vector<std::string> all;
  for (const item& own : items_) {
    if (own.name) all.push_back(*own.name);
  }
  return all;
}

std::vector<std::string> wpk_catalog::metadata(const record_reader& records) const {
  std::vector<std::string> texts;
  texts.reserve(metadata_.size());
  for (const directory::entry& listed : metadata_) {
    texts.push_back(parse_metadata(records.read_body(listed)));
  }
  return texts;
}

std::string wpk_catalog::base_name(const record_reader& records) const {
  return base_ ? parse_metadata(records.read_body(*base_)) : "";
}

std::vector<const wpk_catalog::item*> wpk_catalog::candidates(record_kind kind) const {
  std::vector<const item*> found;
  for (const item& own : items_) {
    if ((own.kind == kind || own.kind == gap_kind) && !own.array.info.is_framing) {
      found.push_back(&own);
    }
  }
  return found;
}

void wpk_catalog::refuse_missing(record_kind kind, const std::string& wanted) const {
  std::vector<std::string> names;
  for (const item* own : candidates(kind)) {
    if (!own->name) {
      throw error(error_kind::bad_data, wanted,
                  " among what is left: ", fault_at_end_.value_or(own->fault.value()).what());
    }
    if (names.size() < 20) names.push_back(quote(*own->name));
  }
  throw error(error_kind::usage, file_name_, ": ", wanted, "; it has ",
              names.empty() ? "none" : join(names, ", "),
              kind == record_kind::array && has_tables() ? ", besides tables" : "");
}

const stored_array& wpk_catalog::array(const std::optional<std::string>& name) const {
  const item* found = nullptr;
  if (name) {
    const auto number = array_numbers_.find(*name);
    if (number == array_numbers_.end())
      refuse_missing(record_kind::array, "no array " + quote(*name));
    if (array_numbers_.count(*name) > 1) {
      throw error(error_kind::usage, file_name_, ": several arrays are named ", quote(*name),
                  "; warppack decompress writes them all to a raw file, end to end");
    }
    found = &items_[number->second];
  } else {
    require_end();
    const std::vector<const item*> all = candidates(record_kind::array);
    if (all.size() != 1) refuse_missing(record_kind::array, "this needs the name of one array");
    found = all.front();
  }
  if (found->fault) throw error(*found->fault);
  return found->array;
}

const stored_table& wpk_catalog::table(const std::optional<std::string>& name) const {
  if (!name) require_end();
  if (!name && std::ranges::count(items_, record_kind::table, &item::kind) > 1)
    refuse_missing(record_kind::table, "this needs the name of one table");
  for (const item* own : candidates(record_kind::table)) {
    if (name && own->name != name) continue;
    if (own->fault) throw error(*own->fault);
    return own->table;
  }
  refuse_missing(record_kind::table, name ? "no table " + quote(*name) : "no table");
}

}  // namespace warppack::io
