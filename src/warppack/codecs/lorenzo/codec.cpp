#include "warppack/codecs/lorenzo/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/field/slices.hpp"
#include "warppack/codecs/lorenzo/orders.hpp"

namespace warppack::codecs::lorenzo {
namespace {

constexpr std::array<std::string_view, 1> ports{"residuals"};
constexpr std::array settings{setting{"axes", 1, 3, [](const stage&) { return 3U; }}};

needs needs_of(const stage& self) {
  return {.ports = {{field::signed_type(size_of(self.input.type)), self.input.capacity}},
          .section = section_bytes,
          .staging = format::padded(section_bytes),
          .encode_scratch = field::scratch_bytes,
          .decode_scratch = field::scratch_bytes,
          .in_place = true,
          .revisits = true,
          .takes_sink = true,
          .is_flat = self.settings[axes_setting] == 1};
}

field::grid grid_of(const step& work) {
  return field::grid::of(*work.box, work.values.size / size_of(work.stage->input.type),
                         work.stage->settings[axes_setting]);
}

template <class Word>
model choose_model(const Word* values, field::grid box) {
  if (box.count() == 0) return {};
  std::array<u32, combinations> costs{};
  const u32 tried = combinations_in(box);
  for (u32 sample = 0; sample < sample_size; ++sample) {
    for_each_residual(values, box, sample_position(sample, box.count()),
                      [&](u32 orders, Word residual) { costs[orders] += cost_of(residual); });
  }
  u32 best = ~0U;
  for (u32 orders = 0; orders < tried; ++orders) best = lesser(best, ranked(costs[orders], orders));
  return {values[0], orders_of(best)};
}

template <class Word>
void predict(const Word* __restrict values, field::grid box, model chosen, Word* __restrict out) {
  const std::size_t count = box.count();
  if (count == 0) return;
  out[0] = 0;
  if (chosen.along_x() == 0) {
    for (std::size_t i = 1; i < count; ++i) out[i] = static_cast<Word>(values[i] - values[0]);
  } else if (chosen.along_x() == 1 || count <= 2) {
    for (std::size_t i = 1; i < count; ++i) out[i] = static_cast<Word>(values[i] - values[i - 1]);
  } else {
    out[1] = static_cast<Word>(values[1] - values[0]);
    for (std::size_t i = 2; i < count; ++i) {
      out[i] = static_cast<Word>(values[i] - 2 * values[i - 1] + values[i - 2]);
    }
  }
  for (u32 pass = 1; pass <= chosen.along_y(); ++pass) {
    field::for_each_slice<true>(out, box.count(), box.x, box.y, pass, std::minus{});
  }
  for (u32 pass = 1; pass <= chosen.along_z(); ++pass) {
    field::for_each_slice<true>(out, box.count(), box.x * box.y, box.z, pass, std::minus{});
  }
}

/// Uses up the residuals.
template <class Word>
void restore(Word* residuals, field::grid box, model chosen, Word* values) {
  const u32 count = box.count();
  if (count == 0) return;
  for (u32 pass = chosen.along_z(); pass > 0; --pass) {
    field::for_each_slice<false>(residuals, count, box.x * box.y, box.z, pass, std::plus{});
  }
  for (u32 pass = chosen.along_y(); pass > 0; --pass) {
    field::for_each_slice<false>(residuals, count, box.x, box.y, pass, std::plus{});
  }
  auto value = static_cast<Word>(chosen.anchor);
  Word slope = 0;
  if (chosen.along_x() == 0) {
    for (u32 i = 0; i < count; ++i) values[i] = static_cast<Word>(value + residuals[i]);
  } else if (chosen.along_x() == 1) {
#pragma GCC unroll 4
    for (u32 i = 0; i < count; ++i) values[i] = value += residuals[i];
  } else {
#pragma GCC unroll 4
    for (u32 i = 0; i < count; ++i) values[i] = value += slope += residuals[i];
  }
}

u32 encode(step& work, std::byte* section) {
  work.ports[0].size = work.values.size;
  field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    const Word* const values = field::words_at<Word>(work.values.data);
    const model chosen = choose_model(values, grid_of(work));
    predict(values, grid_of(work), chosen, field::words_at<Word>(work.ports[0].data));
    store_le(section, chosen.anchor);
    store_le(section + 8, chosen.orders);
  });
  return section_bytes;
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (section.size() != section_bytes || work.ports[0].size != work.values.size) return false;
  const model chosen{load_le<u64>(section.data()), load_le<u32>(&section[8])};
  if (chosen.orders >= combinations) return false;
  field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    restore(field::words_at<Word>(work.ports[0].data), grid_of(work), chosen,
            field::words_at<Word>(work.values.data));
  });
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "lorenzo",
    .ports = ports,
    .settings = settings,
    .accepts = [](dtype type) { return size_of(type) > 1; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::lorenzo
