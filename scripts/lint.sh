#!/usr/bin/env bash
# Usage: lint.sh BUILD_FOLDER   checks layers, formatting, shell, workflows, Python and all C++
#        lint.sh --fix          formats the C++ and the Python
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
cxx=('*.cpp' '*.hpp' '*.cu' '*.cuh' '*.c' '*.h')
python_tools=$(scripts/environment.sh scripts/requirements-lint.txt)

if [[ $1 == --fix ]]; then
  files "${cxx[@]}" | xargs -0 clang-format-19 -i
  files '*.py' '*.pyi' | xargs -0 "$python_tools/ruff" format --quiet
  exit
fi

scripts/check-floors.sh
scripts/check-codec-names.sh
files "${cxx[@]}" | xargs -0 clang-format-19 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
"$(scripts/environment.sh actionlint)/actionlint"
files '*.py' '*.pyi' | xargs -0 "$python_tools/ruff" format --quiet --check
files '*.py' '*.pyi' | xargs -0 "$python_tools/ruff" check --quiet
"$python_tools/mypy" --no-error-summary

# Device headers are checked as plain C++, through the tests that run them on fibers. The nvCOMP
# module is checked only in a build that has nvCOMP's headers.
skipped=()
grep -q nvcomp_module "$1/compile_commands.json" || skipped+=(':!bench/nvcomp_module.cpp')
grep -q cuda/runtime.cpp "$1/compile_commands.json" ||
  skipped+=(':!*/cuda/runtime.cpp' ':!*/gather/flows/external.cpp')
grep -q codegen/compiler.cpp "$1/compile_commands.json" ||
  skipped+=(':!*/codegen[/.]*' ':!bench/device/*')
if ! grep -q WARPPACK_HAS_MPI "$1/compile_commands.json"; then
  skipped+=(':!*/comm/*')
elif ! grep -q WARPPACK_HAS_NCCL "$1/compile_commands.json"; then
  skipped+=(':!*/comm/transports/nccl.cpp' ':!bench/comm/kernels.cpp')
fi
grep -q '_core\.dir' "$1/compile_commands.json" || skipped+=(':!python/*')
# Joined files stand for the sources that they include.
mapfile -t joined < <(grep -o '/[^" ]*/unity_[0-9]*_cxx\.cxx"' "$1/compile_commands.json" |
  tr -d '"' | grep -v nanobind | sort -u)
while read -r source; do
  skipped+=(":!${source#"$PWD"/}")
done < <(sed -n 's/^#include "\(.*\)"/\1/p' "${joined[@]}" /dev/null | grep -vF "$PWD/$1/")
{ ((${#joined[@]} == 0)) || printf '%s\0' "${joined[@]}"; files '*.cpp' "${skipped[@]}"; } |
  xargs -0 -n 1 -P "$(getconf _NPROCESSORS_ONLN)" "$python_tools/python" scripts/tidy.py "$1"
