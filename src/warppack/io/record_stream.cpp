#include "warppack/io/record_stream.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace warppack::io {

record_stream::record_stream(input_file& file, damage_handler on_damage)
    : file_(&file), on_damage_(std::move(on_damage)) {
  const bool is_sound = is_wpk_signature(file.peek(wpk_signature_bytes));
  file.skip(wpk_signature_bytes);
  if (is_sound) return;
  // A file whose start is lost still has a record within this reach, or its directory.
  const u64 reach = directory::offset_in(file).value_or(max_record_body_bytes + (1 << 20));
  auto& elsewhere = moved();
  if (!(elsewhere ? search_moved(*elsewhere, wpk_signature_bytes) : search(reach))) {
    throw error(error_kind::bad_data, "this is not a .wpk file");
  }
  report(file.position() == wpk_signature_bytes
             ? "the file's signature is damaged"
             : concat("the file's start is damaged, up to byte ", file.position()));
}

void record_stream::report(const std::string& damage, damage_reach reach) {
  damaged_ = true;
  on_damage_(damage, reach);
}

void record_stream::report_cut() {
  is_cut_ = true;
  if (!std::exchange(ended_, true)) report("the file is cut short", damage_reach::end);
}

void record_stream::report_splice(std::size_t first_records) {
  if (std::exchange(spliced_, true)) return;
  const u64 values = values_before_.at(first_records - 1);
  report(
      concat("the records before byte ", seen_.entries.at(first_records - 1).end(),
             " are of another file than the rest",
             values == 0 ? "" : concat(", so the first ", values, " bytes of values may be wrong")),
      damage_reach::file);
}

/// Goes to the first place up to `reach` where a record starts. A record's checksum covers its
/// offset, so a .wpk file that was stored inside this one is not taken for it.
std::optional<record_header> record_stream::search(u64 reach) {
  constexpr std::size_t stride = 4096;
  while (file_->position() <= reach) {
    const auto bytes = file_->peek(stride + record_header::sealed_bytes);
    if (bytes.empty()) break;
    for (std::size_t at = 0; at < std::min(stride, bytes.size()); at += 16) {
      if (const auto record = record_header::parse(bytes.subspan(at), file_->position() + at)) {
        file_->skip(at);
        return record;
      }
    }
    file_->skip(stride);
  }
  return std::nullopt;
}

std::optional<moved_records>& record_stream::moved() {
  if (!std::exchange(has_sought_moved_, true)) moved_ = moved_records::in(*file_);
  return moved_;
}

/// Goes to the first listed record that was written at `due` or later. If the last record has lost
/// bytes, that lies within what was taken for it.
std::optional<record_header> record_stream::search_moved(moved_records& moved, u64 due) {
  constexpr std::size_t stride = 1 << 16;
  file_->seek(seen_.entries.empty() ? 0 : seen_.entries.back().offset + 1);
  for (; !file_->peek(1).empty(); file_->skip(stride)) {
    const auto bytes = file_->peek(stride + record_header::sealed_bytes);
    for (std::size_t at = 0; at < std::min(stride, bytes.size()); ++at) {
      if (const auto written = moved.written_offset(bytes.subspan(at), due)) {
        const auto record = record_header::parse(bytes.subspan(at), *written);
        file_->skip(at);
        shift_ = *written - file_->position();
        return record;
      }
    }
  }
  return std::nullopt;
}

