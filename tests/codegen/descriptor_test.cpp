// The descriptor's rules, through libmathdx's names, which reach it by way of the C calls.
#include <future>

#include "support/data.hpp"
#include "warppack/batch/chunks.hpp"
#include "warppack/compat/nvcompdx.h"

namespace warppack::test {
namespace {

using numbers = std::vector<long long>;
using testing::ElementsAre;
using testing::HasSubstr;

/// The message of a call that was refused.
std::string refusal(commondxStatusType status,
                    commondxStatusType expected = COMMONDX_INVALID_VALUE) {
  std::size_t size = 0;
  if (status != expected || commondxGetLastErrorStrSize(&size) != COMMONDX_SUCCESS) {
    return commondxStatusToStr(status);
  }
  std::string message(size, ' ');
  commondxStatusType recorded = COMMONDX_SUCCESS;
  commondxGetLastErrorStr(&recorded, size, message.data());
  return recorded == expected ? message : "another status was recorded";
}

struct setting {
  nvcompdxOperatorType which;
  numbers values;
};

const std::vector<setting> warp_compressor{
    {NVCOMPDX_OPERATOR_ALGORITHM, {NVCOMPDX_ALGORITHM_LZ4}},
    {NVCOMPDX_OPERATOR_DIRECTION, {NVCOMPDX_DIRECTION_COMPRESS}},
    {NVCOMPDX_OPERATOR_DATATYPE, {COMMONDX_R_8UI}},
    {NVCOMPDX_OPERATOR_SM, {800}},
    {NVCOMPDX_OPERATOR_EXECUTION, {COMMONDX_EXECUTION_WARP}},
    {NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE, {5000}}};
const setting by_block{NVCOMPDX_OPERATOR_EXECUTION, {COMMONDX_EXECUTION_BLOCK}};
const setting decompress{NVCOMPDX_OPERATOR_DIRECTION, {NVCOMPDX_DIRECTION_DECOMPRESS}};

struct owned_descriptor {
  nvcompdxDescriptor handle = 0;

  explicit owned_descriptor(const std::vector<setting>& changes = {},
                            const std::vector<setting>& base = warp_compressor) {
    EXPECT_EQ(nvcompdxCreateDescriptor(&handle), COMMONDX_SUCCESS);
    for (const auto& settings : {base, changes}) {
      for (const setting& one : settings) EXPECT_EQ(set(one), COMMONDX_SUCCESS);
    }
  }
  owned_descriptor(const owned_descriptor&) = delete;
  ~owned_descriptor() { nvcompdxDestroyDescriptor(handle); }

