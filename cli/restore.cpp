#include "cli/restore.hpp"

#include <array>

#include "cli/in_order.hpp"
#include "cli/lz4_files.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/lz4_frame.hpp"
#include "warppack/table/table.hpp"

namespace warppack::cli {
namespace {

using item_kind = io::wpk_item::kind;

struct stored_piece {
  std::unique_ptr<workbench> bench;
  io::wpk_item item;
  u64 input_end = 0;
  decoded_piece decoded;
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
  throw error(error_kind::usage, input.name(), ": ", quote(item.array.name),
              has_nulls ? " has nulls" : " is a table",
              ", which a raw file cannot hold; read it with the library");
}

void decode_column(stored_piece& own) {
  const table::compressed_column& stored = own.item.column.value();
  table::executor& on = own.bench->executor();
  own.column_bytes = 0;
  own.column_damage.clear();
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

  const status outcome = own.decoded.outcome;
  const bool is_cut = outcome.cause() == fault::truncated;
  if (outcome.ok() ? item.is_in_doubt : !outcome.names_tile() && !is_cut) {
    on_damage(concat("bytes ", item.first_byte, " to ", item.first_byte + item.values_bytes, " of ",
                     quote(item.array.name), " are lost: their frame ",
                     outcome.ok() ? "is not the one that was written" : explain(outcome.cause())));
    return sink.take_lost(item.values_bytes);
  }
  for (u64 tile = 0; !outcome.ok() && tile < own.decoded.tile_faults.size(); ++tile) {
    const fault cause = own.decoded.tile_faults[tile];
    if (cause == fault::none) continue;
    on_damage(
        describe_tile(item, tile, is_cut && cause == fault::tile_index ? fault::truncated : cause));
  }
  if (sink.begin_frame) sink.begin_frame(item);
  if (!item.array.big_endian) return sink.take(own.decoded.values);
  std::vector swapped(own.decoded.values.begin(), own.decoded.values.end());
  io::swap_bytes(item.array.type, swapped);
  sink.take(swapped);
}

}  // namespace

std::function<void(const std::string&)> damage_handler(bool salvage, progress& shown) {
  return [salvage, &shown](const std::string& damage) {
    if (!salvage) throw error(error_kind::bad_data, damage);
    shown.complain(damage);
  };
}

void restore(const options& given, io::input_file& input, const device& chosen, bool salvage,
             progress& shown, const value_sink& sink) {
  if (io::starts_as_lz4(input)) {
    if (given.name) throw error(error_kind::usage, input.name(), ": an .lz4 file has no names");
    return restore_lz4(input, chosen, salvage, shown, sink);
  }
  const auto on_damage = damage_handler(salvage, shown);
  io::wpk_reader reader(input, salvage ? on_damage : nullptr, given.name);
  std::array<stored_piece, slot_count> pieces;
  for (stored_piece& slot : pieces) slot.bench = chosen.make_workbench();

  const auto read = [&](u32 slot) {
    stored_piece& own = pieces[slot];
    while (auto item =
               reader.next([&](std::size_t bytes) { return own.bench->input.room(bytes); })) {
      if (!sink.take_column) refuse_unless_raw(input, *item);
      if (item->what == item_kind::array_start || item->what == item_kind::table_start) {
        if (sink.begin_array) sink.begin_array(item->array);
        continue;
      }
      own.item = std::move(*item);
      own.input_end = input.position();
      return true;
    }
    return false;
  };
  const auto code = [&](u32 slot) {
    stored_piece& own = pieces[slot];
    if (own.item.column) decode_column(own);
    if (own.item.described)
      own.decoded = own.bench->decompress(*own.item.described, own.item.frame);
  };
  run_in_order({read, code, [&](u32 slot) {
                  write_piece(pieces[slot], on_damage, sink);
                  shown.advance_to(pieces[slot].input_end);
                }});
}

}  // namespace warppack::cli
