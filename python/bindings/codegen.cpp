// The module `warppack._codegen`. It stands apart so that nothing else loads NVRTC and nvJitLink.
#include <nanobind/stl/array.h>

#include "bindings.hpp"
#include "warppack/codegen/descriptor.hpp"

namespace warppack::python {
namespace {

template <class Call>
nb::bytes made_without_gil(const Call& make) {
  codegen::image made;
  {
    const nb::gil_scoped_release released;
    made = make();
  }
  return nb::bytes(made.data(), made.size());
}

void describe_function(codegen::descriptor& self, bool is_ans, bool compresses,
                       const std::string& type, u64 sm, std::optional<u64> max_chunk_bytes,
                       std::optional<codegen::block_dimensions> block,
                       std::optional<std::string> symbol, bool is_checked) {
  using namespace codegen;
  self.set_algorithm(is_ans ? algorithm::ans : algorithm::lz4)
      .set_direction(compresses ? direction::compress : direction::decompress)
      .set_type(parse_dtype(type))
      .set_sm(sm)
      .set_execution(block ? execution::block : execution::warp)
      .set_signature(is_checked ? signature::checked : signature::trusting);
  if (max_chunk_bytes) self.set_max_chunk_bytes(*max_chunk_bytes);
  if (block) self.set_block_dimensions(*block);
  if (symbol) self.set_symbol(*std::move(symbol));
}

nb::bytes compile_source(const std::string& source, u32 sm,
                         const std::vector<std::string>& options) {
  return made_without_gil([&] { return codegen::compile(source, sm, options); });
}

nb::bytes link_parts(const std::vector<nb::bytes>& parts, u32 sm) {
  std::vector<codegen::image> images;
  for (const nb::bytes& part : parts) {
    const auto* const start = static_cast<const std::byte*>(part.data());
    images.emplace_back(start, start + part.size());
  }
  images.emplace_back(codegen::universal_fatbin().begin(), codegen::universal_fatbin().end());
  return made_without_gil([&] { return codegen::link(images, sm); });
}

}  // namespace
}  // namespace warppack::python

NB_MODULE(_codegen, module) {  // NOLINT
  using namespace warppack::python;
  using function = warppack::codegen::descriptor;
  nb::register_exception_translator(translate);
  nb::class_<function>(module, "Function")
      .def(nb::init())
      .def("describe", describe_function, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def_prop_ro("symbol", &function::symbol)
      .def_prop_ro("source", &function::source)
      .def_prop_ro("shared_bytes", &function::shared_bytes)
      .def_prop_ro("global_bytes", &function::global_bytes)
      .def_prop_ro("shared_alignment", &function::shared_alignment)
      .def_prop_ro("global_alignment", &function::global_alignment)
      .def_prop_ro("input_alignment", &function::input_alignment)
      .def_prop_ro("output_alignment", &function::output_alignment)
      .def_prop_ro("max_compressed_bytes", &function::max_compressed_bytes);
  module.def("compile", compile_source);
  module.def("link", link_parts);
}
