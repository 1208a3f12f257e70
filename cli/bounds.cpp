#include "cli/bounds.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <iomanip>

#include "cli/file_kinds.hpp"
#include "cli/progress.hpp"
#include "warppack/core/host_bytes.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/pieces.hpp"

namespace warppack::cli {
namespace {

double number_from(const char* flag, std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
  double value = 0;
  const auto [stop, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (failure != std::errc{} || stop != digits.data() + digits.size()) {
    throw error(error_kind::usage, flag, " takes a number that a double can hold, not ",
                quote(text));
  }
  return value;
}

std::vector<double> amounts_from(const char* flag, std::string_view list) {
  std::vector<double> amounts;
  for (std::size_t start = 0; start <= list.size();) {
    const std::string_view text = list.substr(start, list.find(',', start) - start);
    amounts.push_back(number_from(flag, text));
    if (!std::isfinite(amounts.back()) || amounts.back() <= 0) {
      throw error(error_kind::usage, flag, " must be a finite number above 0, not ", text,
                  "; omit it for lossless compression");
    }
    start += text.size() + 1;
  }
  return amounts;
}

error_bound with_fills(const options& given, error_bound bound) {
  if (!given.fills.empty()) bound.fills.clear();
  for (const std::string& text : given.fills) {
    // NaN and infinities are kept exactly in any case.
    if (const double fill = number_from("--fill", text); std::isfinite(fill)) {
      bound.fills.push_back(fill);
    }
  }
  if (given.huge) {
    bound.huge = number_from("--huge", *given.huge);
    if (std::isnan(bound.huge) || bound.huge <= 0) {
      throw error(error_kind::usage, "--huge must be a number above 0 or inf, not ", *given.huge);
    }
  }
  return bound;
}

bool begins_with(std::span<const std::byte> bytes, std::string_view magic) {
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
      .starts_with(magic);
}

}  // namespace

std::vector<error_bound> bounds_from(const options& given, const error_bound& otherwise) {
  error_bound bound = with_fills(given, otherwise);
  std::vector<error_bound> bounds;
  for (const auto& [flag, kind, list] : {std::tuple{"--abs", bound_kind::absolute, given.absolute},
                                         {"--rel", bound_kind::relative, given.relative},
                                         {"--pointwise", bound_kind::pointwise, given.pointwise}}) {
    if (!list) continue;
    if (!bounds.empty()) throw error(error_kind::usage, "give one of --abs, --rel and --pointwise");
    bound.kind = kind;
    for (const double amount : amounts_from(flag, *list)) {
      bound.amount = amount;
      bounds.push_back(bound);
    }
  }
  if (bound.kind != bound_kind::none) return bounds.empty() ? std::vector{bound} : bounds;
  if (!given.fills.empty() || given.huge) {
    throw error(error_kind::usage, "--fill and --huge need a bound; without one, every value ",
                "comes back exactly");
  }
  return {error_bound{}};
}

void refuse_containers(io::input_file& input) {
  if (begins_with(input.peek(6), "\x93NUMPY") || io::read_safetensors(input)) {
    throw error(error_kind::usage, input.name(), ": this is a NumPy or safetensors file, and a ",
                "bound on it as raw floats would damage its header; leave out --dtype and --shape");
  }
  if (const auto kind = kind_of_file(input)) {
    throw error(error_kind::usage, input.name(), ": this is ", *kind,
                " file, not raw floats, and a bound would damage its structure; export its ",
                "values as a raw or .npy file, or compress the file without a bound");
  }
}

void refuse_misread_floats(io::input_file& input, dtype type, bool big_endian) {
  // Real data does use all of the few exponents of f16.
  if (type != dtype::bf16 && type != dtype::f32 && type != dtype::f64) return;
  const u64 width = size_of(type);
  const auto start = input.peek(64 << 10);
  std::bitset<128> high_exponents;
  for (u64 at = big_endian ? 0 : width - 1; at < start.size(); at += width) {
    high_exponents.set(static_cast<u8>(start[at]) & 0x7f);
  }
  // That is over 67 orders of magnitude of f32, with none left out.
  if (high_exponents.count() <= 112) return;
  throw error(error_kind::usage, input.name(), ": read as ", big_endian ? "big" : "little",
              "-endian ", to_string(type), ", its values have nearly every possible magnitude; ",
              "check the width and byte order in --dtype (big-endian f32 is '>f4'), or give ",
              "--huge if the values are right");
}

void require_known_range(io::input_file& input) {
  if (input.size() || input.peek(1).empty()) return;
  throw error(error_kind::usage, input.name(), ": a relative bound needs the whole array's range ",
              "first, and a pipe can be read only once; give a file, or use --abs or --pointwise");
}

value_range range_in_file(const io::input_file& input, u64 offset, const io::array_info& array,
                          const error_bound& bound, u32 threads) {
  const host_bytes room = make_host_bytes(io::default_piece_bytes);
  const u64 bytes = array.bytes().value_or(0);
  value_range range;
  for (u64 at = 0; at < bytes; at += io::default_piece_bytes) {
    const std::span wanted(room.get(), lesser(io::default_piece_bytes, bytes - at));
    const auto values = wanted.first(input.read_at(offset + at, wanted));
    if (array.big_endian) io::swap_bytes(array.type, values);
    range.include(find_range(array.type, {values}, bound, threads));
  }
  return range;
}

std::string format_number(double value) { return concat(std::setprecision(7), value); }

const char* name_of(bound_kind kind) {
  constexpr std::array names{"none", "absolute", "relative", "pointwise"};
  return names.at(static_cast<u32>(kind));
}

std::string describe(const recorded_bound& bound) {
  if (bound.kind == bound_kind::pointwise) {
    return concat("error at most ", format_number(bound.amount), " of each value");
  }
  std::string limit =
      bound.resolved == 0 ? "error 0" : "error at most " + format_number(bound.resolved);
  if (bound.kind == bound_kind::absolute) return limit;
  return concat(limit, " (", format_number(bound.amount), " of the range)");
}

std::string describe(const recorded_bound& bound, value_range range) {
  if (range.empty()) return "no range (only NaN, infinities and fill values), " + describe(bound);
  return concat("range ", format_number(range.lowest), " to ", format_number(range.highest), ", ",
                describe(bound));
}

std::string describe(const distortion& found, bound_kind kind) {
  std::string text = "maximum error " + format_number(found.max_error);
  if (kind == bound_kind::pointwise) {
    text += concat(" (", format_number(found.max_pointwise_error), " of a value)");
  }
  return concat(text, ", PSNR ", format_fixed(found.psnr(), 2), " dB");
}

}  // namespace warppack::cli
