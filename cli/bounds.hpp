// Error bounds on the command line: reading them, refusing them, and saying what they came to.
#pragma once

#include "cli/options.hpp"

namespace warppack::cli {

/// One for each amount in --abs, --rel or --pointwise. With none of those, `otherwise` alone. All
/// have the fills of the options, or else those of `otherwise`.
std::vector<error_bound> bounds_from(const options& given, const error_bound& otherwise);

/// Throws a usage error if the input is a container, whose headers a bound would damage.
void refuse_containers(io::input_file& input);

/// Throws a usage error if the input's exponents are noise, as they are with the wrong byte order
/// or width. A bound would then destroy the real values, and `verify` could not tell.
void refuse_misread_floats(io::input_file& input, dtype type, bool big_endian);

/// Throws a usage error for a pipe.
void require_known_range(io::input_file& input);

/// Reads the array at `offset` of a file that has a size, without moving its position.
value_range range_in_file(const io::input_file& input, u64 offset, const io::array_info& array,
                          const error_bound& bound, u32 threads);

/// With seven digits.
std::string format_number(double value);

/// "absolute", "relative" or "pointwise".
const char* name_of(bound_kind kind);

/// As in "range 180 to 310, error at most 0.13 (0.001 of the range)".
std::string describe(const recorded_bound& bound, value_range range);
std::string describe(const recorded_bound& bound);

/// As in "maximum error 0.1299, PSNR 64.77 dB".
std::string describe(const distortion& found, bound_kind kind);

}  // namespace warppack::cli
