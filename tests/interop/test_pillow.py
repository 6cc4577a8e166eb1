"""An image is the array that NumPy makes of it."""

import numpy as np
import pytest
from array_entries import assert_taken, on_each_device

import usmem

Image = pytest.importorskip("PIL.Image")


def noise(mode, size):
    nbytes = len(Image.new(mode, size).tobytes())
    if nbytes == 0:
        return Image.new(mode, size)
    return Image.frombytes(mode, size, np.random.default_rng(0).bytes(nbytes))


@pytest.mark.parametrize("size", [(3, 2), (1, 1), (1, 4), (9, 1), (0, 3), (3, 0), (0, 0)], ids=str)
@pytest.mark.parametrize("mode", Image.MODES)
def test_each_mode_and_size(mode, size):
    image = noise(mode, size)
    assert_taken(image, np.asarray(image))


@on_each_device
def test_an_image_goes_to_each_device(queue):
    values = np.uint16([[1, 2, 40000], [4, 5, 65535]])
    assert_taken(Image.fromarray(values), values, queue)


def test_an_image_that_pillow_keeps_in_several_blocks():
    image = Image.new("RGB", (2500, 2000), (1, 2, 3))
    assert np.array_equal(usmem.asnumpy(image), np.asarray(image))


def test_a_file_that_is_not_loaded_yet_and_a_list_of_images(tmp_path):
    image = noise("RGB", (3, 2))
    image.save(tmp_path / "image.png")
    with Image.open(tmp_path / "image.png") as opened:
        assert_taken(opened, np.asarray(image))
    assert_taken([image, image], np.stack([image, image]))


def test_an_image_cannot_be_written_and_a_closed_one_says_so():
    image = noise("L", (3, 2))
    with pytest.raises(ValueError, match="read-only"):
        usmem.copy(image, np.zeros((2, 3), "u1"))
    image.close()
    with pytest.raises(ValueError, match="closed"):
        usmem.asarray(image)
