#include <set>

#include "fuzz/checks.hpp"
#include "support/sources.hpp"
#include "warppack/array/inspect.hpp"

namespace warppack::test {
namespace {

class fuzzer : public testing::TestWithParam<fuzz_target> {};
INSTANTIATE_TEST_SUITE_P(, fuzzer, testing::ValuesIn(fuzz_targets),
                         [](const auto& instance) { return std::string(instance.param.name); });

TEST_P(fuzzer, accepts_its_seeds_and_not_their_halves) {
  const std::vector<bytes> seeds = GetParam().seeds();
  u64 refused = 0;
  for (std::size_t i = 0; i < seeds.size(); i += 1 + seeds.size() / 40) {
    EXPECT_TRUE(GetParam().run(seeds[i])) << "seed " << i;
    refused += GetParam().run(std::span(seeds[i]).first(seeds[i].size() / 2)) ? 0 : 1;
  }
  EXPECT_GT(refused, 10U);
}

TEST(fuzz_findings, stay_fixed) {
  const std::filesystem::path findings = sources_folder() / "fuzz/findings";
  if (!exists(findings.parent_path())) GTEST_SKIP() << "the sources are not on this machine";
  for (const auto& folder : std::filesystem::directory_iterator(findings)) {
    const std::string name = folder.path().filename();
    const auto* const target = std::ranges::find(fuzz_targets, name, &fuzz_target::name);
    ASSERT_NE(target, fuzz_targets.end()) << "no target is called " << name;
    for (const auto& finding : std::filesystem::directory_iterator(folder)) {
      SCOPED_TRACE(finding.path());
      target->run(read_file(finding));
    }
  }
}

void collect_codecs(const pipeline& tree, std::set<std::string_view>& names) {
  names.insert(tree.codec().name);
  for (const pipeline& next : tree.ports()) collect_codecs(next, names);
}

TEST(fuzz_seeds, have_a_tile_of_every_codec) {
  std::set<std::string_view> names;
  for (const bytes& frame : frame_seeds()) {
    for (const pipeline_usage& used : inspect(descriptor::read(frame), frame).pipelines) {
      if (used.tiles != 0) collect_codecs(used.trees.front(), names);
    }
  }
  for (const codecs::codec* codec : codecs::all()) {
    EXPECT_THAT(names, testing::Contains(codec->name));
  }
}

}  // namespace
}  // namespace warppack::test
