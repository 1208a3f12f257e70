#!/usr/bin/env bash
# Usage: python-environment.sh REQUIREMENTS [CONDA_PACKAGE...]
# Installs a requirements file into an environment under build/, unless that is done, and prints the
# folder of its programs. With packages of conda-forge, the environment is made of those.
set -euo pipefail
cd "$(dirname "$0")/.."

requirements=$1
shift
folder=build/environments/$(tr / - <<<"${requirements%.txt}")
wanted() { cat "$requirements" && echo "$*"; }

if ! wanted "$@" | cmp -s - "$folder/installed.txt"; then
  rm -rf "$folder"
  if (($# == 0)); then
    python3 -m venv "$folder"
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/$folder" --channel conda-forge pip "$@" >&2
  else
    echo "Install micromamba and put it on PATH. It is needed to get these from conda-forge: $*" >&2
    exit 1
  fi
  "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$requirements" >&2
  wanted "$@" >"$folder/installed.txt"
fi
echo "$folder/bin"
