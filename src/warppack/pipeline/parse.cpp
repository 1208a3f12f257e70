// list  = chain { "|" chain }
// chain = name [ "(" [ name "=" ( chain | name ) { "," ... } ] ")" ] [ ">" chain ]
#include <algorithm>

#include "warppack/core/error.hpp"
#include "warppack/pipeline/pipeline.hpp"

namespace warppack {
namespace {

bool is_name_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '.' || letter == '-';
}

class parser {
 public:
  explicit parser(std::string_view line) : line_(line) {}

  std::vector<pipeline> list() {
    std::vector<pipeline> trees{chain()};
    while (accept('|')) trees.push_back(chain());
    if (at_ != line_.size()) fail("'>', '|' or the end");
    return trees;
  }

 private:
  pipeline chain() {
    // This also bounds the recursion.
    if (++stages_ > format::max_stages) {
      throw error(error_kind::usage, "the pipeline has more than ", format::max_stages, " stages");
    }
    pipeline tree(name("a codec"));
    std::vector<std::string> given;
    if (accept('(') && !accept(')')) {
      argument(tree, given);
      while (accept(',')) argument(tree, given);
      if (!accept(')')) fail("',' or ')'");
    }
    if (accept('>')) {
      if (tree.codec().ports.empty()) {
        throw error(error_kind::usage, tree.codec().name,
                    " has no ports, so nothing can follow it");
      }
      give(given, tree.codec().ports.front());
      tree.connect(tree.codec().ports.front(), chain());
    }
    return tree;
  }

  void argument(pipeline& tree, std::vector<std::string>& given) {
    const std::string key = name("a setting or a port");
    give(given, key);
    if (!accept('=')) fail("'='");
    if (std::ranges::count(tree.codec().ports, key) != 0) {
      tree.connect(key, chain());
    } else {
      tree.set(key, name("a value"));
    }
  }

  static void give(std::vector<std::string>& given, std::string_view key) {
    if (std::ranges::count(given, key) != 0) {
      throw error(error_kind::usage, quote(key), " is given twice in one stage");
    }
    given.emplace_back(key);
  }

  /// In lower case.
  std::string name(const char* expected) {
    skip_space();
    std::string word;
    for (; at_ < line_.size() && is_name_letter(line_[at_]); ++at_) {
      const char letter = line_[at_];
      word += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    if (word.empty()) fail(expected);
    return word;
  }

  bool accept(char mark) {
    skip_space();
    if (at_ == line_.size() || line_[at_] != mark) return false;
    ++at_;
    return true;
  }

  void skip_space() { at_ = std::min(line_.find_first_not_of(" \t\r\n", at_), line_.size()); }

  [[noreturn]] void fail(const char* expected) const {
    throw error(error_kind::usage, "in the pipeline ", quote(line_), ", expected ", expected,
                " at column ", at_ + 1);
  }

  std::string_view line_;
  std::size_t at_ = 0;
  u32 stages_ = 0;
};

}  // namespace

std::vector<pipeline> parse_pipelines(std::string_view line) { return parser(line).list(); }

}  // namespace warppack
