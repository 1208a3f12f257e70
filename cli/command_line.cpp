#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <map>

namespace warppack::cli {
namespace {

void add_text(CLI::App& app, const char* flag, const char* placeholder,
              std::optional<std::string>& value, const char* help) {
  app.add_option_function<std::string>(
         flag, [&value](const std::string& text) { value = text; }, help)
      ->option_text(placeholder);
}

void add_array_options(CLI::App& app, options& given) {
  add_text(app, "--dtype", "TYPE", given.type,
           "Element type of a raw input: u8 (default) i8 u16 i16 u32 i32\nu64 i64 f16 bf16 f32 f64 "
           "f8e4m3 f8e5m2 bool");
  add_text(app, "--shape", "SHAPE", given.extents,
           "Shape of a raw input in C order, as in 17x96x192 (default: 1-D)");
  app.add_option("--pipeline", given.pipeline,
                 "A preset (fast, auto or small), a pipeline such as\n'float_split > ans', or "
                 "FILE.toml (default: auto)")
      ->option_text("PIPELINE");
  add_text(app, "--tile", "SHAPE", given.tile,
           "Shape of the independently compressed tiles, as in 64x64\n(default: chosen by the "
           "pipeline)");
  app.add_flag("--no-checksums", given.no_checksums, "Do not store a checksum for each tile");
  add_text(app, "--abs", "E", given.absolute, "Lossy: each float changes by at most E");
  add_text(app, "--rel", "E", given.relative, "Lossy: by at most E times the array's value range");
  add_text(app, "--pointwise", "E", given.pointwise,
           "Lossy: by at most E times the value's own magnitude");
  app.add_option(
         "--fill", given.fills,
         "A fill value (missing data), which an error bound leaves\nexact; may be given twice")
      ->option_text("V")
      ->allow_extra_args(false);
  add_text(app, "--huge", "V", given.huge,
           "Treat magnitudes of V or more as fill values (default: 1e20)");
}

void add_base_option(CLI::App& app, options& given) {
  app.add_option("--base", given.bases,
                 "The compressed file stores only its differences from OLD;\nrepeat the option for "
                 "a chain of files, oldest first")
      ->option_text("OLD")
      ->allow_extra_args(false);
}

class grammar {
 public:
  grammar();

  std::optional<invocation> read(std::vector<std::string> words);

 private:
  void add_common_options(CLI::App& app);
  void add_output_options(CLI::App& app, const char* help);
  void add_compress_options(CLI::App& app);
  CLI::App& add_command(const char* name, const char* help, command run);
  std::vector<std::string> take_inputs(const CLI::App& app, std::span<const std::string> words);
  bool parse(CLI::App& app, std::vector<std::string> words);
  void settle_short_form();

