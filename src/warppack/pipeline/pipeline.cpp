#include "warppack/pipeline/pipeline.hpp"

#include <algorithm>

#include "warppack/codecs/store/codec.hpp"
#include "warppack/core/error.hpp"

namespace warppack {
namespace {

template <class Range>
std::string list_or_none(const Range& names, std::string_view what) {
  return names.empty() ? concat("it has no ", what)
                       : concat("its ", what, " are ", join(names, ", "));
}

std::vector<std::string> written_settings(const pipeline& tree) {
  std::vector<std::string> written;
  for (std::size_t i = 0; i < tree.settings().size(); ++i) {
    const codecs::setting& setting = tree.codec().settings[i];
    if (const auto value = tree.settings()[i]) {
      written.push_back(setting.words.empty() ? concat(setting.name, '=', *value)
                                              : concat(setting.name, '=', setting.words[*value]));
    }
  }
  return written;
}

std::string with_arguments(const pipeline& tree, const std::vector<std::string>& arguments) {
  if (arguments.empty()) return std::string(tree.codec().name);
  return concat(tree.codec().name, '(', join(arguments, ", "), ')');
}

bool is_stored(const pipeline& tree) { return tree.codec().id == codecs::store::id; }

}  // namespace

pipeline::pipeline(std::string_view codec_name) : codec_(codecs::find(codec_name)) {
  if (codec_ == nullptr) {
    std::vector<std::string_view> names;
    for (const codecs::codec* known : codecs::all()) names.push_back(known->name);
    throw error(error_kind::usage, "no codec ", quote(codec_name), "; the codecs are ",
                join(names, ", "));
  }
  settings_.resize(codec_->settings.size());
  ports_.resize(codec_->ports.size());
}

std::size_t pipeline::setting_index(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const codecs::setting& setting : codec_->settings) {
    if (setting.name == name) return names.size();
    names.push_back(setting.name);
  }
  throw error(error_kind::usage, "no setting or port ", quote(name), " on ", codec_->name, "; ",
              list_or_none(names, "settings"), ", and ", list_or_none(codec_->ports, "ports"));
}

pipeline& pipeline::set(std::string_view setting, u64 value) {
  const std::size_t index = setting_index(setting);
  const codecs::setting& rules = codec_->settings[index];
  if (value < rules.lowest || value > rules.highest) {
    throw error(error_kind::usage, setting, " of ", codec_->name, " is ", rules.lowest, " to ",
                rules.highest, ", not ", value);
  }
  settings_[index] = static_cast<u32>(value);
  return *this;
}

pipeline& pipeline::set(std::string_view setting, std::string_view value) {
  const auto words = codec_->settings[setting_index(setting)].words;
  if (const auto word = std::ranges::find(words, value); word != words.end()) {
    return set(setting, static_cast<u64>(word - words.begin()));
  }
  if (const auto number = parse_unsigned(value); number && words.empty()) {
    return set(setting, *number);
  }
  throw error(error_kind::usage, setting, " of ", codec_->name, " is ",
              words.empty() ? "a whole number" : join(words, " or "), ", not ", quote(value));
}

pipeline& pipeline::connect(std::string_view port, pipeline next) {
  const auto found = std::ranges::find(codec_->ports, port);
  if (found == codec_->ports.end()) {
    throw error(error_kind::usage, "no port ", quote(port), " on ", codec_->name, "; ",
                list_or_none(codec_->ports, "ports"));
  }
  ports_[static_cast<std::size_t>(found - codec_->ports.begin())] = std::move(next);
  return *this;
}

bool searches_for_matches(const pipeline& tree) {
  return tree.codec().searches_for_matches ||
         std::ranges::any_of(tree.ports(), searches_for_matches);
}

std::string describe_stage(const pipeline& tree) {
  return with_arguments(tree, written_settings(tree));
}

std::string to_string(const pipeline& tree) {
  auto arguments = written_settings(tree);
  for (std::size_t port = 1; port < tree.ports().size(); ++port) {
    if (is_stored(tree.ports()[port])) continue;
    arguments.push_back(concat(tree.codec().ports[port], '=', to_string(tree.ports()[port])));
  }
  std::string line = with_arguments(tree, arguments);
  if (tree.ports().empty() || is_stored(tree.ports().front())) return line;
  return line + " > " + to_string(tree.ports().front());
}

}  // namespace warppack
