#include "device/harness.hpp"
#include "warppack/codegen/descriptor.hpp"
#include "warppack/codegen/loaded_cubin.hpp"

namespace warppack::test {
namespace {

using codegen::algorithm;
using codegen::direction;
using codegen::execution;
using codegen::signature;
using testing::HasSubstr;

constexpr u32 max_chunk_bytes = 150'000;

struct callers {
  const char* name;
  block_shape threads;
  signature form;
  void (*set)(codegen::descriptor&);
};

constexpr callers all_callers[] = {
    {"warp",
     {64, 1, 1},
     signature::trusting,
     [](codegen::descriptor& one) { one.set_execution(execution::warp); }},
    {"block_dimensions",
     {8, 4, 4},
     signature::trusting,
     [](codegen::descriptor& one) {
       one.set_execution(execution::block).set_block_dimensions({8, 4, 4});
     }},
    {"partial_warp",
     {80, 1, 1},
     signature::trusting,
     [](codegen::descriptor& one) {
       one.set_execution(execution::block).set_block_warps({2, false});
     }},
    {"block_warps_checked",
     {256, 1, 1},
     signature::checked,
     [](codegen::descriptor& one) { one.set_execution(execution::block).set_block_warps({8}); }},
};

const std::vector<batch::chunk_options> all_codecs = [] {
  std::vector<batch::chunk_options> codecs;
  for (const algorithm chosen : {algorithm::lz4, algorithm::ans}) {
    for (const dtype type : all_dtypes()) {
      if (device::takes(chosen, type)) codecs.push_back({.codec = chosen, .type = type});
    }
  }
  return codecs;
}();

void describe(codegen::descriptor& one, batch::chunk_options codec, direction way,
              const callers& by, u32 sm) {
  one.set_algorithm(codec.codec).set_type(codec.type).set_direction(way).set_sm(sm);
  one.set_signature(by.form);
  if (way == direction::compress) one.set_max_chunk_bytes(max_chunk_bytes);
  by.set(one);
}

std::string declaration(const codegen::descriptor& one, signature form) {
  return form == signature::checked
             ? concat("extern \"C\" __device__ int ", one.symbol(),
                      "(const void*, void*, size_t, size_t, size_t*, unsigned char*, unsigned "
                      "char*);\n")
             : concat("extern \"C\" __device__ void ", one.symbol(),
                      "(void*, void*, size_t*, size_t*, unsigned char*, unsigned char*);\n");
}

class generated : public testing::TestWithParam<std::tuple<batch::chunk_options, callers>> {};

INSTANTIATE_TEST_SUITE_P(
    , generated, testing::Combine(testing::ValuesIn(all_codecs), testing::ValuesIn(all_callers)),
    [](const auto& instance) {
      const batch::chunk_options& codec = std::get<0>(instance.param);
      return concat(codec.codec == algorithm::lz4 ? "lz4_" : "ans_", to_string(codec.type), '_',
                    std::get<1>(instance.param).name);
    });

TEST_P(generated, functions_round_trip_on_a_gpu) {
  const batch::chunk_options& codec = std::get<0>(GetParam());
  const callers& by = std::get<1>(GetParam());
  codegen::descriptor pack;
  codegen::descriptor unpack;
  describe(pack, codec, direction::compress, by, 750);
  describe(unpack, codec, direction::decompress, by, 750);
  const std::vector<bytes> functions{pack.generate(), unpack.generate()};
  if (const auto why = cuda::why_unavailable()) GTEST_SKIP() << "generated, but no GPU: " << *why;

  const bool is_block = by.threads != all_callers[0].threads;
  const auto kernel_of = [&](const codegen::descriptor& one) {
    const std::string coder = concat(
        by.form == signature::checked ? "test::checked<" : "test::trusting<", one.symbol(), '>');
    return chunk_kernel{link_for_gpu(declaration(one, by.form), coder, is_block, functions),
                        one.shared_bytes()};
  };
  const auto target = make_gpu_backend(false);
  const kernel_pair kernels{*target,    codec,           max_chunk_bytes,  is_block,
                            by.threads, kernel_of(pack), kernel_of(unpack)};
  kernels.expect_round_trips(route::direct,
                             {max_chunk_bytes, 65'536, 70'001, 100'000, 4109, 65'537, 0, 1, 13});
  kernels.expect_round_trips(route::through_shared, {5000, 4097, 190, 0});
  kernels.expect_the_cpus_verdict_on_damage();
  if (by.form == signature::checked) kernels.expect_small_outputs_refused();
}

bool has_text(const codegen::image& cubin, std::string_view text) {
  return !std::ranges::search(cubin, std::as_bytes(std::span(text))).empty();
}

TEST(linking, joins_several_functions_and_the_fatbin) {
  const bytes fatbin(codegen::universal_fatbin().begin(), codegen::universal_fatbin().end());
  std::vector<bytes> parts;
  std::string declarations;
  std::string calls;
  for (const algorithm chosen : {algorithm::lz4, algorithm::ans}) {
    for (const direction way : {direction::compress, direction::decompress}) {
      codegen::descriptor one;
      describe(one, {.codec = chosen}, way, all_callers[3], 750);
      parts.insert(parts.end(), {one.generate(), fatbin});
      declarations += declaration(one, signature::checked);
      calls += concat("status += ", one.symbol(), "(from, to, *size, *size, size, scratch, 0);\n");
    }
  }
  const bytes kernel = codegen::compile(
      concat(declarations,
             "extern \"C\" __device__ const char* warppack_explain_chunk_status(int);\n"
             "extern \"C\" __global__ void four_calls(char* from, char* to, size_t* size) {\n"
             "extern __shared__ unsigned char scratch[];\nint status = 0;\n",
             calls, "printf(\"%s\", warppack_explain_chunk_status(status));\n}\n"),
      750);
  parts.push_back(kernel);
  const bytes cubin = codegen::link(parts, 900);
  EXPECT_TRUE(has_text(cubin, ".text.four_calls"));
  EXPECT_TRUE(has_text(cubin, "does not fit its output"));

  EXPECT_THAT([&] { codegen::link({&kernel, 1}, 900); },
              throws_error(error_kind::usage, "warppack_"));
  EXPECT_THAT([&] { codegen::link({}, 900); }, throws_error(error_kind::usage, "nothing to link"));
}

TEST(linking, fails_for_a_trusting_caller_unless_that_signature_was_chosen) {
  const auto link = [](std::optional<signature> form, const std::string& declared,
                       const char* call) {
    codegen::descriptor one;
    one.set_algorithm(algorithm::lz4).set_direction(direction::decompress).set_type(dtype::u8);
    one.set_sm(750).set_execution(execution::warp).set_symbol("unpack");
    if (form) one.set_signature(*form);
    const bytes parts[] = {
        one.generate(),
        codegen::compile(concat("using byte = unsigned char;\nextern \"C\" __device__ ", declared,
                                ";\n__global__ void run(byte* from, byte* to, size_t* size) {\n"
                                "extern __shared__ byte scratch[];\n",
                                call, ";\n}\n"),
                         750)};
    codegen::link(parts, 750);
  };
  const char* const trusting = "void unpack(void*, void*, size_t*, size_t*, byte*, byte*)";
  const char* const trusting_call = "unpack(from, to, size, size, scratch, 0)";
  const std::string checked = "(const void*, void*, size_t, size_t, size_t*, byte*, byte*)";
  EXPECT_THAT([&] { link({}, trusting, trusting_call); },
              throws_error(error_kind::usage, "unpack"));
  EXPECT_NO_THROW(link(signature::trusting, trusting, trusting_call));
  EXPECT_NO_THROW(
      link({}, "int unpack_checked" + checked, "unpack_checked(from, to, 9, 9, size, scratch, 0)"));
  EXPECT_NO_THROW(
      link(signature::checked, "int unpack" + checked, "unpack(from, to, 9, 9, size, scratch, 0)"));
}

std::string compile_log(const std::string& body) {
  try {
    codegen::compile(
        "#include <warppack/device/codec.cuh>\n"
        "using namespace warppack;\nusing namespace warppack::device;\n" +
            body,
        750);
  } catch (const codegen::compilation_error& failure) {
    return failure.what();
  }
  return "";
}

TEST(header_under_nvrtc, has_the_descriptors_traits) {
  std::string assertions;
  for (const batch::chunk_options& codec : all_codecs) {
    for (const callers& by : all_callers) {
      for (const direction way : {direction::compress, direction::decompress}) {
        codegen::descriptor one;
        describe(one, codec, way, by, 750);
        const auto expect = [&](const char* trait, u32 value) {
          assertions +=
              concat("static_assert(", one.codec_type(), "::", trait, " == ", value, ");\n");
        };
        expect("shared_bytes", one.shared_bytes());
        expect("shared_alignment", one.shared_alignment());
        expect("global_bytes", one.global_bytes());
        expect("global_alignment", one.global_alignment());
        expect("input_alignment", one.input_alignment());
        expect("output_alignment", one.output_alignment());
        if (way == direction::compress) expect("max_output_bytes", one.max_compressed_bytes());
      }
    }
  }
  EXPECT_EQ(compile_log(assertions), "");
}

TEST(header_under_nvrtc, explains_an_unsupported_choice) {
  const std::pair<const char*, const char*> refusals[] = {
      {"algorithm::lz4, dtype::f16, 4096, warp", "LZ4 takes u8, u16 or u32"},
      {"algorithm::ans, dtype::u32, 4096, warp", "ANS takes u8 or a float type"},
      {"algorithm::ans, dtype::u8, (16 << 20) + 1, warp", "1 byte to 16 MiB"},
      {"algorithm::lz4, dtype::u8, 0, warp", "1 byte to 16 MiB"},
      {"algorithm::lz4, dtype::u8, 4096, block<31>", "at least 32 threads"},
      {"algorithm::lz4, dtype::u8, 4096, block<64, 32>", "at most 1024 threads"},
      {"algorithm::ans, dtype::u8, 4096, block_warps<0>", "1 to 32 warps"},
      {"algorithm::ans, dtype::u8, 4096, int", "the execution is warp"}};
  for (const auto& [arguments, reason] : refusals) {
    EXPECT_THAT(
        compile_log(concat("compressor<", arguments, ">::shared_storage* storage;")),
        testing::ContainsRegex(concat("static assertion failed with \"warppack: [^\"]*", reason)));
  }
  EXPECT_THAT(
      compile_log("__global__ void misuse() {\n"
                  "compressor<algorithm::lz4, dtype::u8, 64, warp>::decompressed_size(0, 0, {});}"),
      HasSubstr("only a decompressor"));
}

TEST(header_under_nvrtc, compiles_the_tests_kernel) {
  static constexpr codegen::header headers[] = {
#include "test_kernel.inc"
  };
  const auto source = [](const char* chosen) {
    return concat(
        "#include \"device/kernel.cuh\"\nusing namespace warppack;\n"
        "using unpack = device::decompressor<device::algorithm::",
        chosen,
        ", dtype::u8, 99999, device::block<300>>;\n"
        "__global__ void kernel(test::kernel_job job) {\n"
        "  test::code_chunks<test::decompressing<unpack, u32>, true>(job);\n}\n");
  };
  EXPECT_NO_THROW(codegen::compile(source("lz4"), 750, {}, headers));
  EXPECT_TRUE(
      has_text(codegen::compile_to_cubin(source("ans"), 750, {}, headers), ".text._Z6kernel"));
}

}  // namespace
}  // namespace warppack::test
