"""What an installed wheel must do: a batch and a checkpoint, both checked against NumPy."""

import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import usmem


def make_batch(queue: usmem.Queue) -> None:
    images = list(np.random.default_rng(0).integers(0, 256, (16, 224, 224, 3), np.uint8))
    mean, deviation = np.array([123.7, 116.3, 103.5]), np.array([58.4, 57.1, 57.4])
    scale, bias = (1 / deviation).astype("float32"), (-mean / deviation).astype("float32")
    batch = usmem.empty((16, 3, 224, 224), "float16", queue=queue)
    usmem.stack(images, out=batch.transpose(0, 2, 3, 1), scale=scale, bias=bias)
    expected = (np.stack(images) * scale + bias).astype("float16").transpose(0, 3, 1, 2)
    np.testing.assert_array_equal(usmem.asnumpy(batch), expected)


def round_trip_checkpoint(queue: usmem.Queue, path: Path) -> None:
    state = {"weight": np.random.default_rng(1).random((512, 256)), "bias": np.arange(512.0)}
    usmem.save(path, usmem.to_device(state, queue))
    loaded = usmem.load(path, queue=queue, dtype="float32")
    assert loaded.keys() == state.keys()
    for name, values in state.items():
        np.testing.assert_array_equal(usmem.asnumpy(loaded[name]), values.astype("float32"))


def refuse_truncated(path: Path) -> None:
    """The exception is thrown in one shared library and caught in another."""
    path.write_bytes(path.read_bytes()[:-1])
    with np.testing.assert_raises_regex(ValueError, path.name):
        usmem.load(path)


def main() -> None:
    queue = usmem.Queue()
    make_batch(queue)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        round_trip_checkpoint(queue, path)
        refuse_truncated(path)
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert not sys._is_gil_enabled()
    print(f"the batch and the checkpoint are right, with NumPy {np.__version__}")


if __name__ == "__main__":
    main()
