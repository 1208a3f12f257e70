// A signature has about 32 bits or more. One that is an everyday float, as "GRIB" is 50.3, also
// takes in the bytes that follow it.
#include "cli/file_kinds.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <set>
#include <vector>

namespace warppack::cli {
namespace {

using namespace std::string_view_literals;

struct file_signature {
  std::string_view kind;
  std::string_view pattern;  ///< '?' stands for any byte.
  std::size_t offset = 0;
};

constexpr auto file_signatures = std::to_array<file_signature>({
    {"a zip or .npz", "PK\x03\x04"},
    {"a zip or .npz", "PK\x05\x06"},
    {"a zip or .npz", "PK\x07\x08"},
    {"a tar", "ustar", 257},
    {"a 7z", "7z\xbc\xaf\x27\x1c"},
    {"a RAR", "Rar!\x1a\x07"},
    {"a zstd", "\x28\xb5\x2f\xfd"},
    {"a zstd or LZ4", "\x50\x2a\x4d\x18"},
    {"an LZ4", "\x04\x22\x4d\x18"},
    {"an LZ4", "\x02\x21\x4c\x18"},
    {"an xz", "\xfd\x37zXZ"},
    {"an lzma", "\x5d\0\0??\xff\xff\xff\xff\xff\xff\xff\xff"sv},
    {"an lzip", "LZIP\x01"},
    {"a bzip2", "BZh?1AY&SY"},
    {"a Snappy", "sNaPpY", 4},
    {"a Blosc2", "b2frame", 2},
    {"a warppack", "\x89WPK\r\n\x1a\n"},
    {"a warppack", "WPKF?\0"sv},

    {"an Arrow", "ARROW1"},
    {"an Arrow or Feather", "FEA1"},
    {"a Parquet", "PAR1"},
    {"an Avro", "Obj\x01"},
    {"a Vortex", "VTXF"},
    {"an SQLite", "SQLite format 3"},

    {"a NetCDF", "CDF\x01"},
    {"a NetCDF", "CDF\x02"},
    {"a NetCDF", "CDF\x05"},
    {"an HDF4", "\x0e\x03\x13\x01"},
    {"a GRIB", "GRIB???\x01"},
    {"a GRIB", "GRIB???\x02"},
    {"a BUFR", "BUFR???\x03"},
    {"a BUFR", "BUFR???\x04"},
    {"a FITS", "SIMPLE  ="},
    {"an ASDF", "#ASDF "},
    {"a MATLAB", "MATLAB "},
    {"a ROOT", "root\0"sv},
    {"a NIfTI", "n+1\0"sv, 344},
    {"a NIfTI", "n+2\0\r\n"sv, 4},
    {"a DICOM", "DICM\x02\0"sv, 128},
    {"an MRC", "MAP \x44", 208},
    {"an NRRD", "NRRD000"},
    {"a VTK", "# vtk "},
    {"an XML", "<?xml "},
    {"a GGUF", "GGUF?\0\0\0"sv},
    {"a PyTorch", "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"},
    {"a pickle", "\x80\x04\x95????\0\0\0\0\x8c"sv},
    {"a pickle", "\x80\x05\x95????\0\0\0\0\x8c"sv},
    {"a pickle", "\x80?\x95????\0\0\0\0}\x94"sv},
    {"a pickle", "\x80?\x95????\0\0\0\0]\x94"sv},
    {"a pickle", "\x80?}q\0"sv},
    {"a pickle", "\x80?]q\0"sv},
    {"a pickle", "\x80?cnumpy"},
    {"a pickle", "\x80?cpandas"},

    {"a TIFF", "II*\0"sv},
    {"a TIFF", "MM\0*"sv},
    {"a TIFF", "II+\0"sv},
    {"a TIFF", "MM\0+"sv},
    {"a PNG", "\x89PNG\r\n\x1a\n"},
    {"a JPEG", "\xff\xd8\xff?\0"sv},
    {"a JPEG", "\xff\xd8\xff\xe1??Exif"},
    {"a JPEG 2000", "jP  \r\n\x87\n", 4},
    {"a GIF", "GIF8?a"},
    {"an OpenEXR", "\x76\x2f\x31\x01"},
    {"a WebP", "RIFF????WEBP"},
    {"a WAV", "RIFF????WAVE"},
    {"a FLAC", "fLaC?\0\0\x22"sv},
    {"an Ogg", "OggS\0"sv},
    {"an MP4", "\0\0\0?ftyp"sv},
    {"a PDF", "%PDF-"},
});

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool matches(const file_signature& own, std::string_view start) {
  return start.size() >= own.offset + own.pattern.size() &&
         std::ranges::equal(
             own.pattern, start.substr(own.offset, own.pattern.size()),
             [](char wanted, char found) { return wanted == '?' || wanted == found; });
}

/// The fourth byte's high bits are reserved.
bool is_gzip(std::string_view start) {
  return start.size() > 3 && start.starts_with("\x1f\x8b\x08") && static_cast<u8>(start[3]) < 0x20;
}

/// Its marker is a NaN. The size of a schema follows, and an offset into that.
bool is_arrow_stream(std::string_view start) {
  if (start.size() < 12 || !start.starts_with("\xff\xff\xff\xff")) return false;
  const auto size = load_le<u32>(reinterpret_cast<const std::byte*>(&start[4]));
  const auto root = load_le<u32>(reinterpret_cast<const std::byte*>(&start[8]));
  return size < 1 << 26 && root >= 4 && root < lesser(size, 256U);
}

/// Its signature is too short to go by, where the one at its end can be seen too.
bool is_orc(std::string_view start, const io::input_file& input) {
  if (!start.starts_with("ORC")) return false;
  const u64 size = input.size().value_or(0);
  std::vector<std::byte> ending(lesser<u64>(size, 4096));
  if (size != 0) input.read_at(size - ending.size(), ending);
  return size == 0 || as_text(ending).find("\x03ORC") != std::string_view::npos;
}

bool is_control(u32 letter) { return letter < '\t' || (letter > '\r' && letter < ' '); }

/// The last letter may be cut.
bool is_utf8(std::string_view start) {
  int due = 0;
  for (const char own : start) {
    const int ones = std::countl_one(static_cast<u8>(own));
    if ((ones == 1) != (due > 0) || ones > 4 || is_control(static_cast<u8>(own))) return false;
    due = ones == 1 ? due - 1 : std::max(ones - 1, 0);
  }
  return true;
}

/// As Latin-1 and Windows' code pages are in tables and in western languages.
bool is_mostly_ascii(std::string_view start) {
  const auto others = std::ranges::count_if(start, [](u8 letter) { return letter >= 0x80; });
  return 8 * others <= std::ssize(start) &&
         std::ranges::none_of(start, [](u8 letter) { return is_control(letter); });
}

/// A few floats can be all letters, as 0.7 is, but not this many different ones in lines.
bool is_text(std::string_view start) {
  return start.size() >= 256 && start.find('\n') != std::string_view::npos &&
         (is_utf8(start) || is_mostly_ascii(start)) &&
         std::set(start.begin(), start.end()).size() >= 12;
}

/// Lines of UTF-8, UTF-16 or UTF-32 after a byte-order mark.
bool is_marked_text(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) return start.size() >= 16 && is_utf8(start);
  for (const auto mark : {"\xff\xfe\0\0"sv, "\0\0\xfe\xff"sv, "\xff\xfe"sv, "\xfe\xff"sv}) {
    if (!start.starts_with(mark)) continue;
    std::set<u32> letters;
    for (std::size_t at = 0; at + mark.size() <= start.size(); at += mark.size()) {
      u32 letter = 0;
      for (std::size_t i = 0; i < mark.size(); ++i) {
        letter = letter << 8 |
                 static_cast<u8>(start[at + (mark[0] == '\xff' ? mark.size() - 1 - i : i)]);
      }
      letters.insert(letter);
    }
    return letters.contains('\n') && std::ranges::none_of(letters, is_control);
  }
  return false;
}

/// HDF5's signature may follow a user's block of 512 bytes, or any power of two above that.
bool is_hdf5(io::input_file& input) {
  constexpr auto magic = "\x89HDF\r\n\x1a\n"sv;
  constexpr u64 reach_in_pipes = 32 << 20;  // A piece of that size is held in any case.
  for (u64 at = 0; at <= input.size().value_or(reach_in_pipes); at = std::max<u64>(2 * at, 512)) {
    std::array<std::byte, magic.size()> found{};
    if (input.size()) {
      input.read_at(at, found);
    } else if (const auto start = input.peek(at + found.size()); start.size() > at) {
      std::ranges::copy(start.subspan(at), found.begin());
    } else {
      break;
    }
    if (as_text(found) == magic) return true;
  }
  return false;
}

/// A sequential unformatted file has no signature, but each record lies between two copies of its
/// length. A pipe is not examined, since the first record may be as long as the whole input.
bool is_fortran_records(io::input_file& input, bool big_endian) {
  constexpr u64 marker_bytes = 4;
  constexpr u32 enough_records = 1024;
  constexpr u32 most_empty_records = 16;  // More are a run of zeros in raw values.
  const u64 size = input.size().value_or(0);
  const auto length_at = [&](u64 at) {
    std::array<std::byte, marker_bytes> marker{};
    input.read_at(at, marker);
    if (big_endian) std::ranges::reverse(marker);
    // The parts of a record of over 2 GiB have negative lengths.
    return static_cast<u64>(std::abs(std::int64_t{std::bit_cast<std::int32_t>(marker)}));
  };
  // A constant array, such as all zeros, would pass for records too.
  if (size <= 2 * marker_bytes || length_at(0) == 0 || length_at(0) == length_at(marker_bytes)) {
    return false;
  }
  u64 at = 0;
  u32 empty_records = 0;
  for (u32 records = 0; at != size && records < enough_records; ++records) {
    if (size - at < 2 * marker_bytes) return false;
    const u64 length = length_at(at);
    at += length + 2 * marker_bytes;
    if (at > size || length_at(at - marker_bytes) != length) return false;
    if (length == 0 && ++empty_records > most_empty_records) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string_view> kind_of_file(io::input_file& input) {
  const std::string_view start = as_text(input.peek(4096));
  for (const file_signature& own : file_signatures) {
    if (matches(own, start)) return own.kind;
  }
  if (is_gzip(start)) return "a gzip";
  if (is_arrow_stream(start)) return "an Arrow";
  if (is_orc(start, input)) return "an ORC";
  if (is_text(start) || is_marked_text(start)) return "a text";
  if (is_hdf5(input)) return "an HDF5 or NetCDF-4";
  if (is_fortran_records(input, false) || is_fortran_records(input, true)) {
    return "a Fortran unformatted";
  }
  return std::nullopt;
}

std::optional<std::string_view> kind_of_table(io::input_file& input) {
  const std::string_view start = as_text(input.peek(12));
  if (start.starts_with("PAR1\x15")) return "a Parquet";
  if (start.starts_with("ARROW1") || is_arrow_stream(start)) return "an Arrow";
  if (start.starts_with("VTXF")) return "a Vortex";
  std::string name = input.name();
  std::ranges::transform(name, name.begin(), [](u8 letter) { return std::tolower(letter); });
  if (is_gzip(start) && name.ends_with(".gz")) name.resize(name.size() - 3);
  if (name.ends_with(".csv") || name.ends_with(".tsv")) return "a CSV";
  return std::nullopt;
}

}  // namespace warppack::cli
