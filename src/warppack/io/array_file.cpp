#include "warppack/io/array_file.hpp"

#include <algorithm>

#include "warppack/backend/conveyor.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/io/fetch.hpp"
#include "warppack/pipeline/plan.hpp"
#include "warppack/slice/frame_slicer.hpp"

namespace warppack::io {
namespace {

void check_tiles(status outcome, const frame_start& frame) {
  check(outcome.names_tile()
            ? status::of_tile(outcome.cause(), frame.record.first_tile + outcome.tile())
            : outcome);
}

}  // namespace

array_file::array_file(const std::string& path)
    : records_(within(path, [&] { return record_reader(input_file(path)); })),
      catalog_(within(path, [&] { return wpk_catalog(records_); })) {}

const stored_array& array_file::array(const std::string& name) const {
  return *within(records_.name(), [&] { return &catalog_.array(name); });
}

std::string array_file::base_name() const {
  return within(records_.name(), [&] { return catalog_.base_name(records_); });
}

template <class Work>
auto array_file::within_array(const stored_array& array, const Work& work) const {
  return within(concat(records_.name(), ": ", quote(array.info.name)), work);
}

void array_file::require_plain(const stored_array& array) const {
  within(records_.name(), [&] { array.require_type(); });
  if (array.info.nullable) {
    throw error(error_kind::usage, records_.name(), ": ", quote(array.info.name), " has nulls");
  }
}

frame_start array_file::read_start(const stored_array& array, std::size_t frame) const {
  frame_start start =
      records_.read_frame_start(array.frames[frame], array.info, array.first_bytes[frame]);
  if (!start.index_is_sound) refuse_record(start.listed.offset);
  return start;
}

/// It never waits for the lock, which a forked process may find taken for ever.
frame_start array_file::checked_start(const stored_array& array, std::size_t frame) const {
  constexpr std::size_t most_kept = 8192;
  const u64 offset = array.frames[frame].offset;
  const auto try_lock = [&] {
    std::unique_lock lock(checked_mutex_, std::defer_lock);
    for (int attempts = 1000; attempts > 0 && !lock.try_lock(); --attempts) {
    }
    return lock;
  };
  if (const auto lock = try_lock()) {
    if (const auto found = checked_.find(offset); found != checked_.end()) return found->second;
  }
  frame_start start = read_start(array, frame);
  if (start.described.extents() != array.box_of(frame).extents) {
    throw error(error_kind::bad_data, "the frame does not match its record");
  }
  const auto head = std::span(start.bytes).first(start.described.plan().index_at);
  frame_start kept{start.listed, start.record, start.described, {head.begin(), head.end()}, true};
  if (const auto lock = try_lock()) {
    if (checked_.size() == most_kept) checked_.clear();
    checked_.emplace(offset, std::move(kept));
  }
  return start;
}

void array_file::read(std::span<const target> targets, executor& on) const {
  std::vector<frame_task> frames;
  for (const target& own : targets) {
    require_plain(*own.array);
    if (own.array->info.bytes() != own.values.size()) {
      throw error(error_kind::usage, quote(own.array->info.name), " has ",
                  own.array->info.bytes().value_or(0), " bytes, and its target ",
                  own.values.size());
    }
    for (std::size_t frame = 0; frame < own.array->frames.size(); ++frame)
      frames.push_back({own, frame});
  }

  // Small frames are decoded together. On a GPU each call costs as much as copying megabytes.
  const u64 batch_bytes = on.memory() == memory_kind::host ? 1 << 20 : 16 << 20;
  constexpr std::size_t most_frames = 256;
  std::vector<std::pair<std::span<const frame_task>, u64>> batches;
  for (const frame_task& task : frames) {
    // A difference is small, and its base is not.
    const u64 weight = task.listed().bytes + (base_ || task.of.base ? task.listed().detail : 0);
    if (batches.empty() || batches.back().second + weight > batch_bytes ||
        batches.back().first.size() == most_frames) {
      batches.emplace_back(std::span(&task, 0), 0);
    }
    auto& [batch, bytes] = batches.back();
    batch = {batch.data(), batch.size() + 1};
    bytes += weight;
  }
  convey(on, batches.size(), [&](u64 number) {
    return queued_piece(on, batches[number].second, [&, number](executor& lane) {
      return queue_frames(batches[number].first, lane);
    });
  });
}

std::function<void()> array_file::queue_frames(std::span<const frame_task> frames,
                                               executor& on) const {
  std::vector<frame_start> starts;
  std::vector<const stored_array*> arrays;
  std::vector<decode_task> tasks;
  for (const frame_task& own : frames) {
    const stored_array& array = *own.of.array;
    const auto values = own.of.values.subspan(array.first_bytes[own.frame], own.listed().detail);
    frame_start start = within_array(array, [&] { return read_start(array, own.frame); });
    if (start.described.is_difference()) {
      const held_bytes base = read_base(array, start, own.of.base, on);
      decode_frame(array, start, {.values = values, .base = base.span()}, on);
      continue;
    }
    tasks.push_back({start.described, {}, {values}});
    arrays.push_back(&array);
    starts.push_back(std::move(start));
  }
  if (tasks.empty()) return [] {};
  const std::vector<held_bytes> fetched =
      within(records_.name(), [&] { return fetch_frames(records_, starts, on); });
  for (std::size_t i = 0; i < tasks.size(); ++i) tasks[i].frame = fetched[i].span();
  return [this, arrays, &on, fetched, outcomes = on.decode_all_async(tasks),
          starts = std::move(starts)] {
    const std::vector<status> known = on.read_outcomes(outcomes);
    for (std::size_t i = 0; i < arrays.size(); ++i)
      within_array(*arrays[i], [&] { check_tiles(known[i], starts[i]); });
  };
}

held_bytes array_file::read_base(const stored_array& array, const frame_start& start,
                                 base_reader base, executor& on) const {
  if (!start.described.is_difference()) return {};
  if (!base && base_) base = base_(array.info);
  held_bytes values = base ? base(start.record.first_byte, start.listed.detail, on) : held_bytes{};
  if (values.size() == start.listed.detail) return values;
  throw missing_base(concat(records_.name(), ": ", quote(array.info.name)), base_name(),
                     base || base_);
}

void array_file::decode_frame(const stored_array& array, const frame_start& start,
                              array_output output, executor& on) const {
  const status outcome = within_array(array, [&] {
    return on.try_decode(
        {start.described, fetch_frames(records_, {&start, 1}, on).front().span(), output});
  });
  if (outcome.cause() == fault::wrong_base) {
    throw wrong_base(concat(records_.name(), ": ", quote(array.info.name)), base_name());
  }
  within_array(array, [&] { check_tiles(outcome, start); });
}

held_bytes array_file::read_range(const stored_array& array, u64 first_byte, u64 bytes,
                                  executor& on) const {
  const watch::guest not_progress(nullptr);
  held<std::byte> range;
  for (u64 done = 0; done < bytes;) {
    const std::size_t frame = std::ranges::upper_bound(array.first_bytes, first_byte + done) -
                              array.first_bytes.begin() - 1;
    const frame_start start = within_array(array, [&] { return read_start(array, frame); });
    // The base comes first, so that a chain holds two frames' values at a time, however long.
    const held_bytes base = read_base(array, start, {}, on);
    const held<std::byte> values = on.allocate_bytes(start.listed.detail);
    decode_frame(array, start, {.values = values.span(), .base = base.span()}, on);
    const u64 skipped = first_byte + done - array.first_bytes[frame];
    const u64 taken = lesser(values.size() - skipped, bytes - done);
    if (taken == bytes) return values.part(skipped, bytes);
    if (range.empty()) range = on.allocate_bytes(bytes);
    on.copy(range.data() + done, values.data() + skipped, taken);
    done += taken;
  }
  return range;
}

void array_file::read(const stored_array& array, const selection& chosen,
                      std::span<std::byte> result, executor& on) const {
  require_plain(array);
  check_selection(chosen, array.info.type, array.info.extents.value(), result);
  if (chosen.is_region() && result.size() == array.info.bytes()) {
    const target whole{&array, result};
    return read({&whole, 1}, on);
  }
  within_array(array, [&] {
    const frames_met met = meet(array, chosen);
    if (!on.stream() || !is_quicker_on_host(array, chosen, met)) {
      return read_tiles(array, chosen, met, result, on);
    }
    cpu_executor host(on.threads());
    const held<std::byte> values = on.allocate_on_host(result.size());
    if (chosen.leaves_gaps()) on.copy(values.data(), result.data(), result.size());
    on.wait();
    read_tiles(array, chosen, met, values.span(), host);
    on.copy(result.data(), values.data(), result.size());
    on.wait();
  });
}

array_file::frames_met array_file::meet(const stored_array& array, const selection& chosen) {
  const shape& extents = chosen.array();
  const auto frame_with = [&](const selection::block& own, bool is_last) -> std::size_t {
    u64 element = 0;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      element =
          element * extents[axis] + chosen.index_at(own, axis, is_last ? own.counts[axis] - 1 : 0);
    }
    return std::ranges::upper_bound(array.first_bytes, element * size_of(array.info.type)) -
           array.first_bytes.begin() - 1;
  };
  frames_met met;
  for (std::size_t block = 0; block < chosen.blocks().size(); ++block) {
    const selection::block& own = chosen.blocks()[block];
    const std::size_t last = frame_with(own, true);
    for (std::size_t frame = frame_with(own, false); frame <= last; ++frame) {
      if (array.frames[frame].detail == 0) continue;
      const array_box box = array.box_of(frame);
      if (chosen.meets(own, box))
        met.try_emplace(frame, met_frame{box}).first->second.blocks.push_back(block);
    }
  }
  return met;
}

