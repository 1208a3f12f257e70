#include "warppack/capi/boundary.hpp"

#include <array>
#include <cstdio>

namespace warppack::capi {
namespace {

/// Of a fixed size, so that recording a failure cannot fail.
thread_local std::array<char, 1024> last_message;

warppack_result remember(warppack_result result, const char* message) {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return result;
}

}  // namespace

warppack_result record_failure() noexcept try { throw; } catch (const error& failure) {
  static_assert(WARPPACK_ERROR_USAGE + static_cast<i32>(error_kind::device) ==
                WARPPACK_ERROR_DEVICE);
  return remember(WARPPACK_ERROR_USAGE + static_cast<i32>(failure.kind()), failure.what());
} catch (const std::bad_alloc&) {
  return remember(WARPPACK_ERROR_MEMORY, "too little memory");
} catch (const std::exception& failure) {
  return remember(WARPPACK_ERROR_INTERNAL, failure.what());
} catch (...) {
  return remember(WARPPACK_ERROR_INTERNAL, "an unknown exception");
}

}  // namespace warppack::capi

const char* warppack_last_error() { return warppack::capi::last_message.data(); }
