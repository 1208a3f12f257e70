#include "warppack/builder/fitting.hpp"

#include <algorithm>

namespace warppack::fitting {
namespace {

using job = stage_type::job;

bool is_one_of(const pipeline& codec, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, codec.codec().name) != 0;
}

bool takes(std::string_view codec, const stream& input) {
  return codecs::find(codec)->accepts(input.type);
}

content first_port_content(const pipeline& codec, content input) {
  if (is_one_of(codec, {"quantize"})) return content::levels;
  if (is_one_of(codec, {"interpolate", "lorenzo", "delta"})) return content::residuals;
  if (is_one_of(codec, {"zigzag", "for"})) return content::magnitudes;
  if (is_one_of(codec, {"bitshuffle"}) && input == content::magnitudes)
    return content::sparse_planes;
  return is_one_of(codec, {"rle"}) ? input : content::unknown;
}

/// `name`, with those of `replaced`'s settings that it has too.
pipeline in_place_of(const pipeline& replaced, std::string_view name) {
  pipeline other(name);
  for (std::size_t i = 0; i < replaced.settings().size(); ++i) {
    const std::string_view setting = replaced.codec().settings[i].name;
    const std::optional<u32> value = replaced.settings()[i];
    if (value && std::ranges::count(other.codec().settings, setting, &codecs::setting::name) != 0) {
      other.set(setting, *value);
    }
  }
  return other;
}

/// `codec`, after those that bring the stream into the form that it codes best.
std::vector<pipeline> with_adapters(const pipeline& codec, const stream& input) {
  if (!input.is_fitted || !input.has_signed_codes()) return {codec};
  const pipeline zigzag("zigzag");
  const pipeline narrow("narrow");

  // A byte holds only values near zero, and the rest of others would be stored as it is.
  if (is_one_of(codec, {"ans"}) && input.holds == content::levels)
    return {in_place_of(codec, "bins")};
  // A lossless tree that ends in light codecs must stay light, for those who read it as a column.
  const bool wants_bytes =
      is_one_of(codec, {"ans", "zero_runs"}) || (is_one_of(codec, {"store"}) && input.is_lossy);
  if (wants_bytes && takes("narrow", input)) return {narrow, codec};
  if (is_one_of(codec, {"bitpack", "bitshuffle"})) {
    if (input.holds == content::residuals) return {zigzag, codec};
    if (input.awaits_folding) return {zigzag, pipeline("for"), codec};
    return {pipeline("for"), codec};
  }
  if (size_of(input.type) == 8) {
    // These two take no such words, and `narrow` maps them to bytes too.
    if (is_one_of(codec, {"adm"})) return {narrow};
    if (is_one_of(codec, {"mans"})) return {narrow, in_place_of(codec, "ans")};
  }
  const bool folds_itself = is_one_of(codec, {"adm", "mans", "narrow", "planes", "bins"});
  if (input.awaits_folding && !folds_itself) return {zigzag, codec};
  return {codec};
}

std::vector<pipeline> to_code_symbols(const pipeline& ans, const stream& input) {
  // One table of bytes would mix the low and high bytes of other wide symbols.
  const bool suits_bytes = size_of(input.type) == 1 || input.holds == content::residuals;
  return with_adapters(suits_bytes ? ans : in_place_of(ans, "bins"), input);
}

std::vector<pipeline> to_pack_blocks(const pipeline& bitpack, stream input, bool is_followed) {
  const bool is_signed = input.type == dtype::i8 || takes("planes", input);
  if (is_signed && input.holds == content::unknown) input.holds = content::residuals;
  // `planes` has blocks as short as FZGPUModules', but no port.
  const bool suits_planes = input.holds == content::residuals && takes("planes", input);
  return with_adapters(suits_planes && !is_followed ? pipeline("planes") : bitpack, input);
}

/// `rle` would spend four bytes on a run, and refuse a tile that has many.
std::vector<pipeline> to_remove_repeats(const pipeline& zero_runs, const stream& input) {
  if (input.holds == content::sparse_planes) return {zero_runs};
  const pipeline delta("delta");
  std::vector<pipeline> chain = with_adapters(zero_runs, output_of(delta, input));
  chain.insert(chain.begin(), delta);
  return chain;
}

/// The runs of a field's codes are mostly short, and `rle` gains on those only if more follows.
std::vector<pipeline> to_count_runs(const pipeline& rle, const stream& input, bool is_followed) {
  if (is_followed || !input.is_lossy || !input.has_signed_codes()) return with_adapters(rle, input);
  const pipeline zero_runs("zero_runs");
  return input.holds == content::residuals ? with_adapters(zero_runs, input)
                                           : to_remove_repeats(zero_runs, input);
}

}  // namespace

stream output_of(const pipeline& codec, const stream& input, u32 port) {
  const codecs::codec& known = codec.codec();
  codecs::stage resolved{known.id, {input.type, 1 << 12}, {}};
  for (std::size_t i = 0; i < known.settings.size(); ++i) {
    resolved.settings[i] = codec.settings()[i].value_or(known.settings[i].choose(resolved));
  }
  return {.type = known.needs(resolved).ports[port].type,
          .holds = port == 0 ? first_port_content(codec, input.holds) : content::unknown,
          .is_fitted = input.is_fitted,
          .is_lossy = input.is_lossy || known.is_lossy};
}

std::vector<pipeline> codecs_for(const pipeline_builder::stage& self, const stream& input,
                                 bound_kind bound, bool is_followed) {
  switch (self.type.does) {
    case job::code_symbols: return to_code_symbols(self.alone, input);
    case job::pack_blocks: return to_pack_blocks(self.alone, input, is_followed);
    case job::remove_repeats: return to_remove_repeats(self.alone, input);
    case job::count_runs:
      if (self.type.is_foreign) return to_count_runs(self.alone, input, is_followed);
      return with_adapters(self.alone, input);
    case job::interpolate:
      if (bound != bound_kind::pointwise && takes("interpolate", input)) return {self.alone};
      return {pipeline("quantize")};
    default: return with_adapters(self.alone, input);
  }
}

std::vector<pipeline> codecs_to_store(const stream& input) {
  return with_adapters(pipeline(), input);
}

}  // namespace warppack::fitting
