// Generates an LZ4 compressor and decompressor through libmathdx's names, links them with a kernel,
// loads the result and launches it. All but the last two steps work without a GPU.
#include <cuda_runtime_api.h>
#include <nvJitLink.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <warppack/compat/nvcompdx.h>

enum { chunk_bytes = 65536, chunks = 32, total_bytes = chunks * chunk_bytes };

static const char kernel_source[] =
    "typedef void codec(void*, void*, size_t*, size_t*, unsigned char*, unsigned char*);\n"
    "extern \"C\" __device__ codec pack, unpack;\n"
    "extern \"C\" __global__ void round_trip(char* text, char* packed, size_t pitch,\n"
    "                                        char* restored, size_t size) {\n"
    "  extern __shared__ __align__(16) unsigned char scratch[];\n"
    "  const size_t start = blockIdx.x * size;\n"
    "  size_t packed_size, restored_size;\n"
    "  packed += blockIdx.x * pitch;\n"
    "  pack(text + start, packed, &size, &packed_size, scratch, nullptr);\n"
    "  unpack(packed, restored + start, &packed_size, &restored_size, scratch, nullptr);\n"
    "  if (restored_size != size) __trap();\n"
    "}\n";

// All four libraries return 0 for success.
#define CHECK(call) check((int)(call), #call)

static void check(int status, const char* call) {
  if (status == 0) return;
  fprintf(stderr, "%s failed with %d. %s\n", call, status, warppack_codegen_last_error(NULL));
  exit(1);
}

static void* allocate(size_t size) {
  void* memory = malloc(size);
  CHECK(memory == NULL);
  return memory;
}

static nvcompdxDescriptor describe(nvcompdxDirection direction, const char* symbol, int sm) {
  const long long operators[][2] = {{NVCOMPDX_OPERATOR_ALGORITHM, NVCOMPDX_ALGORITHM_LZ4},
                                    {NVCOMPDX_OPERATOR_DIRECTION, direction},
                                    {NVCOMPDX_OPERATOR_DATATYPE, COMMONDX_R_8UI},
                                    {NVCOMPDX_OPERATOR_SM, sm},
                                    {NVCOMPDX_OPERATOR_EXECUTION, COMMONDX_EXECUTION_WARP},
                                    {NVCOMPDX_OPERATOR_MAX_UNCOMP_CHUNK_SIZE, chunk_bytes}};
  nvcompdxDescriptor descriptor;
  CHECK(nvcompdxCreateDescriptor(&descriptor));
  for (size_t i = 0; i < sizeof operators / sizeof *operators; ++i) {
    CHECK(nvcompdxSetOperatorInt64(descriptor, (nvcompdxOperatorType)operators[i][0],
                                   operators[i][1]));
  }
  CHECK(nvcompdxSetOptionStr(descriptor, COMMONDX_OPTION_SYMBOL_NAME, symbol));
  return descriptor;
}

static size_t trait(nvcompdxDescriptor descriptor, nvcompdxTraitType which) {
  long long value;
  CHECK(nvcompdxGetTraitInt64(descriptor, which, &value));
  return (size_t)value;
}

static void add_function(nvJitLinkHandle linker, nvcompdxDescriptor descriptor, int sm) {
  commondxCode code;
  size_t size;
  CHECK(commondxCreateCode(&code));
  CHECK(commondxSetCodeOptionInt64(code, COMMONDX_OPTION_TARGET_SM, sm));
  CHECK(nvcompdxFinalizeCode(code, descriptor));
  CHECK(commondxGetCodeLTOIRSize(code, &size));
  void* lto_ir = allocate(size);
  CHECK(commondxGetCodeLTOIR(code, size, lto_ir));
  CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_LTOIR, lto_ir, size, "codec"));
  free(lto_ir);
  CHECK(commondxDestroyCode(code));
}

static void add_universal_fatbin(nvJitLinkHandle linker, nvcompdxDescriptor descriptor) {
  size_t size;
  CHECK(nvcompdxGetUniversalFATBINSize(descriptor, &size));
  void* fatbin = allocate(size);
  CHECK(nvcompdxGetUniversalFATBIN(descriptor, size, fatbin));
  CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_FATBIN, fatbin, size, "universal"));
  free(fatbin);
}

