#!/usr/bin/env bash
# Usage: fuzz.sh BUILD_FOLDER SECONDS [TARGET...]
# Runs each target, or all of them, and stops at the first fault. Its input is then in
# BUILD_FOLDER/findings/TARGET. Corpora stay in BUILD_FOLDER/corpus, so a run goes on from the last.
set -euo pipefail

build=$1
seconds=$2
shift 2
program=$build/bin/warppack-fuzz
targets=("$@")
((${#targets[@]} > 0)) || mapfile -t targets < <("$program")

# The targets that read files write one for each input.
[[ ! -w /dev/shm ]] || export TMPDIR=${TMPDIR:-/dev/shm}
# Fake stacks would be made anew for every fiber.
export ASAN_OPTIONS=detect_stack_use_after_return=0:quarantine_size_mb=32:${ASAN_OPTIONS:-}
export UBSAN_OPTIONS=print_stacktrace=1

for target in "${targets[@]}"; do
  corpus=$build/corpus/$target
  mkdir -p "$corpus" "$build/findings/$target"
  most_mib=256
  # A .zst file may ask for a window of 512 MiB.
  [[ $target != foreign_file ]] || most_mib=520
  "$program" --target="$target" --seeds="$corpus" "$corpus" \
    -artifact_prefix="$build/findings/$target/" -max_total_time="$seconds" -max_len=8192 \
    -timeout=60 -malloc_limit_mb=$most_mib -entropic_scale_per_exec_time=1 -print_final_stats=1
done
