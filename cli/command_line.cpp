#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <map>

namespace warppack::cli {
namespace {

void add_text(CLI::App& app, const char* flag, std::optional<std::string>& value,
              const char* help) {
  app.add_option_function<std::string>(
      flag, [&value](const std::string& text) { value = text; }, help);
}

void add_array_options(CLI::App& app, options& given) {
  add_text(app, "--dtype", given.type,
           "u8 (default) i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64 f8e4m3 f8e5m2 bool");
  add_text(app, "--shape", given.extents, "Slowest axis first, as in 17x96x192; default: flat");
  app.add_option("--pipeline", given.pipeline,
                 "fast, auto (default), small, a line such as 'float_split > ans', or FILE.toml");
  add_text(app, "--tile", given.tile,
           "The box that is coded alone, as in 64x64; default: 32 to 256 KiB");
  app.add_flag("--no-checksums", given.no_checksums, "Leave out the tiles' checksums");
  add_text(app, "--abs", given.absolute, "Let each float change by at most this");
  add_text(app, "--rel", given.relative, "The same, as a fraction of the array's range");
  add_text(app, "--pointwise", given.pointwise, "The same, as a fraction of each value");
  app.add_option("--fill", given.fills, "A value that marks missing data; may be given twice")
      ->allow_extra_args(false);
  add_text(app, "--huge", given.huge, "Magnitudes from here on are fills; default: 1e20");
}

void add_base_option(CLI::App& app, options& given) {
  app.add_option(
         "--base", given.bases,
         "What the compressed file is a difference from; repeat it for a chain, oldest first")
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
  CLI::App with_command_{"Compresses arrays on a GPU or a CPU, in one format.", "warppack"};
  CLI::App short_form_{"Compresses files, as zstd does.", "warppack"};
  std::map<std::string, command> commands_;
};

void grammar::add_common_options(CLI::App& app) {
  app.add_option("IN", asked_.inputs, "Files, folders, or - for the standard input");
  app.add_option("--device", given_.device, "auto (default) takes the one that finishes first")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  app.add_option("-T,--threads", given_.threads, "The most CPU threads; default or 0: one a core")
      ->check(CLI::Range(0, 4096));
  app.add_flag("-r,--recursive", asked_.is_recursive, "Take each file in a folder by itself");
  app.add_flag("-f,--force", given_.force, "Overwrite the output");
  app.add_flag("-q,--quiet,--no-progress", given_.quiet, "No progress bar and no summary");
  // These of zstd's ask for what is done anyway.
  app.add_flag("-v,--verbose,--ultra,--long,--check")->group("");
}

void grammar::add_output_options(CLI::App& app, const char* help) {
  CLI::Option* const named = app.add_option("-o,--output", given_.output, help);
  app.add_flag("-c,--stdout", to_stdout_, "Write to the standard output")->excludes(named);
  app.add_flag("--rm", given_.remove_input, "Remove each input once its output is on the disk");
  app.add_flag("-k,--keep", keeps_, "Keep the input, which is the default, even with --rm");
  add_base_option(app, given_);
}

void grammar::add_compress_options(CLI::App& app) {
  add_output_options(app, "Default: IN.wpk or IN.lz4; - for the standard output");
  app.add_option("--format", given_.format,
                 "wpk, or lz4 for what the lz4 tool reads; default: as -o says, or wpk")
      ->check(CLI::IsMember({"wpk", "lz4"}));
  add_array_options(app, given_);
  app.add_option("--level", given_.level,
                 "Or -1 to -22: 1 and 2 are fast, 3 to 9 auto, the rest small")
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
      add_command("decompress", "Restore .wpk, .lz4, .zst or .gz files", decompress);
  add_output_options(
      restoring, "Default: IN without its extension; a .npy or .safetensors name gets that format");
  add_text(restoring, "--name", given_.name, "Only the array of this name");
  add_text(restoring, "--region", given_.region, "Only this box of the array, as in 0:4,32:64,:");
  restoring.add_flag("--salvage", given_.salvage, "Restore what is sound, with zeros for the rest");

  add_command("inspect", "Show a file's arrays, tables and pipelines, and where its bytes go",
              inspect)
      .add_flag("--json", given_.json, "Print JSON");

  CLI::App& checking =
      add_command("verify", "Decode everything, write nothing, and list all damage", verify);
  add_text(checking, "--against", given_.against,
           "Also compare with this original, and measure the error");
  add_base_option(checking, given_);

  CLI::App& timing =
      add_command("bench", "Time compressing and restoring a file in memory", benchmark);
  add_array_options(timing, given_);
  timing.footer("Several bounds, as in --rel 1e-2,1e-3,1e-4, make a rate-distortion table.");
  timing.add_flag("--json", given_.json, "Print JSON");
  with_command_.add_subcommand("convert",
                               "Convert tables between .wpk and Parquet, Arrow, CSV or Vortex");
  with_command_.footer(
      "With no command it works as zstd does: it compresses files or the standard input, and\n"
      "-d decompresses, -t verifies and -l inspects them.");

  // tar gives -d after the options that it compresses with.
  add_common_options(short_form_);
  add_compress_options(short_form_);
  short_form_.add_flag("-z,--compress")->description("Compress, which is the default");
  short_form_.add_flag_callback("-d,--decompress", [this] { asked_.run = decompress; }, "Restore");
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
