#!/usr/bin/env bash
# Usage: check-wheel.sh PYTHON WHEEL
# Installs a wheel into an empty environment, and tries it with no compiler or toolkit in reach.
set -euo pipefail
tests=$(cd "$(dirname "$0")/../python/tests" && pwd)
wheel=$(realpath "$2")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# PyPI takes no more.
if (($(stat -c %s "$wheel") >= 100000000)); then
  echo "$wheel has 100 MB or more" >&2
  exit 1
fi

"$1" -m venv --without-pip "$folder/environment"
python=$folder/environment/bin/python
install=("$1" -m pip --python "$python" --quiet --disable-pip-version-check install --no-compile)
run_tests() {
  env -i -C "$folder" PATH="$folder/environment/bin" "$python" -B -m pytest -q -p no:cacheprovider "$@"
}

"${install[@]}" "$wheel" pytest
run_tests "$tests/test_package.py"
# A build for the CPU alone has no warppack.codegen.
if "$python" -m zipfile --list "$wheel" | grep '/_codegen\..*so' >/dev/null; then
  "${install[@]}" "${wheel}[codegen]"
  env -i "$python" -c 'import warppack.codegen' # Or its tests would only be skipped.
  run_tests "$tests/test_codegen.py"
fi
