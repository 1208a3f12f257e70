// `decompress --region`.
#include "cli/region.hpp"

#include "warppack/gather/cpu.hpp"
#include "warppack/gather/cuda.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/lz4_frame.hpp"
#include "warppack/io/region_reader.hpp"

namespace warppack::cli {
namespace {

status gather_on_gpu(const io::region_piece& piece, std::span<std::byte> values) {
  namespace gpu = engine::cuda;
  const gpu::owned_stream stream;
  const auto allocate = [&](u64 bytes) {
    return buffer(bytes, stream.get(), gpu::device_memory());
  };
  const buffer frame = allocate(piece.frame.size());
  const buffer batch = allocate(values.size());
  const buffer workspace = allocate(cuda::gather_workspace_size(*piece.described, *piece.part));
  const buffer place = allocate(sizeof(status));
  gpu::copy_async(frame.data(), piece.frame.data(), frame.size(), stream.get());
  cuda::gather_async(*piece.described, frame.span(), *piece.part, {batch.span()},
                     reinterpret_cast<status*>(place.data()), workspace.span(), stream.get());
  status outcome;
  gpu::copy_async(&outcome, place.data(), sizeof outcome, stream.get());
  gpu::copy_async(values.data(), batch.data(), values.size(), stream.get());
  gpu::synchronize(stream.get());
  return outcome;
}

}  // namespace

u64 restore_region(const options& given, io::input_file& input, const device& chosen,
                   progress& shown, const value_sink& sink) {
  if (io::starts_as_lz4(input)) {
    throw error(error_kind::usage, input.name(), ": an .lz4 file has no shape to take a region of");
  }
  io::region_reader reader(input, given.name);
  const io::array_info& array = reader.array();
  if (array.nullable) {
    throw error(error_kind::usage, input.name(), ": ", quote(array.name),
                " has nulls, which a raw file cannot hold; read it with the library");
  }
  const auto on_damage = damage_handler(given.salvage, shown);
  std::vector<std::byte> values;
  const auto write_piece = [&](const io::region_piece& piece) {
    if (!piece.described) return sink.take_lost(piece.values_bytes);
    values.resize(piece.values_bytes);
    const status outcome = chosen.is_gpu()
                               ? gather_on_gpu(piece, values)
                               : cpu::try_gather(*piece.described, piece.frame, *piece.part,
                                                 {values}, chosen.threads());
    if (!outcome.ok()) {
      on_damage(concat(
          outcome.names_tile() ? concat("tile ", piece.first_tile + outcome.tile()) : "a frame",
          " of ", quote(array.name), ' ', explain(outcome.cause())));
    }
    if (!outcome.ok() && !outcome.names_tile()) return sink.take_lost(piece.values_bytes);
    if (array.big_endian) io::swap_bytes(array.type, values);
    sink.take(values);
  };
  reader.read(io::parse_region(*given.region, *array.extents), write_piece, on_damage);
  return reader.bytes_read();
}

}  // namespace warppack::cli
