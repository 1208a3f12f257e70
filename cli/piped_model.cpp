#include "cli/piped_model.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "cli/parts.hpp"
#include "warppack/io/model_file.hpp"

namespace warppack::cli {
namespace {

struct stream_closer {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using owned_stream = std::unique_ptr<std::FILE, stream_closer>;

/// Beside an output that is a file, since the temporary folder may be small or in memory.
std::filesystem::path spool_folder(const options& given) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const bool is_file = !given.output.empty() && given.output != "-" &&
                       (!fs::exists(given.output, ignored) ||
                        fs::is_regular_file(fs::symlink_status(given.output, ignored)));
  return is_file ? fs::absolute(given.output).parent_path() : fs::temp_directory_path(ignored);
}

std::string path_to_reopen(int descriptor) { return concat("/dev/fd/", descriptor); }

/// Null if there can be none.
owned_stream open_spool(const std::filesystem::path& folder) {
  std::string path = folder / ".warppack-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return nullptr;
  unlink(path.c_str());
  owned_stream spool(fdopen(descriptor, "wb"));
  return access(path_to_reopen(descriptor).c_str(), R_OK) == 0 ? std::move(spool) : nullptr;
}

}  // namespace

std::optional<io::input_file> spool_piped_model(const options& given, io::input_file& input) {
  if (input.size() || is_taken_as_raw(given)) return std::nullopt;
  const auto start = input.peek(io::model_start_bytes);
  if (!io::model_kind_by_start({reinterpret_cast<const char*>(start.data()), start.size()})) {
    return std::nullopt;
  }
  const std::filesystem::path folder = spool_folder(given);
  const owned_stream spool = open_spool(folder);
  if (!spool) return std::nullopt;

  std::vector<std::byte> piece(1 << 20);
  while (const std::size_t count = input.read(piece)) {
    if (std::fwrite(piece.data(), 1, count, spool.get()) != count ||
        std::fflush(spool.get()) != 0) {
      throw error(error_kind::io, io::file_error::cannot("hold the piped model", folder).what(),
                  "; give it as a file, or use --dtype u8");
    }
  }
  // Some systems reopen a descriptor at its position.
  if (std::fseek(spool.get(), 0, SEEK_SET) != 0) throw io::file_error::cannot("read", folder);
  return io::input_file(path_to_reopen(fileno(spool.get())));
}

}  // namespace warppack::cli
