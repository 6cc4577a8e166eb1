"""The other process of the `processes` group: it takes arrays, reads them, and answers."""

import pickle
import sys

import numpy as np

import usmem


def checksum(array: object, step: int) -> int:
    return int(usmem.asnumpy(usmem.asarray(array)[::step]).sum(dtype=np.uint64))


def main() -> None:
    while True:
        try:
            sent, step = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        answer = checksum(usmem.open_shared(sent) if isinstance(sent, bytes) else sent, step)
        del sent
        print(answer, flush=True)


if __name__ == "__main__":
    main()
