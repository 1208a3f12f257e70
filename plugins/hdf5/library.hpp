// The little of HDF5 (1.10 or later) that the filter needs. A process may hold several copies of
// HDF5, as h5py and netCDF4 each bring one, and an identifier means something only to its own. So
// the plugin links none, and looks each function up in the copy that has called it.
#pragma once

#include <dlfcn.h>

#include <cstdint>

#include "warppack/core/error.hpp"

namespace warppack::hdf5 {

using identifier = std::int64_t;

inline constexpr int integer_class = 0;
inline constexpr int float_class = 1;
inline constexpr int compound_class = 6;
inline constexpr int enumeration_class = 8;
inline constexpr int sequence_class = 9;
inline constexpr int array_class = 10;
inline constexpr int big_endian_order = 1;
inline constexpr int user_defined_fill = 2;
inline constexpr unsigned reverse_flag = 0x100;
inline constexpr std::size_t most_axes = 32;

/// `H5Z_class2_t`.
struct filter_class {
  int version;
  int id;
  unsigned encodes;
  unsigned decodes;
  const char* name;
  int (*can_apply)(identifier properties, identifier type, identifier space);
  int (*set_local)(identifier properties, identifier type, identifier space);
  std::size_t (*filter)(unsigned flags, std::size_t count, const unsigned* values,
                        std::size_t bytes, std::size_t* room, void** chunk);
};

class library {
 public:
  explicit library(const void* return_address) {
    Dl_info found{};
    if (dladdr(return_address, &found) != 0)
      handle_ = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (handle_ == nullptr) handle_ = dlopen(nullptr, RTLD_LAZY);
  }
  library(const library&) = delete;
  library& operator=(const library&) = delete;
  ~library() { dlclose(handle_); }

  /// The arguments must have the function's own types. Throws if the result is negative.
  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    const Result result = reinterpret_cast<Result (*)(Arguments...)>(find(name))(arguments...);
    if (static_cast<std::int64_t>(result) < 0) throw error(error_kind::usage, name, " failed");
    return result;
  }

  identifier constant(const char* name) const { return *static_cast<identifier*>(find(name)); }

 private:
  void* find(const char* name) const {
    void* const found = dlsym(handle_, name);
    if (found == nullptr) throw error(error_kind::usage, "this HDF5 does not export ", name);
    return found;
  }

  void* handle_ = nullptr;
};

}  // namespace warppack::hdf5
