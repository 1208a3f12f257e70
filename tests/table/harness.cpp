#include "table/harness.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "fibers/queue.hpp"
#include "warppack/backend/step_kernels.cuh"
#include "warppack/core/error.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace warppack::test {
namespace {

using table::column_type;
using table::logical_type;
using table::time_unit;
using bytes = std::vector<std::byte>;

void set_reachable([[maybe_unused]] const bytes& memory, [[maybe_unused]] bool reachable) {
#ifdef __SANITIZE_ADDRESS__
  (reachable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(memory.data(),
                                                                            memory.size());
#endif
}

class strict_executor final : public fiber_executor {
 public:
  table::memory_kind memory() const override { return table::memory_kind::device; }
  int device() const override { return 0; }

  held<std::byte> allocate_bytes(u64 size) override {
    if (size == 0) return {};
    const auto made = std::make_shared<bytes>(size, std::byte{0xa5});
    std::erase_if(allocations_, [](const auto& own) { return own.expired(); });
    allocations_.push_back(made);
    set_reachable(*made, false);
    return {*made, made};
  }

  void fill(void* to, u8 value, u64 size) override {
    require_own({static_cast<std::byte*>(to), size});
    on_device([&] { host_.fill(to, value, size); });
  }

  void copy(void* to, const void* from, u64 size) override {
    const std::span source(static_cast<const std::byte*>(from), size);
    if (is_own({static_cast<std::byte*>(to), size})) {
      return on_device([&] { host_.copy(to, from, size); });
    }
    require_own(source);
    on_device([&] { arriving_.emplace_back(to, bytes(source.begin(), source.end())); });
  }

  held_bytes receive(u64 size, const producer& produce) override {
    const held_bytes from = host_.receive(size, produce);
    const auto made = allocate_bytes(size);
    copy(made.data(), from.data(), size);
    return made;
  }

  void run(const steps::step& work, u64 items, u64* sum) override {
    if (sum != nullptr) require_own(std::as_bytes(std::span(sum, 1)));
    on_device([&] { steps::enqueue_step(queue_, work, items, sum); });
  }

  void wait() override {
    for (const auto& [to, from] : std::exchange(arriving_, {}))
      host_.copy(to, from.data(), from.size());
  }

  void encode_async(const descriptor& described, array_input input, std::span<std::byte> frame,
                    compress_result* result, held<std::byte>& workspace) override {
    require_own(input.values);
    require_own(input.validity);
    require_own(frame);
    on_device([&] { host_.encode_async(described, input, frame, result, workspace); });
  }

  void decode_async(const decode_task& task, status* outcome, held<std::byte>& workspace) override {
    require_own(task.frame);
    require_own(task.output.values);
    on_device([&] { host_.decode_async(task, outcome, workspace); });
  }

  void gather_async(const descriptor& described, std::span<const std::byte> frame,
                    const windows& chosen, batch_output batch, status* outcome,
                    held<std::byte>& workspace) override {
    require_own(frame);
    require_own(std::as_bytes(chosen.origins()));
    require_own(batch.values);
    require_own(batch.validity);
    on_device([&] { host_.gather_async(described, frame, chosen, batch, outcome, workspace); });
  }

  void code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                   const batch::chunk_arrays& chunks) override {
    on_device([&] { host_.code_chunks(task, options, chunks); });
  }

  held<const status> decode_all_async(std::span<const decode_task> tasks) override {
    ++decode_calls;
    for (const decode_task& task : tasks) {
      require_own(task.frame);
      require_own(task.output.values);
      require_own(task.output.validity);
    }
    const held<status> outcomes = allocate<status>(tasks.size());
    on_device([&] { std::ranges::copy(host_.decode_all_async(tasks).span(), outcomes.data()); });
    return {outcomes.span(), outcomes.owner()};
  }

  std::shared_ptr<cuda_event> record_event() override {
    return std::make_shared<cuda_event>(reinterpret_cast<cuda_event>(this));
  }

  void follow(cuda_event event) override { followed.push_back(event); }

 private:
  bool is_own(std::span<const std::byte> memory) const {
    return memory.empty() || std::ranges::any_of(allocations_, [&](const auto& weak) {
             const auto own = weak.lock();
             return own && std::less_equal<>{}(own->data(), memory.data()) &&
                    std::less_equal<>{}(memory.data() + memory.size(), own->data() + own->size());
           });
  }

  void require_own(std::span<const std::byte> memory) const {
    if (!is_own(memory)) throw fibers::launch_failure("this is not device memory");
  }

  void on_device(const std::function<void()>& work) const {
    const auto set_all = [&](bool reachable) {
      for (const auto& weak : allocations_) {
        if (const auto own = weak.lock()) set_reachable(*own, reachable);
      }
    };
    set_all(true);
    work();
    set_all(false);
  }

  table::cpu_executor host_{1};
  // One multiprocessor makes eight blocks, so threads loop from 2,048 items on.
  fibers::queue queue_{{1, fibers::like_turing.shared_bytes, fibers::like_turing.architecture}};
  std::vector<std::weak_ptr<bytes>> allocations_;
  std::vector<std::pair<void*, bytes>> arriving_;
};

std::string bytes_of(u64 value, u32 width) {
  std::string text(width, value >> 63 == 0 ? '\0' : '\xff');
  std::memcpy(text.data(), &value, lesser(width, 8U));
  return text;
}

table::held_bytes hold_text(const std::string& text) {
  return hold(std::vector(text.begin(), text.end()));
}

}  // namespace

