#include "cli/safetensors_output.hpp"

#include <map>

#include "cli/bases.hpp"
#include "cli/container_headers.hpp"
#include "cli/foreign_files.hpp"
#include "cli/named_output.hpp"
#include "cli/tensor_list.hpp"
#include "warppack/io/view_reader.hpp"

namespace warppack::cli {
namespace {

/// Even if it was compressed as raw values.
bool holds_safetensors_file(const io::array_file& file, executor& on) {
  constexpr u64 enough_bytes = 1 << 20;
  const auto arrays = file.catalog().arrays();
  if (arrays.empty()) return false;
  const io::array_info& first = arrays[0]->info;
  const u64 words = lesser(*first.bytes(), enough_bytes) / size_of(first.type);
  const io::tensor_view start{{.name = first.name, .type = first.type, .extents = shape{words}},
                              {1}};
  bool found = false;
  io::read_view(file, *arrays[0], start, on, [&](std::span<const std::byte> bytes) {
    found = starts_as(".safetensors", bytes);
  });
  return found;
}

/// Readers map the file, and need each tensor aligned to its elements. So the widest go first.
std::vector<listed_tensor> in_aligned_order(const std::vector<listed_tensor>& tensors) {
  std::multimap<std::pair<int, std::optional<std::size_t>>, const listed_tensor*> by_width;
  for (const listed_tensor& own : tensors) {
    const int width =
        static_cast<int>(size_of(own.view.info.type)) * (own.view.is_complex() ? 2 : 1);
    by_width.emplace(std::pair(-width, own.shard), &own);
  }
  std::vector<listed_tensor> ordered;
  ordered.reserve(tensors.size());
  for (const auto& [key, own] : by_width) ordered.push_back(*own);
  return ordered;
}

}  // namespace

std::optional<conversion> convert_to_safetensors(const options& given, io::input_file& input,
                                                 io::output_file& output, device& chosen,
                                                 progress& shown) {
  const bool is_asked_for =
      promised_format(output.name()) == ".safetensors" && (given.name || !given.output.empty());
  if (!is_asked_for || given.region || given.salvage || !input.size()) return std::nullopt;
  if (foreign_kind(input)) return std::nullopt;
  input.seek(0);  // A standard input that is opened again starts where it stands.
  const auto base = open_base(given);
  io::array_file file(given.input);
  if (base) file.set_base(base->finder());
  if (!given.name && holds_safetensors_file(file, chosen.on())) return std::nullopt;

  tensor_list list(given, file);
  const std::vector<listed_tensor> tensors = in_aligned_order(list.tensors());
  std::vector<io::array_info> arrays;
  arrays.reserve(tensors.size());
  for (const listed_tensor& own : tensors) arrays.push_back(own.view.info);
  const std::string header = safetensors_header(
      arrays, given.name ? std::vector<std::string>{} : file.catalog().metadata(file.records()));
  output.write(std::as_bytes(std::span(header)));
  for (const listed_tensor& own : tensors) {
    list.read(own, chosen.on(), [&](std::span<const std::byte> values) {
      output.write(values);
      shown.advance_to(lesser(list.bytes_read(), *input.size()));
    });
  }
  return conversion{list.bytes_read(), list.is_model()};
}

}  // namespace warppack::cli
