#include "cli/restore.hpp"

#include "cli/bases.hpp"
#include "cli/foreign_files.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/table/table.hpp"

namespace warppack::cli {
namespace {

using item_kind = io::wpk_item::kind;

struct stored_piece {
  held<std::byte> frame;
  io::wpk_item item;
  io::base_reader base;
  status outcome;
  held_bytes values;  ///< Nulls read as zeros.
  held_bytes tile_faults;
  u64 column_bytes = 0;
  std::string column_damage;
};

std::string describe_tile(const io::wpk_item& item, u64 tile, fault cause) {
  return concat("tile ", item.first_tile + tile, " of ", quote(item.array.name), ' ',
                explain(cause));
}

void refuse_unless_raw(const io::input_file& input, const io::wpk_item& item) {
  const bool has_nulls = item.array.nullable || (item.described && item.described->nullable());
  if (!item.schema && !has_nulls) return;
  throw error(
      error_kind::usage, input.name(), ": ", quote(item.array.name),
      has_nulls ? " has nulls" : " is a table",
      ", which a raw file cannot hold; read it with the library",
      has_nulls ? "" : " or warppack convert. --salvage -o NEW.wpk recovers a damaged table");
}

void decode_frame(stored_piece& own, const descriptor& described, executor& on) {
  const held_bytes base =
      own.base ? own.base(own.item.first_byte, described.uncompressed_size(), on) : held_bytes{};
  const held_bytes frame = on.place(own.item.frame);
  const auto values = on.allocate_bytes(described.uncompressed_size());
  const auto validity = on.allocate_bytes(described.nullable() ? described.elements() : 0);
  const auto faults = on.allocate<fault>(described.tile_count());
  own.outcome = on.try_decode(
      {described, frame.span(), {values.span(), validity.span(), faults.span(), base.span()}});
  own.values = on.to_host(values);
  if (!own.outcome.ok()) own.tile_faults = on.to_host(faults);
}

void decode_column(stored_piece& own, const table::compressed_column& stored, executor& on) {
  try {
    const table::compressed_batch batch{stored.rows, {stored}};
    decompress(copy_to(on.memory(), batch, on), on, {.keep_dictionaries = true});
    for (const table::column_frame& frame : stored.frames) {
      own.column_bytes += frame.described.uncompressed_size();
    }
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data) throw;
    own.column_damage = concat("in the row group of ", quote(own.item.array.name), " from row ",
                               own.item.first_row, ", ", failure.what());
  }
}

/// A frame's own faults show with any base, so one that is only to be checked gets zeros.
io::base_reader base_for(const io::wpk_item& item, const io::base_files* base, const error& lack,
                         const value_sink& sink) {
  if (base == nullptr && sink.lacks_base) {
    sink.lacks_base();
    return [](u64 /*first_byte*/, u64 bytes, executor& on) { return on.zeros(bytes); };
  }
  const io::base_reader found = base != nullptr ? base->find(item.array) : nullptr;
  if (!found) throw error(lack);
  return [found, lack](u64 first_byte, u64 bytes, executor& on) {
    held_bytes values = found(first_byte, bytes, on);
    if (values.size() != bytes) throw error(lack);
    return values;
  };
}

void write_piece(const stored_piece& own, const std::function<void(const std::string&)>& on_damage,
                 const value_sink& sink) {
  const io::wpk_item& item = own.item;
  if (item.column) {
    if (!own.column_damage.empty()) on_damage(own.column_damage);
    return sink.take_column(own.column_bytes);
  }
  if (!item.described) return sink.take_lost(item.values_bytes);
  // The reader has reported a cut frame. One cut within its index gave no values at all.
  if (item.frame.size() < item.described->plan().first_tile_at)
    return sink.take_lost(item.values_bytes);

  const status outcome = own.outcome;
  const bool is_cut = outcome.cause() == fault::truncated;
  if (outcome.ok() ? item.is_in_doubt : !outcome.names_tile() && !is_cut) {
    on_damage(concat("bytes ", item.first_byte, " to ", item.first_byte + item.values_bytes, " of ",
                     quote(item.array.name), " are lost: their frame ",
                     outcome.ok() ? "is not the one that was written" : explain(outcome.cause())));
    return sink.take_lost(item.values_bytes);
  }
  for (u64 tile = 0; tile < own.tile_faults.size(); ++tile) {
    const auto cause = static_cast<fault>(own.tile_faults.span()[tile]);
    if (cause == fault::none) continue;
    on_damage(
        describe_tile(item, tile, is_cut && cause == fault::tile_index ? fault::truncated : cause));
  }
  if (sink.begin_frame) sink.begin_frame(item);
  if (!item.array.big_endian) return sink.take(own.values.span());
  std::vector swapped(own.values.data(), own.values.data() + own.values.size());
  io::swap_bytes(item.array.type, swapped);
  sink.take(swapped);
}

/// Without its steps.
file_piece sizes_of(const io::wpk_item& item) {
  file_piece sized{};
  const auto add = [&](const descriptor& described, u64 frame_bytes) {
    sized.values_bytes += described.uncompressed_size();
    sized.steps.bytes += frame_bytes + described.uncompressed_size() + scratch_on_host(described) +
                         (described.nullable() ? described.elements() : 0) +
                         (described.is_difference() ? 2 * described.uncompressed_size() : 0);
  };
  if (item.described) add(*item.described, item.frame.size());
  for (std::size_t i = 0; item.column && i < item.column->frames.size(); ++i) {
    add(item.column->frames[i].described, item.column->frames[i].bytes.size());
  }
  return sized;
}

}  // namespace

