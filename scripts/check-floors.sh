#!/usr/bin/env bash
# Checks that includes in the library go down, or sideways with no cycle.
set -euo pipefail
cd "${1:-$(dirname "$0")/../src/warppack}"

declare -A floor=(
  [core]=0
  [format]=1 [simt]=1
  [codecs]=2
  [pipeline]=3
  [engine]=4
  [choose]=5
  [array]=6 [backend]=6 [batch]=6 [codegen]=6 [comm]=6 [device]=6 [gather]=6 [linear]=6
  [slice]=6 [table]=6
  [builder]=7 [capi]=7 [compat]=7 [interop]=7 [io]=7 [stores]=7 [timing]=7
)

status=0
edges=()
while IFS=: read -r file included; do
  from=${file%%/*}
  to=${included%%/*}
  if [[ -z ${floor[$from]:-} || -z ${floor[$to]:-} ]]; then
    echo "$file: includes $included, and one of their folders has no floor" >&2
    status=1
  elif ((floor[$to] > floor[$from])); then
    echo "$file: includes $included, which is on a higher floor" >&2
    status=1
  fi
  edges+=("$from $to")
done < <(grep -roE '^#include ["<]warppack/[^">]+' -- */ | sed -E 's|#include .warppack/||')

if ! printf '%s\n' "${edges[@]}" | tsort >/dev/null; then
  echo "These folders include each other." >&2
  status=1
fi
exit $status
