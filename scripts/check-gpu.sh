#!/usr/bin/env bash
# Usage: check-gpu.sh FOLDER_OF_PROGRAMS [STEP...]
# Everything that needs a GPU, with 32 GiB of its memory and no other user. The steps are suite,
# stress, memcheck, racecheck, initcheck and synccheck, and the default is all. SANITIZED is a
# GoogleTest filter to use in the place of the sanitizers' own.
set -euo pipefail
programs=$(realpath "$1")
shift
steps=("$@")
((${#steps[@]} > 0)) || steps=(suite stress memcheck racecheck initcheck synccheck)
tests=$programs/warppack-tests
logs=$(mktemp -d)
jobs=${JOBS:-$(getconf _NPROCESSORS_ONLN)}

fail() {
  echo "check-gpu.sh: $1; the logs are in $logs" >&2
  exit 1
}

# Usage: in_shards NAME COUNT FILTER [WRAPPER...]
# After a fault a process has lost its GPU, so several also keep one fault from hiding the rest.
in_shards() {
  local name=$1 count=$2 filter=$3 shards=() failed=0
  shift 3
  for ((shard = 0; shard < count; ++shard)); do
    GTEST_TOTAL_SHARDS=$count GTEST_SHARD_INDEX=$shard "$@" "$tests" --gtest_filter="$filter" \
      > "$logs/$name-$shard.log" 2>&1 &
    shards+=($!)
  done
  for shard in "${shards[@]}"; do wait "$shard" || failed=1; done
  ! grep -q 'no GPU: ' "$logs/$name"-*.log || fail "there is no GPU"
  ((failed == 0)) || fail "$name failed"
  echo "$name: $(cat "$logs/$name"-*.log | grep -c '^\[       OK') tests passed"
}

on_ranks() {
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    mpirun --oversubscribe --bind-to none "$@"
}

check_suite() {
  in_shards suite "$jobs" '-stress.*'
  for example in "$programs"/example-*; do
    [[ $example == *wire-plugin ]] || "$example" >> "$logs/examples.log" 2>&1 ||
      fail "$example failed"
  done
  [[ -x $programs/warppack-comm-tests ]] || return 0
  for ranks in 2 3; do
    on_ranks -n $ranks "$programs/warppack-comm-tests" --gtest_filter='*/nccl' \
      > "$logs/ranks-$ranks.log" 2>&1 || fail "$ranks ranks failed"
    echo "$ranks ranks: $(grep -c ' OK \]' "$logs/ranks-$ranks.log") tests passed"
  done
  # NCCL lets ranks share a GPU only if each seems to be another host.
  local plugin=$programs/example-wire-plugin
  NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 on_ranks -n 1 env NCCL_HOSTID=0 "$plugin" : \
    -n 1 env NCCL_HOSTID=1 "$plugin" >> "$logs/examples.log" 2>&1 || fail "$plugin failed"
}

# Between them these reach every kind of kernel. The long sweeps would take hours under a sanitizer.
sanitized() {
  local names=(
    'golden*' 'round_trip.every_dtype*' 'round_trip.nulls*' 'round_trip.shared_tables*'
    'damage.a_bad_tile*' 'damage.long_streams*' 'bounded.every_dtype*' 'bounded.fills*'
    'bounded.large_tiles*' 'light.*_trees*' 'light.tables_of*' 'light.sections*' 'symbols.*'
    'bins.*' 'byte_codecs.*' 'mixed.frames_decode_in*' 'mixed_gather.*' 'choosing.*'
    'families.*' 'block_float.*' 'lz4_blocks.each_kind*' 'lz4_blocks.we_read*' 'chunks.damaged*'
    'foreign_chunks.of_all*' 'foreign_chunks.decode_in*' 'foreign_chunks.report*'
    'zstd_chunks.may_have*' 'stored_chunks.*' 'chunks.of_floats*'
    'frame_gather.takes*' 'frame_gather.fails*' 'frame_scatter.takes*'
    'touch_kernels.a_warp_reads*' 'touch_kernels.tiles_of*' 'round_trip.too_small*'
    'frame_scatter.keeps*' 'plain_windows.*' 'flows.*' 'tables.every_type*'
    'nested_tables.joined*' 'arrow.nested*' 'arrow.views*' 'table_queries.*compare*'
    'differences.every_dtype*' 'differences.any_size*' 'float_pack.*' 'products.damage*'
    'products.operands*' 'products.unpacking*' 'fsst.*' "$@")
  printf '%s/gpu:' "${names[@]}"
}

sanitize() {
  in_shards "$1" $((jobs < 8 ? jobs : 8)) "${SANITIZED:-$2}" \
    compute-sanitizer --tool "$1" --error-exitcode 1
}

for step in "${steps[@]}"; do
  case $step in
    suite) check_suite ;;
    stress) in_shards stress 1 'stress.*' ;;
    racecheck) sanitize racecheck "$(sanitized)" ;;
    memcheck | initcheck | synccheck) sanitize "$step" "$(sanitized 'columns.*')" ;;
    *) fail "there is no step $step" ;;
  esac
done
rm -r "$logs"
