// An HDF5 filter whose chunks are frames. docs/stores.md describes its parameters.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <utility>

#include "library.hpp"
#include "warppack/interop/chunk_stores.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/warppack.hpp"

namespace warppack::hdf5 {
namespace {

/// From the range that HDF5 leaves for private use.
constexpr int filter_id = 57'488;

constexpr std::array presets{"auto", "fast", "small"};

/// A double, low word first.
using two_words = std::array<unsigned, 2>;

/// The filter's values, as a file stores them.
struct parameters {
  unsigned preset;
  two_words bound;
  unsigned type;
  unsigned big_endian;
  unsigned fill_count;
  two_words first_fill;
  unsigned rank;
  std::array<unsigned, max_rank> extents;
  two_words second_fill;  ///< Stored only if there is one.

  static constexpr std::size_t least_stored = 9 + max_rank;
  static constexpr std::size_t count = least_stored + 2;

  static parameters from(const unsigned* values, std::size_t given) {
    std::array<unsigned, count> all{};
    std::copy_n(values, lesser(given, count), all.begin());
    const auto read = std::bit_cast<parameters>(all);
    if (read.preset >= presets.size() || read.type >= dtype_count || read.rank > max_rank) {
      throw error(error_kind::usage, "its first value is 0 (auto), 1 (fast) or 2 (small)");
    }
    return read;
  }

  std::vector<double> fills() const {
    std::vector all{std::bit_cast<double>(first_fill), std::bit_cast<double>(second_fill)};
    all.resize(lesser<std::size_t>(fill_count, all.size()));
    return all;
  }

  void add_fill(double fill) {
    if (std::isnan(fill) || std::abs(fill) >= error_bound{}.huge) return;  // Exact anyway.
    const auto is_same = [&](double known) {
      return element() == dtype::f64 ? known == fill
                                     : static_cast<float>(known) == static_cast<float>(fill);
    };
    if (std::ranges::any_of(fills(), is_same)) return;
    if (fill_count >= 2) {
      throw error(error_kind::usage, "there can be 2 fill values, counting the dataset's own");
    }
    (fill_count++ == 0 ? first_fill : second_fill) = std::bit_cast<two_words>(fill);
  }

  std::size_t stored_count() const { return fill_count > 1 ? count : least_stored; }
  dtype element() const { return static_cast<dtype>(type); }
  shape chunk() const { return {extents.begin(), extents.begin() + rank}; }