  invocation asked_;
  options& given_ = asked_.given;
  bool to_stdout_ = false;
  bool keeps_ = false;
  CLI::App with_command_{"Compresses arrays, models and other files on a GPU or a CPU.",
                         "warppack"};
  CLI::App short_form_{"Compresses files, with the options of zstd.", "warppack"};
  std::map<std::string, command> commands_;
};

void grammar::add_common_options(CLI::App& app) {
  app.add_option("IN", asked_.inputs, "Files, folders, or - for standard input")
      ->option_text("...");
  app.add_option("--device", given_.device,
                 "Where to run; auto (default) uses a GPU if that is faster")
      ->option_text("auto|cpu|cuda")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  app.add_option("-T,--threads", given_.threads,
                 "Use at most N CPU threads (default or 0: one per core)")
      ->option_text("N")
      ->check(CLI::Range(0, 4096));
  app.add_flag("-r,--recursive", asked_.is_recursive,
               "Process each file under a folder separately");
  app.add_flag("-f,--force", given_.force, "Overwrite an existing output");
  app.add_flag("-q,--quiet,--no-progress", given_.quiet, "Print no progress bar and no summary");
  // These zstd options are accepted and have no effect.
  app.add_flag("-v,--verbose,--ultra,--long,--check")->group("");
}

void grammar::add_output_options(CLI::App& app, const char* help) {
  CLI::Option* const named = app.add_option("-o,--output", given_.output, help)->option_text("OUT");
  app.add_flag("-c,--stdout", to_stdout_, "Write to standard output")->excludes(named);
  app.add_flag("--rm", given_.remove_input, "Remove each input after its output is synced to disk");
  app.add_flag("-k,--keep", keeps_, "Keep the input (default); overrides --rm");
  add_base_option(app, given_);
}

void grammar::add_compress_options(CLI::App& app) {
  add_output_options(app, "Output file, or - for standard output (default: IN.wpk)");
  app.add_option(
         "--format", given_.format,
         "Output format; the lz4 tool can read lz4\n(default: lz4 if OUT ends in .lz4, else wpk)")
      ->option_text("wpk|lz4")
      ->check(CLI::IsMember({"wpk", "lz4"}));
  add_array_options(app, given_);
  app.add_option("--level", given_.level,
                 "Select a preset by zstd level, also written -1 to -22:\n1-2 is fast, 3-9 is "
                 "auto, 10-22 is small")
      ->option_text("N")
      ->check(CLI::Range(0, 22))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->excludes("--pipeline");
}

CLI::App& grammar::add_command(const char* name, const char* help, command run) {
  CLI::App& added = *with_command_.add_subcommand(name, help);
  add_common_options(added);
  commands_[name] = run;
  return added;
}

grammar::grammar() {
  for (CLI::App* app : {&with_command_, &short_form_}) {
    app->set_version_flag("-V,--version", "warppack " WARPPACK_VERSION);
  }
  add_compress_options(
      add_command("compress", "Compress raw, .npy, .safetensors, PyTorch or GGUF files", compress));

  CLI::App& restoring =
      add_command("decompress", "Decompress .wpk, .lz4, .zst or .gz files", decompress);
  add_output_options(restoring,
                     "Output file (default: IN without its extension); a name\nending in .npy or "
                     ".safetensors selects that format");
  add_text(restoring, "--name", "NAME", given_.name, "Decompress only the array with this name");
  add_text(restoring, "--region", "SLICES", given_.region,
           "Decompress only this region, as in 0:4,32:64,:");
  restoring.add_flag("--salvage", given_.salvage,
                     "Recover the intact parts of a damaged file, and write zeros\nfor the rest");

  add_command("inspect", "List a file's arrays and tables, with pipelines and sizes", inspect)
      .add_flag("--json", given_.json, "Print JSON");

  CLI::App& checking =
      add_command("verify", "Check a file for damage without writing any output", verify);
  add_text(checking, "--against", "ORIGINAL", given_.against,
           "Also compare with the original file and report the error");
  add_base_option(checking, given_);

  CLI::App& timing =
      add_command("bench", "Measure compression ratio and speed in memory", benchmark);
  add_array_options(timing, given_);
  timing.footer("A list of bounds, as in --rel 1e-2,1e-3,1e-4, prints a rate-distortion table.");
  timing.add_flag("--json", given_.json, "Print JSON");
  with_command_.add_subcommand("convert",
                               "Convert tables between .wpk and Parquet, Arrow, CSV or Vortex");
  with_command_.footer(
      "Without a command, warppack works like zstd: it compresses files or standard input.\n"
      "Use -d to decompress, -t to verify and -l to inspect.\n"
      "Run warppack COMMAND --help for the options of a command.");

  // tar gives -d after the options that it compresses with.
  add_common_options(short_form_);
  add_compress_options(short_form_);
  short_form_.add_flag("-z,--compress")->description("Compress (default)");
  short_form_.add_flag_callback(
      "-d,--decompress", [this] { asked_.run = decompress; }, "Decompress");
  short_form_.add_flag_callback("-t,--test", [this] { asked_.run = verify; }, "Verify");
  short_form_.add_flag_callback("-l,--list", [this] { asked_.run = inspect; }, "Inspect");
}

/// Returns the options, with levels spelled out. CLI11 would take -19 for an input, and the name
/// [a,b] for two.
std::vector<std::string> grammar::take_inputs(const CLI::App& app,
                                              std::span<const std::string> words) {
  const auto takes_value = [&](const std::string& name) {
    const CLI::Option* const option = app.get_option_no_throw(name);
    return option != nullptr && option->get_items_expected_min() > 0;
  };
  std::vector<std::string> kept;
  bool is_value = false;
  bool are_inputs = false;
  for (const std::string& word : words) {
    if (std::exchange(is_value, false)) {
      kept.push_back(word);
    } else if (are_inputs || word.size() < 2 || word[0] != '-') {
      asked_.inputs.push_back(word);
    } else if (word == "--") {
      are_inputs = true;
    } else if (word == "--fast" || word.starts_with("--fast=") || word == "--best") {
      kept.emplace_back(word == "--best" ? "--level=19" : "--level=1");
    } else if (word[1] == '-') {
      is_value = takes_value(kept.emplace_back(word));
    } else {
      for (std::string rest = word.substr(1); !rest.empty();) {
        const std::size_t digits = lesser(rest.find_first_not_of("0123456789"), rest.size());
        const bool ends_word = digits == 0 && takes_value({'-', rest[0]});
        const std::size_t taken = ends_word ? rest.size() : greater<std::size_t>(digits, 1);
        kept.push_back((digits != 0 ? "--level=" : "-") + rest.substr(0, taken));
        is_value = ends_word && taken == 1;
        rest.erase(0, taken);
      }
    }
  }
  return kept;
}

/// False if it has printed what was asked for.
bool grammar::parse(CLI::App& app, std::vector<std::string> words) try {
  std::ranges::reverse(words);
  app.parse(words);
  return true;
} catch (const CLI::Success& request) {
  app.exit(request);
  return false;
} catch (const CLI::ParseError& failure) {
  throw error(error_kind::usage, failure.what(), "; see warppack --help");
}

void grammar::settle_short_form() {
  if (asked_.run == nullptr) asked_.run = compress;
  if (asked_.inputs.empty()) asked_.inputs.emplace_back("-");
  const std::string& first = asked_.inputs.front();
  if (std::error_code unknown; asked_.run == compress && first != "-" &&
                               !std::filesystem::exists(first, unknown) && !unknown) {
    throw error(error_kind::usage, first,
                commands_.contains(first) || first == "convert"
                    ? ": a command comes before its options"
                    : ": no such command or file",
                "; see warppack --help");
  }
  const bool is_filter = to_stdout_ || (first == "-" && given_.output.empty());
  given_.quiet = given_.quiet || (is_filter && asked_.run != verify);
}

std::optional<invocation> grammar::read(std::vector<std::string> words) {
  if (words.empty() && (io::is_terminal(stdin) || io::is_terminal(stdout))) {
    throw error(error_kind::usage, "give a command or a file\n\n", with_command_.help());
  }
  if (!words.empty() && words[0] == "convert") {
    throw error(error_kind::usage, "convert is part of the Python package; run pip install ",
                "'warppack[convert]', and then python -m warppack convert");
  }
  if (!words.empty() && commands_.contains(words[0])) {
    asked_.run = commands_.at(words[0]);
    std::vector<std::string> kept =
        take_inputs(*with_command_.get_subcommand(words[0]), std::span(words).subspan(1));
    kept.insert(kept.begin(), words[0]);
    if (!parse(with_command_, kept)) return std::nullopt;
    if (asked_.inputs.empty())
      throw error(error_kind::usage, "IN is required; see warppack --help");
  } else {
    const bool wants_help = !words.empty() && (words[0] == "-h" || words[0] == "--help");
    if (!parse(wants_help ? with_command_ : short_form_, take_inputs(short_form_, words))) {
      return std::nullopt;
    }
    settle_short_form();
  }
  if (to_stdout_) given_.output = "-";
  if (keeps_) given_.remove_input = false;
  return asked_;
}

}  // namespace

std::optional<invocation> read_command_line(std::vector<std::string> words) {
  return grammar().read(std::move(words));
}

}  // namespace warppack::cli
