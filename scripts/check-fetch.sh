#!/usr/bin/env bash
# Builds and runs a project that fetches the checkout's latest commit with FetchContent.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

cp "$project/examples/host_array.cpp" .
# Nothing else runs the vectorised code without optimisation, where Highway dispatches differently.
cat >column.cpp <<END
#include <numeric>
#include <warppack/warppack.hpp>
int main() {
  std::vector<int> values(5000), restored(5000);
  std::iota(values.begin(), values.end(), 7);
  const warppack::descriptor column(warppack::dtype::i32, {5000}, {.pipeline = "delta > bitpack"});
  const auto frame = warppack::cpu::compress(column, {std::as_bytes(std::span(values))});
  warppack::cpu::decompress(frame, {std::as_writable_bytes(std::span(restored))});
  return restored != values;
}
END
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(warppack
  GIT_REPOSITORY "file://$project" GIT_TAG $(git -C "$project" rev-parse HEAD))
FetchContent_MakeAvailable(warppack)
add_executable(user host_array.cpp)
target_link_libraries(user PRIVATE warppack::warppack)
add_executable(column column.cpp)
target_link_libraries(column PRIVATE warppack::warppack)
END

# For the CPU, joined and not optimised, which is the quickest build.
export CCACHE_BASEDIR=$PWD CXXFLAGS="${CXXFLAGS:-} -ffile-prefix-map=$PWD=."
cmake -S . -B build -G Ninja --log-level=WARNING -DWARPPACK_CUDA=OFF -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)"
cmake --build build --target user column
build/user
build/column