std::unique_ptr<fiber_executor> make_fiber_executor() {
  return std::make_unique<strict_executor>();
}

table::column make_column(const std::string& name, const column_type& type, const cells& rows) {
  std::string values;
  std::string validity;
  std::string text;
  std::string offsets = type.has_text() ? bytes_of(0, size_of(type.storage)) : "";
  const auto add_string = [&](const std::string& own) {
    text += own;
    offsets += bytes_of(text.size(), size_of(type.storage));
  };
  std::set<std::string> entries;
  for (const auto& cell : rows) {
    if (type.codes && cell) entries.insert(*cell);
  }
  std::ranges::for_each(entries, add_string);

  for (const auto& cell : rows) {
    validity += cell ? '\1' : '\0';
    if (type.has_text() && !type.codes) {
      add_string(cell.value_or("garbage"));
    } else if (!cell) {
      values.append(type.value_bytes(), validity.size() % 2 == 0 ? '\x7e' : '\x99');
    } else if (type.codes) {
      values += bytes_of(std::distance(entries.begin(), entries.find(*cell)), type.value_bytes());
    } else {
      values += *cell;
    }
  }
  if (validity.find('\0') == std::string::npos) validity.clear();
  return {{name, type},        rows.size(),        table::memory_kind::host, hold_text(values),
          hold_text(validity), hold_text(offsets), hold_text(text)};
}

