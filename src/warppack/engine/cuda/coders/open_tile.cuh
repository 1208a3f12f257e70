// The tile in hand, as its segments see it: from a plan's places to addresses.
#pragma once

#include "warppack/engine/cuda/coders/coder.cuh"

namespace warppack::engine::cuda {

using codecs::field::home;

/// What a kernel knows of its plans, besides the `home` of their streams. Where the compiler knows
/// that a place is in shared memory, an access takes one instruction and no 64-bit address.
enum class known : u8 {
  nothing,
  /// There are no nulls. A codec's input is in shared memory unless it `takes_boxes`, and its first
  /// port unless it `has_rare_ports`.
  spines,
  all,  ///< There are no nulls. The root is in the array, and other ports are in the frame.
};

template <home Home, known Places>
struct open_tile : tile_memory {
  static constexpr bool is_fixed = Places == known::all;

  static constexpr bool is_all_shared = is_fixed && Home == home::shared;

  tile_state& state;
  const operation* operations;

  template <class Job>
  WARPPACK_DEVICE static open_tile of(const Job& job, tile_state& state, u32 pipeline,
                                      const std::byte* stored = nullptr) {
    return {{job.arena.workspace + simt::block{}.index() * job.arena.bytes,
             const_cast<std::byte*>(job.buffers.values), job.buffers.frame, stored,
             job.frame.plans[pipeline]},
            state,
            operations_of(job)};
  }

  /// Copies all that `kept_in` needs, once a barrier has followed. A function that is called could
  /// read a kernel's arguments only through the caches, which the tiles keep emptying.
  WARPPACK_DEVICE void keep(simt::block block) const {
    constexpr u32 words = sizeof(operation) / 4;
    auto* const kept = reinterpret_cast<tile_memory*>(&state + 1);
    for (u32 word = block.thread(); word < chosen.count * words; word += block.size()) {
      reinterpret_cast<u32*>(kept + 1)[word] =
          reinterpret_cast<const u32*>(&at(word / words))[word % words];
    }
    if (block.thread() + 1 == block.size()) {
      *kept = {arena,
               array,
               frame,
               stored,
               {chosen.count, chosen.validity_root, 0, chosen.validity_root}};
    }
  }

  WARPPACK_DEVICE static open_tile kept_in(tile_state* state) {
    state = reinterpret_cast<tile_state*>(simt::as_shared(state));
    const auto* const kept = reinterpret_cast<const tile_memory*>(state + 1);
    return {*kept, *state, reinterpret_cast<const operation*>(kept + 1)};
  }

  WARPPACK_DEVICE const operation& at(u32 index) const {
    return operations[Places != known::nothing ? chosen.values_at + index
                                               : chosen.operation_of(index)];
  }

  WARPPACK_DEVICE std::byte* address(place where) const {
    const bool is_shared = Home == home::any ? where.in() == memory::shared : Home == home::shared;
    return is_shared ? shared(where) : arena + where.offset();
  }

  WARPPACK_DEVICE bool is_in(memory in, u32 index) const {
    return Home == home::any && at(index).input.in() == in;
  }

  WARPPACK_DEVICE bool is_in_array(u32 index) const {
    return is_fixed ? index == 0 : is_in(memory::array, index);
  }

  /// Null in an encoder for a port that its codec writes to the frame.
  WARPPACK_DEVICE std::byte* port(u32 index, u32 number) const {
    const u32 taker = index + at(index).ports[number];
    if (!(is_fixed ? number != 0 : is_in(memory::frame, taker))) return address(at(taker).input);
    return stored == nullptr ? nullptr
                             : const_cast<std::byte*>(stored) + state.stages[taker].section_at;
  }

  WARPPACK_DEVICE std::byte* in_array(u32 index) const {
    return array + (state.box.origin << codecs::light::width_shift(at(index).stage.input.type));
  }

  WARPPACK_DEVICE std::byte* input(u32 index) const {
    return is_in_array(index) ? in_array(index) : address(at(index).input);
  }

  WARPPACK_DEVICE std::byte* scratch(u32 index) const { return shared(16U * at(index).scratch_at); }

  WARPPACK_DEVICE codecs::device_memory memory_of(u32 index) const {
    return {scratch(index), address(at(index).staging), address(at(index).temporary)};
  }

  WARPPACK_DEVICE codecs::stored_section stored_section_of(u32 index) const {
    const codecs::section_place section = section_of(state, index);
    return {stored + section.offset, section.size};
  }

  /// An encoder's ports have no sizes yet.
  template <class Codec, bool HasPortSizes>
  WARPPACK_DEVICE codecs::step step_of(u32 index) const {
    const simt::warp warp;
    const operation& self = at(index);
    codecs::step work{};
    work.stage = &self.stage;
    work.values = {input(index), warp.shuffle(state.stages[index].input_bytes, 0)};
    WARPPACK_UNROLL
    for (u32 number = 0; number < format::max_ports; ++number) {
      // A port that the codec lacks is the stage itself. It is not read, and so costs nothing.
      work.ports[number].data = port(index, number);
      if (HasPortSizes)
        work.ports[number].size = state.stages[index + self.ports[number]].input_bytes;
    }
    work.table = frame + self.table_at;
    work.box = &state.box;
    if (Places == known::nothing && index < chosen.validity_root &&
        chosen.validity_root < chosen.count) {
      work.validity = input(chosen.validity_root);
    }
    work.is_in_array = is_in_array(index);
    if constexpr (Places == known::spines && !std::is_same_v<Codec, codecs::store::device>) {
      work.is_in_array = codecs::takes_boxes<Codec>;
      work.values.data = work.is_in_array ? in_array(index) : shared(self.input);
      if (!codecs::has_rare_ports<Codec>)
        work.ports[0].data = shared(at(index + self.ports[0]).input);
    }
    return work;
  }

 private:
  WARPPACK_DEVICE std::byte* shared(u32 offset) const {
    return reinterpret_cast<std::byte*>(&state) + offset;
  }
  WARPPACK_DEVICE std::byte* shared(place where) const {
    return shared(static_cast<u32>(where.offset()));
  }
};

}  // namespace warppack::engine::cuda
