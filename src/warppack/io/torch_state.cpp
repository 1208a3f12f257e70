#include "warppack/io/torch_state.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "warppack/io/model_file.hpp"

namespace warppack::io {
namespace {

/// A small pickle can reach its shared values on more paths than could ever be walked.
class walk_budget {
 public:
  explicit walk_budget(u64 units) : left_(units) {}

  void spend(u64 units) {
    if (units > left_) throw error(error_kind::bad_data, "its pickled state is too large");
    left_ -= units;
  }

 private:
  u64 left_;
};

class state_walker {
 public:
  std::vector<torch_tensor> walk(const pickled& state, const std::string& prefix) && {
    visit(state, prefix, 0);
    return std::move(tensors_);
  }

 private:
  using kind = pickled::kind;

  static bool may_hold_tensors(const pickled& value) {
    return value.what == kind::sequence || value.what == kind::dict || value.what == kind::call ||
           value.what == kind::persistent;
  }

  void visit(const pickled& value, const std::string& name, u32 depth) {
    if (depth > max_container_items || name.size() > max_name_bytes / 2) {
      throw error(error_kind::bad_data, "its pickled state is too deep, or has too long a key");
    }
    if (auto tensor = torch_tensor::of(value)) return add(std::move(*tensor), name);
    if (!passed_over_.insert(&value).second) return;
    const std::size_t before = tensors_.size();
    visit_contents(value, name, depth + 1);
    if (tensors_.size() != before) passed_over_.erase(&value);
  }

  void add(torch_tensor tensor, const std::string& name) {
    tensor.view.info.name = name.empty() ? "data" : name;
    count_.spend(1);
    kept_bytes_.spend(name.size() + tensor.storage_key.size() + tensor.view.refusal.size() +
                      2 * sizeof(u64) * tensor.view.strides.size());
    tensors_.push_back(std::move(tensor));
  }

  void visit_contents(const pickled& value, const std::string& name, u32 depth) {
    steps_.spend(1 + value.items.size() + value.entries.size());
    for (std::size_t i = 0; i < value.items.size(); ++i) {
      if (may_hold_tensors(*value.items[i])) visit(*value.items[i], joined(name, concat(i)), depth);
    }
    for (std::size_t i = 0; i < value.entries.size(); ++i) visit_entry(value, i, name, depth);
    if (value.what != kind::call) return;
    if (is_dict_of_pairs(value)) return visit_pairs(value.arguments->item(0), name, depth);
    visit(*value.arguments, name, depth);
    if (value.state == nullptr) return;
    steps_.spend(value.state->entries.size());
    if (value.state->find("_modules") == nullptr) return visit(*value.state, name, depth);
    visit_module(*value.state, name, depth);
  }

  void visit_entry(const pickled& dict, std::size_t index, const std::string& name, u32 depth) {
    const auto [key, value] = dict.entries[index];
    if (may_hold_tensors(*value)) visit(*value, joined(name, spelled(*key, index)), depth);
  }

  /// Python 2 pickled an OrderedDict as a call on a list of pairs.
  static bool is_dict_of_pairs(const pickled& call) {
    return call.callee->text == "collections.OrderedDict" && call.arguments->items.size() == 1;
  }

  void visit_pairs(const pickled& pairs, const std::string& name, u32 depth) {
    steps_.spend(pairs.items.size());
    for (std::size_t i = 0; i < pairs.items.size(); ++i) {
      const pickled& pair = pairs.item(i);
      visit(pair.item(1), joined(name, spelled(pair.item(0), i)), depth);
    }
  }

  void visit_module(const pickled& attributes, const std::string& name, u32 depth) {
    if (const pickled* const parameters = attributes.find("_parameters")) {
      visit(*parameters, name, depth);
    }
    if (const pickled* const buffers = attributes.find("_buffers")) {
      const pickled* const transient = attributes.find("_non_persistent_buffers_set");
      if (transient == nullptr) visit(*buffers, name, depth);
      for (std::size_t i = 0; transient != nullptr && i < buffers->entries.size(); ++i) {
        if (!set_has(*transient, *buffers->entries[i].key)) visit_entry(*buffers, i, name, depth);
      }
    }
    visit(*attributes.find("_modules"), name, depth);
  }

  /// Before protocol 4, a set is a call on a list.
  bool set_has(const pickled& set, const pickled& text) {
    const bool is_call = set.what == kind::call && !set.arguments->items.empty();
    const auto& members = (is_call ? set.arguments->item(0) : set).items;
    steps_.spend((1 + members.size()) * (1 + text.text.size() / 64));
    return std::ranges::any_of(members, [&](const pickled* own) { return own->text == text.text; });
  }

  /// A key that is no text or integer goes by its place.
  static std::string spelled(const pickled& key, std::size_t index) {
    if (key.what == kind::text) return key.text;
    return key.what == kind::integer ? concat(key.number) : concat(index);
  }

  std::string joined(const std::string& name, const std::string& key) {
    steps_.spend(1 + (name.size() + key.size()) / 64);
    return name.empty() ? key : name + '.' + key;
  }

  std::vector<torch_tensor> tensors_;
  /// Those that are being visited, which ends cycles, and those that are known to hold no tensor.
  std::unordered_set<const pickled*> passed_over_;
  walk_budget steps_{1 << 25};
  walk_budget count_{max_model_tensors};
  walk_budget kept_bytes_{max_container_header_bytes};
};

nlohmann::json metadata_as_json(const pickled& value, u32 depth, walk_budget& bytes) {
  bytes.spend(sizeof(nlohmann::json) + value.text.size());
  if (value.what == pickled::kind::boolean) return value.number != 0;
  if (value.what == pickled::kind::integer) return value.number;
  if (value.what == pickled::kind::text) return value.text;
  if ((value.what != pickled::kind::dict && value.what != pickled::kind::call) || depth > 8) {
    return nullptr;
  }
  nlohmann::json object = nlohmann::json::object();
  for (const auto& [key, own] : value.entries) {
    bytes.spend(sizeof(std::string) + key->text.size());
    object[key->text] = metadata_as_json(*own, depth + 1, bytes);
  }
  return object;
}

}  // namespace

std::vector<torch_tensor> tensors_in_state(const pickled& state, const std::string& prefix) {
  return state_walker().walk(state, prefix);
}

std::string module_metadata_of(const pickled& state) {
  const pickled* const metadata = state.state == nullptr ? nullptr : state.state->find("_metadata");
  if (metadata == nullptr) return "";
  walk_budget bytes(max_container_header_bytes);
  const nlohmann::json modules = metadata_as_json(*metadata, 0, bytes);
  const auto is_object = [](const nlohmann::json& own) { return own.is_object(); };
  if (!modules.is_object() || !std::all_of(modules.begin(), modules.end(), is_object)) return "";
  return modules.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace warppack::io
