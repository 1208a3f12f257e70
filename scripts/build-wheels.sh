#!/usr/bin/env bash
# Builds wheels that need only a driver into dist/, and tries each. Arguments go to CMake.
# PYTHONS lists the versions of Python; the wheel for 3.12 serves all later ones too.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-dependencies.sh
# Machine code from Ampere to Blackwell, and PTX that the driver compiles for any other card.
export CUDAARCHS=${CUDAARCHS:-75-virtual;80-real;90-real;100-real;120-real}
export CMAKE_ARGS="-DWARPPACK_CUDA=ON $*"
# Otherwise the build would link the system's libraries with conda's linker.
export CC=${CC:-cc} CXX=${CXX:-c++}

build=build/wheel
mkdir -p dist
for version in ${PYTHONS:-3.12 3.11 3.10}; do
  tools=$(scripts/environment.sh scripts/requirements-wheel.txt "python=$version")
  # The objects stay, so the library is compiled once for all versions.
  rm -rf $build/{CMakeCache.txt,built,repaired}
  "$tools/pip" wheel . --verbose --no-deps --no-build-isolation --check-build-dependencies \
    --wheel-dir $build/built -C build-dir=$build -C install.components=python
  # Only warppack.codegen needs these two, and its extra installs them.
  PATH=$tools:$PATH auditwheel repair $build/built/*.whl --wheel-dir $build/repaired \
    --exclude 'libnvrtc.so.*' --exclude 'libnvJitLink.so.*'
  scripts/check-wheel.sh "$tools/python" $build/repaired/*.whl
  mv $build/repaired/*.whl dist
done
ls -sh1 dist/*.whl
