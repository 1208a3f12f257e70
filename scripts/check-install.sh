#!/usr/bin/env bash
# Installs a build into a temporary folder and moves that. Then builds and runs the examples against
# it, and builds the manual's CMake snippets.
# Usage: check-install.sh CMAKE BUILD_FOLDER
set -euo pipefail

cmake=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$cmake" --install "$2" --prefix "$folder/installed" >/dev/null
mv "$folder/installed" "$folder/prefix"
[[ ! -e $folder/prefix/bin/warppack ]] || "$folder/prefix/bin/warppack" --version
for plugin in "$folder"/prefix/lib*/hdf5/plugin/*.so; do
  [[ ! -e $plugin || $(ldd "$plugin") != *'not found'* ]] || exit 1
done

cp -r "$(dirname "$0")/../examples" "$folder/examples"
# A user's program must still find the libraries once it is installed itself.
echo 'install(TARGETS example-host-array)
if(TARGET example-from-c)
  install(TARGETS example-from-c)
endif()' >>"$folder/examples/CMakeLists.txt"
"$cmake" -S "$folder/examples" -B "$folder/build" -DCMAKE_PREFIX_PATH="$folder/prefix" \
  -DCMAKE_CUDA_ARCHITECTURES=75-real --no-warn-unused-cli
"$cmake" --build "$folder/build"
"$cmake" --install "$folder/build" --prefix "$folder/user" >/dev/null
for program in "$folder"/user/bin/*; do "$program"; done

# 77 means that it generated and linked its kernel, and had no GPU to launch it on.
if [[ -e $folder/build/example-generated-lz4 ]]; then
  (cd "$folder" && build/example-generated-lz4) || (($? == 77))
fi

"$(dirname "$0")/../tests/docs/cmake-snippets.sh" "$cmake" "$folder/prefix"
