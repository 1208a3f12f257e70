// Reading a box of an array in a .wpk file, and no more of the file than that takes.
#pragma once

#include <functional>

#include "warppack/array/descriptor.hpp"
#include "warppack/gather/windows.hpp"
#include "warppack/io/wpk_catalog.hpp"

namespace warppack::io {

/// Reads "0:4,32:64,:" as a region of `extents`. An axis is `begin:end`, where either may be left
/// out, or one index; axes that are not named are whole. Throws a usage error on anything else.
windows parse_region(std::string_view text, const shape& extents);

/// The next stretch of a region's values, and what to gather it from.
struct region_piece {
  u64 values_bytes = 0;
  /// Nothing if the frame is lost, and the values with it.
  std::optional<descriptor> described = {};
  std::span<const std::byte> frame = {};  ///< With zeros in the place of the tiles not touched.
  std::optional<windows> part = {};
  u64 first_tile = 0;        ///< How many tiles the array's earlier frames have.
  bool is_in_doubt = false;  ///< The frame's header or index is not what its record says.
};

class region_reader {
 public:
  using damage_handler = std::function<void(const std::string&)>;

  /// `name` may be left out if the file has one array. The file cannot be a pipe.
  region_reader(input_file& file, const std::optional<std::string>& name);

  /// It always has extents.
  const array_info& array() const { return stored_.info; }
  u64 bytes_read() const { return records_.bytes_read(); }

  /// Calls `take` for each frame that the region meets, in order. Damage before a frame's tiles
  /// goes to `on_damage`, which may throw.
  void read(const windows& region, const std::function<void(const region_piece&)>& take,
            const damage_handler& on_damage);

 private:
  void read_frame(const directory::entry& listed, u64 first_byte, const shape& extents,
                  region_piece& piece, const damage_handler& on_damage);
  void read_touched_tiles(const directory::entry& listed, const region_piece& piece);

  record_reader records_;
  stored_array stored_;
  std::vector<std::byte> frame_;
};

}  // namespace warppack::io
