// nvCOMP 5 or 6, through its public batched API and Bitcomp's native one.
#include <nvcomp.h>
#include <nvcomp/ans.h>
#include <nvcomp/bitcomp.h>
#include <nvcomp/deflate.h>
#include <nvcomp/lz4.h>
#include <nvcomp/native/bitcomp.h>
#include <nvcomp/snappy.h>
#include <nvcomp/zstd.h>

#include <stdexcept>
#include <utility>

#include "bench/chunk_codec.hpp"
#include "bench/lossy_codec.hpp"

namespace warppack::bench {
namespace {

void check(nvcompStatus_t result) {
  if (result != nvcompSuccess) {
    throw std::runtime_error("nvCOMP failed with status " + std::to_string(result));
  }
}

void check(bitcompResult_t result) {
  if (result != BITCOMP_SUCCESS) {
    throw std::runtime_error("Bitcomp failed with status " + std::to_string(result));
  }
}

std::string versioned(const std::string& codec) {
  return "nvcomp-" + std::to_string(NVCOMP_VER_MAJOR) + '.' + std::to_string(NVCOMP_VER_MINOR) +
         ':' + codec;
}

#if NVCOMP_VER_MAJOR >= 6
#define WARPPACK_TEMP_SIZE(call) \
  [](auto... arguments) { return call##GetTempSize(arguments..., nullptr); }
#else
#define WARPPACK_TEMP_SIZE(call) call##GetTempSizeAsync
#endif

#define WARPPACK_NVCOMP_API(name, Codec)                                                           \
  struct name {                                                                                    \
    nvcompBatched##Codec##CompressOpts_t encoding = nvcompBatched##Codec##CompressDefaultOpts;     \
    nvcompBatched##Codec##DecompressOpts_t decoding = nvcompBatched##Codec##DecompressDefaultOpts; \
    static constexpr auto max_output = nvcompBatched##Codec##CompressGetMaxOutputChunkSize;        \
    static constexpr auto encoding_temp = WARPPACK_TEMP_SIZE(nvcompBatched##Codec##Compress);      \
    static constexpr auto decoding_temp = WARPPACK_TEMP_SIZE(nvcompBatched##Codec##Decompress);    \
    static constexpr auto compress = nvcompBatched##Codec##CompressAsync;                          \
    static constexpr auto decompress = nvcompBatched##Codec##DecompressAsync;                      \
  }

WARPPACK_NVCOMP_API(ans_api, ANS);
WARPPACK_NVCOMP_API(bitcomp_api, Bitcomp);
WARPPACK_NVCOMP_API(deflate_api, Deflate);
WARPPACK_NVCOMP_API(lz4_api, LZ4);
WARPPACK_NVCOMP_API(snappy_api, Snappy);
WARPPACK_NVCOMP_API(zstd_api, Zstd);

template <class Api>
class nvcomp_codec final : public chunk_codec {
 public:
  nvcomp_codec(std::string codec, Api api) : codec_(std::move(codec)), api_(api) {}

  std::string name() const override { return versioned(codec_); }

  std::size_t max_output(std::size_t chunk_bytes) const override {
    std::size_t bytes = 0;
    check(Api::max_output(chunk_bytes, api_.encoding, &bytes));
    return bytes;
  }

  std::size_t workspace(std::size_t count, std::size_t chunk_bytes, bool encodes) const override {
    std::size_t bytes = 0;
    check(encodes
              ? Api::encoding_temp(count, chunk_bytes, api_.encoding, &bytes, count * chunk_bytes)
              : Api::decoding_temp(count, chunk_bytes, api_.decoding, &bytes, count * chunk_bytes));
    return bytes;
  }

  void compress(const chunk_call& call) const override {
    check(Api::compress(call.inputs, call.input_sizes, call.chunk_bytes, call.count,
                        call.workspace.data(), call.workspace.size(), call.outputs,
                        call.output_sizes, api_.encoding,
                        static_cast<nvcompStatus_t*>(call.statuses), call.stream));
  }

  void decompress(const chunk_call& call) const override {
    check(Api::decompress(call.inputs, call.input_sizes, call.capacities, call.output_sizes,
                          call.count, call.workspace.data(), call.workspace.size(), call.outputs,
                          api_.decoding, static_cast<nvcompStatus_t*>(call.statuses), call.stream));
  }

 private:
  std::string codec_;
  Api api_;
};

class lossy_bitcomp final : public lossy_codec {
 public:
  explicit lossy_bitcomp(const lossy_task& task) : task_(task) {
    check(bitcompCreatePlan(&plan_, task.bytes,
                            task.is_double ? BITCOMP_FP64_DATA : BITCOMP_FP32_DATA,
                            BITCOMP_LOSSY_FP_TO_SIGNED, BITCOMP_DEFAULT_ALGO));
    check(bitcompSetStream(plan_, task.stream));
  }

  ~lossy_bitcomp() override { bitcompDestroyPlan(plan_); }

  std::string name() const override { return versioned("bitcomp-lossy"); }
  std::size_t max_output() const override { return bitcompMaxBuflen(task_.bytes); }

  /// Its error is at most half of its delta.
  void compress(const void* values, void* compressed) const override {
    const double delta = 2 * task_.bound;
    check(task_.is_double ? bitcompCompressLossy_fp64(plan_, static_cast<const double*>(values),
                                                      compressed, delta)
                          : bitcompCompressLossy_fp32(plan_, static_cast<const float*>(values),
                                                      compressed, static_cast<float>(delta)));
  }

  void decompress(const void* compressed, void* values) const override {
    check(bitcompUncompress(plan_, compressed, values));
  }

  std::size_t compressed_size(const void* compressed) const override {
    std::size_t size = 0;
    check(bitcompGetCompressedSize(compressed, &size));
    return size;
  }

 private:
  lossy_task task_;
  bitcompHandle_t plan_ = nullptr;
};

chunk_codec* make_ans(const char* codec, nvcompType_t type) {
  ans_api api;
  api.encoding.data_type = type;
#if NVCOMP_VER_MAJOR >= 6
  // Its documentation says that naming these lets it launch a more specialised decoder.
  api.decoding.data_type = type;
  api.encoding.states_per_lane = api.decoding.states_per_lane = 2;
#endif
  return new nvcomp_codec(codec, api);
}

chunk_codec* make_bitcomp(nvcompType_t type) {
  bitcomp_api api;
  api.encoding.data_type = type;
  return new nvcomp_codec("bitcomp", api);
}

}  // namespace
}  // namespace warppack::bench

extern "C" warppack::bench::chunk_codec* warppack_make_chunk_codec(const char* codec) {
  using namespace warppack::bench;
  const std::string_view name = codec;
  if (name == "ans") return make_ans(codec, NVCOMP_TYPE_CHAR);
  if (name == "ans-f16") return make_ans(codec, NVCOMP_TYPE_FLOAT16);
#if NVCOMP_VER_MAJOR >= 6
  if (name == "ans-f32") return make_ans(codec, NVCOMP_TYPE_FLOAT32);
#endif
  if (name == "bitcomp-1") return make_bitcomp(NVCOMP_TYPE_CHAR);
  if (name == "bitcomp-2") return make_bitcomp(NVCOMP_TYPE_SHORT);
  if (name == "bitcomp-4") return make_bitcomp(NVCOMP_TYPE_INT);
  if (name == "bitcomp-8") return make_bitcomp(NVCOMP_TYPE_LONGLONG);
  if (name == "lz4") return new nvcomp_codec(codec, lz4_api{});
  if (name == "snappy") return new nvcomp_codec(codec, snappy_api{});
  if (name == "deflate") return new nvcomp_codec(codec, deflate_api{});
  if (name == "zstd") return new nvcomp_codec(codec, zstd_api{});
  return nullptr;
}

extern "C" warppack::bench::lossy_codec* warppack_make_lossy_codec(
    const warppack::bench::lossy_task& task) {
  return new warppack::bench::lossy_bitcomp(task);
}
