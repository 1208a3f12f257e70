#include "warppack/codegen/compiler.hpp"

#include <nvJitLink.h>
#include <nvrtc.h>

#include <algorithm>
#include <memory>

namespace warppack::codegen {
namespace {

constexpr u32 oldest_sm = 750;

constexpr header built_in_headers[] = {
#include "warppack/codegen/device_headers.inc"
};

std::vector<u32> supported_sms() {
  int count = 0;
  nvrtcGetNumSupportedArchs(&count);
  std::vector<int> architectures(count);
  nvrtcGetSupportedArchs(architectures.data());
  std::vector<u32> sms;
  for (const u32 architecture : architectures) {
    if (10 * architecture >= oldest_sm) sms.push_back(10 * architecture);
  }
  return sms;
}

/// For the pairs of calls that give a size and then the contents. Empty if either fails.
template <class Result, class Handle, class Status, class Byte>
Result fetch(Handle from, Status (*get_size)(Handle, std::size_t*), Status (*get)(Handle, Byte*)) {
  std::size_t size = 0;
  if (get_size(from, &size) != Status{} || size == 0) return {};
  Result contents(size, {});
  if (get(from, reinterpret_cast<Byte*>(contents.data())) != Status{}) return {};
  return contents;
}

std::string_view trimmed(std::string_view log) {
  return log.substr(0, log.find_last_not_of(std::string_view("\n\0", 2)) + 1);
}

enum class product : u8 { lto_ir, cubin };

image run_nvrtc(product wanted, const std::string& source, u32 sm,
                std::span<const std::string> options, std::span<const header> headers) {
  const bool is_cubin = wanted == product::cubin;
  const std::string target = concat(is_cubin ? "-arch=sm_" : "-arch=compute_", sm / 10);
  std::vector<const char*> arguments{"-std=c++20", target.c_str()};
  if (!is_cubin) arguments.insert(arguments.end(), {"-rdc=true", "-dlto"});
  for (const std::string& option : options) arguments.push_back(option.c_str());
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto list : {device_headers(), headers}) {
    for (const header& one : list) {
      names.push_back(one.name);
      texts.push_back(one.text);
    }
  }

  nvrtcProgram program = nullptr;
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            nvrtcDestroyProgram);
  nvrtcResult result =
      nvrtcCreateProgram(&program, source.c_str(), "source.cu", static_cast<int>(names.size()),
                         texts.data(), names.data());
  if (result == NVRTC_SUCCESS) {
    result = nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
  }
  if (result != NVRTC_SUCCESS) {
    throw compilation_error(
        nvrtcGetErrorString(result),
        trimmed(fetch<std::string>(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog)));
  }
  auto code = is_cubin ? fetch<image>(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                       : fetch<image>(program, nvrtcGetLTOIRSize, nvrtcGetLTOIR);
  if (code.empty()) throw compilation_error("NVRTC gave no code with these options", "");
  return code;
}

nvJitLinkInputType kind_of(const image& part) {
  const bool is_fatbin =
      part.size() >= 4 && std::memcmp(part.data(), universal_fatbin().data(), 4) == 0;
  return is_fatbin ? NVJITLINK_INPUT_FATBIN : NVJITLINK_INPUT_LTOIR;
}

}  // namespace

std::span<const header> device_headers() { return built_in_headers; }

u32 checked_sm(u64 sm) {
  static const std::vector<u32> supported = supported_sms();
  if (std::ranges::count(supported, sm) == 0) {
    throw error(error_kind::usage, "the SM is one of ", join(supported, ", "), ", not ", sm);
  }
  return static_cast<u32>(sm);
}

image compile(const std::string& source, u32 sm, std::span<const std::string> options,
              std::span<const header> headers) {
  return run_nvrtc(product::lto_ir, source, checked_sm(sm), options, headers);
}

image compile_to_cubin(const std::string& source, u32 sm, std::span<const std::string> options,
                       std::span<const header> headers) {
  return run_nvrtc(product::cubin, source, checked_sm(sm), options, headers);
}

image link(std::span<const image> parts, u32 sm) {
  if (parts.empty() || std::ranges::any_of(parts, &image::empty)) {
    throw error(error_kind::usage, "there is nothing to link, or a part is empty");
  }
  const std::string target = concat("-arch=sm_", checked_sm(sm) / 10);
  const char* arguments[] = {"-lto", target.c_str()};
  nvJitLinkHandle linker = nullptr;
  const std::unique_ptr<nvJitLinkHandle, decltype(&nvJitLinkDestroy)> owner(&linker,
                                                                            nvJitLinkDestroy);
  const auto log = [&] {
    return fetch<std::string>(linker, nvJitLinkGetErrorLogSize, nvJitLinkGetErrorLog);
  };
  const auto check = [&](nvJitLinkResult result) {
    if (result == NVJITLINK_SUCCESS) return;
    throw compilation_error(concat("nvJitLink failed with error ", result), trimmed(log()));
  };
  check(nvJitLinkCreate(&linker, std::size(arguments), arguments));
  for (const image& part : parts) {
    const std::string name = concat("part ", &part - parts.data());
    check(nvJitLinkAddData(linker, kind_of(part), part.data(), part.size(), name.c_str()));
  }
  check(nvJitLinkComplete(linker));
  auto cubin = fetch<image>(linker, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
  if (cubin.empty()) throw compilation_error("nvJitLink gave no cubin", trimmed(log()));
  return cubin;
}

}  // namespace warppack::codegen
