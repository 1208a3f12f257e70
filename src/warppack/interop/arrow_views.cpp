#include "warppack/interop/arrow_views.hpp"

#include <algorithm>

namespace warppack::interop {

/// The array's buffers are the validity, the views, any number with text, and the sizes of those.
string_views::string_views(const arrow_window& part, const held_bytes& validity, executor& on) {
  const auto buffer_count = static_cast<u32>(part.array->n_buffers);
  part.expect_buffers(greater(buffer_count, 3U));
  const std::byte* const views = part.buffer(1) + part.first * steps::locate_views::view_bytes;
  const auto texts = std::span(part.array->buffers, buffer_count - 1).subspan(2);
  lowest_ = views;
  for (const void* text : texts) {
    if (text != nullptr)
      lowest_ = std::min(lowest_, static_cast<const std::byte*>(text), std::less<>{});
  }
  const auto place_of = [&](const void* address) -> u64 {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(lowest_);
  };
  std::vector<u64> text_places(texts.size());
  std::ranges::transform(texts, text_places.begin(), place_of);
  const held_bytes placed = table::place_all(std::move(text_places), on);

  const auto starts = on.allocate<u64>(part.rows);
  const auto lengths = on.allocate<u32>(part.rows);
  const steps::locate_views locate{views,
                                   place_of(views),
                                   table::validity_of(validity),
                                   reinterpret_cast<const u64*>(placed.data()),
                                   texts.empty() ? nullptr : part.buffer(buffer_count - 1),
                                   texts.size(),
                                   starts.data(),
                                   lengths.data()};
  require(on.count(locate, part.rows) == 0, "a string view points outside its buffers");
  starts_ = starts;
  places_ = {lengths, sizeof(u64), on};
}

void string_views::flatten(table::column& made, executor& on) const {
  made.offsets = places_.offsets;
  made.text = places_.copy_text({{{starts_.data(), sizeof(u64)}, made.rows, lowest_, 0}}, on);
  on.wait();
}

}  // namespace warppack::interop
