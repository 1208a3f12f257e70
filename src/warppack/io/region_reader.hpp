// Reading a box of an array in a .wpk file, and no more of the file than that takes.
#pragma once

#include <functional>

#include "warppack/backend/executor.hpp"
#include "warppack/io/wpk_catalog.hpp"

namespace warppack::io {

/// Reads "0:4,32:64,:" as a region of `extents`. An axis is `begin:end`, where either may be left
/// out, or one index; axes that are not named are whole. Throws a usage error on anything else.
windows parse_region(std::string_view text, const shape& extents);

/// The next stretch of a region's values.
struct region_piece {
  u64 values_bytes = 0;
  /// On the host, with zeros for tiles that fail. Empty if the frame is lost.
  held_bytes values = {};
};

/// Gives a region in order, in bounded memory, and past damage.
class region_reader {
 public:
  using damage_handler = std::function<void(const std::string&)>;

  /// `name` may be left out if the file has one array. The file cannot be a pipe.
  region_reader(input_file& file, const std::optional<std::string>& name);

  /// It always has extents.
  const array_info& array() const { return stored_.info; }
  u64 bytes_read() const { return records_.bytes_read(); }

  /// Calls `take` for each frame that the region meets, in order. The first damage in each goes to
  /// `on_damage` before that, which may throw.
  void read(const windows& region, executor& on,
            const std::function<void(const region_piece&)>& take, const damage_handler& on_damage);

 private:
  struct decoded_part {
    region_piece piece;
    std::vector<std::string> damage = {};
  };

  void decode(std::size_t frame, const array_box& part, u64 first_byte, decoded_part& made,
              executor& on) const;

  record_reader records_;
  stored_array stored_;
};

}  // namespace warppack::io
