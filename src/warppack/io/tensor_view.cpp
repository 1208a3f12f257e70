#include "warppack/io/tensor_view.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace warppack::io {

shape c_order_strides(const shape& extents) {
  shape strides(extents.size());
  std::exclusive_scan(extents.rbegin(), extents.rend(), strides.rbegin(), u64{1},
                      std::multiplies());
  return strides;
}

tensor_view tensor_view::of(const array_info& array) {
  tensor_view whole{
      {.name = array.name, .type = array.type, .extents = array.extents, .element = array.element},
      c_order_strides(array.extents.value())};
  if (array.is_transposed && !whole.strides.empty()) {
    const int kept = whole.is_complex() ? 1 : 0;
    std::reverse(whole.info.extents->begin(), whole.info.extents->end() - kept);
    std::reverse(whole.strides.begin(), whole.strides.end() - kept);
  }
  return whole;
}

u64 tensor_view::bytes() const {
  return std::accumulate(info.extents->begin(), info.extents->end(), u64{size_of(info.type)},
                         std::multiplies());
}

bool tensor_view::is_all_of(const array_info& array) const {
  const tensor_view whole = of(array);
  if (!refusal.empty() || info.type != array.type || info.element != array.element ||
      info.extents != whole.info.extents) {
    return false;
  }
  if (bytes() == 0) return true;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if ((*info.extents)[axis] > 1 && strides[axis] != whole.strides[axis]) return false;
  }
  return offset == 0;
}

}  // namespace warppack::io
