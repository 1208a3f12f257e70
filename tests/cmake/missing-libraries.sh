#!/usr/bin/env bash
# Usage: missing-libraries.sh CMAKE
# With no way to download them, configuring names every library that is missing, in one command.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

if GIT_ALLOW_PROTOCOL='file' "$1" -S "$(dirname "$0")/../.." -B "$folder/build" -G Ninja \
  -DWARPPACK_{CUDA,TESTS}=OFF -DCMAKE_DISABLE_FIND_PACKAGE_{hwy,tomlplusplus}=ON \
  >"$folder/log" 2>&1; then
  echo "Configuring passed without Highway and toml++." >&2
  exit 1
fi
cat "$folder/log"
grep -Eq '^ *sudo apt install libhwy-dev .*libtomlplusplus-dev' "$folder/log"
