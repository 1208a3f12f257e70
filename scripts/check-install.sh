#!/usr/bin/env bash
# Installs a build into a temporary folder, and builds and runs the examples against it.
# Usage: check-install.sh CMAKE BUILD_FOLDER
set -euo pipefail

cmake=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$cmake" --install "$2" --prefix "$folder/prefix" >/dev/null
cp -r "$(dirname "$0")/../examples" "$folder/examples"
"$cmake" -S "$folder/examples" -B "$folder/build" -DCMAKE_PREFIX_PATH="$folder/prefix" \
  -DCMAKE_CUDA_ARCHITECTURES=75-real --no-warn-unused-cli
"$cmake" --build "$folder/build"
"$folder/build/example-host-array"
[[ ! -e $folder/build/example-from-c ]] || "$folder/build/example-from-c"

# 77 means that it generated and linked its kernel, and had no GPU to launch it on.
if [[ -e $folder/build/example-generated-lz4 ]]; then
  (cd "$folder" && build/example-generated-lz4) || (($? == 77))
fi
