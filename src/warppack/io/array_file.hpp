// Reading the arrays of a .wpk file, whole or in part, to the host or a GPU.
#pragma once

#include <map>
#include <mutex>

#include "warppack/backend/executor.hpp"
#include "warppack/io/base_reader.hpp"
#include "warppack/io/wpk_catalog.hpp"

namespace warppack::io {

/// Reads the arrays of a .wpk file, whole or in part, into the executor's memory. Calls are
/// synchronous and throw on any fault.
///
/// The object keeps the file open, and sees its contents at the time of opening. Threads and forked
/// processes may share it, each with its own executor.
class array_file {
 public:
  /// An array to read, and where its values go.
  struct target {
    /// The array, from `array_file::array`.
    const stored_array* array;
    /// The destination, in the executor's memory.
    std::span<std::byte> values;
    /// Optional: overrides the file's base for this array. The base may be `values` itself.
    base_reader base = {};
  };

  /// Opens a file and reads its directory and the arrays' records. The file cannot be a pipe.
  explicit array_file(const std::string& path);

  /// Returns the list of the file's contents.
  const wpk_catalog& catalog() const { return catalog_; }
  /// Returns the argument for `wpk_catalog::metadata`.
  const record_reader& records() const { return records_; }
  /// Looks up an array by name. Throws if it is missing or unreadable.
  const stored_array& array(const std::string& name) const;

  /// Returns the name of the file's base, or an empty string if it names none.
  std::string base_name() const;
  /// Supplies the base for frames that are differences. Reading part of such a frame decodes all of
  /// it.
  void set_base(base_finder base) { base_ = std::move(base); }
  /// Returns what was passed to `set_base`.
  const base_finder& base() const { return base_; }

  /// Reads whole arrays. Pass all of them in one call, so that their transfers overlap.
  void read(std::span<const target> targets, executor& on) const;
  /// Reads a selection of an array into `result`. It reads only the touched tiles and, the first
  /// time, the indexes of their frames.
  void read(const stored_array& array, const selection& chosen, std::span<std::byte> result,
            executor& on) const;
  /// @cond INTERNAL
  /// A stretch of an array's bytes, by whole frames. It uses no lanes, so a piece may call it.
  held_bytes read_range(const stored_array& array, u64 first_byte, u64 bytes, executor& on) const;
  /// @endcond

 private:
  struct frame_task {
    target of;
    std::size_t frame;

    const directory::entry& listed() const { return of.array->frames[frame]; }
  };

  struct met_frame {
    array_box box;
    std::vector<std::size_t> blocks = {};  ///< Of a selection.
  };
  /// By their number.
  using frames_met = std::map<std::size_t, met_frame>;

  static frames_met meet(const stored_array& array, const selection& chosen);
  template <class Work>
  auto within_array(const stored_array& array, const Work& work) const;
  void require_plain(const stored_array& array) const;
  frame_start read_start(const stored_array& array, std::size_t frame) const;
  frame_start checked_start(const stored_array& array, std::size_t frame) const;
  void read_tiles(const stored_array& array, const selection& chosen, const frames_met& met,
                  std::span<std::byte> result, executor& on) const;
  bool is_quicker_on_host(const stored_array& array, const selection& chosen,
                          const frames_met& met) const;
  /// Nothing unless the frame is a difference. If `base` is empty, it asks the file's.
  held_bytes read_base(const stored_array& array, const frame_start& start, base_reader base,
                       executor& on) const;
  /// Waits.
  void decode_frame(const stored_array& array, const frame_start& start, array_output output,
                    executor& on) const;
  /// Gives the call that waits for them and checks them.
  std::function<void()> queue_frames(std::span<const frame_task> frames, executor& on) const;

  record_reader records_;
  wpk_catalog catalog_;
  base_finder base_;
  /// By their offset, frames whose index has been checked. They keep no index.
  mutable std::unordered_map<u64, frame_start> checked_;
  mutable std::mutex checked_mutex_;
};

}  // namespace warppack::io
