// For bench/python/files.py: prints the ceiling's seconds to read a file, or to write as much.
#include "bench/files/link.hpp"

#include <iostream>

int main(int argc, char** argv) try {
  using namespace warppack::bench;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& file = words.at(1);
  std::cout << (words.at(0) == "write"
                    ? seconds_to_download(std::filesystem::file_size(file), file + ".plain")
                    : seconds_to_upload(file))
            << '\n';
  return 0;
} catch (const std::exception& failure) {
  std::cerr << "warppack-bench-link read|write FILE: " << failure.what() << '\n';
  return 1;
}
