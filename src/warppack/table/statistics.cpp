#include "warppack/table/statistics.hpp"

#include "warppack/table/keys.hpp"

namespace warppack::table {
namespace {

std::vector<steps::extremes> find_extremes(const column_keys& keys, bool has_order, u64 rows,
                                           executor& on) {
  const u32 grain = on.memory() == memory_kind::device ? 128 : zone_rows;
  const auto parts = on.allocate<steps::extremes>(ceil_div<u64>(rows, grain));
  const auto merged = on.allocate<steps::extremes>(ceil_div<u64>(rows, zone_rows));
  on.run(steps::find_extremes{keys.rows(), has_order, rows, grain, parts.data()}, parts.size());
  on.run(steps::merge_extremes{keys.rows(), has_order, parts.data(), parts.size(),
                               zone_rows / grain, merged.data()},
         merged.size());
  std::vector<steps::extremes> found(merged.size());
  on.copy(found.data(), merged.data(), merged.span().size_bytes());
  on.wait();
  return found;
}

/// The least short string that is above all that start as `key` does. Bytes of 255 have none.
std::optional<std::string> rounded_up(std::string key) {
  if (key.size() <= max_key_bytes) return key;
  key.erase(key.find_last_not_of('\xff', max_key_bytes - 1) + 1);
  if (key.empty()) return std::nullopt;
  key.back() = static_cast<char>(static_cast<u8>(key.back()) + 1);
  return key;
}

}  // namespace

column_statistics statistics_of(const column& own, executor& on) {
  if (own.rows == 0) return {};
  const column_type type = value_type(own.field.type);
  const column_keys keys(own, on);
  const std::vector<steps::extremes> found = find_extremes(keys, has_keys(type), own.rows, on);
  std::vector<u64> rows;
  for (const steps::extremes& each : found) {
    if (each.others != 0 && has_keys(type) && !has_number_keys(type))
      rows.insert(rows.end(), {each.lowest, each.highest});
  }
  const auto texts = rows.empty() ? std::vector<std::string>{}
                                  : keys.fetch_text(std::move(rows), max_key_bytes + 1, on);
  column_statistics zones;
  auto text = texts.begin();
  for (const steps::extremes& each : found) {
    zone& made = zones.emplace_back(zone{each.nulls, each.nans});
    if (each.others == 0 || !has_keys(type)) continue;
    if (has_number_keys(type)) {
      made.keys = {key_of_number(each.lowest), key_of_number(each.highest)};
      continue;
    }
    if (const auto highest = rounded_up(text[1]))
      made.keys = {text[0].substr(0, max_key_bytes), *highest};
    text += 2;
  }
  return zones;
}

std::vector<column_statistics> statistics_of(const record_batch& batch, executor& on) {
  std::vector<column_statistics> all(batch.columns.size());
  for_each_column(all.size(), on,
                  [&](u64 index) { all[index] = statistics_of(batch.columns[index], on); });
  return all;
}

}  // namespace warppack::table
