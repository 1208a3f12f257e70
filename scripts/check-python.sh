#!/usr/bin/env bash
# Builds a wheel of the checkout's latest commit, installs it outside the checkout, and tests it.
# Arguments go to CMake. It needs micromamba, which installs Python and a CPU build of PyTorch.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-dependencies.sh python
# PyPI's PyTorch for Linux comes with gigabytes of CUDA libraries.
tools=$(scripts/environment.sh python/tests/requirements.txt python=3.12 pytorch-cpu)
project=$PWD
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

pip=("$tools/pip" --quiet --disable-pip-version-check)
# Otherwise the build would link the system's libraries with conda's linker.
export CC=${CC:-cc} CXX=${CXX:-c++}
# pip clones into TMPDIR. With the build inside the clone, ccache sees the same paths every time.
TMPDIR=$PWD CCACHE_BASEDIR=$PWD CMAKE_ARGS="$*" \
  "${pip[@]}" wheel --no-deps --config-settings=build-dir=build/wheel "git+file://$project"
"${pip[@]}" install --no-deps --target site warppack-*.whl
export PYTHONPATH=$PWD/site
"$tools/python" -B -c 'import warppack.torch' # Without PyTorch, its tests would only be skipped.
"$tools/python" -B -m pytest -q -p no:cacheprovider -n auto "$project/python/tests"
