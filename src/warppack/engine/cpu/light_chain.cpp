#include "warppack/engine/cpu/light_chain.hpp"

// Each instruction set is a copy of every coder, so there are few. Nothing here uses vectors of
// over 32 bytes, and sanitizers and linters are slow over each copy.
#ifndef HWY_DISABLED_TARGETS
#if defined(__SANITIZE_ADDRESS__) || defined(__clang_analyzer__)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL)
#else
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL)
#endif
#endif
// Without optimisation, all files share Highway's function that picks a set, and it may pick one
// that this file lacks.
#if !defined(__OPTIMIZE__) && !defined(HWY_COMPILE_ONLY_STATIC)
#define HWY_COMPILE_ONLY_STATIC
#endif

#include <utility>

#include "warppack/codecs/light/solo.hpp"
#include "warppack/codecs/light_list.hpp"
#include "warppack/engine/cpu/prefetcher.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/engine/cpu/light_chain.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "warppack/codecs/light/vector_crew.hpp"
#include "warppack/codecs/light/vector_table.hpp"

HWY_BEFORE_NAMESPACE();
namespace warppack::engine::cpu::HWY_NAMESPACE {

using codecs::role;
using codecs::light::elements;
using codecs::light::group_size;
using codecs::light::stage_view;
using namespace codecs::light::HWY_NAMESPACE;
using links = std::span<const light_chain::link>;
template <class T>
using group_of = vector_crew::values_of<T>;

/// Flattened, so that the coder's loops are vectorised for this instruction set.
template <class Coder, class T>
HWY_FLATTEN HWY_NOINLINE bool decode_with(vector_crew crew, const stage_view& work, u32 group,
                                          group_of<T>& values) {
  if constexpr (Coder::kind == role::source || Coder::kind == role::transform) {
    return Coder::decode(crew, work, group, values);
  } else {
    return false;
  }
}

template <class T>
HWY_INLINE bool decode_link(vector_crew crew, const light_chain::link& link, u32 group,
                            group_of<T>& values) {
  switch (link.codec) {
#define WARPPACK_DECODE(name) \
  case codecs::name::id: return decode_with<codecs::name::coder>(crew, link.work, group, values);
    WARPPACK_FOR_EACH_LIGHT_CODEC(WARPPACK_DECODE)
#undef WARPPACK_DECODE
    default: return false;
  }
}

HWY_INLINE bool gives_bytes(u8 codec) {
#define WARPPACK_GIVES_BYTES(name) \
  if (codec == codecs::name::id) return can_give_bytes<codecs::name::coder>;
  WARPPACK_FOR_EACH_LIGHT_CODEC(WARPPACK_GIVES_BYTES)
#undef WARPPACK_GIVES_BYTES
  return false;
}

/// One run of a chain.
class pass {
 public:
  pass(links chain, const memory_hints& hints)
      : chain_(chain),
        stream_(chain.back().work.values),
        frame_(hints.next_tile, stream_.groups()),
        values_(hints.next_values, stream_.groups() * chain.size()),
        may_stream_(hints.may_stream && is_aligned(stream_.data, block_bytes)) {}

  template <class T>
  bool write_values() {
    HWY_ALIGN_MAX group_of<T> buffer;
    const bool is_like_buffer = stream_.width == sizeof(T) && is_aligned(stream_.data, sizeof(T));
    const bool streams = may_stream_ && is_like_buffer;
    if (streams) values_.stop();
    for (u32 group = 0; group < stream_.groups(); ++group) {
      std::byte* const to = stream_.start_of(group);
      const bool is_whole = is_like_buffer && stream_.count_in(group) == group_size;
      auto& values = is_whole && !streams ? *reinterpret_cast<group_of<T>*>(to) : buffer;
      if (!decode(chain_, group, values)) return false;
      if (!is_whole) {
        vector_crew::store(buffer, stream_, group);
      } else if (streams) {
        stream_group(buffer.at, to);
      }
    }
    return true;
  }

  /// For a chain that ends in a `table_transform`, whose first port picks entries of its second.
  template <class Element>
  bool write_entries() {
    const stage_view& work = chain_.back().work;
    const elements& port = work.ports[0];
    const vector_table<Element> table(work.ports[1], may_stream_);
    if (table.streams()) values_.stop();
    const links before = chain_.first(chain_.size() - 1);
    const bool is_just_packed = before.size() == 1 && gives_bytes(before[0].codec);
    HWY_ALIGN_MAX group_of<u32> codes;
    HWY_ALIGN_MAX byte_group narrow;
    for (u32 group = 0; group < stream_.groups(); ++group) {
      narrow.is_used = false;
      const u8* bytes = nullptr;
      if (before.empty() && port.width == 1) {
        frame_.advance();
        bytes = reinterpret_cast<const u8*>(port.start_of(group));
      } else if (!decode(before, group, codes, is_just_packed ? &narrow : nullptr)) {
        return false;
      }
      if (narrow.is_used) bytes = narrow.at;

      values_.advance();
      const u32 count = stream_.count_in(group);
      std::byte* const to = stream_.start_of(group);
      const bool sound = bytes != nullptr ? table.look_up(bytes, count, to)
                                          : table.look_up(codes, port.bits(), count, to);
      if (!sound) return false;
    }
    return true;
  }

 private:
  template <class T>
  HWY_NOINLINE bool decode(links stages, u32 group, group_of<T>& values,
                           byte_group* narrow = nullptr) {
    const vector_crew crew(stream_.count_in(group), narrow);
    frame_.advance();
    const light_chain::link& first = chain_.front();
    if (first.kind != role::source) vector_crew::load(values, first.work.ports[0], group);
    for (const light_chain::link& link : stages) {
      values_.advance();
      if (!decode_link(crew, link, group, values)) return false;
    }
    return true;
  }

  links chain_;
  elements stream_;
  prefetcher frame_;
  prefetcher values_;
  bool may_stream_;
};

bool run_links(links chain, const memory_hints& hints) {
  pass run(chain, hints);
  const u32 width = chain.back().work.values.width;
  if (chain.back().kind != role::table_transform) {
    return width == 8 ? run.write_values<u64>() : run.write_values<u32>();
  }
  if (width >= 4) return width == 8 ? run.write_entries<u64>() : run.write_entries<u32>();
  return width == 2 ? run.write_entries<u16>() : run.write_entries<u8>();
}

}  // namespace warppack::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::engine::cpu {

HWY_EXPORT(run_links);

void finish_streaming() { hwy::FlushStream(); }

bool light_chain::append(const codecs::step& work, std::span<const std::byte> section) {
  link& added = links_[count_++];
  added.codec = work.stage->codec;
  const auto describe = [&]<class Coder>(Coder) {
    added.kind = Coder::kind;
    added.work = codecs::light::view_for_decoding<Coder>(work, section.data(),
                                                         static_cast<u32>(section.size()));
    return Coder::fits(added.work);
  };
#define WARPPACK_DESCRIBE(name) \
  if (added.codec == codecs::name::id) return describe(codecs::name::coder{});
  WARPPACK_FOR_EACH_LIGHT_CODEC(WARPPACK_DESCRIBE)
#undef WARPPACK_DESCRIBE
  return false;
}

bool light_chain::run(const memory_hints& hints) {
  return HWY_DYNAMIC_DISPATCH(run_links)({links_.data(), std::exchange(count_, 0)}, hints);
}

}  // namespace warppack::engine::cpu
#endif