static void add_kernel(nvJitLinkHandle linker, const char* target) {
  const char* options[] = {"-dlto", "-rdc=true", target};
  nvrtcProgram program;
  size_t size;
  CHECK(nvrtcCreateProgram(&program, kernel_source, "round_trip.cu", 0, NULL, NULL));
  CHECK(nvrtcCompileProgram(program, 3, options));
  CHECK(nvrtcGetLTOIRSize(program, &size));
  char* lto_ir = allocate(size);
  CHECK(nvrtcGetLTOIR(program, lto_ir));
  CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_LTOIR, lto_ir, size, "kernel"));
  free(lto_ir);
  CHECK(nvrtcDestroyProgram(&program));
}

static void* link_cubin(nvcompdxDescriptor pack, nvcompdxDescriptor unpack, int sm) {
  char target[32];
  snprintf(target, sizeof target, "-arch=sm_%d", sm / 10);
  const char* options[] = {"-lto", target};
  nvJitLinkHandle linker;
  size_t size;
  CHECK(nvJitLinkCreate(&linker, 2, options));
  add_function(linker, pack, sm);
  add_function(linker, unpack, sm);
  add_universal_fatbin(linker, pack);
  add_kernel(linker, target);
  CHECK(nvJitLinkComplete(linker));
  CHECK(nvJitLinkGetLinkedCubinSize(linker, &size));
  void* cubin = allocate(size);
  CHECK(nvJitLinkGetLinkedCubin(linker, cubin));
  CHECK(nvJitLinkDestroy(&linker));
  printf("linked a cubin of %zu bytes for %s\n", size, target);
  return cubin;
}

static void round_trip(const void* cubin, size_t shared_bytes, size_t pitch) {
  static char text[total_bytes];
  static char restored[total_bytes];
  for (size_t i = 0; i < total_bytes; ++i) text[i] = (char)('a' + i * i % 1009 % 26);

  void* memory;
  CHECK(cudaMalloc(&memory, 2 * total_bytes + chunks * pitch));
  char* device_text = memory;
  char* device_restored = device_text + total_bytes;
  char* device_packed = device_restored + total_bytes;
  CHECK(cudaMemcpy(device_text, text, total_bytes, cudaMemcpyHostToDevice));

  cudaLibrary_t library;
  cudaKernel_t kernel;
  CHECK(cudaLibraryLoadData(&library, cubin, NULL, NULL, 0, NULL, NULL, 0));
  CHECK(cudaLibraryGetKernel(&kernel, library, "round_trip"));
  size_t size = chunk_bytes;
  void* arguments[] = {&device_text, &device_packed, &pitch, &device_restored, &size};
  CHECK(cudaLaunchKernel(kernel, (dim3){chunks, 1, 1}, (dim3){32, 1, 1}, arguments, shared_bytes,
                         NULL));

  CHECK(cudaMemcpy(restored, device_restored, total_bytes, cudaMemcpyDeviceToHost));
  CHECK(memcmp(restored, text, total_bytes));
  CHECK(cudaLibraryUnload(library));
  CHECK(cudaFree(memory));
  printf("%d chunks came back\n", chunks);
}

int main(void) {
  struct cudaDeviceProp gpu;
  const int has_gpu = cudaGetDeviceProperties(&gpu, 0) == cudaSuccess;
  const int sm = has_gpu ? 100 * gpu.major + 10 * gpu.minor : 800;
  const nvcompdxDescriptor pack = describe(NVCOMPDX_DIRECTION_COMPRESS, "pack", sm);
  const nvcompdxDescriptor unpack = describe(NVCOMPDX_DIRECTION_DECOMPRESS, "unpack", sm);
  void* cubin = link_cubin(pack, unpack, sm);

  if (has_gpu) {
    const size_t packing = trait(pack, NVCOMPDX_TRAIT_SHMEM_SIZE_GROUP);
    const size_t unpacking = trait(unpack, NVCOMPDX_TRAIT_SHMEM_SIZE_GROUP);
    round_trip(cubin, packing > unpacking ? packing : unpacking,
               trait(pack, NVCOMPDX_TRAIT_MAX_COMP_CHUNK_SIZE));
  } else {
    puts("not launched: no GPU");
  }
  free(cubin);
  CHECK(nvcompdxDestroyDescriptor(pack));
  CHECK(nvcompdxDestroyDescriptor(unpack));
  return has_gpu ? 0 : 77;
}