std::optional<record_header> record_stream::find_record() {
  const u64 due = seen_.entries.empty() ? wpk_signature_bytes : seen_.entries.back().end();
  const u64 shift = seen_.entries.empty() ? 0 : shift_;
  if (!seen_.entries.empty()) file_->skip(due - lesser(due, file_->position()));
  const auto bytes = file_->peek(record_header::sealed_bytes);
  const std::size_t bytes_left = bytes.size();
  auto record = record_header::parse(bytes, file_->position() + shift_);
  if (auto* const elsewhere = record || !moved() ? nullptr : &moved().value()) {
    record = search_moved(*elsewhere, due + shift);
    follows_shift_ = shift_ != shift;
    const bool has_lost = static_cast<std::int64_t>(shift_ - shift) > 0;
    report(follows_shift_
               ? concat(has_lost ? shift_ - shift : shift - shift_, " bytes are ",
                        has_lost ? "missing" : "extra", " before byte ", file_->position())
               : concat("the record at byte ", due, " is damaged"));
  } else if (!record && bytes_left < record_header::plain_bytes) {
    report_cut();
    return std::nullopt;
  } else if (!record && bytes_left < record_header::sealed_bytes) {
    is_cut_ = true;
    report("the file is cut short, or its last record is damaged", damage_reach::end);
    return std::nullopt;
  } else if (!record) {
    report(concat("the record at byte ", due, " is damaged"));
    record = search(~u64{0});
  }
  offset_ = file_->position();
  const bool is_due = record && offset_ + shift_ == due + shift;
  if (!is_due && !array_count_ && directory::offset_in(*file_) != due + shift) follows_gap_ = true;
  if (!record) return std::nullopt;

  require_known_or_optional(record->kind);
  if (is_due) check_link(*record);
  file_->skip(record->stored_bytes());
  return record;
}

void record_stream::check_link(const record_header& record) {
  if (seen_.entries.empty()) return;
  const directory::entry& last = seen_.entries.back();
  const bool needs_seal =
      last.kind == record_kind::seal || (last.is_sealed && last.kind != record_kind::sums);
  if (record.seal ? record.seal->previous != last.checksum : needs_seal) {
    report_splice(seen_.entries.size());
  }
  // What `DIRS` holds does not depend on the values.
  if (record.kind != record_kind::more || seen_.entries.size() < 2) return;
  const directory::entry& sums = seen_.entries.end()[-2];
  if (sums.kind == record_kind::sums && sums.checksum != record.earlier_sums()) {
    report_splice(seen_.entries.size());
  }
}

std::optional<record_header> record_stream::next() {
  follows_gap_ = false;
  follows_shift_ = false;
  while (!ended_) {
    const auto record = find_record();
    if (!record) break;
    if (record->kind == record_kind::directory) {
      read_directory(*record);
      continue;
    }
    if (record->kind == record_kind::sums) read_sums(*record);
    add_to_seen(*record);
    if (is_content(record->kind)) {
      arrays_ = record->array + 1;
      return record;
    }
    if (record->kind != record_kind::sums) read_other(*record);
  }
  ended_ = true;
  follows_gap_ = follows_gap_ || (is_cut_ && !array_count_);
  return std::nullopt;
}

void record_stream::add_to_seen(const record_header& record) {
  seen_.add(record, offset_, shift_);
  const u64 before = values_before_.empty() ? 0 : values_before_.back();
  values_before_.push_back(
      record.kind == record_kind::directory
          ? before
          : (record.seal ? record.seal->array_start : 0) +
                (record.kind == record_kind::frame ? record.first_byte + record.values_bytes : 0));
}

void record_stream::read_other(const record_header& record) {
  if (record.kind == record_kind::seal && record.first_byte != 0) total_bytes_ = record.first_byte;
  if (record.kind == record_kind::more) {
    open_append_ = offset_;
    total_bytes_.reset();
    array_count_.reset();
  }
  const auto body = read_checked_body(record);
  if (body && record.kind == record_kind::base) base_name_ = parse_metadata(*body);
  if (body && record.kind == record_kind::metadata && on_metadata_) {
    on_metadata_(parse_metadata(*body));
  }
}

std::size_t record_stream::read_body(std::span<std::byte> to) {
  const std::size_t count = file_->read(to);
  if (count < to.size() && !moved()) report_cut();
  return count;
}

std::optional<std::vector<std::byte>> record_stream::read_checked_body(
    const record_header& record) {
  std::vector<std::byte> body(record.body_bytes);
  if (read_body(body) != body.size()) return std::nullopt;
  if (record.checksum_of(body) == record.body_checksum) return body;
  report(concat("the record at byte ", offset_, " fails its checksum"));
  return std::nullopt;
}

