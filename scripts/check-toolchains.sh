#!/usr/bin/env bash
# Usage: check-toolchains.sh [gcc-12] [gcc-14] [clang-19] [aarch64]
# Builds and tests with other toolchains than CI's, with warnings as errors. The default is all.
# It needs Debian 12 and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

toolchains=("$@")
((${#toolchains[@]} > 0)) || toolchains=(gcc-12 gcc-14 clang-19 aarch64)
jobs=${JOBS:-$(getconf _NPROCESSORS_ONLN)}
selection=()

# Arguments go to CMake.
build_and_test() {
  local folder=build/toolchains/$toolchain
  cmake --preset release -B "$folder" -Werror=dev -Werror=deprecated -DWARPPACK_WERROR=ON \
    -DWARPPACK_FETCH=OFF "$@"
  cmake --build "$folder" --parallel "$jobs" -- -k 0
  ctest --test-dir "$folder" --parallel "$jobs" --output-on-failure --no-tests=error --timeout 900 \
    "${selection[@]}"
}

# Usage: use_conda CUDA_VERSION [PACKAGE...]
use_conda() {
  local tools
  tools=$(scripts/environment.sh "cuda-version=$1" cuda-{nvcc-impl,cudart-static,nvrtc-dev} \
    libnvjitlink-dev "${@:2}")
  prefix=${tools%/bin}
  export PATH=$tools:$PATH CUDAToolkit_ROOT=$prefix/targets/x86_64-linux CUDACXX=$tools/nvcc
}

# The oldest compiler and CUDA, and static linking.
check_gcc_12() {
  scripts/install-dependencies.sh gcc-12
  use_conda 12.1
  export CC=gcc-12 CXX=g++-12 CUDAHOSTCXX=g++-12
  build_and_test -DWARPPACK_CUDA=ON -DBUILD_SHARED_LIBS=OFF
}

# The last CUDA 12, CMake 4 and recent libraries.
check_gcc_14() {
  use_conda 12.9 gcc=14 gxx=14 sysroot_linux-64=2.28 cmake=4 ninja libhwy lz4-c xxhash zstd cli11 \
    blosc snappy zlib nlohmann_json tomlplusplus gmock libboost-devel
  export CC=gcc CXX=g++ CUDAHOSTCXX=g++ CMAKE_PREFIX_PATH=$prefix
  build_and_test -DWARPPACK_CUDA=ON -DWARPPACK_{MPI,NCCL}=OFF -DBoost_USE_STATIC_LIBS=OFF
}

# Each source alone, so that none leans on another's includes.
check_clang_19() {
  scripts/install-dependencies.sh clang-19
  export CC=clang-19 CXX=clang++-19
  build_and_test -DWARPPACK_CUDA=OFF -DCMAKE_UNITY_BUILD=OFF
}

# Under qemu: the golden files and the CPU back end, but nothing that starts the CLI.
check_aarch64() {
  scripts/install-dependencies.sh aarch64
  export CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++
  selection=(-R 'golden|cpu' -E '/(fibers|gpu)|^(cli|lz4_files)')
  build_and_test -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64 -DWARPPACK_{CUDA,MPI,BENCH}=OFF
}

for toolchain in "${toolchains[@]}"; do
  if ! declare -F "check_${toolchain/-/_}" >/dev/null; then
    echo "check-toolchains.sh: $toolchain is none of gcc-12, gcc-14, clang-19 and aarch64" >&2
    exit 2
  fi
done
for toolchain in "${toolchains[@]}"; do
  ("check_${toolchain/-/_}")
  echo "$toolchain passed"
done