cells cells_of(const table::column& on_host) {
  check_column(on_host, on_host.rows, table::memory_kind::host);
  const column_type& type = on_host.field.type;
  const auto text_of = [](const table::held_bytes& buffer, u64 first, u64 size) {
    return std::string(std::string_view(reinterpret_cast<const char*>(buffer.data()), buffer.size())
                           .substr(first, size));
  };
  const auto number_at = [&](const table::held_bytes& buffer, u64 index, u32 width) {
    u64 number = 0;
    text_of(buffer, index * width, width).copy(reinterpret_cast<char*>(&number), width);
    return number;
  };
  std::vector<cells> children;
  children.reserve(on_host.children.size());
  for (const table::column& child : on_host.children) children.push_back(cells_of(child));
  const cells entries = type.codes ? cells_of(entries_of(on_host)) : cells{};
  const auto listed = [&](u64 begin, u64 end) {
    std::string text;
    for (u64 index = begin; index < end; ++index) {
      for (const cells& child : children) {
        text += child.at(index) ? concat(child[index]->size(), ':', *child[index]) : "null";
      }
    }
    return text;
  };
  cells rows(on_host.rows);
  for (u64 row = 0; row < rows.size(); ++row) {
    if (!on_host.validity.empty() && on_host.validity.data()[row] == std::byte{}) continue;
    if (type.codes) {
      rows[row] = entries.at(number_at(on_host.values, row, type.value_bytes()));
    } else if (type.has_row_offsets()) {
      const u64 begin = number_at(on_host.offsets, row, size_of(type.storage));
      const u64 end = number_at(on_host.offsets, row + 1, size_of(type.storage));
      rows[row] = type.has_text() ? text_of(on_host.text, begin, end - begin) : listed(begin, end);
    } else if (!children.empty()) {
      const u64 each = type.kind == logical_type::fixed_list ? type.size : 1;
      rows[row] = listed(row * each, (row + 1) * each);
    } else {
      rows[row] = text_of(on_host.values, row * type.value_bytes(), type.value_bytes());
    }
  }
  return rows;
}

table::column random_column(const table::field& of, u64 rows, std::mt19937_64& random) {
  const column_type& type = of.type;
  table::column made{of, rows};
  const auto repeat = [&](u64 count, const std::function<std::string()>& part) {
    std::string text;
    for (u64 index = 0; index < count; ++index) text += part();
    return hold_text(text);
  };
  if (of.nullable && type.kind != logical_type::run_end) {
    const u64 share = type.kind == logical_type::null ? 5 : 1;
    made.validity = repeat(rows, [&] { return bytes_of(random() % 5 < share ? 0 : 1, 1); });
  }
  if (type.codes) {
    const u64 entries = 1 + random() % 40;
    set_entries(made, random_column(entry_field(type), entries, random));
    u64 code = 0;
    made.values = repeat(rows, [&] {
      if (random() % 3 == 0) code = random() % entries;
      return bytes_of(code, type.value_bytes());
    });
  } else if (type.has_row_offsets()) {
    u64 end = random() % 3;
    made.offsets =
        repeat(rows + 1, [&] { return bytes_of(end += random() % 4, size_of(type.storage)); });
    if (type.has_text()) {
      made.text = repeat(end + 1, [&] { return bytes_of('a' + random() % 3, 1); });
    } else {
      made.children = {random_column(type.children[0], end + 1, random)};
    }
  } else {
    const u64 each = type.kind == logical_type::fixed_list ? type.size : 1;
    for (const table::field& child : type.children) {
      made.children.push_back(random_column(child, rows * each, random));
    }
    made.values = repeat(type.value_bytes() == 0 ? 0 : rows, [&] {
      return bytes_of(type.storage == dtype::boolean ? random() % 2 : random() % 300 - 100,
                      type.value_bytes());
    });
  }
  return made;
}

table::record_batch nested_batch(u64 rows, u64 seed) {
  using table::interval_parts;
  const table::field word{"item", column_type::strings()};
  const column_type point = column_type::structure({{"x", {dtype::i16}, false},
                                                    {"tag", column_type::dictionary(dtype::i16)},
                                                    {"on", {dtype::boolean}}});
  const std::vector<table::field> fields{
      {"words", column_type::list(word)},
      {"lines", column_type::list({"line", column_type::list(word)}, dtype::i64)},
      {"vector", column_type::fixed_list({"item", {dtype::f32}, false}, 5)},
      {"pairs", column_type::fixed_list({"item", point}, 2)},
      {"point", point},
      {"counts", column_type::map(column_type::strings(), column_type::decimal(128, 20, 2))},
      {"id", column_type::fixed_binary(3)},
      {"months", column_type::interval(interval_parts::months)},
      {"days", column_type::interval(interval_parts::days_and_milliseconds)},
      {"span", column_type::interval(interval_parts::months_days_and_nanoseconds)},
      {"level", column_type::dictionary_of({dtype::i64}, dtype::i16)},
      {"route", column_type::dictionary_of(column_type::list(word))},
      {"state", column_type::run_end(column_type::strings())},
      {"boxed", column_type::structure({{"runs", column_type::run_end({dtype::u8}, dtype::i16)},
                                        {"none", {dtype::boolean, logical_type::null}}})},
      {"hollow", column_type::structure({})},
      {"flat", column_type::fixed_list(word, 0)}};
  std::mt19937_64 random(seed);
  table::record_batch batch{rows};
  for (const table::field& own : fields) batch.columns.push_back(random_column(own, rows, random));
  return batch;
}