std::optional<std::string> pass_over_open_append(io::input_file& input) {
  const u64 size = input.size().value_or(0);
  if (size == 0 || foreign_kind(input)) return std::nullopt;
  const u64 whole = io::whole_bytes(input);
  if (whole == size) return std::nullopt;
  input.end_at(whole);
  return concat("the ", size - whole, " bytes after byte ", whole, " are of an append that is ",
                "unfinished or cut short; readers skip them, and the next append drops them");
}

std::function<void(const std::string&)> damage_handler(bool salvage, progress& shown) {
  return [salvage, &shown](const std::string& damage) {
    if (!salvage) throw error(error_kind::bad_data, damage);
    shown.complain(damage);
  };
}

void restore(const options& given, io::input_file& input, device& chosen, bool salvage,
             progress& shown, const value_sink& sink) {
  if (const auto kind = foreign_kind(input)) {
    if (given.name) throw error(error_kind::usage, input.name(), ": ", *kind, " has no names");
    return restore_foreign(input, chosen, salvage, shown, sink);
  }
  const auto on_damage = damage_handler(salvage, shown);
  const auto base = open_base(given);
  io::wpk_reader reader(input, salvage ? on_damage : nullptr, given.name);
  chosen.convey(input, [&]() -> std::optional<file_piece> {
    const auto own = std::make_shared<stored_piece>();
    const auto room = [&](std::size_t bytes) {
      return (own->frame = chosen.on().allocate_on_host(bytes)).span();
    };
    while (auto item = reader.next(room)) {
      if (!sink.take_column) refuse_unless_raw(input, *item);
      if (item->what == item_kind::array_start || item->what == item_kind::table_start) {
        if (sink.begin_array) sink.begin_array(item->array);
        continue;
      }
      file_piece made = sizes_of(*item);
      own->item = std::move(*item);
      if (own->item.described && own->item.described->is_difference()) {
        const std::string subject = concat(input.name(), ": ", quote(own->item.array.name));
        own->base = base_for(own->item, base.get(),
                             io::missing_base(subject, reader.base_name(), base != nullptr), sink);
      }
      made.steps.code = [own, has_base = base != nullptr](executor& lane) {
        if (own->item.column) decode_column(*own, *own->item.column, lane);
        if (own->item.described) decode_frame(*own, *own->item.described, lane);
        if (!has_base && own->outcome.cause() == fault::wrong_base) own->outcome = {};
      };
      made.steps.deliver = [&, own, end = input.position(), named = reader.base_name()] {
        if (own->outcome.cause() == fault::wrong_base && !given.salvage) {
          throw io::wrong_base(quote(own->item.array.name), named);
        }
        write_piece(*own, on_damage, sink);
        shown.advance_to(end);
      };
      return made;
    }
    return std::nullopt;
  });
}

}  // namespace warppack::cli
