#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing. With "lint", the linters too, with
# "python", what the Python package and its tests need, and with "fuzz", Clang and libFuzzer.
# CUDA is not installed here; the build uses it if it finds it.
set -euo pipefail

packages=(g++ cmake ninja-build libhwy-dev libcli11-dev nlohmann-json3-dev libzstd-dev
  liblz4-dev libxxhash-dev lz4 libtomlplusplus-dev libgtest-dev libgmock-dev libboost-context-dev
  libopenmpi-dev openmpi-bin)
if [[ ${1:-} == lint ]]; then
  packages+=(clang-format-19 clang-tidy-19 shellcheck git python3-dev python3-venv)
elif [[ ${1:-} == python ]]; then
  packages+=(git hdf5-tools python3-dev python3-venv strace)
elif [[ ${1:-} == fuzz ]]; then
  packages+=(clang-19 libclang-rt-19-dev llvm-19)
fi

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. Install your system's versions of: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
    missing+=("$package")
  fi
done
((${#missing[@]} > 0)) || exit 0

echo "Installing ${missing[*]}"
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq -y --no-install-recommends "${missing[@]}"
