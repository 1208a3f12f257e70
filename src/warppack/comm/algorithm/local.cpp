#include "warppack/comm/algorithm/local.hpp"

#include "warppack/comm/algorithm/call.hpp"
#include "warppack/comm/algorithm/coder.hpp"

namespace warppack::comm {
namespace {

/// What holds the values of both exactly.
dtype common_type(dtype a, dtype b) {
  if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
  return a == b ? a : dtype::f32;
}

}  // namespace

void local_calls::copy(input source, output result, u64 count) const {
  check_buffers(source, 1, result, 1, count);
  worker.convert(source, result, count);
}

void local_calls::combine(input a, input b, output result, u64 count, reduction op) const {
  check_buffers(a, 1, result, 1, count);
  check_buffers(b, 1, result, 1, count);
  check_reduction(op);
  const dtype type = common_type(a.type, b.type);
  const reduction_plugin* const plugin = coder(worker, table, type, wire_type::none).plugin_for(op);

  // Operands of another type, and a plugin's result, pass through the halves of the workspace.
  const bool is_direct = a.type == b.type && (plugin == nullptr || result.type == type);
  const u64 half = workspace.size() / 32 * 16;
  const u64 each = is_direct ? count : half / size_of(type);
  for (u64 first = 0; first < count; first += each) {
    const u64 values = lesser(each, count - first);
    const auto operand = [&](input from, std::byte* spare) {
      const auto* const own = static_cast<const std::byte*>(from.data) + first * size_of(from.type);
      if (from.type == type) return own;
      worker.convert({own, from.type}, {spare, type}, values);
      return static_cast<const std::byte*>(spare);
    };
    const std::byte* const left = operand(a, workspace.data());
    const std::byte* const right = operand(b, workspace.data() + half);
    std::byte* const to = static_cast<std::byte*>(result.data) + first * size_of(result.type);
    if (plugin != nullptr) {
      std::byte* const total = result.type == type ? to : workspace.data();
      worker.run(*plugin, left, right, total, values);
      worker.convert({total, type}, {to, result.type}, values);
    } else {
      worker.fold({.from = left,
                   .from_type = wire_of(type),
                   .to = to,
                   .to_type = wire_of(result.type),
                   .count = values,
                   .operands = 2,
                   .stride = reinterpret_cast<u64>(right) - reinterpret_cast<u64>(left),
                   .op = op});
    }
  }
}

}  // namespace warppack::comm
