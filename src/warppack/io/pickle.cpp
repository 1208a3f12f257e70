// The opcodes are those of Python's pickletools, for protocols 2 to 5.
#include "warppack/io/pickle.hpp"

#include <algorithm>

#include "warppack/io/wpk_records.hpp"

namespace warppack::io {
namespace {

/// A tensor takes about twenty.
constexpr u64 max_pickled_values = 1 << 21;
constexpr u64 max_pickle_opcodes = 1 << 23;
constexpr u64 max_pickled_text_bytes = 32 << 20;

enum class pickle_opcode : u8 {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  long4 = 0x8b,
  short_binunicode = 0x8c,
  binunicode8 = 0x8d,
  binbytes8 = 0x8e,
  empty_set = 0x8f,
  additems = 0x90,
  frozenset = 0x91,
  newobj_ex = 0x92,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  bytearray8 = 0x96,
};

[[noreturn]] void refuse_pickle(std::string_view why = "is malformed") {
  throw error(error_kind::bad_data, "its pickle ", why);
}

class pickle_machine {
 public:
  pickle_machine(byte_cursor& bytes, std::deque<pickled>& values)
      : bytes_(&bytes), values_(&values), other_(&values.emplace_back(pickled{kind::other})) {}

  const pickled* run() {
    for (u64 done = 0; done < max_pickle_opcodes; ++done) {
      const auto opcode = static_cast<pickle_opcode>(bytes_->read<u8>());
      if (opcode == pickle_opcode::stop) return pop();
      step(opcode);
    }
    refuse_pickle("is too large");
  }

 private:
  using kind = pickled::kind;
  using value_list = std::vector<const pickled*>;

  void step(pickle_opcode opcode) {
    using enum pickle_opcode;
    switch (opcode) {
      case proto: return bytes_->skip(1);
      case frame: return bytes_->skip(sizeof(u64));
      case mark: return marks_.push_back(static_cast<u32>(stack_.size()));
      case pop: this->pop(); return;
      case pop_mark: pop_to_mark(); return;

      case none: return push({kind::none});
      case newtrue: return push({kind::boolean, 1});
      case newfalse: return push({kind::boolean, 0});
      case binint: return push({kind::integer, static_cast<i32>(bytes_->read<u32>())});
      case binint1: return push({kind::integer, bytes_->read<u8>()});
      case binint2: return push({kind::integer, bytes_->read<u16>()});
      case long1: return push_long(bytes_->read<u8>());
      case long4: return push_long(bytes_->read<u32>());
      case binfloat: return push_other(sizeof(double));
      case short_binbytes:
      case short_binstring:
      case short_binunicode: return push_text(bytes_->read<u8>());
      case binbytes:
      case binstring:
      case binunicode: return push_text(bytes_->read<u32>());
      case binbytes8:
      case binunicode8:
      case bytearray8: return push_text(bytes_->read<u64>());

      case empty_list:
      case empty_set:
      case empty_tuple: return push_sequence({});
      case tuple1: return push_sequence(pop_last(1));
      case tuple2: return push_sequence(pop_last(2));
      case tuple3: return push_sequence(pop_last(3));
      case frozenset:
      case tuple: return push_sequence(pop_to_mark());
      case append: return add_items(pop_last(1));
      case additems:
      case appends: return add_items(pop_to_mark());
      case empty_dict: return push({kind::dict});
      case setitem: return add_entries(pop_last(2));
      case setitems: return add_entries(pop_to_mark());

      case global: {
        const std::string module = read_line();
        return push_global(module, read_line());
      }
      case stack_global: {
        const value_list names = pop_last(2);
        return push_global(names[0]->as(kind::text), names[1]->as(kind::text));
      }
      case newobj:
      case reduce: return push_call(pop_last(2));
      case newobj_ex: return push_call(pop_last(3));
      case build: {
        const pickled* const state = this->pop();
        top(kind::call).state = state;
        return;
      }
      case binpersid: return push({.what = kind::persistent, .arguments = this->pop()});

      case memoize: return remember(memo_.size());
      case binput: return remember(bytes_->read<u8>());
      case long_binput: return remember(bytes_->read<u32>());
      case binget: return recall(bytes_->read<u8>());
      case long_binget: return recall(bytes_->read<u32>());
      default: refuse_pickle(concat("has the unknown opcode ", static_cast<u32>(opcode)));
    }
  }

