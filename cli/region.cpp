// `decompress --region`.
#include "cli/region.hpp"

#include "cli/foreign_files.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/region_reader.hpp"

namespace warppack::cli {

u64 restore_region(const options& given, io::input_file& input, device& chosen, progress& shown,
                   const value_sink& sink) {
  if (const auto kind = foreign_kind(input)) {
    throw error(error_kind::usage, input.name(), ": ", *kind, " has no shape to take a region of");
  }
  io::region_reader reader(input, given.name);
  const io::array_info& array = reader.array();
  if (array.nullable) {
    throw error(error_kind::usage, input.name(), ": ", quote(array.name),
                " has nulls, which a raw file cannot hold; read it with the library");
  }
  const windows region = io::parse_region(given.region.value(), array.extents.value());
  constexpr double usual_bytes_per_core_second = 1.2e9;
  const auto bytes =
      static_cast<double>(element_count(region.extents()).value() * size_of(array.type));
  if (chosen.would_change_for({bytes, bytes / usual_bytes_per_core_second})) chosen.take_any_gpu();
  const auto write_piece = [&](const io::region_piece& own) {
    if (own.values.empty()) return sink.take_lost(own.values_bytes);
    if (!array.big_endian) return sink.take(own.values.span());
    std::vector swapped(own.values.data(), own.values.data() + own.values.size());
    io::swap_bytes(array.type, swapped);
    sink.take(swapped);
  };
  reader.read(region, chosen.on(), write_piece, damage_handler(given.salvage, shown));
  return reader.bytes_read();
}

}  // namespace warppack::cli
