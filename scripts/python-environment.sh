#!/usr/bin/env bash
# Installs a requirements file into a virtual environment under build/, unless that is done, and
# prints the folder of its programs.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=build/environments/$(tr / - <<<"${1%.txt}")
if ! cmp -s "$1" "$folder/installed.txt"; then
  python3 -m venv --clear "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$1" >&2
  cp "$1" "$folder/installed.txt"
fi
echo "$folder/bin"
