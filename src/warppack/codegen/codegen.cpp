#include "warppack/codegen/codegen.h"

#include <algorithm>

#include "warppack/codegen/descriptor.hpp"
#include "warppack/codegen/handles.hpp"

namespace warppack::codegen {
namespace {

struct held_descriptor : descriptor {
  std::mutex generating;
  image lto_ir;
};

struct held_code {
  std::mutex mutex;
  std::optional<u32> sm;
  std::vector<std::string> options;
  image lto_ir;
};

// Never destroyed, so that a program's own destructors can still give back their handles.

handles<held_descriptor>& all_descriptors() {
  static auto* const table = new handles<held_descriptor>("descriptor");
  return *table;
}

handles<held_code>& all_codes() {
  static auto* const table = new handles<held_code>("code");
  return *table;
}

struct failure {
  warppack_codegen_status status = WARPPACK_CODEGEN_OK;
  std::string message;
};

thread_local failure latest_failure;

warppack_codegen_status record(warppack_codegen_status status, const char* message) noexcept {
  latest_failure.status = status;
  try {
    latest_failure.message = message;
  } catch (const std::bad_alloc&) {
    latest_failure.message.clear();
  }
  return status;
}

template <class Call>
warppack_codegen_status guarded(const Call& call) noexcept {
  try {
    call();
    return WARPPACK_CODEGEN_OK;
  } catch (const compilation_error& caught) {
    return record(WARPPACK_CODEGEN_COMPILATION_ERROR, caught.what());
  } catch (const error& caught) {
    return record(WARPPACK_CODEGEN_INVALID_VALUE, caught.what());
  } catch (const std::exception& caught) {
    return record(WARPPACK_CODEGEN_INTERNAL_ERROR, caught.what());
  }
}

template <class T>
T* present(T* pointer, const char* name) {
  if (pointer == nullptr) throw error(error_kind::usage, "the pointer for ", name, " is null");
  return pointer;
}

u64 natural(long long value) {
  if (value < 0) throw error(error_kind::usage, "the value ", value, " is negative");
  return static_cast<u64>(value);
}

/// What is out of the enumeration's range stays so, for the setter to refuse.
template <class Enum>
Enum enumerator(long long value) {
  return static_cast<Enum>(value >= 0 && value < 0xff ? value : 0xff);
}

void require_count(const char* kind, int which, std::size_t wanted, std::size_t given) {
  if (given == wanted) return;
  throw error(error_kind::usage, kind, ' ', which, " has ", wanted,
              wanted == 1 ? " value" : " values", ", not ", given);
}

void set_operator(descriptor& target, int which, std::span<const long long> values) {
  const auto take = [&](std::size_t count) {
    require_count("operator", which, count, values.size());
    return values.front();
  };
  switch (which) {
    case WARPPACK_OPERATOR_ALGORITHM: target.set_algorithm(enumerator<algorithm>(take(1))); break;
    case WARPPACK_OPERATOR_DIRECTION: target.set_direction(enumerator<direction>(take(1))); break;
    case WARPPACK_OPERATOR_TYPE: target.set_type(enumerator<dtype>(take(1))); break;
    case WARPPACK_OPERATOR_MAX_CHUNK_BYTES: target.set_max_chunk_bytes(natural(take(1))); break;
    case WARPPACK_OPERATOR_SM: target.set_sm(natural(take(1))); break;
    case WARPPACK_OPERATOR_EXECUTION: target.set_execution(enumerator<execution>(take(1))); break;
    case WARPPACK_OPERATOR_SIGNATURE: target.set_signature(enumerator<signature>(take(1))); break;
    case WARPPACK_OPERATOR_BLOCK_DIMENSIONS:
      target.set_block_dimensions({natural(take(3)), natural(values[1]), natural(values[2])});
      break;
    case WARPPACK_OPERATOR_BLOCK_WARPS: {
      const u64 count = natural(take(2));
      if (values[1] != 0 && values[1] != 1) {
        throw error(error_kind::usage, "a block's completeness is 0 or 1, not ", values[1]);
      }
      target.set_block_warps({count, values[1] == 1});
      break;
    }
    default: throw error(error_kind::usage, "there is no operator ", which);
  }
}

std::vector<u64> numbers_of(const descriptor& source, int trait) {
  switch (trait) {
    case WARPPACK_TRAIT_SHARED_BYTES: return {source.shared_bytes()};
    case WARPPACK_TRAIT_GLOBAL_BYTES: return {source.global_bytes()};
    case WARPPACK_TRAIT_MAX_COMPRESSED_BYTES: return {source.max_compressed_bytes()};
    case WARPPACK_TRAIT_SHARED_ALIGNMENT: return {source.shared_alignment()};
    case WARPPACK_TRAIT_GLOBAL_ALIGNMENT: return {source.global_alignment()};
    case WARPPACK_TRAIT_INPUT_ALIGNMENT: return {source.input_alignment()};
    case WARPPACK_TRAIT_OUTPUT_ALIGNMENT: return {source.output_alignment()};
    case WARPPACK_TRAIT_BLOCK_DIMENSIONS: {
      const auto [x, y, z] = source.dimensions();
      return {x, y, z};
    }
    case WARPPACK_TRAIT_BLOCK_WARPS: return {source.warps().count, source.warps().complete};
    case WARPPACK_TRAIT_SYMBOL: throw error(error_kind::usage, "the symbol is text, not a number");
    default: throw error(error_kind::usage, "there is no trait ", trait);
  }
}

void copy_out(std::span<const std::byte> bytes, void* to, std::size_t capacity, std::size_t* size) {
  if (size != nullptr) *size = bytes.size();
  if (size != nullptr && to == nullptr) return;
  present(to, "the result");
  if (capacity < bytes.size()) {
    throw error(error_kind::usage, "the result has ", bytes.size(),
                " bytes, but there is room for ", capacity);
  }
  std::memcpy(to, bytes.data(), bytes.size());
}

template <class Use>
warppack_codegen_status with_code(warppack_code handle, const Use& use) {
  return guarded([&] {
    const auto code = all_codes()[handle];
    const std::scoped_lock lock(code->mutex);
    use(*code);
  });
}

template <class Change>
warppack_codegen_status change_code(warppack_code handle, const Change& change) {
  return with_code(handle, [&](held_code& code) {
    if (!code.lto_ir.empty()) {
      throw error(error_kind::usage, "the code was locked when it was generated; make another");
    }
    change(code);
  });
}

void generate(held_code& code, std::span<const warppack_descriptor> descriptors) {
  if (descriptors.empty()) throw error(error_kind::usage, "there is no descriptor to generate");
  std::string source;
  u32 highest_sm = 0;
  for (const warppack_descriptor handle : descriptors) {
    const auto one = all_descriptors()[handle];
    source += one->source();
    highest_sm = greater(highest_sm, one->sm());
  }
  code.lto_ir = compile(source, code.sm.value_or(highest_sm), code.options);
  code.sm = code.sm.value_or(highest_sm);
}

}  // namespace

extern "C" {

const char* warppack_codegen_last_error(warppack_codegen_status* status) {
  if (status != nullptr) *status = latest_failure.status;
  return latest_failure.message.c_str();
}

warppack_codegen_status warppack_codegen_refuse(const char* message) {
  return guarded([&] { throw error(error_kind::usage, present(message, "the message")); });
}

warppack_codegen_status warppack_codegen_version(int* major, int* minor, int* patch) {
  return guarded([&] {
    constexpr int version[] = {WARPPACK_VERSION_NUMBERS};
    *present(major, "the major version") = version[0];
    *present(minor, "the minor version") = version[1];
    *present(patch, "the patch version") = version[2];
  });
}

warppack_codegen_status warppack_descriptor_create(warppack_descriptor* created) {
  return guarded([&] {
    present(created, "the handle");
    *created = all_descriptors().create();
  });
}

warppack_codegen_status warppack_descriptor_destroy(warppack_descriptor descriptor) {
  return guarded([&] { all_descriptors().destroy(descriptor); });
}

warppack_codegen_status warppack_descriptor_set(warppack_descriptor descriptor, int which_operator,
                                                size_t count, const long long* values) {
  return guarded([&] {
    set_operator(*all_descriptors()[descriptor], which_operator,
                 {present(values, "the values"), count});
  });
}

warppack_codegen_status warppack_descriptor_set_symbol(warppack_descriptor descriptor,
                                                       const char* name) {
  return guarded([&] { all_descriptors()[descriptor]->set_symbol(present(name, "the symbol")); });
}

warppack_codegen_status warppack_descriptor_get(warppack_descriptor descriptor, int trait,
                                                size_t count, long long* values) {
  return guarded([&] {
    const std::vector<u64> numbers = numbers_of(*all_descriptors()[descriptor], trait);
    require_count("trait", trait, numbers.size(), count);
    std::ranges::copy(numbers, present(values, "the values"));
  });
}

warppack_codegen_status warppack_descriptor_get_text(warppack_descriptor descriptor, int trait,
                                                     char* to, size_t capacity, size_t* size) {
  return guarded([&] {
    const auto held = all_descriptors()[descriptor];
    if (trait != WARPPACK_TRAIT_SYMBOL) {
      throw error(error_kind::usage, "only the symbol is text, not trait ", trait);
    }
    const std::string name = held->symbol();
    copy_out(std::as_bytes(std::span(name.c_str(), name.size() + 1)), to, capacity, size);
  });
}

warppack_codegen_status warppack_descriptor_get_lto_ir(warppack_descriptor descriptor, void* to,
                                                       size_t capacity, size_t* size) {
  return guarded([&] {
    const auto held = all_descriptors()[descriptor];
    const std::scoped_lock lock(held->generating);
    if (held->lto_ir.empty()) held->lto_ir = held->generate();
    copy_out(held->lto_ir, to, capacity, size);
  });
}

warppack_codegen_status warppack_descriptor_get_universal_fatbin(warppack_descriptor descriptor,
                                                                 void* to, size_t capacity,
                                                                 size_t* size) {
  return guarded([&] {
    all_descriptors()[descriptor];  // All have the same fatbin, but the handle must be live.
    copy_out(universal_fatbin(), to, capacity, size);
  });
}

warppack_codegen_status warppack_code_create(warppack_code* created) {
  return guarded([&] {
    present(created, "the handle");
    *created = all_codes().create();
  });
}

warppack_codegen_status warppack_code_destroy(warppack_code code) {
  return guarded([&] { all_codes().destroy(code); });
}

warppack_codegen_status warppack_code_set_sm(warppack_code code, long long sm) {
  return change_code(code, [&](held_code& held) { held.sm = checked_sm(natural(sm)); });
}

warppack_codegen_status warppack_code_get_sm(warppack_code code, long long* sm) {
  return with_code(code, [&](const held_code& held) {
    if (!held.sm) throw error(error_kind::usage, "the code has no SM yet");
    *present(sm, "the SM") = *held.sm;
  });
}

warppack_codegen_status warppack_code_add_nvrtc_option(warppack_code code, const char* option) {
  return change_code(
      code, [&](held_code& held) { held.options.emplace_back(present(option, "the option")); });
}

warppack_codegen_status warppack_code_generate(warppack_code code, size_t count,
                                               const warppack_descriptor* descriptors) {
  return change_code(code, [&](held_code& held) {
    generate(held, {present(descriptors, "the descriptors"), count});
  });
}

warppack_codegen_status warppack_code_get_lto_ir(warppack_code code, void* to, size_t capacity,
                                                 size_t* size) {
  return with_code(code, [&](const held_code& held) {
    if (held.lto_ir.empty()) throw error(error_kind::usage, "the code has not been generated yet");
    copy_out(held.lto_ir, to, capacity, size);
  });
}

}  // extern "C"

}  // namespace warppack::codegen
