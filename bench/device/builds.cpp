#include "bench/device/builds.hpp"

#include <fstream>

#include "bench/device/mathdx.hpp"

namespace warppack::bench {
namespace {

constexpr codegen::header kernel_headers[] = {
#include "bench_kernels.inc"
};

constexpr u32 registers_per_multiprocessor = 64 << 10;

void describe(codegen::descriptor& one, const recipe& wanted, u32 sm) {
  one.set_algorithm(wanted.codec).set_direction(wanted.way).set_type(wanted.type).set_sm(sm);
  one.set_max_chunk_bytes(device_chunk_bytes).set_symbol(generated_symbol);
  one.set_signature(codegen::signature::trusting);  // One kernel calls this and nvCOMPDx's.
  one.set_execution(wanted.is_warp() ? codegen::execution::warp : codegen::execution::block);
  if (!wanted.is_warp()) one.set_block_dimensions({wanted.threads, 1, 1});
}

std::string call_of(const recipe& wanted, const codegen::descriptor& own) {
  const std::string type = concat("dtype::", to_string(wanted.type));
  switch (wanted.form) {
    case kernel_form::header: return concat("call_header<", own.codec_type(), ">(job, own)");
    case kernel_form::fused_sum:
      return concat("decode_and_sum<", own.codec_type(), ", ", type, ">(job, own)");
    case kernel_form::plain_sum: return concat("sum_decoded<", type, ">(job)");
    case kernel_form::comparison: return "count_differences(job)";
    default: return concat("call_generated<", generated_symbol, ">(job, own)");
  }
}

/// The shared scratch is `SHARED_BYTES`, which for a peer is not known yet.
std::string source_of(const recipe& wanted, const codegen::descriptor& own) {
  const u32 threads = wanted.threads * wanted.chunks_per_block();
  const std::string min_blocks =
      wanted.registers == 0
          ? ""
          : concat(", ", registers_per_multiprocessor / wanted.registers / threads);
  return concat(
      "#include \"bench/device/kernels.cuh\"\n"
      "using namespace warppack;\nusing namespace warppack::bench;\n"
      "extern \"C\" __device__ void ",
      generated_symbol,
      "(void*, void*, size_t*, size_t*, u8*, u8*);\n"
      "extern \"C\" __global__ __launch_bounds__(",
      threads, min_blocks, ") void ", timed_symbol,
      "(device_job job) {\n"
      "  const assignment own = assign<",
      wanted.chunks_per_block(),
      ", SHARED_BYTES>();\n"
      "  if (own.chunk < job.count) ",
      call_of(wanted, own), ";\n}\n");
}

generated_function function_for(const recipe& wanted, const codegen::descriptor& own) {
  if (wanted.form > kernel_form::fused_sum) return {};
  const bool keeps_history =
      wanted.form == kernel_form::fused_sum && wanted.codec == codegen::algorithm::lz4;
  generated_function made{
      {own.shared_bytes(),
       keeps_history ? device_chunk_bytes : own.global_bytes(),
       wanted.way == codegen::direction::compress ? own.max_compressed_bytes() : 0,
       {}},
      {}};
  if (wanted.form == kernel_form::generated) {
    const auto fatbin = codegen::universal_fatbin();
    made.parts = {own.generate(), {fatbin.begin(), fatbin.end()}};
  }
  return made;
}

std::size_t fingerprint(std::string text) {
  for (const auto list :
       {codegen::device_headers(), std::span<const codegen::header>(kernel_headers)}) {
    for (const codegen::header& one : list) text += one.text;
  }
  return std::hash<std::string>{}(text);
}

std::optional<built_kernel> read_kernel(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::file_size(path) <= sizeof(kernel_needs)) return std::nullopt;
  built_kernel kernel{{}, codegen::image(std::filesystem::file_size(path) - sizeof(kernel_needs))};
  file.read(reinterpret_cast<char*>(&kernel.needs), sizeof kernel.needs);
  file.read(reinterpret_cast<char*>(kernel.cubin.data()), std::ssize(kernel.cubin));
  if (!file) throw error(error_kind::io, "cannot read ", path.string());
  return kernel;
}

void write_kernel(const std::filesystem::path& path, const built_kernel& kernel) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&kernel.needs), sizeof kernel.needs);
  file.write(reinterpret_cast<const char*>(kernel.cubin.data()), std::ssize(kernel.cubin));
  if (!file.flush()) throw error(error_kind::io, "cannot write ", path.string());
}

}  // namespace

built_kernel kernel_builder::build(const recipe& wanted) const {
  codegen::descriptor own;
  describe(own, wanted, sm);
  const bool is_peer = wanted.form == kernel_form::mathdx;
  const std::string source = source_of(wanted, own);
  const std::string function = wanted.form > kernel_form::fused_sum ? "" : own.source();
  const std::filesystem::path kept =
      cache / concat("kernel-",
                     fingerprint(concat(sm, source, function, is_peer ? mathdx.filename() : "")));
  if (const auto kernel = cache.empty() ? std::nullopt : read_kernel(kept)) return *kernel;

  auto [needs, parts] =
      is_peer ? generate_with_mathdx(mathdx, wanted, sm) : function_for(wanted, own);
  const std::string options[] = {concat("-DSHARED_BYTES=", needs.shared_bytes)};
  built_kernel kernel{needs, {}};
  if (parts.empty()) {
    kernel.cubin = codegen::compile_to_cubin(source, sm, options, kernel_headers);
  } else {
    parts.push_back(codegen::compile(source, sm, options, kernel_headers));
    kernel.cubin = codegen::link(parts, sm);
  }
  if (!cache.empty()) write_kernel(kept, kernel);
  return kernel;
}

}  // namespace warppack::bench