  void push(pickled value) {
    text_bytes_ += value.text.size();
    if (values_->size() == max_pickled_values || text_bytes_ > max_pickled_text_bytes) {
      refuse_pickle("is too large");
    }
    stack_.push_back(&values_->emplace_back(std::move(value)));
  }

  void push_other(u64 bytes) {
    bytes_->skip(bytes);
    stack_.push_back(other_);
  }

  /// Little-endian, in two's complement.
  void push_long(u64 bytes) {
    if (bytes > sizeof(std::int64_t)) return push_other(bytes);
    const std::string_view digits = bytes_->take(bytes);
    u64 bits = !digits.empty() && static_cast<u8>(digits.back()) >= 0x80 ? ~u64{0} : 0;
    for (std::size_t i = digits.size(); i-- > 0;) bits = bits << 8 | static_cast<u8>(digits[i]);
    push({kind::integer, static_cast<std::int64_t>(bits)});
  }

  void push_text(u64 bytes) {
    if (bytes > max_name_bytes) return push_other(bytes);
    push({.what = kind::text, .text = std::string(bytes_->take(bytes))});
  }

  void push_sequence(value_list items) {
    push({.what = kind::sequence, .items = std::move(items)});
  }

  void push_global(const std::string& module, const std::string& name) {
    push({.what = kind::global, .text = module + '.' + name});
  }

  void push_call(const value_list& operands) {
    push({.what = kind::call, .callee = operands[0], .arguments = operands[1]});
  }

  void add_items(const value_list& items) {
    value_list& all = top(kind::sequence).items;
    all.insert(all.end(), items.begin(), items.end());
  }

  void add_entries(const value_list& pairs) {
    if (pairs.size() % 2 != 0) refuse_pickle();
    auto& entries = top(kind::dict).entries;
    for (std::size_t i = 0; i < pairs.size(); i += 2) entries.push_back({pairs[i], pairs[i + 1]});
  }

  /// An object may stand for any container.
  pickled& top(kind container) {
    if (stack_.empty() || (stack_.back()->what != container && stack_.back()->what != kind::call)) {
      refuse_pickle();
    }
    return *stack_.back();
  }

  const pickled* pop() { return pop_last(1)[0]; }

  value_list pop_last(std::size_t count) {
    if (count > stack_.size()) refuse_pickle();
    value_list last(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return last;
  }

  value_list pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) refuse_pickle();
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_last(count);
  }

  void remember(u64 slot) {
    if (stack_.empty() || slot >= max_pickled_values) refuse_pickle();
    if (slot >= memo_.size()) memo_.resize(slot + 1);
    memo_[slot] = stack_.back();
  }

  void recall(u64 slot) {
    if (slot >= memo_.size() || memo_[slot] == nullptr) refuse_pickle();
    stack_.push_back(memo_[slot]);
  }

  std::string read_line() {
    std::string line;
    while (line.size() < max_name_bytes) {
      const char letter = bytes_->take(1)[0];
      if (letter == '\n') return line;
      line += letter;
    }
    refuse_pickle();
  }

  byte_cursor* bytes_;
  std::deque<pickled>* values_;
  pickled* other_;
  std::vector<pickled*> stack_;
  std::vector<pickled*> memo_;
  std::vector<u32> marks_;
  u64 text_bytes_ = 0;
};

}  // namespace

const pickled* pickled::find(std::string_view key) const {
  const auto found = std::ranges::find_if(entries, [&](const entry& own) {
    return own.key->what == kind::text && own.key->text == key;
  });
  return found == entries.end() ? nullptr : found->value;
}

const pickled& pickled::item(std::size_t index) const {
  if (index >= items.size()) refuse_pickle();
  return *items[index];
}

u64 pickled::count() const {
  if (what != kind::integer || static_cast<u64>(number) > max_elements) refuse_pickle();
  return static_cast<u64>(number);
}

const std::string& pickled::as(kind textual) const {
  if (what != textual) refuse_pickle();
  return text;
}

pickle::pickle(byte_cursor& bytes) : root_(pickle_machine(bytes, values_).run()) {}

}  // namespace warppack::io
