#!/usr/bin/env bash
# Usage: environment.sh [REQUIREMENTS.txt] [CONDA_PACKAGE...]
# Installs pip's requirements and packages of conda-forge into an environment in the user's cache,
# unless that is done, and prints the folder of its programs. With no conda package it is a venv.
set -euo pipefail
cd "$(dirname "$0")/.."

requirements=/dev/null
if [[ $1 == *.txt ]]; then
  requirements=$1
  shift
  (($# == 0)) || set -- "$@" pip
fi
digest=$({ cat "$requirements" && echo "$*"; } | sha256sum | cut -c -16)
folder=${XDG_CACHE_HOME:-$HOME/.cache}/warppack/environments/$digest

if [[ ! -e $folder/complete ]]; then
  rm -rf "$folder"
  if (($# == 0)); then
    python3 -m venv "$folder"
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@" >&2
  else
    echo "Install micromamba and put it on PATH. It is needed to get these from conda-forge: $*" >&2
    exit 1
  fi
  [[ ! -s $requirements ]] ||
    "$folder/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" >&2
  touch "$folder/complete"
fi
echo "$folder/bin"
