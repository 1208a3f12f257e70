#include "cli/comparison.hpp"
#include "cli/restore.hpp"

namespace warppack::cli {

exit_status verify(const options& given, io::input_file& input) {
  if (given.input == "-" && given.against == "-") {
    throw error(error_kind::usage, "the file and its original cannot both be the standard input");
  }
  const device chosen(given);
  progress shown(given, input);
  std::optional<comparison> original;
  if (given.against) original.emplace(*given.against, shown);
  u64 decoded_bytes = 0;
  const auto advance = [&](const std::byte* values, u64 bytes) {
    decoded_bytes += bytes;
    if (original) original->advance(values, bytes);
  };
  value_sink sink{[&](std::span<const std::byte> values) { advance(values.data(), values.size()); },
                  [&](u64 bytes) { advance(nullptr, bytes); }};
  if (original) {
    sink.begin_frame = [&](const io::wpk_item& item) { original->begin_frame(item); };
  } else {
    sink.take_column = sink.take_lost;
  }
  restore(given, input, chosen, true, shown, sink);
  if (original) original->finish(decoded_bytes);

  const u64 faults = shown.complaints();
  std::string verdict = "is sound";
  if (original) {
    verdict += concat(original->met_a_bound() ? " and within its bound of " : " and equals ",
                      *given.against);
  }
  if (faults != 0) verdict = concat("has ", faults, faults == 1 ? " fault" : " faults");
  shown.finish(concat(input.name(), ' ', verdict), decoded_bytes, input.position(), false,
               chosen.name());
  return faults == 0 ? done : failed;
}

}  // namespace warppack::cli
