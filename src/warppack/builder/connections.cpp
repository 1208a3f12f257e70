// Which stage of a builder may feed which.
#include <algorithm>

#include "warppack/builder/builder.hpp"
#include "warppack/core/error.hpp"

namespace warppack {
namespace {

/// The names of the stages through which `first` feeds `last`, with both. Empty if it does not.
std::vector<std::string> path_between(const std::vector<pipeline_builder::stage>& stages,
                                      stage_id first, stage_id last, std::vector<stage_id>& seen) {
  const pipeline_builder::stage& self = stages[static_cast<u32>(last)];
  if (first == last) return {quote(self.name)};
  if (std::ranges::count(seen, last) != 0) return {};
  seen.push_back(last);
  for (const auto& input : self.inputs) {
    std::vector<std::string> path = path_between(stages, first, input.from, seen);
    if (path.empty()) continue;
    path.push_back(quote(self.name));
    return path;
  }
  return {};
}

std::string ports_in_words(const stage_type& type) {
  std::vector<std::string_view> names;
  for (const stage_port& port : type.ports()) names.push_back(port.name);
  return names.empty() ? "it has no ports, so nothing can follow it"
                       : "its ports are " + join(names, ", ");
}

}  // namespace

pipeline_builder& pipeline_builder::connect(stage_id to, stage_id from, std::string_view port) {
  stage& self = at(to);
  const stage& source = at(from);
  const std::optional<stage_port> found = source.type.find_port(port);
  if (!found) {
    self.fail(concat("no port ", quote(port), " on ", quote(source.name), "; ",
                     ports_in_words(source.type)));
  }
  if (!self.inputs.empty() && self.type.does != stage_type::job::merge) {
    self.fail("a stage has one input unless it is a Merge, and this one's is connected already");
  }
  std::vector<stage_id> seen;
  if (const auto path = path_between(stages_, to, from, seen); !path.empty()) {
    self.fail(concat("that makes a cycle: ", join(path, " > "), " > ", quote(self.name)));
  }
  for (const stage& other : stages_) {
    for (const stage::source& input : other.inputs) {
      if (input.from != from || !input.port.is_same_as(*found)) continue;
      self.fail(concat("port ", quote(port), " of ", quote(source.name), " feeds ",
                       quote(other.name), " already"));
    }
  }
  if (self.type.codec->is_lossy) {
    self.fail(concat("a lossy stage must come first; after ", quote(source.name),
                     " its bound would not hold for the array"));
  }
  self.inputs.push_back({from, *found});
  return *this;
}

}  // namespace warppack