  compress_options options() const {
    return interop::chunk_store_options(element(), presets.at(preset), std::bit_cast<double>(bound),
                                        fills());
  }
};

/// HDF5 may drop what a filter puts on its error stack, and then says only that it failed.
void complain(const std::exception& failure) {
  std::cerr << "warppack: " << failure.what() << '\n';
}

/// Nothing for what is no integer, enumeration or IEEE float.
std::optional<dtype> element_of(const library& hdf5, identifier type) {
  const auto bytes = hdf5.call<std::size_t>("H5Tget_size", type);
  if (!std::has_single_bit(bytes) || bytes > 8) return std::nullopt;
  const int kind = hdf5.call("H5Tget_class", type);
  // h5py's booleans are enumerations, which have a sign as their integers do.
  if (kind == integer_class || kind == enumeration_class) {
    return parse_dtype(concat(hdf5.call("H5Tget_sign", type) != 0 ? 'i' : 'u', 8 * bytes));
  }
  if (kind != float_class) return std::nullopt;
  const auto bias = hdf5.call<std::size_t>("H5Tget_ebias", type);
  if (bytes == 2 && (bias == 15 || bias == 127)) return bias == 15 ? dtype::f16 : dtype::bf16;
  if (bytes == 4 && bias == 127) return dtype::f32;
  return bytes == 8 && bias == 1023 ? std::optional(dtype::f64) : std::nullopt;
}

/// Other types are flat bytes, and axes beyond warppack's most are joined with the slowest.
void enter_chunk(const library& hdf5, identifier properties, identifier type, parameters& made) {
  std::array<u64, most_axes> chunk{};
  const auto rank =
      static_cast<unsigned>(hdf5.call("H5Pget_chunk", properties, int{most_axes}, chunk.data()));
  const std::optional<dtype> element = element_of(hdf5, type);
  made.type = static_cast<unsigned>(element.value_or(dtype::u8));
  made.big_endian = element && hdf5.call("H5Tget_order", type) == big_endian_order ? 1 : 0;
  made.rank = element ? lesser<unsigned>(rank, max_rank) : 1;
  shape extents(made.rank, 1);
  if (!element) extents.at(0) = hdf5.call<std::size_t>("H5Tget_size", type);
  for (unsigned axis = 0; axis < rank; ++axis) {
    extents.at(greater(axis + made.rank, rank) - rank) *= chunk.at(axis);
  }
  for (unsigned axis = 0; axis < made.rank; ++axis) {
    made.extents.at(axis) = static_cast<unsigned>(extents[axis]);
    if (made.extents.at(axis) != extents[axis])
      throw error(error_kind::usage, "a chunk is too long");
  }
}

/// A user lists them after the preset and the bound. A copied dataset has its source's values.
std::vector<double> fills_among(std::span<const unsigned> given) {
  if (given.size() >= parameters::least_stored) {
    return parameters::from(given.data(), given.size()).fills();
  }
  std::vector<double> fills;
  for (std::size_t at = 3; at + 1 < given.size(); at += 2) {
    fills.push_back(std::bit_cast<double>(two_words{given[at], given[at + 1]}));
  }
  return fills;
}

void enter_fills(const library& hdf5, identifier properties, std::span<const unsigned> given,
                 parameters& made) {
  if (!is_float(made.element())) return;
  for (const double fill : fills_among(given)) made.add_fill(fill);
  int state = 0;
  hdf5.call("H5Pfill_value_defined", properties, &state);
  if (state != user_defined_fill) return;
  double fill = 0;
  hdf5.call("H5Pget_fill_value", properties, hdf5.constant("H5T_NATIVE_DOUBLE_g"), &fill);
  made.add_fill(fill);
}

[[noreturn]] void refuse_variable_length() {
  throw error(error_kind::usage, "it does not compress variable-length types; use a fixed length");
}

/// Such elements only point into the file's heap, which no filter sees.
bool is_variable_length(const library& hdf5, identifier type) {
  const auto holds_one = [&](identifier part) {
    const bool found = is_variable_length(hdf5, part);
    hdf5.call("H5Tclose", part);
    return found;
  };
  const int kind = hdf5.call("H5Tget_class", type);
  if (kind == array_class) return holds_one(hdf5.call<identifier>("H5Tget_super", type));
  const int members = kind == compound_class ? hdf5.call("H5Tget_nmembers", type) : 0;
  for (unsigned member = 0; std::cmp_less(member, members); ++member) {
    if (holds_one(hdf5.call<identifier>("H5Tget_member_type", type, member))) return true;
  }
  return kind == sequence_class || hdf5.call("H5Tis_variable_str", type) != 0;
}

int set_local(identifier properties, identifier type, identifier /*space*/) try {
  const library hdf5(__builtin_return_address(0));
  std::array<unsigned, parameters::count> values{};
  std::size_t given = values.size();
  unsigned flags = 0;
  // What another filter has passed on is no longer the dataset's elements.
  if (hdf5.call("H5Pget_filter2", properties, 0U, &flags, &given, values.data(), std::size_t{0},
                nullptr, nullptr) != filter_id) {
    throw error(error_kind::usage, "it must be the first filter; leave out shuffle");
  }
  if (is_variable_length(hdf5, type)) refuse_variable_length();
  parameters made = parameters::from(values.data(), lesser<std::size_t>(given, 3));
  enter_chunk(hdf5, properties, type, made);
  enter_fills(hdf5, properties, std::span(values).first(lesser(given, values.size())), made);
  // A bad bound is refused now, and not at each write.
  std::ignore = descriptor(made.element(), made.chunk(), made.options());
  values = std::bit_cast<decltype(values)>(made);
  hdf5.call("H5Pmodify_filter", properties, filter_id, flags, made.stored_count(), values.data());
  return 0;
} catch (const std::exception& failure) {
  complain(failure);
  return -1;
}

/// HDF5 frees chunks with `free`.
struct chunk_memory {
  std::unique_ptr<void, void (*)(void*)> start;
  std::size_t size;

  explicit chunk_memory(std::size_t bytes) : start(std::malloc(bytes), std::free), size(bytes) {
    if (!start) throw std::bad_alloc();
  }

  std::span<std::byte> span() const { return {static_cast<std::byte*>(start.get()), size}; }
};

chunk_memory encode(const parameters& given, std::span<const std::byte> values) {
  std::vector<std::byte> swapped;
  if (given.big_endian != 0) {
    swapped.assign(values.begin(), values.end());
    io::swap_bytes(given.element(), swapped);
    values = swapped;
  }
  const auto made =
      interop::compress_chunk(given.element(), given.chunk(), given.options(), values);
  chunk_memory frame(made.size());
  std::ranges::copy(made, frame.span().begin());
  return frame;
}

chunk_memory decode(const parameters& given, std::span<const std::byte> frame) {
  const descriptor described = descriptor::read(frame);
  if (described.type() != given.element() || described.extents() != given.chunk()) {
    throw error(error_kind::bad_data, "a chunk does not have its dataset's dtype and shape");
  }
  chunk_memory values(described.uncompressed_size());
  check(cpu::try_decompress(described, frame, {values.span()}));
  if (given.big_endian != 0) io::swap_bytes(given.element(), values.span());
  return values;
}

std::size_t filter(unsigned flags, std::size_t count, const unsigned* values, std::size_t bytes,
                   std::size_t* room, void** chunk) try {
  // For a plain string or sequence HDF5 skips `set_local`, and then stores what is refused as it
  // is.
  if (count < parameters::least_stored) refuse_variable_length();
  const std::span input(static_cast<const std::byte*>(*chunk), bytes);
  const auto code = (flags & reverse_flag) != 0 ? decode : encode;
  chunk_memory output = code(parameters::from(values, count), input);
  std::free(std::exchange(*chunk, output.start.release()));
  return *room = output.size;
} catch (const std::exception& failure) {
  complain(failure);
  return 0;
}

constexpr filter_class definition{1, filter_id, 1, 1, "warppack", nullptr, set_local, filter};

}  // namespace
}  // namespace warppack::hdf5

// NOLINTBEGIN(readability-identifier-naming): HDF5 looks for these names.
extern "C" int H5PLget_plugin_type() { return 0; }  // A filter.
extern "C" const void* H5PLget_plugin_info() { return &warppack::hdf5::definition; }
// NOLINTEND(readability-identifier-naming)
