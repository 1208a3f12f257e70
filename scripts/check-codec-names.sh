#!/usr/bin/env bash
# Usage: check-codec-names.sh [LIBRARY_FOLDER]
# Checks that engine/, pipeline/ and gather/ neither include a codec's folder nor use its namespace,
# so that a codec stays one folder and one line. They may know `store`, which every tile can fall
# back on, and the hot list names the trees that get kernels of their own.
set -euo pipefail
cd "${1:-$(dirname "$0")/../src/warppack}"

names=$(sed -n '/^set(codecs$/,/)/p' codecs/CMakeLists.txt | sed -n 's/^ \+\(\w\+\).*/\1/p' |
  sed '/^store$/d' | paste -sd '|')
if [[ -z $names ]]; then
  echo "codecs/CMakeLists.txt: no list of codecs was found" >&2
  exit 1
fi

included="include *[\"<]([^\">]*/)?codecs/($names)/"
qualified="\b($names)::"
opened="\bnamespace +(\w+ *= *)?(\w*::)*($names) *[;{]"

status=0
files=$(find engine pipeline gather \( -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh' \) \
  ! -path engine/cuda/route/hot_list.hpp | sort)
for file in $files; do
  # Comments may speak of codecs.
  if sed 's|//.*||' "$file" | grep -HnE --label="$file" "$included|$qualified|$opened" >&2; then
    status=1
  fi
done
if ((status != 0)); then
  echo "These lines name a codec. Ask for a role or a trait, or move what is shared." >&2
fi
exit $status
