#include "bench/timed_field.hpp"

namespace warppack::bench {

error_bound bound_of_range(const corpus_file& file, double fraction) {
  return error_bound::absolute(
      resolve(error_bound::relative(fraction), find_range(file.type, {file.bytes}, {})));
}

timed_field::timed_field(const corpus_file& from, u64 bytes)
    : file(from),
      extents(shape_in_name(from)),
      repeated_extents(repeat_slices(from.type, extents, bytes)),
      bound(bound_of_range(from, timed_fraction)),
      has_fills(compare(from.type, from.bytes, from.bytes, {bound.kind}).compared !=
                element_count(extents)),
      label(from.name + (has_fills ? " [with fills]" : "")) {}

descriptor timed_field::describe_repeated(compress_options chosen) const {
  // A lossless preset chooses by sample, which a list of its trees would not.
  if (chosen.bound.kind != bound_kind::none)
    chosen.pipeline = descriptor(file.type, extents, chosen).pipelines();
  return {file.type, repeated_extents, chosen};
}

shape repeat_slices(dtype type, shape extents, u64 bytes) {
  const u64 slice_bytes = *element_count(extents) / extents.front() * size_of(type);
  extents.front() = greater(bytes / slice_bytes, extents.front());
  return extents;
}

}  // namespace warppack::bench
