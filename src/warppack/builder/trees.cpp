// From a builder's stages to trees of codecs, with the dtype of every stream checked on the way.
#include "warppack/builder/builder.hpp"
#include "warppack/core/error.hpp"

namespace warppack {
namespace {

std::optional<dtype> declared_input(const pipeline_builder::stage& self) {
  for (const stage_key& key : self.type.keys) {
    const key_value* const value = self.find(key.name);
    if (key.takes == stage_key::kind::input_type && value != nullptr) {
      return parse_dtype(std::get<std::string>(*value));
    }
  }
  return std::nullopt;
}

dtype port_type(const pipeline& tree, dtype input, std::size_t port) {
  const codecs::codec& codec = tree.codec();
  codecs::stage resolved{codec.id, {input, 1 << 12}, {}};
  for (std::size_t i = 0; i < codec.settings.size(); ++i) {
    resolved.settings[i] = tree.settings()[i].value_or(codec.settings[i].choose(resolved));
  }
  return codec.needs(resolved).ports[port].type;
}

pipeline feeding(std::string_view codec, pipeline next) {
  pipeline tree(codec);
  tree.connect(tree.codec().ports.front(), std::move(next));
  return tree;
}

class tree_maker {
 public:
  using stage = pipeline_builder::stage;

  explicit tree_maker(std::span<const stage> stages) : stages_(stages) {}

  /// No stage at all stores its input.
  pipeline tree_of(const stage* self, dtype input) const {
    if (self == nullptr) return pipeline();
    check_input(*self, input);
    pipeline tree = self->alone;
    for (u32 port = 0; port < tree.ports().size(); ++port) {
      const dtype output = port_type(tree, input, port);
      const bool is_fitted = port == 0 && self->type.first_port != stage_type::codes::as_they_are;
      pipeline next =
          is_fitted ? fitted_codes(*self, output) : tree_of(fed_by(*self, port), output);
      if (is_fitted && self->type.first_port == stage_type::codes::predicted_and_fitted) {
        next = feeding("lorenzo", std::move(next));
      }
      tree.connect(tree.codec().ports[port], std::move(next));
    }
    return tree;
  }

 private:
  const stage* fed_by(const stage& source, u32 port) const {
    for (const stage& other : stages_) {
      if (other.input && &stages_[static_cast<u32>(other.input->from)] == &source &&
          other.input->port == port) {
        return &other;
      }
    }
    return nullptr;
  }

  /// Streams between stages have the width that loses nothing, whatever a file expects of them.
  static void check_input(const stage& self, dtype input) {
    const std::optional<dtype> declared = declared_input(self);
    if (declared && (self.input ? is_float(*declared) != is_float(input) : *declared != input)) {
      self.fail(concat("its input is ", to_string(input), ", not ", to_string(*declared)));
    }
    if (self.type.codec->accepts(input)) return;
    std::vector<std::string_view> accepted;
    for (u32 id = 0; id < dtype_count; ++id) {
      const auto type = static_cast<dtype>(id);
      if (self.type.codec->accepts(type)) accepted.push_back(to_string(type));
    }
    self.fail(concat(self.type.name, " takes ", join(accepted, " "), ", not ", to_string(input)));
  }

  /// FZGPUModules' codes are narrow because a radius clips them. Ours are whole, and are brought
  /// into the form that their next stage codes best.
  pipeline fitted_codes(const stage& self, dtype codes) const {
    const stage* const next = fed_by(self, 0);
    const std::string_view codec = next == nullptr ? "store" : next->type.codec->name;
    if (codec == "store" || codec == "ans" || codec == "zero_runs") {
      return feeding("narrow", tree_of(next, dtype::u8));
    }
    const bool maps = codec == "adm" || codec == "mans";
    if (maps && size_of(codes) == 8) {
      return feeding("narrow", codec == "adm" ? tree_of(fed_by(*next, 0), dtype::u8)
                                              : coder_within(next->alone));
    }
    const bool folds_itself = maps || codec == "narrow" || codec == "planes";
    if (folds_itself || !self.is_set("zigzag_codes")) return tree_of(next, codes);
    return feeding("zigzag", tree_of(next, port_type(pipeline("zigzag"), codes, 0)));
  }

  static pipeline coder_within(const pipeline& mans) {
    pipeline coder("ans");
    for (std::size_t i = 0; i < mans.settings().size(); ++i) {
      if (const auto value = mans.settings()[i]) coder.set(mans.codec().settings[i].name, *value);
    }
    return coder;
  }

  std::span<const stage> stages_;
};

}  // namespace

std::optional<dtype> pipeline_builder::type() const {
  if (array.type) return array.type;
  for (const stage& self : stages_) {
    if (const auto declared = declared_input(self); declared && !self.input) return declared;
  }
  return std::nullopt;
}

std::vector<pipeline> pipeline_builder::trees(dtype type) const {
  if (stages_.empty()) throw error(error_kind::usage, "the pipeline has no stage");
  std::vector<pipeline> made;
  for (const stage& self : stages_) {
    if (self.input && self.is_set("alternative")) self.fail("an alternative has no input");
    if (self.input) continue;
    if (!made.empty() && !self.is_set("alternative")) {
      self.fail("it has no input; connect one, or set alternative = true to start another tree");
    }
    made.push_back(tree_maker(stages_).tree_of(&self, type));
  }
  return made;
}

}  // namespace warppack
