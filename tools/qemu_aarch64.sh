#!/usr/bin/env bash
# qemu_aarch64.sh PROGRAM ARGUMENTS...   runs an aarch64 program under qemu-user.
set -euo pipefail

# A death test starts its program again by argv[0], and the kernel cannot run one for aarch64. So
# argv[0] is emulated/NAME beside the program, which is a link to this script.
if [[ ${0%/*} == */emulated ]]; then
  link=$0
  program=${link%/emulated/*}/${link##*/}
else
  program=$(realpath "$1")
  link=${program%/*}/emulated/${program##*/}
  shift
  mkdir -p "${link%/*}"
  ln -sf "$(realpath "$0")" "$link"
fi
export USMEM_TEST_EMULATED=1
# qemu's default processor has pointer authentication, which it emulates very slowly.
exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$link" "$program" "$@"
