#!/usr/bin/env bash
# The check of codecs' names passes a clean library, and reports each way of naming a codec.
set -euo pipefail
root=$(dirname "$0")/../..
check=$root/scripts/check-codec-names.sh
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

mkdir -p "$folder"/{codecs,engine/cuda/route,pipeline,gather/kernels}
# A codec that the script cannot know but from the list.
sed 's/^set(codecs$/&\n  novel/' "$root/src/warppack/codecs/CMakeLists.txt" \
  >"$folder/codecs/CMakeLists.txt"
echo 'codecs::ans::id' >"$folder/engine/cuda/route/hot_list.hpp"
cat >"$folder/engine/clean.cpp" <<'END'
#include "warppack/codecs/light/group.hpp"
#include "warppack/codecs/list.hpp"
#include "warppack/codecs/store/codec.hpp"
using namespace codecs;
bool is_raw = id == store::id;  // Unlike ans::id.
std::index_sequence<spans::count> planes;
END
"$check" "$folder"

expect_report() {
  echo "$2" >"$folder/$1"
  if "$check" "$folder" 2>"$folder/log" || ! grep -qF "$1:1:" "$folder/log"; then
    echo "$1: not reported: $2" >&2
    exit 1
  fi
  rm "$folder/$1"
}
expect_report engine/planted.cpp '#include "warppack/codecs/dict/codec.hpp"'
expect_report engine/cuda/route/planted.cu '#include <warppack/codecs/mx/device.cuh>'
expect_report pipeline/planted.hpp 'u8 id = codecs::novel::id;'
expect_report gather/kernels/planted.cuh 'using namespace codecs; u8 id = lz4::id;'
expect_report gather/planted.cpp 'using namespace warppack::codecs::planes;'
expect_report gather/planted.cpp 'namespace entropy = codecs::ans;'

: >"$folder/codecs/CMakeLists.txt"
if "$check" "$folder" 2>/dev/null; then
  echo "The check passed with no list of codecs." >&2
  exit 1
fi
