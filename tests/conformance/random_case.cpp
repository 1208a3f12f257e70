#include "conformance/random_case.hpp"

#include <random>

#include "fields/fields.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {
namespace {

class case_maker {
 public:
  explicit case_maker(u64 seed) : random_(seed) {}

  /// Throws a usage error if the parts do not go together.
  random_case make(bool checksums) {
    const bool is_lossy = one_in(4);
    const dtype type = is_lossy ? pick(std::array{dtype::f16, dtype::bf16, dtype::f32, dtype::f64})
                                : pick(all_dtypes());
    const shape extents = make_extents();
    compress_options options{.checksums = checksums, .nullable = one_in(5)};
    if (is_lossy) {
      options.bound = pick(std::array{error_bound::absolute(0.3), error_bound::absolute(4e-3),
                                      error_bound::relative(1e-2), error_bound::pointwise(0.1)});
    }
    if (one_in(4)) {
      options.pipeline = pick(bounded_presets);
      options.column = extents.size() == 1 && one_in(2);
    } else {
      std::vector trees{make_tree(type, is_lossy, 4)};
      while (one_in(6)) trees.push_back(make_tree(type, is_lossy && one_in(2), 2));
      options.pipeline = trees;
    }
    if (one_in(2)) {
      for (const u64 extent : extents) options.tile.push_back(extent / 2 + 1 + below(extent + 1));
    }
    random_case made{options, {type, extents, options}, {}, {}, {}};
    for (u32 attempt = 0; attempt < 6 && (attempt == 0 || !made.is_coded()); ++attempt) fill(made);
    return made;
  }

 private:
  u64 below(u64 limit) { return random_() % limit; }
  bool one_in(u64 count) { return below(count) == 0; }
  template <class Range>
  std::ranges::range_value_t<Range> pick(const Range& from) {
    return from[below(from.size())];
  }

  /// Mostly some thousand elements, and now and then none, one, or enough for several streams.
  shape make_extents() {
    shape extents(one_in(8) ? below(max_rank + 1) : 1 + below(3));
    const double elements = one_in(16) ? 40'000 : 2500;
    for (u64& extent : extents) {
      const auto side =
          static_cast<u64>(std::pow(elements, 1 / static_cast<double>(extents.size())));
      extent = one_in(40) ? below(2) : side / 2 + 1 + below(side);
    }
    return extents;
  }

  pipeline make_tree(dtype input, bool is_lossy, u32 depth) {
    const codecs::codec* codec = pick(codecs::all());
    while (!codec->accepts(input) || codec->is_lossy != is_lossy) codec = pick(codecs::all());
    pipeline tree(codec->name);
    codecs::stage stage{codec->id, {input, 1 << 12}, {}};
    for (std::size_t i = 0; i < codec->settings.size(); ++i) {
      const codecs::setting& setting = codec->settings[i];
      if (one_in(3)) {
        tree.set(setting.name, setting.lowest + below(u64{setting.highest} - setting.lowest + 1));
      }
      stage.settings[i] = tree.settings()[i].value_or(setting.choose(stage));
    }
    for (std::size_t port = 0; port < codec->ports.size(); ++port) {
      const dtype output = codec->needs(stage).ports[port].type;
      if (depth > 1 && one_in(port == 0 ? 1 : 3)) {
        tree.connect(codec->ports[port], make_tree(output, false, depth - 1));
      } else if (one_in(2)) {
        tree.connect(codec->ports[port], pipeline("ans"));
      }
    }
    return tree;
  }

  void fill(random_case& made) {
    const descriptor& described = made.described;
    const pattern kind =
        one_in(2) ? pick(std::array{pattern::walk, pattern::runs}) : pick(all_patterns);
    made.values = described.bound() != bound_kind::none && one_in(2)
                      ? field_of(described.type(), described.elements(), waves(described.extents()))
                      : generate(kind, described.type(), described.elements(), random_());
    made.validity.assign(described.nullable() ? described.elements() : 0, std::byte{1});
    const u64 rarity = pick(std::array<u64, 3>{2, 30, 3000});
    const u32 width = size_of(described.type());
    for (u64 i = 0; i < made.validity.size(); ++i) {
      if (!one_in(rarity)) continue;
      made.validity[i] = {};
      std::fill_n(&made.values[i * width], width, std::byte{});
    }
    made.frame = cpu::compress(described, {made.values, made.validity}, 1);
  }

  std::mt19937_64 random_;
};

}  // namespace

random_case random_case::of(u64 seed, bool checksums) {
  for (case_maker maker(seed);;) {
    try {
      return maker.make(checksums);
    } catch (const error& failure) {
      if (failure.kind() != error_kind::usage) throw;
    }
  }
}

bool random_case::is_coded() const {
  return described.tile_count() != 0 &&
         engine::read_index_entry(described.plan(), frame.data(), frame.size(), 0).place.pipeline !=
             0;
}

std::string random_case::name() const {
  std::vector<std::string> lines;
  for (const pipeline& tree : described.pipelines()) lines.push_back(to_string(tree));
  return concat(to_string(described.extents()), " of ", to_string(described.type()),
                described.nullable() ? " with nulls" : "", " in ", to_string(described.tile()),
                ": ", join(lines, " | "));
}

}  // namespace warppack::test
