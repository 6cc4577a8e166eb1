#!/bin/bash
# Builds and tests usmem on a machine with a GPU. Needs no network.
#
#   tools/gpu_check.sh LOG_FOLDER [STAGE ...]
#
# Stages: build ctest gpu python interop package (the default), and doctor bench.
# Stages after the build run in the order given; join them with + (ctest+gpu) to run them at once.
# Environment: PYTHON, BUILD_DIR, STAGE_TIMEOUT (seconds), CTEST_ARGS, PYTEST_ARGS, BENCH_ARGS.
set -u

if [ $# -lt 1 ]; then
  sed -n '2,8s/^# \?//p' "$0" >&2
  exit 2
fi
mkdir -p "$1" && logs=$(realpath "$1") || exit 2
shift
[ $# -gt 0 ] || set -- build ctest gpu python interop package
cd "$(dirname "$0")/.." || exit 2

python=${PYTHON:-$(command -v python3)}
build=$(realpath -m "${BUILD_DIR:-build/gpu}")
prefix=$build/prefix
export USMEM_BUILD_DIR=$build PYTHONUNBUFFERED=1 XLA_PYTHON_CLIENT_PREALLOCATE=false
read -ra ctest_args <<<"${CTEST_ARGS:-}"
read -ra pytest_args <<<"${PYTEST_ARGS:-}"
read -ra bench_args <<<"${BENCH_ARGS:-}"
results=$(mktemp)
trap 'rm -f "$results"' EXIT

limited() {
  local seconds=${STAGE_TIMEOUT:-$1}
  shift
  timeout --kill-after=5 "$seconds" "$@"
}

# The layout under a prefix differs between distributions.
use_installed() {
  local site command
  site=$(find "$prefix" -name 'usmem-*.dist-info' -printf %h -quit)
  command=$(find "$prefix" -path '*/bin/usmem' -printf %h -quit)
  [ -n "$site" ] || { echo "usmem is not in $prefix; run the build stage first" && return 1; }
  export PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH} PATH=$command:$PATH
}

run_stage() {
  [ "$1" = build ] || use_installed || return
  case $1 in
    build)
      limited 360 "$python" -m pip install --no-build-isolation --no-deps --no-index \
        --ignore-installed --prefix "$prefix" -Cbuild-dir="$build" -Ccmake.define.USMEM_TESTS=ON . ;;
    ctest)
      limited 300 ctest --test-dir "$build" -j "$(nproc)" --output-on-failure "${ctest_args[@]}" ;;
    gpu | python | interop | package)
      limited 300 "$python" -m pytest "tests/$1" -q -rfEs --tb=short --durations=8 \
        -p no:cacheprovider "${pytest_args[@]}" ;;
    doctor)
      limited 60 "$python" -m usmem doctor ;;
    bench)
      limited 480 "$python" -m usmem bench "${bench_args[@]}" --json "$logs/bench.json" ;;
  esac
}

log_stage() {
  local began=$SECONDS verdict
  run_stage "$1" >"$logs/$1.log" 2>&1
  case $? in
    0) verdict=passed ;;
    124 | 137) verdict="TIMED OUT" ;;
    *) verdict=FAILED ;;
  esac
  {
    printf '%-8s %-9s %4d s  %s\n' "$1" "$verdict" $((SECONDS - began)) \
      "$(grep -E '[0-9]+ (passed|failed|skipped)|tests passed' "$logs/$1.log" | tail -n 1)"
    grep -E '^(FAILED|ERROR) |^\[  FAILED  \]|: error' "$logs/$1.log" | sort -u | head -n 12 |
      cut -c1-180 | sed 's/^/    /'
  } >"$results.$1"
  cat "$results.$1" >>"$results" && rm "$results.$1"
}

for stage in ${*//+/ }; do
  case $stage in
    build | ctest | gpu | python | interop | package | doctor | bench) ;;
    *) echo "there is no stage '$stage'; run $0 without arguments for the list" >&2 && exit 2 ;;
  esac
done

for group in "$@"; do
  for stage in ${group//+/ }; do
    log_stage "$stage" &
  done
  wait
done

nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null
cat "$results"
! grep -qE '^[a-z]+ +(FAILED|TIMED OUT)' "$results"
