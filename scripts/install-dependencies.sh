#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing. With "lint", the linters too, with
# "python", what the Python package and its tests need, and with "fuzz", Clang and libFuzzer.
# "gcc-12", "clang-19" and "aarch64" add those toolchains.
# CUDA is not installed here; the build uses it if it finds it.
set -euo pipefail

packages=(g++ ccache cmake ninja-build libhwy-dev libcli11-dev nlohmann-json3-dev libzstd-dev
  liblz4-dev libxxhash-dev lz4 libtomlplusplus-dev libgtest-dev libgmock-dev libboost-context-dev
  libblosc-dev libsnappy-dev zlib1g-dev zstd libopenmpi-dev openmpi-bin)
if [[ ${1:-} == lint ]]; then
  packages+=(clang-19 clang-format-19 clang-tidy-19 shellcheck git python3-dev python3-venv)
elif [[ ${1:-} == python ]]; then
  packages+=(git hdf5-tools python3-dev python3-venv strace)
elif [[ ${1:-} == fuzz ]]; then
  packages+=(clang-19 libclang-rt-19-dev llvm-19)
elif [[ ${1:-} == gcc-12 ]]; then
  packages+=(g++-12)
elif [[ ${1:-} == clang-19 ]]; then
  packages+=(clang-19)
elif [[ ${1:-} == aarch64 ]]; then
  packages+=(g++-aarch64-linux-gnu qemu-user
    {lib{blosc,snappy,zstd},zlib1g}-dev:arm64
    lib{hwy,lz4,xxhash,tomlplusplus,gtest,gmock,boost-context1.74,stdc++-12}-dev:arm64)
fi

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. Install your system's versions of: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
    missing+=("$package")
  fi
done
((${#missing[@]} > 0)) || exit 0

echo "Installing ${missing[*]}"
as_root=()
((EUID == 0)) || as_root=(sudo)
[[ ${missing[*]} != *:arm64* ]] || "${as_root[@]}" dpkg --add-architecture arm64
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq -y --no-install-recommends "${missing[@]}"