/// For each frame a GPU takes several calls, in which threads decode a megabyte or so. The first
/// frame stands for all.
bool array_file::is_quicker_on_host(const stored_array& array, const selection& chosen,
                                    const frames_met& met) const {
  if (met.empty() || chosen.elements() * size_of(array.info.type) > (32 << 20)) return false;
  const auto& [frame, first] = *met.begin();
  const descriptor described = checked_start(array, frame).described;
  if (described.is_difference()) return false;
  const u64 tiles = frame_slicer(chosen, first.blocks, described, first.box.start).tiles().size();
  return tiles * element_count(described.tile()).value() * size_of(array.info.type) <= (1 << 20);
}

void array_file::read_tiles(const stored_array& array, const selection& chosen,
                            const frames_met& met, std::span<std::byte> result,
                            executor& on) const {
  const auto take = [&](std::size_t frame, const met_frame& own, executor& lane) {
    const frame_start start = checked_start(array, frame);
    if (start.described.is_difference()) {
      // Its base can only be checked whole. A frame that stores the result can then be sliced.
      const descriptor stored(array.info.type, own.box.extents,
                              {.pipeline = "store", .checksums = false});
      const held_bytes values =
          read_range(array, array.first_bytes[frame], start.listed.detail, lane);
      const held_bytes tiles = lane.encode_in_room(stored, {values.span()});
      return check(
          frame_slicer(chosen, own.blocks, stored, own.box.start).take(tiles.span(), result, lane));
    }
    const frame_slicer slicer(chosen, own.blocks, start.described, own.box.start);
    const held_bytes tiles = fetch_tiles(records_, start, slicer.tiles(), lane);
    check_tiles(slicer.take(tiles.span(), result, lane), start);
  };
  auto next = met.begin();
  convey(on, met.size(), [&](u64 /*number*/) {
    const auto own = next++;
    return piece{
        array.frames[own->first].bytes + (base_ ? 3 * u64{array.frames[own->first].detail} : 0),
        [&, own](executor& lane) { take(own->first, own->second, lane); }};
  });
}

}  // namespace warppack::io