  commondxStatusType set(const setting& one) const {
    return nvcompdxSetOperatorInt64s(handle, one.which, one.values.size(), one.values.data());
  }
  numbers get(nvcompdxTraitType trait, std::size_t count = 1) const {
    numbers values(count, -1);
    EXPECT_EQ(nvcompdxGetTraitInt64s(handle, trait, count, values.data()), COMMONDX_SUCCESS);
    return values;
  }
  std::string refused(nvcompdxTraitType trait = NVCOMPDX_TRAIT_SHMEM_SIZE_GROUP,
                      std::size_t count = 1) const {
    numbers values(count);
    return refusal(nvcompdxGetTraitInt64s(handle, trait, count, values.data()));
  }
  std::string symbol() const {
    std::size_t size = 1;
    EXPECT_EQ(nvcompdxGetTraitStrSize(handle, NVCOMPDX_TRAIT_SYMBOL_NAME, &size), COMMONDX_SUCCESS);
    std::string name(size, ' ');
    nvcompdxGetTraitStr(handle, NVCOMPDX_TRAIT_SYMBOL_NAME, size, name.data());
    EXPECT_EQ(name.back(), '\0');
    return name.substr(0, size - 1);
  }
  bytes lto_ir() const {
    std::size_t size = 0;
    EXPECT_EQ(nvcompdxGetLTOIRSize(handle, &size), COMMONDX_SUCCESS);
    bytes code(size);
    EXPECT_EQ(nvcompdxGetLTOIR(handle, size, code.data()), COMMONDX_SUCCESS);
    return code;
  }
};

TEST(descriptors, name_the_operator_that_is_missing) {
  const char* names[] = {"algorithm", "direction", "data type", "SM", "execution", "chunk size"};
  for (std::size_t missing = 0; missing < warp_compressor.size(); ++missing) {
    auto settings = warp_compressor;
    settings.erase(settings.begin() + static_cast<int>(missing));
    const owned_descriptor one({}, settings);
    EXPECT_THAT(one.refused(), HasSubstr(names[missing]));
    // Only a query that succeeds locks.
    EXPECT_EQ(one.set(warp_compressor[missing]), COMMONDX_SUCCESS);
    EXPECT_GT(one.get(NVCOMPDX_TRAIT_SHMEM_SIZE_GROUP)[0], 0);
    EXPECT_THAT(refusal(one.set(decompress)), HasSubstr("locked"));
  }
}

TEST(descriptors, give_sizes_and_alignments) {
  const owned_descriptor floats({{NVCOMPDX_OPERATOR_ALGORITHM, {NVCOMPDX_ALGORITHM_ANS}},
                                 {NVCOMPDX_OPERATOR_DATATYPE, {COMMONDX_R_16F}}});
  EXPECT_THAT(floats.get(NVCOMPDX_TRAIT_MAX_COMP_CHUNK_SIZE),
              ElementsAre(batch::max_compressed_size(batch::chunk_codec::ans, 5000, dtype::f16)));
  EXPECT_THAT(floats.get(NVCOMPDX_TRAIT_TMP_SIZE_GROUP), ElementsAre(0));
  for (const auto trait : {NVCOMPDX_TRAIT_SHMEM_ALIGNMENT, NVCOMPDX_TRAIT_TMP_ALIGNMENT,
                           NVCOMPDX_TRAIT_INPUT_ALIGNMENT, NVCOMPDX_TRAIT_OUTPUT_ALIGNMENT}) {
    EXPECT_THAT(floats.get(trait), ElementsAre(16)) << nvcompdxTraitTypeToStr(trait);
  }
  const owned_descriptor unlimited({decompress},
                                   {warp_compressor.begin(), warp_compressor.end() - 1});
  EXPECT_THAT(unlimited.get(NVCOMPDX_TRAIT_INPUT_ALIGNMENT), ElementsAre(1));
  EXPECT_THAT(unlimited.refused(NVCOMPDX_TRAIT_MAX_COMP_CHUNK_SIZE),
              HasSubstr("only a compressor"));
}

TEST(descriptors, take_a_block_by_its_dimensions_or_its_warps) {
  const setting dimensions{NVCOMPDX_OPERATOR_BLOCK_DIM, {10, 5, 2}};
  const setting warps{NVCOMPDX_OPERATOR_BLOCK_WARP, {4, NVCOMPDX_BLOCK_WARP_COMPLETE}};
  EXPECT_THAT(owned_descriptor({by_block}).refused(), HasSubstr("dimensions or its warps"));
  EXPECT_THAT(owned_descriptor({dimensions}).refused(), HasSubstr("warp execution"));
  EXPECT_THAT(owned_descriptor().refused(NVCOMPDX_TRAIT_BLOCK_WARP, 2),
              HasSubstr("warp execution"));

  const owned_descriptor shaped({by_block, dimensions});
  EXPECT_THAT(refusal(shaped.set(warps)), HasSubstr("not both"));
  EXPECT_THAT(shaped.get(NVCOMPDX_TRAIT_BLOCK_DIM, 3), ElementsAre(10, 5, 2));
  EXPECT_THAT(shaped.get(NVCOMPDX_TRAIT_BLOCK_WARP, 2), ElementsAre(3, 0));

  const owned_descriptor counted({by_block, warps});
  EXPECT_THAT(refusal(counted.set(dimensions)), HasSubstr("not both"));
  EXPECT_THAT(counted.get(NVCOMPDX_TRAIT_BLOCK_WARP, 2), ElementsAre(4, 1));
  EXPECT_THAT(counted.refused(NVCOMPDX_TRAIT_BLOCK_DIM, 3), HasSubstr("not set"));
  EXPECT_NE(shaped.symbol(), counted.symbol());
}

TEST(descriptors, refuse_bad_values) {
  const std::pair<setting, const char*> refusals[] = {
      {{NVCOMPDX_OPERATOR_ALGORITHM, {256}}, "LZ4 or ANS"},
      {{NVCOMPDX_OPERATOR_DIRECTION, {-1}}, "compress or decompress"},
      {{NVCOMPDX_OPERATOR_DATATYPE, {16}}, "u8, u16, u32 or a float"},
      {{NVCOMPDX_OPERATOR_EXECUTION, {COMMONDX_EXECUTION_THREAD}}, "warp or block"},
      {{NVCOMPDX_OPERATOR_SM, {700}}, "one of 750"},
      {{NVCOMPDX_OPERATOR_SM, {800, 800}}, "1 value, not 2"},
      {{NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE, {0}}, "16 MiB"},
      {{NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE, {(16 << 20) + 1}}, "16 MiB"},
      {{NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE, {-5}}, "negative"},
      {{NVCOMPDX_OPERATOR_BLOCK_DIM, {128}}, "3 values"},
      {{NVCOMPDX_OPERATOR_BLOCK_DIM, {31, 1, 1}}, "32 to 1024"},
      {{NVCOMPDX_OPERATOR_BLOCK_DIM, {(1LL << 62) + 16, 4, 1}}, "32 to 1024"},
      {{NVCOMPDX_OPERATOR_BLOCK_WARP, {0, 1}}, "1 to 32 warps"},
      {{NVCOMPDX_OPERATOR_BLOCK_WARP, {4, 2}}, "0 or 1"}};
  const owned_descriptor one;
  for (const auto& [bad, reason] : refusals) EXPECT_THAT(refusal(one.set(bad)), HasSubstr(reason));
  EXPECT_THAT(refusal(nvcompdxSetOptionStr(one.handle, COMMONDX_OPTION_SYMBOL_NAME, "f();int g")),
              HasSubstr("not a C identifier"));
  EXPECT_THAT(refusal(nvcompdxSetOptionStr(one.handle, COMMONDX_OPTION_TARGET_SM, "f")),
              HasSubstr("only option"));
  EXPECT_THAT(refusal(nvcompdxCreateDescriptor(nullptr)), HasSubstr("null"));
  EXPECT_THAT(one.refused(NVCOMPDX_TRAIT_SYMBOL_NAME), HasSubstr("text"));
  EXPECT_THAT(one.refused(NVCOMPDX_TRAIT_SHMEM_SIZE_GROUP, 2), HasSubstr("1 value"));
  char small[4];
  EXPECT_THAT(refusal(nvcompdxGetTraitStr(one.handle, NVCOMPDX_TRAIT_SYMBOL_NAME, 4, small)),
              HasSubstr("room for 4"));
  EXPECT_THAT(owned_descriptor({{NVCOMPDX_OPERATOR_DATATYPE, {COMMONDX_R_16F}}}).refused(),
              HasSubstr("LZ4 takes u8, u16 or u32, not f16"));
}

TEST(descriptors, spell_out_their_symbol_unless_it_is_set) {
  EXPECT_EQ(owned_descriptor().symbol(), "warppack_lz4_compress_u8_5000_warp");
  const owned_descriptor checked;
  const long long form = WARPPACK_SIGNATURE_CHECKED;
  warppack_descriptor_set(checked.handle, WARPPACK_OPERATOR_SIGNATURE, 1, &form);
  EXPECT_THAT(checked.symbol(), testing::EndsWith("_checked"));
  const owned_descriptor named;
  nvcompdxSetOptionStr(named.handle, COMMONDX_OPTION_SYMBOL_NAME, "squeeze");
  EXPECT_EQ(named.symbol(), "squeeze");
}

TEST(descriptors, are_checked_by_default_under_warppacks_own_names) {
  warppack_descriptor handle = 0;
  ASSERT_EQ(warppack_descriptor_create(&handle), WARPPACK_CODEGEN_OK);
  for (const auto& [which, values] : warp_compressor) {
    nvcompdxSetOperatorInt64s(handle, which, values.size(), values.data());
  }
  char symbol[64] = "";
  warppack_descriptor_get_text(handle, WARPPACK_TRAIT_SYMBOL, symbol, sizeof symbol, nullptr);
  EXPECT_STREQ(symbol, "warppack_lz4_compress_u8_5000_warp_checked");
  warppack_descriptor_destroy(handle);
}

TEST(descriptors, have_the_types_that_they_are_given) {
  const std::pair<commondxValueType, const char*> types[] = {
      {COMMONDX_R_16UI, "_u16_"},       {COMMONDX_R_32UI, "_u32_"},      {COMMONDX_R_16F, "_f16_"},
      {COMMONDX_R_16BF, "_bf16_"},      {COMMONDX_R_32F, "_f32_"},       {COMMONDX_R_64F, "_f64_"},
      {COMMONDX_R_8F_E4M3, "_f8e4m3_"}, {COMMONDX_R_8F_E5M2, "_f8e5m2_"}};
  for (const auto& [type, name] : types) {
    const auto algorithm = name[1] == 'u' ? NVCOMPDX_ALGORITHM_LZ4 : NVCOMPDX_ALGORITHM_ANS;
    const owned_descriptor one(
        {{NVCOMPDX_OPERATOR_ALGORITHM, {algorithm}}, {NVCOMPDX_OPERATOR_DATATYPE, {type}}});
    EXPECT_THAT(one.symbol(), HasSubstr(name));
  }
}

TEST(handles, that_are_stale_or_of_another_kind_are_refused) {
  const nvcompdxDescriptor stale = owned_descriptor().handle;
  const owned_descriptor live;
  commondxCode code = 0;
  ASSERT_EQ(commondxCreateCode(&code), COMMONDX_SUCCESS);
  std::size_t size = 0;
  for (const nvcompdxDescriptor bad : {stale, code, 0LL}) {
    EXPECT_THAT(refusal(nvcompdxSetOperatorInt64(bad, NVCOMPDX_OPERATOR_SM, 800)),
                HasSubstr("no descriptor"));
    EXPECT_THAT(refusal(nvcompdxGetUniversalFATBINSize(bad, &size)), HasSubstr("no descriptor"));
    EXPECT_THAT(refusal(nvcompdxFinalizeCode(code, bad)), HasSubstr("no descriptor"));
    EXPECT_THAT(refusal(nvcompdxDestroyDescriptor(bad)), HasSubstr("no descriptor"));
  }
  EXPECT_THAT(refusal(commondxDestroyCode(live.handle)), HasSubstr("no code"));
  EXPECT_EQ(commondxDestroyCode(code), COMMONDX_SUCCESS);
  EXPECT_THAT(refusal(commondxGetCodeLTOIRSize(code, &size)), HasSubstr("no code"));
}

TEST(codes, are_generated_once_and_report_the_compilers_log) {
  const owned_descriptor pack;
  const owned_descriptor unpack({decompress, {NVCOMPDX_OPERATOR_SM, {900}}});
  commondxCode code = 0;
  std::size_t size = 0;
  ASSERT_EQ(commondxCreateCode(&code), COMMONDX_SUCCESS);
  EXPECT_THAT(refusal(commondxGetCodeLTOIRSize(code, &size)), HasSubstr("not been generated"));
  const nvcompdxDescriptor twice[] = {pack.handle, pack.handle};
  EXPECT_THAT(refusal(nvcompdxFinalizeCodes(code, 2, twice), COMMONDX_COMPILATION_ERROR),
              HasSubstr(pack.symbol()));

  const nvcompdxDescriptor both[] = {pack.handle, unpack.handle};
  ASSERT_EQ(nvcompdxFinalizeCodes(code, 2, both), COMMONDX_SUCCESS);
  long long sm = 0;
  commondxGetCodeOptionInt64(code, COMMONDX_OPTION_TARGET_SM, &sm);
  EXPECT_EQ(sm, 900);
  commondxGetCodeLTOIRSize(code, &size);
  EXPECT_GT(size, pack.lto_ir().size());

  std::size_t pieces = 0;
  std::size_t piece_size = 0;
  commondxGetCodeNumLTOIRs(code, &pieces);
  commondxGetCodeLTOIRSizes(code, pieces, &piece_size);
  ASSERT_EQ(piece_size, size);
  bytes whole(size);
  bytes piece(size, std::byte{1});
  void* to = piece.data();
  commondxGetCodeLTOIR(code, size, whole.data());
  commondxGetCodeLTOIRs(code, pieces, &to);
  EXPECT_EQ(piece, whole);
  EXPECT_THAT(refusal(commondxGetCodeLTOIRs(code, 2, &to)), HasSubstr("one piece"));
  EXPECT_THAT(refusal(commondxSetCodeOptionInt64(code, COMMONDX_OPTION_TARGET_SM, 800)),
              HasSubstr("locked"));
  commondxDestroyCode(code);
}

TEST(threads, generate_at_once_and_keep_their_own_errors) {
  const owned_descriptor shared;
  std::vector<std::future<void>> workers;
  for (long long worker = 1; worker <= 4; ++worker) {
    workers.push_back(std::async(std::launch::async, [&, worker] {
      const owned_descriptor own({{NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE, {worker}}});
      const commondxStatusType status = nvcompdxDestroyDescriptor(-worker);
      for (int i = 0; i < 200; ++i) EXPECT_EQ(owned_descriptor().symbol(), shared.symbol());
      EXPECT_NE(own.lto_ir(), shared.lto_ir());
      EXPECT_THAT(refusal(status), HasSubstr(concat("handle ", -worker)));
    }));
  }
  for (auto& worker : workers) worker.get();
}

}  // namespace
}  // namespace warppack::test
