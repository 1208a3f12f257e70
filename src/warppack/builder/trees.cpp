// From a builder's stages to trees of codecs, with the dtype of every stream checked on the way.
#include <algorithm>

#include "warppack/builder/fitting.hpp"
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

/// Each of `chain` feeds the next from its first port.
pipeline linked(std::vector<pipeline> chain) {
  for (std::size_t i = chain.size() - 1; i > 0; --i) {
    chain[i - 1].connect(chain[i - 1].codec().ports.front(), std::move(chain[i]));
  }
  return std::move(chain.front());
}

/// It follows the ports that carry data, and so never reaches a stage that only empty ones feed.
class tree_maker {
 public:
  using stage = pipeline_builder::stage;
  using stream = fitting::stream;
  using job = stage_type::job;

  tree_maker(std::span<const stage> stages, bound_kind bound) : stages_(stages), bound_(bound) {}

  /// No stage at all stores its input.
  pipeline tree_of(const stage* self, stream input) {
    if (self == nullptr) return linked(fitting::codecs_to_store(input));
    if (std::ranges::count(reached_, self) != 0) {
      self->fail(
          "more than one of its inputs holds data, and streams cannot be joined; keep "
          "one, and give each other its own stages or none");
    }
    reached_.push_back(self);
    input.is_fitted = input.is_fitted || self->type.is_foreign;
    input.is_untyped =
        input.is_untyped || self->type.does == job::merge || self->is_set("byte_transparent");
    check_declared_input(*self, input);

    const stage* const next = fed_by(*self, 0);
    if (self->type.does == job::merge) return tree_of(next, input);
    if (self->type.codec->name == "zigzag" && input.is_fitted) {
      // The bytes of floats have no signs to fold.
      if (is_float(input.type) && input.is_untyped) return tree_of(next, input);
      input.awaits_folding = input.has_signed_codes();
      if (input.awaits_folding) return tree_of(next, input);
    }

    const bool is_followed = next != nullptr || fed_by(*self, 1) != nullptr;
    std::vector<pipeline> chain = fitting::codecs_for(*self, input, bound_, is_followed);
    for (std::size_t i = 0; i + 1 < chain.size(); ++i) input = output_of(chain[i], input);
    pipeline& last = chain.back();
    check_accepted(*self, last.codec(), input.type);
    for (u32 port = 0; port < last.ports().size(); ++port) {
      const stream output = output_of(last, input, port);
      last.connect(last.codec().ports[port], port == 0 ? tree_of_result(*self, output)
                                                       : tree_of(fed_by(*self, port), output));
    }
    return linked(std::move(chain));
  }

 private:
  /// What comes of a stage's first port.
  pipeline tree_of_result(const stage& self, stream output) {
    std::vector<pipeline> chain;
    const bool predicts =
        self.type.does == job::quantize_and_predict || self.type.does == job::interpolate;
    if (predicts && output.holds == fitting::content::levels) {
      output = output_of(chain.emplace_back("lorenzo"), output);
    }
    output.awaits_folding = self.is_set("zigzag_codes");
    chain.push_back(tree_of(fed_by(self, 0), output));
    return linked(std::move(chain));
  }

  const stage* fed_by(const stage& source, u32 port) const {
    for (const stage& other : stages_) {
      for (const stage::source& input : other.inputs) {
        if (&stages_[static_cast<u32>(input.from)] == &source && input.port.number == port)
          return &other;
      }
    }
    return nullptr;
  }

  /// Streams between stages have the width that loses nothing, whatever a file expects of them.
  static void check_declared_input(const stage& self, const stream& input) {
    const std::optional<dtype> declared = declared_input(self);
    if (!declared || input.is_untyped) return;
    const dtype type =
        input.awaits_folding ? output_of(pipeline("zigzag"), input).type : input.type;
    if (self.inputs.empty() ? *declared != type : is_float(*declared) != is_float(type)) {
      self.fail(concat("its input is ", to_string(type), ", not ", to_string(*declared)));
    }
  }

  static void check_accepted(const stage& self, const codecs::codec& codec, dtype input) {
    if (codec.accepts(input)) return;
    std::vector<std::string_view> accepted;
    for (u32 id = 0; id < dtype_count; ++id) {
      const auto type = static_cast<dtype>(id);
      if (codec.accepts(type)) accepted.push_back(to_string(type));
    }
    self.fail(concat(self.type.name, " takes ", join(accepted, " "), ", not ", to_string(input)));
  }

  std::span<const stage> stages_;
  bound_kind bound_;
  std::vector<const stage*> reached_;
};

}  // namespace

std::optional<dtype> pipeline_builder::type() const {
  if (array.type) return array.type;
  for (const stage& self : stages_) {
    if (const auto declared = declared_input(self); declared && self.inputs.empty())
      return declared;
  }
  return std::nullopt;
}

std::vector<pipeline> pipeline_builder::trees(dtype type, std::optional<bound_kind> kind) const {
  if (stages_.empty()) throw error(error_kind::usage, "the pipeline has no stage");
  tree_maker maker(stages_, kind ? *kind : bound().kind);
  std::vector<pipeline> made;
  for (const stage& self : stages_) {
    if (!self.inputs.empty()) {
      if (self.is_set("alternative")) self.fail("an alternative has no input");
      continue;
    }
    if (!made.empty() && !self.is_set("alternative")) {
      self.fail("it has no input; connect one, or set alternative = true to start another tree");
    }
    made.push_back(maker.tree_of(&self, {type}));
  }
  return made;
}

}  // namespace warppack
