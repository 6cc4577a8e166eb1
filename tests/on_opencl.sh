#!/usr/bin/env bash
# on_opencl.sh RUNTIME MEMORY PYTHON COMMAND...
# Runs a command with one OpenCL runtime (intel, pocl or oclgrind) and USMEM_OPENCL_MEMORY=MEMORY.
# Intel's is looked for in PYTHON's environment. A missing runtime exits with 77, or with 1 in CI.
set -euo pipefail
runtime=$1 memory=$2 python=$3
shift 3

case $runtime in
  intel)
    package='intel-opencl-rt (pip)'
    candidates=("$(dirname "$python")/../lib/libintelocl.so") ;;
  pocl)
    package=pocl-opencl-icd
    candidates=(/usr/lib/*/libpocl.so.2 /usr/lib64/libpocl.so.2 /usr/lib/libpocl.so.2) ;;
  oclgrind)
    package=oclgrind
    candidates=(/usr/lib{/oclgrind,64,}/liboclgrind-rt-icd.so) ;;
esac

for library in "${candidates[@]}"; do
  [[ -e $library ]] || continue
  vendors=$(mktemp -d)
  trap 'rm -rf "$vendors"' EXIT
  realpath "$library" >"$vendors/$runtime.icd"
  # The CUDA toolkit's loader needs the final slash.
  env -u OCL_ICD_FILENAMES -u USMEM_DEVICE OCL_ICD_VENDORS="$vendors/" USMEM_BACKENDS=builtin,opencl \
    USMEM_OPENCL_MEMORY="$memory" USMEM_TEST_RUNTIME="$runtime" OCLGRIND_LOG="$vendors/log" "$@"
  # Oclgrind reports an access out of bounds, and carries on.
  if [[ -s $vendors/log ]]; then
    head -n 40 "$vendors/log"
    exit 1
  fi
  exit 0
done

echo "The OpenCL runtime '$runtime' is not installed; install $package."
# Intel's runtime exists only for x86-64.
[[ ${CI:-} == true && ($runtime != intel || $(uname -m) == x86_64) ]] && exit 1
exit 77
