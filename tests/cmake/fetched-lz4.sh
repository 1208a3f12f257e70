#!/usr/bin/env bash
# Usage: fetched-lz4.sh CMAKE
# LZ4's sources come with an xxhash.h of their own, which must not hide the real one.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

mkdir -p "$folder/lz4/lib"
touch "$folder"/lz4/lib/{lz4,lz4frame,lz4hc,xxhash}.{c,h}
echo "#error This is LZ4's own." >"$folder/lz4/lib/xxhash.h"
"$1" -S "$(dirname "$0")/../.." -B "$folder/build" -G Ninja -DCMAKE_BUILD_TYPE=Debug \
  -DWARPPACK_{CUDA,MPI,TESTS,CCACHE}=OFF -DWARPPACK_lz4_INCLUDE= \
  -DFETCHCONTENT_SOURCE_DIR_LZ4="$folder/lz4"
"$1" --build "$folder/build" --target src/warppack/CMakeFiles/warppack.dir/io/wpk_records.cpp.o
