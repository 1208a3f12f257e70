// From a route's choice of kernel to the coder's type.
#pragma once

#include "warppack/engine/cuda/coders/chained_coder.cuh"
#include "warppack/engine/cuda/coders/run_coder.cuh"
#include "warppack/engine/cuda/coders/segment_coder.cuh"
#include "warppack/engine/cuda/coders/solo_coder.cuh"
#include "warppack/engine/cuda/coders/streamed_coder.cuh"
#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::engine::cuda {

/// The ways to reach tiles that lie in an array.
struct array_accesses {
  template <class Visit>
  static void with_access(access_kind kind, Visit&& visit) {
    if (kind == access_kind::linear) return visit(linear_access{});
    return kind == access_kind::pitched ? visit(pitched_access{}) : visit(general_access{});
  }
};

template <class Visit>
void with_word(kernel_choice kernel, Visit&& visit) {
  return size_of(kernel.type) == 8 ? visit(u64{}) : visit(u32{});
}

template <class Accesses, u8 Entropy, class Visit>
void with_hot_coder(streamed<spine<Entropy>>, kernel_choice kernel, Visit&& visit) {
  using coder = typename device_half<Entropy>::symbol_form;
  Accesses::with_access(kernel.access, [&]<class Access>(Access) {
    visit(streamed_coder<typename coder::plain, coder, Access>{});
  });
}

template <class Accesses, u8 Root, u8 Entropy, class Visit>
void with_hot_coder(streamed<spine<Root, Entropy>>, kernel_choice kernel, Visit&& visit) {
  device_half<Root>::with_symbol_map(kernel.type, [&]<class Map>(Map) {
    Accesses::with_access(kernel.access, [&]<class Access>(Access) {
      visit(streamed_coder<Map, typename device_half<Entropy>::symbol_form, Access>{});
    });
  });
}

// Slots have no kernels for this entry, or for those that take whole families of trees.

template <class Accesses, u8 Entropy, u8 Solo, class Visit>
void with_hot_coder(streamed_or_solo<Entropy, Solo>, kernel_choice kernel, Visit&& visit) {
  if constexpr (std::is_same_v<Accesses, array_accesses>) {
    using coder = typename device_half<Entropy>::symbol_form;
    const auto with_access = [&]<class Access>(Access) {
      visit(streamed_or_solo_coder<Solo, device_half<Solo>,
                                   streamed_coder<typename coder::plain, coder, Access>>{});
    };
    kernel.access == access_kind::linear ? with_access(linear_access{})
                                         : with_access(general_access{});
  }
}

template <class Accesses, u8... Ids, u8 Entropy, class Visit>
void with_hot_coder(chained<any_of<Ids...>, Entropy>, kernel_choice kernel, Visit&& visit) {
  if constexpr (std::is_same_v<Accesses, array_accesses>) {
    with_word(kernel, [&]<class Word>(Word) {
      visit(chained_coder<codecs_among<Word, home::any, Ids...>,
                          typename device_half<Entropy>::symbol_form, Word>{});
    });
  }
}

template <class Accesses, class Trees, class Visit>
  requires(hot_codecs<Trees, u32>::places == known::spines)
void with_hot_coder(Trees, kernel_choice kernel, Visit&& visit) {
  if constexpr (std::is_same_v<Accesses, array_accesses>) {
    with_word(kernel, [&]<class Word>(Word) { visit(segment_coder<hot_codecs<Trees, Word>>{}); });
  }
}

template <u8 Id, class Word>
using in_registers = typename codecs::typed<device_half<Id>, Word, home::any>::run_form;

template <class Accesses, u8 Root, u8 Predictor, u8 Packer, class Visit>
void with_hot_coder(in_runs<spine<Root, Predictor, Packer>>, kernel_choice kernel, Visit&& visit) {
  with_word(kernel, [&]<class Word>(Word) {
    visit(run_coder<Word, in_registers<Root, Word>, in_registers<Predictor, Word>,
                    in_registers<Packer, Word>>{});
  });
}

template <class Accesses, home Home, class Heads, class Tail, class Visit>
void with_hot_coder(in_passes<Home, Heads, Tail>, kernel_choice kernel, Visit&& visit) {
  with_word(kernel, [&]<class Word>(Word) {
    visit(segment_coder<hot_codecs<in_passes<Home, Heads, Tail>, Word>>{});
  });
}

/// Calls `visit` with the coder of a kernel that is not light.
template <class Accesses = array_accesses, class Visit>
void with_coder(kernel_choice kernel, Visit&& visit) {
  if (kernel.kind == kernel_class::interpreted) return visit(interpreter{});
  find_hot_entry([&](u8 number, auto entry) {
    if (number == kernel.entry) with_hot_coder<Accesses>(entry, kernel, visit);
    return number == kernel.entry;
  });
}

}  // namespace warppack::engine::cuda
