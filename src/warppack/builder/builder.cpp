#include "warppack/builder/builder.hpp"

#include <algorithm>

#include "warppack/core/error.hpp"

namespace warppack {
namespace {

using built_stage = pipeline_builder::stage;

void apply_key(built_stage& self, std::string_view key, const key_value& value) {
  if (const auto own = std::ranges::find(self.type.keys, key, &stage_key::name);
      own != self.type.keys.end()) {
    return own->check(value);
  }
  const auto settings = self.type.codec->settings;
  if (std::ranges::count(settings, key, &codecs::setting::name) != 0) {
    const auto* const word = std::get_if<std::string>(&value);
    if (word != nullptr && parse_unsigned(*word)) {
      throw error(error_kind::usage, key, " takes no number in quotes");
    }
    self.alone.set(key, word != nullptr ? in_lower_case(*word) : to_toml(value));
    return;
  }
  std::vector<std::string_view> known;
  for (const codecs::setting& setting : settings) known.push_back(setting.name);
  for (const stage_key& other : self.type.keys) known.push_back(other.name);
  throw error(error_kind::usage, "no key ", quote(key), " on ", self.type.name, "; its keys are ",
              join(known, ", "));
}

}  // namespace

const key_value* built_stage::find(std::string_view key) const {
  const auto found = std::ranges::find(keys, key, &key_list::value_type::first);
  return found == keys.end() ? nullptr : &found->second;
}

bool built_stage::is_set(std::string_view flag) const {
  const key_value* const value = find(flag);
  return value != nullptr && std::get<bool>(*value);
}

std::optional<std::string> built_stage::bound_mode() const {
  if (!type.codec->is_lossy) return std::nullopt;
  if (const key_value* const mode = find("error_bound_mode")) return std::get<std::string>(*mode);
  if (!type.needs_bound_mode) return "ABS";
  if (find("error_bound") == nullptr) return std::nullopt;
  fail(concat("a ", type.name, R"( needs an error_bound_mode: "REL" (a fraction of each value) )",
              R"(is what FZGPUModules assumes, and "ABS" (an absolute error) is what warppack )",
              "assumes for its other stages"));
}

void built_stage::fail(std::string_view what) const {
  throw error(error_kind::usage, origin, "stage ", quote(name), ": ", what);
}

built_stage& pipeline_builder::at(stage_id which) {
  if (static_cast<u32>(which) >= stages_.size()) {
    throw error(error_kind::usage, "the stage is not one of this builder's");
  }
  return stages_[static_cast<u32>(which)];
}

stage_id pipeline_builder::add_stage(std::string_view type, std::string_view name,
                                     const key_list& keys) {
  if (stages_.size() == format::max_stages) {
    throw error(error_kind::usage, "the pipeline has more than ", format::max_stages, " stages");
  }
  const stage_type known = stage_type::named(type);
  stage added{std::string(name.empty() ? known.name : name), known, pipeline(known.codec->name)};
  for (u32 number = 2; std::ranges::count(stages_, added.name, &stage::name) != 0; ++number) {
    if (!name.empty()) added.fail("another stage has that name");
    added.name = concat(known.name, '_', number);
  }
  stages_.push_back(std::move(added));
  const auto id = static_cast<stage_id>(stages_.size() - 1);
  try {
    for (const auto& [key, value] : keys) set(id, key, value);
  } catch (const error&) {
    stages_.pop_back();
    throw;
  }
  return id;
}

pipeline_builder& pipeline_builder::set(stage_id which, std::string_view key,
                                        const key_value& value) {
  stage& self = at(which);
  try {
    apply_key(self, key, value);
  } catch (const error& failure) {
    self.fail(failure.what());
  }
  std::erase_if(self.keys, [&](const auto& given) { return given.first == key; });
  self.keys.emplace_back(key, value);
  return *this;
}

void pipeline_builder::set_origin(stage_id which, std::string origin) {
  at(which).origin = std::move(origin);
}

stage_id pipeline_builder::find(std::string_view name) const {
  std::vector<std::string> names;
  for (const stage& known : stages_) {
    if (known.name == name) return static_cast<stage_id>(names.size());
    names.push_back(quote(known.name));
  }
  const auto is_alike = [&](const stage& known) { return equal_in_any_case(known.name, name); };
  if (std::ranges::count_if(stages_, is_alike) == 1) {
    return static_cast<stage_id>(std::ranges::find_if(stages_, is_alike) - stages_.begin());
  }
  throw error(error_kind::usage, "no stage ", quote(name), "; the stages are ", join(names, ", "));
}

error_bound pipeline_builder::bound() const {
  error_bound asked{.fills = array.fills};
  // An array has one threshold. The lowest keeps exact all that any stage asks for.
  std::optional<double> lowest;
  for (const stage& self : stages_) {
    if (const key_value* const threshold = self.find("outlier_threshold")) {
      if (!lowest || as_number(*threshold) < *lowest) lowest = as_number(*threshold);
      asked.huge = *lowest;
    }
    const key_value* const amount = self.find("error_bound");
    if (amount == nullptr) continue;
    const bound_kind kind = parse_bound_mode(self.bound_mode().value());
    if (asked.kind != bound_kind::none &&
        (asked.kind != kind || asked.amount != as_number(*amount))) {
      self.fail("an array has one bound, and an earlier stage gives another");
    }
    asked.kind = kind;
    asked.amount = as_number(*amount);
  }
  return asked;
}

std::optional<shape> pipeline_builder::extents() const {
  const dtype element = type().value_or(dtype::u8);
  if (!array.input_size) return array.extents;
  if (!array.extents) {
    if (*array.input_size % size_of(element) == 0)
      return shape{*array.input_size / size_of(element)};
    throw error(error_kind::usage, "an input_size of ", *array.input_size,
                " bytes is not a whole number of ", to_string(element));
  }
  if (*array.input_size / size_of(element) < element_count(*array.extents).value_or(0)) {
    throw error(error_kind::usage, "an input_size of ", *array.input_size, " bytes cannot hold ",
                to_string(*array.extents), " of ", to_string(element));
  }
  return array.extents;
}

shape pipeline_builder::required_extents() const {
  if (const auto known = extents()) return *known;
  throw error(error_kind::usage, "the pipeline needs its array's shape; set the builder's ",
              "array.extents or array.input_size, or dims or input_size in [pipeline]");
}

void pipeline_builder::refuse_lossy_stages() const {
  for (const stage& self : stages_) {
    if (!self.type.codec->is_lossy) continue;
    self.fail(
        concat("it needs an error_bound", self.bound_mode() ? "" : " and an error_bound_mode"));
  }
}

compress_options pipeline_builder::options(dtype type) const {
  compress_options made{.pipeline = trees(type), .tile = array.tile, .checksums = array.checksums};
  if (const error_bound asked = bound(); asked.kind != bound_kind::none) {
    made.bound = asked;
  } else {
    refuse_lossy_stages();
  }
  return made;
}

descriptor pipeline_builder::describe() const {
  const dtype element = type().value_or(dtype::u8);
  return {element, required_extents(), options(element)};
}

cuda::compressor pipeline_builder::finalize(cuda_stream stream, memory_resource& resource) const {
  const dtype element = type().value_or(dtype::u8);
  return {element, required_extents(), options(element), array.memory, stream, resource};
}

}  // namespace warppack
