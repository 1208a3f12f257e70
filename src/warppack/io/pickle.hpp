// An inert reader of Python's binary pickles. It imports and calls nothing: where a pickle asks for
// a call, the value is a record of that request.
#pragma once

#include <deque>
#include <vector>

#include "warppack/io/byte_source.hpp"

namespace warppack::io {

/// Values may be shared, and may contain themselves.
struct pickled {
  enum class kind : u8 {
    none,
    boolean,
    integer,
    text,
    sequence,  ///< A tuple, a list or a set.
    dict,
    global,      ///< `text` is "module.name".
    call,        ///< Of `callee`. The object that it would give may have `items` and `entries`.
    persistent,  ///< Lies outside the pickle, and `arguments` says where.
    other,       ///< A float, a huge integer or a long text. Its value is not kept.
  };
  struct entry {
    const pickled* key;
    const pickled* value;
  };

  kind what = kind::none;
  std::int64_t number = 0;
  std::string text = {};
  std::vector<const pickled*> items = {};
  std::vector<entry> entries = {};
  const pickled* callee = nullptr;
  const pickled* arguments = nullptr;
  const pickled* state = nullptr;  ///< What `__setstate__` would get, if anything.

  /// The value of the entry whose key is this text, or null.
  const pickled* find(std::string_view key) const;

  // These throw bad data if it is of another kind.
  const pickled& item(std::size_t index) const;
  u64 count() const;
  const std::string& as(kind textual) const;
};

class pickle {
 public:
  /// Reads up to its STOP. Throws bad data if it is malformed, or too large for bounded memory.
  explicit pickle(byte_cursor& bytes);
  pickle(const pickle&) = delete;
  pickle& operator=(const pickle&) = delete;
  ~pickle() = default;

  const pickled& root() const { return *root_; }
  /// Also those that the root does not reach.
  const std::deque<pickled>& values() const { return values_; }

 private:
  std::deque<pickled> values_;
  const pickled* root_;
};

}  // namespace warppack::io
