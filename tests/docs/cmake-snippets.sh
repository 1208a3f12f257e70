#!/usr/bin/env bash
# Builds the manual's CMake snippets against an installed warppack, if it has what they link.
# A snippet that links the target `app` gets a small program, which is also run. A whole project
# gets the C++ blocks of its page, each in the file that its first line names.
# Usage: cmake-snippets.sh CMAKE PREFIX
set -euo pipefail
cmake=$1
prefix=$2
project=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

cut_page() {
  awk -v page="$1" '
    /^```/ { language = substr($0, 4); to = "" }
    /^```cmake$/ { to = page "/" ++count ".cmake" }
    /^```/ { is_first = 1; next }
    language == "cpp" && is_first && /^\/\/ [a-z_]+\.[a-z]+$/ { to = page "/" $2 }
    to { print >> to }
    { is_first = 0 }'
}

is_installed() { grep -qs "$1" "$prefix"/lib*/cmake/warppack/*.cmake; }

build() {
  "$cmake" -S "$1" -B "$1/build" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CUDA_ARCHITECTURES=75-real \
    --no-warn-unused-cli --log-level=WARNING
  "$cmake" --build "$1/build"
}

build_project() {
  is_installed 'warppack_HAS_MPI ON' && is_installed 'warppack_HAS_NCCL ON' || return 0
  cp "$1" "$(dirname "$1")/CMakeLists.txt"
  CUDACXX=${CUDACXX:-$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)} build "$(dirname "$1")"
}

build_app() {
  local app=${1%.cmake} library
  library=$(sed -n 's/^target_link_libraries(app PRIVATE warppack::\([a-z]*\))$/\1/p' "$1")
  [[ -z $library ]] || is_installed "add_library(warppack::$library " || return 0
  mkdir "$app"
  case $library in
    warppack) cp "$project/examples/host_array.cpp" "$app" ;;
    c) cp "$project/examples/from_c.c" "$app" ;;
    codegen) echo '#include <warppack/codegen/compiler.hpp>
      int main() { return warppack::codegen::compile("__global__ void f() {}", 900).empty(); }' \
      >"$app/main.cpp" ;;
    comm) echo '#include <warppack/comm/communicator.hpp>
      int main() { return to_string(warppack::comm::wire_type::mxfp8) != "mxfp8"; }' \
      >"$app/main.cpp" ;;
    *)
      echo "cmake-snippets.sh: no program is known for $1" >&2
      exit 1
      ;;
  esac
  local source=("$app"/*) language=CXX
  [[ $library != c ]] || language=C
  cat - "$1" >"$app/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES $language)
add_executable(app ${source[0]##*/})
END
  build "$app"
  (cd "$app" && build/app)
}

while read -r page; do
  name=${page//\//-}
  mkdir "$name"
  cut_page "$name" <"$project/$page"
  for snippet in "$name"/*.cmake; do
    echo "$snippet"
    if grep -q '^project(' "$snippet"; then build_project "$snippet"; else build_app "$snippet"; fi
  done
done < <(cd "$project" && grep -rlx --include='*.md' '```cmake' README.md docs)
