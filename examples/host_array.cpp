// Compresses a matrix on the CPU and restores it.
#include <cmath>
#include <iostream>
#include <warppack/warppack.hpp>

int main() try {
  std::vector<float> matrix(1000 * 500);
  for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i] = std::sin(static_cast<float>(i));

  const warppack::descriptor described(warppack::dtype::f32, {1000, 500});
  const auto frame = warppack::cpu::compress(described, {std::as_bytes(std::span(matrix))});

  std::vector<float> restored(warppack::descriptor::read(frame).elements());
  warppack::cpu::decompress(frame, {std::as_writable_bytes(std::span(restored))});

  std::cout << described.uncompressed_size() << " -> " << frame.size() << " bytes\n";
  return restored == matrix ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
