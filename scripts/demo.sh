#!/usr/bin/env bash
# Compresses, inspects, restores and verifies a file with the CLI given as the argument.
set -euo pipefail

program=$(realpath "$1")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

warppack() {
  echo "\$ warppack $*"
  "$program" "$@"
}

seq 1 7 50000000 >numbers.txt
warppack compress numbers.txt
warppack inspect numbers.txt.wpk
warppack decompress numbers.txt.wpk -o restored.txt
warppack verify numbers.txt.wpk --against numbers.txt
cmp numbers.txt restored.txt
echo "The restored file equals the original."
