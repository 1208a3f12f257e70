#include "warppack/engine/cuda/route/arena.hpp"

#include <algorithm>

#include "warppack/codecs/store/codec.hpp"
#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/engine/cuda/route/subset.hpp"

namespace warppack::engine::cuda {
namespace {

using codecs::role;

// A segment's time is the number of its first stage. Decoding runs them backwards, which changes
// no overlap.
constexpr u8 validity_time = 128;
constexpr u8 emit_time = 255;

bool is_stored(const operation& step) { return step.stage.codec == codecs::store::id; }
u32 width_of(const operation& step) { return size_of(step.stage.input.type); }

/// Whether it decodes a group from the same group of its first port.
bool takes_group(const codecs::codec& codec) {
  return codec.kind != role::source && codec.kind != role::table_source;
}

}  // namespace

arena_planner::arena_planner(frame_plan& frame, segment_terms terms)
    : frame_(frame), terms_(terms) {
  for (u32 index = 0; index < frame.operation_count; ++index) {
    const codecs::stage& stage = frame.operations[index].stage;
    codecs_[index] = codecs::find(stage.codec);
    needs_[index] = codecs_[index]->needs(stage);
    if (codecs_[index]->searches_for_matches) busy_warps_ = codecs::max_warps;
    if (needs_[index].busy_warps != codecs::most_warps) {
      busy_warps_ = greater(busy_warps_, needs_[index].busy_warps);
    }
  }
  if (busy_warps_ == 0) busy_warps_ = codecs::max_warps;
  cut_into_segments();

  const std::span plans(frame.plans, frame.plan_count);
  const auto is_copied = [&](plan chosen) { return !may_stay_in_array(frame.at(chosen, 0)); };
  // An encoder loads a tile once for all the pipelines that it tries.
  const bool copies_all =
      frame.nullable || terms.loads_tiles ||
      (!terms.decodes && !terms.tries_one && std::ranges::any_of(plans.subspan(1), is_copied));
  claims_.reserve(std::size_t{4} * frame.operation_count);
  for (u32 number = 0; number < plans.size(); ++number) {
    // A raw tile without nulls goes straight between the array and the frame.
    if (number == 0 ? frame.nullable : !is_left_out(frame, number))
      add_plan(plans[number], copies_all || is_copied(plans[number]));
    first_claims_[number + 1] = static_cast<u16>(claims_.size());
  }
  if (frame.nullable) even_out_roots();
}

/// All plans share the validity's operations, so what lies before those must be the same in all. A
/// port that lies over a root may have made it larger, or lent a part of it.
void arena_planner::even_out_roots() {
  std::vector<claim*> roots;
  for (u32 number = 0; number < frame_.plan_count; ++number) {
    if (first_claims_[number] != first_claims_[number + 1])
      roots.push_back(&claims_[first_claims_[number]]);
  }
  const u32 bytes = std::ranges::max(roots, {}, &claim::bytes)->bytes;
  for (claim* root : roots) root->bytes = root->later_bytes = bytes;
}

/// A first port's stage comes right after its own, so a chain's stages are consecutive.
void arena_planner::cut_into_segments() {
  const auto joins = [&](u32 index) {
    return terms_.decodes ? codecs_[index]->decodes_groups : codecs_[index]->encodes_groups;
  };
  for (u32 head = 0, length = 1; head < frame_.operation_count; head += length) {
    length = 1;
    frame_.operations[head].input = place(memory::arena);
    if (!joins(head)) continue;
    while (length < max_chain && takes_group(*codecs_[head + length - 1]) && joins(head + length)) {
      frame_.operations[head + length++].input = place(memory::registers);
    }
    frame_.operations[head].chain = length & max_chain;
  }
}

bool arena_planner::may_stay_in_array(const operation& root) {
  const auto index = static_cast<std::size_t>(&root - frame_.operations);
  if (root.chain != 0 || needs_[index].takes_boxes) return frame_.has_short_offsets;
  if (needs_[index].packs_in_place && !terms_.decodes) return false;
  if (terms_.shares_spines) return terms_.decodes && needs_[index].takes_sink;
  // Light encoders read their input's padding.
  const bool may_stay =
      terms_.has_aligned_runs && (codecs_[index]->kind == role::heavy || is_stored(root));
  uses_aligned_values_ |= may_stay;
  return may_stay;
}

u16 arena_planner::add(claim wanted) {
  claims_.push_back(wanted);
  return static_cast<u16>(claims_.size() - 1);
}

/// Roots and validity come first, and so lie at the same places in every plan.
void arena_planner::add_plan(plan chosen, bool copies_root) {
  const u32 elements = frame_.tiling.tile_elements;
  const u8 last = frame_.nullable ? emit_time : 0;
  const u16 root =
      copies_root ? add({elements * size_of(frame_.type), 0, 0, 0, last, rank::root}) : no_claim;
  if (frame_.nullable) {
    add_tree(chosen.validity_at, chosen.count - chosen.validity_root,
             add({elements, 0, 0, 0, last, rank::root}), true);
  }
  frame_.operations[chosen.values_at].input = place(memory::array);
  add_tree(chosen.values_at, chosen.validity_root, root, false);
}

void arena_planner::add_tree(u32 first, u32 count, u16 root, bool is_validity) {
  claimed_[first].input = root;
  u32 spine_end = first;
  while (frame_.operations[spine_end].port_count != 0) ++spine_end;

  for (u32 index = first, head = first; index < first + count; ++index) {
    const operation& step = frame_.operations[index];
    const codecs::needs& needs = needs_[index];
    claimed& own = claimed_[index];
    if (step.input.in() != memory::registers) head = index;
    const auto time = static_cast<u8>(head - first + (is_validity ? validity_time : 0));
    const rank order = is_validity ? rank::validity : index <= spine_end ? rank::spine : rank::side;
    const bool is_chained = frame_.operations[head].chain != 0;

    if (own.input != no_claim) {
      claim& input = claims_[own.input];
      const bool is_emitted =
          is_stored(step) || needs.emits_from_streams || needs.packs_in_place ||
          (needs.moves_last_port && is_stored((&step)[step.ports[step.port_count - 1]]));
      input.is_overwritten |= needs.packs_in_place;
      input.is_pinned |= is_emitted && !terms_.decodes;
      input.last = input.is_pinned ? emit_time : greater(input.last, time);
      if ((needs.revisits && !is_chained) || (terms_.shares_spines && !is_stored(step))) {
        input.order = lesser(input.order, rank::revisited);
      }
    }
    if (!terms_.decodes && needs.staging != 0) {
      own.staging = add({needs.staging, 0, 0, time, emit_time, order});
    }
    if (!terms_.decodes && needs.temporary != 0) {
      own.temporary = add({needs.temporary, 0, 0, time, time, order});
    }

    claim scratch{terms_.decodes ? needs.decode_scratch : needs.encode_scratch,
                  terms_.decodes ? needs.warp_scratch : 0,
                  static_cast<u8>(lesser(needs.busy_warps, codecs::most_warps)),
                  time,
                  time,
                  lesser(order, rank::scratch),
                  true};
    if (step.chain != 0) {
      const bool uses_buffer =
          std::ranges::any_of(std::span(needs_).subspan(index, step.chain),
                              [](const auto& each) { return each.warp_scratch != 0; });
      const chain_layout layout(step.chain, greater(width_of(step), 4U), uses_buffer);
      scratch.bytes = layout.buffers;
      scratch.warp_bytes = terms_.decodes ? layout.warp_bytes : 0;
      if (terms_.fuses_root && index == first) ++scratch.last;
      if (terms_.sinks_in_place && index == first) scratch.warp_bytes = 0;
    } else if (terms_.shares_spines && needs.takes_sink && own.input == no_claim) {
      scratch.warp_bytes += array_row_bytes(width_of(step));
    }
    if (index == head && scratch.bytes + scratch.warp_bytes != 0) own.scratch = add(scratch);

    for (u32 port = 0; port < step.port_count; ++port) {
      add_port(index, head, port, time, port == 0 || is_validity ? order : rank::side);
    }
  }
}

void arena_planner::add_port(u32 index, u32 head, u32 port, u8 time, rank order) {
  const operation& step = frame_.operations[index];
  const codecs::needs& needs = needs_[index];
  const u32 next = index + step.ports[port];
  operation& taker = frame_.operations[next];
  if (taker.input.in() == memory::registers) return;

  const bool is_chained = frame_.operations[head].chain != 0;
  // A stored port takes no room if it is read where it lies.
  const bool expands = needs.expands_in_place && terms_.decodes && !is_stored(taker);
  const bool may_overlay =
      port == 0 && (is_chained ? takes_group(*codecs_[index]) &&
                                     width_of(taker) == width_of(frame_.operations[head])
                               : needs.in_place || expands);
  const bool is_moved = needs.moves_last_port && port + 1 == step.port_count;
  const bool is_shared = terms_.shares_spines && port == 0 && !is_chained && !needs.has_rare_ports;
  const bool is_read_there =
      terms_.decodes && terms_.frame_is_aligned && (is_chained || !may_overlay) && !is_shared;
  if (is_stored(taker) && (is_moved || is_read_there)) {
    taker.input = place(memory::frame);
    return;
  }

  u16& number = claimed_[next].input;
  const u16 under = claimed_[head].input;
  if (may_overlay && under != no_claim && !claims_[under].is_pinned) {
    claim& shared = claims_[under];
    shared.is_overwritten = true;
    shared.bytes = greater(shared.bytes, taker.stage.input.capacity);
    if (expands) shared.last_whole = lesser(shared.last_whole, time);
    if (time >= shared.last_whole)
      shared.later_bytes = greater(shared.later_bytes, taker.stage.input.capacity);
    number = under;
    return;
  }
  if (is_shared || (may_overlay && needs.revisits && !is_chained))
    order = lesser(order, rank::revisited);
  number = add({taker.stage.input.capacity, 0, 0, time, time, order});
  claims_[number].is_pinned = port == 0 && needs.emits_from_streams && !terms_.decodes;
}

/// Each claim takes the lowest place that no earlier one has at the same time.
void arena_planner::grant(std::span<claim> claims, arena_terms terms, arena_size& most) {
  std::array<const claim*, 4 * max_operations + 2> granted;
  std::size_t count = 0;
  const auto fit = [&](claim& wanted, memory in, u64 start, u64 bytes) {
    wanted.in = in;
    wanted.begin = start;
    // Those granted are in order of their beginnings.
    for (const claim* other : std::span(granted).first(count)) {
      const bool meets =
          other->in == in && other->first <= wanted.last && wanted.first <= other->last;
      const u64 end = wanted.first > other->last_whole
                          ? other->begin + align_up<128>(other->later_bytes)
                          : other->end;
      if (meets && other->begin < wanted.begin + bytes)
        wanted.begin = greater(wanted.begin, lesser(end, other->end));
    }
    wanted.end = wanted.begin + bytes;
  };
  for (const rank turn :
       {rank::root, rank::validity, rank::revisited, rank::scratch, rank::spine, rank::side}) {
    for (claim& wanted : claims) {
      if (wanted.order != turn) continue;
      const u64 bytes =
          wanted.bytes + u64{wanted.warp_bytes} * lesser<u32>(wanted.busy_warps, terms.warps);
      fit(wanted, memory::shared, terms.shared_start, format::padded(bytes));
      // What comes before the scratch must not take its room unasked.
      const bool is_shared =
          wanted.is_scratch ||
          (turn < rank::scratch ? terms.shares_revisited : wanted.end <= terms.shared_budget);
      if (!is_shared) fit(wanted, memory::arena, 0, align_up<128>(bytes));
      u64& total = is_shared ? most.shared_bytes : most.workspace_bytes;
      total = greater(total, wanted.end);

      std::size_t at = count++;
      for (; at != 0 && granted[at - 1]->begin > wanted.begin; --at) granted[at] = granted[at - 1];
      granted[at] = &wanted;
    }
  }
}

place arena_planner::place_of(u16 number) const {
  return place(claims_[number].in, claims_[number].begin);
}

arena_size arena_planner::lay_out(arena_terms terms) {
  arena_size most{terms.shared_start, 0};
  frame_.keeps_roots = 0;
  for (u32 number = 0; number < frame_.plan_count; ++number) {
    const std::span own(claims_.data() + first_claims_[number],
                        claims_.data() + first_claims_[number + 1]);
    const arena_size before = most;
    grant(own, terms, most);
    if (terms.keeps_to_budget &&
        most.shared_bytes > greater<u64>(terms.shared_budget, before.shared_bytes)) {
      const arena_terms unshared{terms.warps, terms.shared_start, false, terms.shared_budget};
      // The validity cannot move for one plan alone.
      if (frame_.nullable) return lay_out(unshared);
      most = before;
      grant(own, unshared, most);
    }
    const auto is_changed = [&](const claim& root) {
      return root.order == rank::root &&
             (root.is_overwritten || std::ranges::any_of(own, [&](const claim& other) {
                return &other != &root && other.in == root.in && other.begin < root.end &&
                       root.begin < other.end;
              }));
    };
    const bool has_one_root = !terms.keeps_to_budget && (!terms_.tries_one || terms_.loads_tiles);
    if (has_one_root && std::ranges::none_of(own, is_changed)) frame_.keeps_roots |= only(number);
  }
  for (u32 index = 0; index < frame_.operation_count; ++index) {
    operation& step = frame_.operations[index];
    const claimed own = claimed_[index];
    if (own.input != no_claim) step.input = place_of(own.input);
    if (own.staging != no_claim) step.staging = place_of(own.staging);
    if (own.temporary != no_claim) step.temporary = place_of(own.temporary);
    if (own.scratch != no_claim)
      step.scratch_at = static_cast<u16>(claims_[own.scratch].begin / 16);
  }
  return most;
}

}  // namespace warppack::engine::cuda