table::record_batch sample_batch(u64 rows) {
  table::record_batch batch{rows, {}, {{"source", std::string("a\0b", 3)}}};
  std::mt19937_64 random(rows);
  const auto add = [&](const char* name, const column_type& type, u64 null_percent,
                       const std::function<std::string(u64 row)>& value) {
    cells own(rows);
    for (u64 row = 0; row < rows; ++row) {
      if (random() % 100 >= null_percent) own[row] = value(row);
    }
    batch.columns.push_back(make_column(name, type, own));
  };
  const auto add_numbers = [&](const char* name, const column_type& type, u64 null_percent) {
    add(name, type, null_percent,
        [&](u64) { return bytes_of(random() % 5000 - 1000, type.value_bytes()); });
  };
  const auto one_of = [&](u64 count) {
    return [&random, count](u64) {
      const u64 pick = random() % count;
      return std::string(pick % 23, 'a') + (pick == 0 ? "" : std::to_string(pick));
    };
  };
  column_type grades = column_type::dictionary(dtype::i8);
  grades.ordered = true;

  add("id", {dtype::u32}, 0, [](u64 row) { return bytes_of(row, 4); });
  add("weight", {dtype::f64}, 10, [&](u64) { return bytes_of(random(), 8); });
  add("flag", {dtype::boolean}, 30, [&](u64) { return bytes_of(random() % 2, 1); });
  add("city", column_type::strings(), 20, one_of(12));
  add("note", {dtype::i64, logical_type::binary}, 5, one_of(1 << 30));
  add("grade", grades, 15, one_of(100));
  add_numbers("price", column_type::decimal(128, 20, -2), 10);
  add_numbers("total", column_type::decimal(256, 60, 4), 0);
  add_numbers("tax", column_type::decimal(32, 9, 2), 0);
  add_numbers("seen",
              column_type::temporal(logical_type::timestamp, time_unit::microsecond, "Asia/Tokyo"),
              50);
  add_numbers("born", column_type::temporal(logical_type::date, time_unit::day), 0);
  add_numbers("opens", column_type::temporal(logical_type::time, time_unit::millisecond), 0);
  add_numbers("took", column_type::temporal(logical_type::duration, time_unit::nanosecond), 0);
  add_numbers("nothing", {dtype::boolean, logical_type::null}, 100);
  batch.columns[0].field.nullable = false;
  batch.columns[1].field.metadata = {{"unit", "kg"}, {"", ""}};
  return batch;
}

std::string difference(const table::record_batch& actual, const table::record_batch& expected) {
  if (actual.rows != expected.rows || actual.columns.size() != expected.columns.size()) {
    return concat(actual.rows, " rows of ", actual.columns.size(), " columns");
  }
  for (std::size_t index = 0; index < actual.columns.size(); ++index) {
    const table::column& own = actual.columns[index];
    if (own.field != expected.columns[index].field) return "the field of " + own.field.name;
    if (cells_of(own) != cells_of(expected.columns[index])) return "the cells of " + own.field.name;
  }
  return actual.metadata == expected.metadata ? "" : "the metadata";
}

}  // namespace warppack::test
