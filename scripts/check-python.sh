#!/usr/bin/env bash
# Builds a wheel of the checkout's latest commit, installs it outside the checkout, and tests it.
# Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-dependencies.sh python
tools=$PWD/$(scripts/python-environment.sh python/tests/requirements.txt)
project=$PWD
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

pip=("$tools/pip" --quiet --disable-pip-version-check)
CMAKE_ARGS="$*" "${pip[@]}" wheel --no-deps "git+file://$project"
"${pip[@]}" install --no-deps --target site warppack-*.whl
PYTHONPATH=$PWD/site "$tools/python" -B -m pytest -q -p no:cacheprovider "$project/python/tests"
