#include <CLI/CLI.hpp>
#include <iostream>
#include <map>

#include "cli/options.hpp"

namespace warppack::cli {
namespace {

using command = exit_status (*)(const options&, io::input_file&);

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

std::map<const CLI::App*, command> declare(CLI::App& app, options& given) {
  std::map<const CLI::App*, command> commands;
  const auto add = [&](const char* name, const char* help, command run) -> CLI::App& {
    CLI::App& added = *app.add_subcommand(name, help);
    added.add_option("IN", given.input, "A file, or - for the standard input")->required();
    added.add_option("--device", given.device, "auto (default) takes the GPU if there is one")
        ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
    added.add_option("--threads", given.threads, "CPU threads that code; default: one a core")
        ->check(CLI::Range(0, 4096));
    added.add_flag("-f,--force", given.force, "Overwrite the output");
    added.add_flag("-q,--quiet", given.quiet, "No progress bar and no summary");
    commands[&added] = run;
    return added;
  };

  CLI::App& compressing = add("compress", "Compress a raw, .npy or .safetensors file", compress);
  compressing.add_option("-o,--output", given.output,
                         "Default: IN.wpk or IN.lz4; - for the standard output");
  compressing
      .add_option("--format", given.format,
                  "wpk, or lz4 for what the lz4 tool reads; default: as -o says, or wpk")
      ->check(CLI::IsMember({"wpk", "lz4"}));
  add_array_options(compressing, given);

  CLI::App& restoring = add("decompress", "Restore a .wpk or .lz4 file", decompress);
  restoring.add_option(
      "-o,--output", given.output,
      "Default: IN without its extension; a .npy or .safetensors name gets that format");
  add_text(restoring, "--name", given.name, "Only the array of this name");
  add_text(restoring, "--region", given.region, "Only this box of the array, as in 0:4,32:64,:");
  restoring.add_flag("--salvage", given.salvage, "Restore what is sound, with zeros for the rest");

  add("inspect", "Show a file's arrays, tables and pipelines, and where its bytes go", inspect)
      .add_flag("--json", given.json, "Print JSON");

  add_text(add("verify", "Decode everything, write nothing, and list all damage", verify),
           "--against", given.against, "Also compare with this original, and measure the error");

  CLI::App& timing = add("bench", "Time compressing and restoring a file in memory", benchmark);
  add_array_options(timing, given);
  timing.footer("Several bounds, as in --rel 1e-2,1e-3,1e-4, make a rate-distortion table.");
  timing.add_flag("--json", given.json, "Print JSON");
  return commands;
}

exit_status complain(const std::string& message, exit_status status) {
  std::cerr << "warppack: " << message << '\n';
  return status;
}

exit_status execute(command run, const options& given) {
  io::input_file input(given.input);
  try {
    const exit_status status = run(given, input);
    if (!std::cout.flush()) throw error(error_kind::io, "standard output: cannot write");
    return status;
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data && failure.kind() != error_kind::unsupported) throw;
    return complain(concat(input.name(), ": ", failure.what()), failed);
  }
}

exit_status run(int argc, char** argv) {
  options given;
  CLI::App app("Compresses arrays on a GPU or a CPU, in one format.", "warppack");
  app.set_version_flag("--version", "warppack " WARPPACK_VERSION);
  app.require_subcommand(0, 1);
  const auto commands = declare(app, given);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return done;
  } catch (const CLI::ParseError& failure) {
    return complain(concat(failure.what(), "; see warppack --help"), bad_usage);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_usage;
  }
  io::install_signal_handlers();
  return execute(commands.at(app.get_subcommands().front()), given);
}

}  // namespace
}  // namespace warppack::cli

int main(int argc, char** argv) {
  using namespace warppack;
  try {
    return cli::run(argc, argv);
  } catch (const error& failure) {
    return cli::complain(failure.what(),
                         failure.kind() == error_kind::usage ? cli::bad_usage : cli::failed);
  } catch (const std::bad_alloc&) {
    return cli::complain("too little memory", cli::failed);
  } catch (const std::exception& failure) {
    return cli::complain(failure.what(), cli::failed);
  }
}
