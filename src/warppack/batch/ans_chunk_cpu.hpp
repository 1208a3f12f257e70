// The CPU codes a raw ANS chunk.
#pragma once

#include <algorithm>
#include <array>

#include "warppack/batch/ans_chunk.hpp"
#include "warppack/batch/chunk.hpp"
#include "warppack/codecs/ans/codec.hpp"
#include "warppack/codecs/float_split/planes.hpp"
#include "warppack/core/host_bytes.hpp"

namespace warppack::batch::ans_chunk {

/// Holds one thread's working memory.
class cpu_coder {
  using expansion = codecs::matching::expansion;

 public:
  explicit cpu_coder(dtype type)
      : type_(type),
        form_(layout::of(type)),
        stage_{codecs::ans::id,
               {dtype::u8, form_.coding().capacity},
               {form_.coding().prob_bits, 0, form_.coding().stream_bits}},
        exponents_(make_host_bytes(stage_.input.capacity)),
        section_(make_host_bytes(codecs::ans::definition.needs(stage_).section)) {}

  expansion measure(const chunk& one) const {
    return form_.measure([&](u32 at) { return load_le<header>(one.input + at); }, one.size);
  }

  expansion compress(const chunk& one) {
    u32 end = 0;
    for (u32 segment = 0; segment < form_.segment_count(one.size); ++segment) {
      const codecs::stream values = segment_of(one.input, one.size, segment);
      const u32 start = end;
      const u32 body = start + u32{sizeof(header)};
      const u32 section = body + form_.section_at(values.size);
      if (holds_floats()) {
        if (section > one.capacity) return {true, form_.bound(one.size)};
        split(values, one.output + body);
      }
      codecs::step work = step_over(values);
      end = section + codecs::ans::definition.encode(work, section_.get());
      if (end > one.capacity) continue;
      store_le(one.output + start, header{magic, one.size, end - body, form_.float_bytes});
      std::copy_n(section_.get(), end - section, one.output + section);
    }
    return {true, end};
  }

  expansion decompress(const chunk& one) {
    const expansion measured = measure(one);
    if (!measured.sound || measured.size > one.capacity) return measured;
    const std::byte* end = one.input;
    for (u32 segment = 0; segment < form_.segment_count(measured.size); ++segment) {
      const codecs::stream values = segment_of(one.output, measured.size, segment);
      const std::byte* const body = end + sizeof(header);
      end = body + load_le<header>(end).body_bytes;
      if (!codecs::ans::definition.decode(step_over(values),
                                          {body + form_.section_at(values.size), end})) {
        return {false, 0};
      }
      if (holds_floats()) merge(body, values);
    }
    return measured;
  }

 private:
  /// A unit that the input ends in is filled up with zeros.
  using padded_unit = std::array<std::byte, 8>;

  bool holds_floats() const { return form_.float_bytes != 0; }

  codecs::stream segment_of(const std::byte* values, u32 chunk_bytes, u32 segment) const {
    return {const_cast<std::byte*>(values) + std::size_t{segment} * form_.segment_bytes(),
            form_.segment_size(chunk_bytes, segment)};
  }

  codecs::step step_over(codecs::stream values) const {
    codecs::step work{};
    work.stage = &stage_;
    work.values = {holds_floats() ? exponents_.get() : values.data, form_.parts(values.size).units};
    return work;
  }

  codecs::float_split::planes planes_from(u32 unit, const std::byte* mantissas, u32 size) const {
    return {exponents_.get() + unit, const_cast<std::byte*>(mantissas) + unit,
            form_.parts(size).plane_bytes};
  }

  void split(codecs::stream values, std::byte* mantissas) {
    const u32 whole = values.size / form_.unit_bytes();
    const u32 rest = values.size % form_.unit_bytes();
    if (whole * form_.unit_bytes() != form_.segment_bytes()) {
      std::fill_n(mantissas, form_.section_at(values.size), std::byte{});
    }
    codecs::float_split::split_units(type_, values.data, whole,
                                     planes_from(0, mantissas, values.size));
    if (rest == 0) return;
    padded_unit last{};
    std::copy_n(values.data + values.size - rest, rest, last.data());
    codecs::float_split::split_units(type_, last.data(), 1,
                                     planes_from(whole, mantissas, values.size));
  }

  void merge(const std::byte* mantissas, codecs::stream values) const {
    const u32 whole = values.size / form_.unit_bytes();
    const u32 rest = values.size % form_.unit_bytes();
    codecs::float_split::merge_units(type_, planes_from(0, mantissas, values.size), whole,
                                     values.data);
    if (rest == 0) return;
    padded_unit last{};
    codecs::float_split::merge_units(type_, planes_from(whole, mantissas, values.size), 1,
                                     last.data());
    std::copy_n(last.data(), rest, values.data + values.size - rest);
  }

  dtype type_;
  layout form_;
  codecs::stage stage_;
  host_bytes exponents_;
  host_bytes section_;
};

}  // namespace warppack::batch::ans_chunk