/// No link spans a gap, so where two files meet in one, only the sums show it.
void record_stream::read_sums(const record_header& record) {
  array_count_ = record.array;
  if (record.seal) total_bytes_ = record.seal->array_start;
  const auto body = read_checked_body(record);
  if (!body || *body == seen_.serialize_sums()) return;
  if (!damaged_) return report("the directory does not match the file");
  std::unordered_set<u64> listed;
  for (std::size_t at = 0; at < body->size(); at += sizeof(u64)) {
    listed.insert(load_le<u64>(&(*body)[at]));
  }
  const std::size_t first = seen_.entries.size() - seen_.section(record.section_offset()).size();
  std::size_t others = seen_.entries.size();
  while (others > first && listed.contains(seen_.entries[others - 1].checksum)) --others;
  if (others > first) report_splice(others);
}

void record_stream::read_directory(const record_header& record) {
  array_count_ = record.array;
  const auto body = read_checked_body(record);
  if (std::exchange(ended_, true)) return;
  open_append_.reset();
  if (body && !damaged_ && (record.array != arrays_ || *body != seen_.serialize(offset_))) {
    report("the directory does not match the file");
  }
  if (is_append_next()) {
    add_to_seen(record);
    open_append_ = file_->position();
    total_bytes_.reset();
    array_count_.reset();
    ended_ = false;
    return;
  }
  const auto listed = body ? directory::parse(*body, offset_ + shift_) : std::nullopt;
  if (listed && (listed->entries.empty() || listed->entries[0].kind != record_kind::more)) {
    total_bytes_ = listed->array_starts().back();
  }
  if (const auto rest = file_->peek(sizeof wpk_magic); !rest.empty()) {
    // In files that were joined, a name may be that of two arrays.
    const bool is_file = rest.size() == sizeof wpk_magic && load_le<u64>(rest.data()) == wpk_magic;
    report(concat("other bytes follow the file's end at byte ", file_->position()),
           is_file ? damage_reach::file : damage_reach::end);
  }
}

/// Whether a `MORE` comes next: a whole one, the start of one, or one that the directories list.
bool record_stream::is_append_next() {
  const auto next = file_->peek(record_header::sealed_bytes);
  if (next.empty()) return false;
  const u64 written = file_->position() + shift_;
  if (const auto record = record_header::parse(next, written))
    return record->kind == record_kind::more;
  const record_kind kind = record_kind::more;
  if (next.size() < record_header::sealed_bytes) {
    return std::memcmp(next.data(), &kind, lesser(next.size(), sizeof kind)) == 0;
  }
  const directory listed =
      moved() ? moved().value().listed() : directory::read(*file_).value_or(directory{});
  return std::ranges::any_of(listed.entries, [&](const directory::entry& own) {
    return own.offset == written && own.kind == kind;
  });
}

std::optional<u64> record_stream::array_start(const record_header& record) {
  if (record.seal) return record.seal->array_start;
  if (record.array == 0) return 0;
  if (!listed_starts_) {
    const auto& elsewhere = moved();
    listed_starts_ = elsewhere ? elsewhere->listed().array_starts()
                               : directory::read(*file_).value_or(directory{}).array_starts();
  }
  if (record.array >= listed_starts_->size()) return std::nullopt;
  return (*listed_starts_)[record.array];
}

u64 whole_bytes(const input_file& file) {
  const u64 size = file.size().value_or(0);
  try {
    if (directory::read_last(file)) return size;
    input_file own = file.from_start();
    own.end_at(size);
    record_stream stream(own, [](const std::string& /*damage*/, damage_reach /*reach*/) {});
    while (stream.next()) {
    }
    // A file that ends as a directory does was finished, however damaged that is.
    const u64 start = stream.open_append().value_or(size);
    return directory::offset_in(file) > start ? size : start;
  } catch (const error& failure) {
    if (failure.kind() == error_kind::io) throw;
    return size;  // Its reader will say what is wrong.
  }
}

}  // namespace warppack::io
