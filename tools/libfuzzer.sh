#!/usr/bin/env bash
# libfuzzer.sh PROGRAM SECONDS: fuzzes each target for that long. Its corpus and any input that
# fails are kept beside the program.
set -euo pipefail
program=$(realpath "$1")
targets=$(env -u USMEM_FUZZ_TARGET "$program")
for target in $targets; do
  folder=$(dirname "$program")/fuzz/$target
  mkdir -p "$folder/corpus"
  USMEM_FUZZ_TARGET=$target "$program" -max_total_time="$2" -seed="${USMEM_SOAK_SEED:-1}" \
    -max_len=256 -len_control=0 -timeout=60 -print_funcs=0 -print_final_stats=1 \
    -artifact_prefix="$folder/" "$folder/corpus" >"$folder/log" 2>&1 ||
    { tail -n 60 "$folder/log"; exit 1; }
  executions=$(sed -n 's/^stat::number_of_executed_units: *//p' "$folder/log")
  echo "count: libFuzzer $target: $executions fuzz executions"
done
