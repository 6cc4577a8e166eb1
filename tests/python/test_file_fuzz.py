"""Seeded damage to files. Each is refused with its path, or read as its own library reads it."""

import io
import json
import random
import warnings
from collections import Counter

import numpy as np
import pytest
from format_samples import (
    fingerprint,
    npy_bytes,
    read_plainly,
    safetensors_bytes,
    safetensors_of,
    small_model,
    split_safetensors,
    write_shards,
    written_by,
)
from soaking import SCALE, SEED, print_count

import usmem

ROUNDS = 600 if SCALE == 1 else 6000 * SCALE
NUMBERS = [0, 1, 2, 3, 4, 8, 255, -1, 2**31, 2**32, 2**61, 2**63 - 1, 2**63, 2**64, 10**400]
VALUES = [*NUMBERS, True, None, 1.0, float("nan"), "", "F32", "U8", "F4", "..", "\ud800", [], {}]
VALUES += [[0], [[]], [2, 3], [0, 0], {"a": "b"}]
LITERALS = [
    "'<f4'",
    "'>i2'",
    "'|b1'",
    "'O'",
    "'V4'",
    "'<f16'",
    "'(2,)f4'",
    "[('a', 'f4')]",
    "[]",
    "''",
]
LITERALS += [
    "('f4', 2)",
    "()",
    "(2, 3)",
    "(6L,)",
    "(0, 2**62)",
    "(-6,)",
    "True",
    "None",
    "{[]}",
    "1j",
]


def with_damaged_bytes(dice, data):
    data = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 5])):
        at = dice.randrange(len(data) + 1)
        width = dice.choice([1, 1, 2, 4, 8])
        number = (dice.choice(NUMBERS) % 256**width).to_bytes(width, "little")
        mark = bytes([dice.choice(b"{}[](),:\"'\\-.e0123456789 \0\xff")])
        new, old = dice.choice(
            [(number, width), (dice.randbytes(1), 1), (mark, 1), (mark, 1), (mark, 0), (b"", width)]
        )
        data[at : at + old] = new
    return bytes(data[: dice.randrange(len(data) + 1)] if dice.random() < 0.05 else data)


def with_damaged_value(dice, value):
    """Replaces or drops one value, at any depth."""
    if not isinstance(value, (dict, list)) or not value or dice.random() < 0.15:
        return dice.choice(VALUES)
    value = value.copy()
    key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if dice.random() < 0.15:
        del value[key]
    else:
        value[key] = with_damaged_value(dice, value[key])
    return value


def by_numpy(path):
    loaded = np.load(io.BytesIO(path.read_bytes()))
    if not isinstance(loaded, np.ndarray):
        return dict(loaded)
    # Any byte but 0 is True, and our copy may write it as 1.
    return loaded.view("u1") != 0 if loaded.dtype == bool else loaded


def safetensors_case(folder):
    path = folder / "a.safetensors"
    path.write_bytes(whole := safetensors_of(small_model()))
    header, data = split_safetensors(path)

    def damaged(dice):
        if dice.random() < 0.4:
            return with_damaged_bytes(dice, whole)
        return safetensors_bytes(json.dumps(with_damaged_value(dice, header)), data)

    return path, damaged, read_plainly


def npy_case(folder):
    def damaged(dice):
        fields = {"descr": "'<f4'", "fortran_order": "False", "shape": "(2, 3)"}
        if dice.random() < 0.5:
            fields[dice.choice(list(fields))] = dice.choice(LITERALS)
        header = "{" + ", ".join(f"'{key}': {text}" for key, text in fields.items()) + "}\n"
        whole = npy_bytes(header, bytes(range(24)), dice.choice([1, 2]))
        return with_damaged_bytes(dice, whole) if dice.random() < 0.6 else whole

    return folder / "a.npy", damaged, by_numpy


def npz_case(folder):
    arrays = {"a": np.arange(6.0).reshape(2, 3).T, "b": np.arange(3)}
    wholes = [written_by(write, **arrays) for write in (np.savez, np.savez_compressed)]
    return folder / "a.npz", lambda dice: with_damaged_bytes(dice, dice.choice(wholes)), by_numpy


def index_case(folder):
    path = write_shards(folder, [{"a": np.ones(2), "b": np.zeros(1)}, {"c": np.arange(3)}])
    whole = path.read_bytes()

    def damaged(dice):
        if dice.random() < 0.5:
            return with_damaged_bytes(dice, whole)
        return json.dumps(with_damaged_value(dice, json.loads(whole))).encode()

    return path, damaged, lambda _: read_plainly(folder)


@pytest.mark.parametrize("case", [safetensors_case, npy_case, npz_case, index_case])
def test_a_damaged_file_is_refused_or_read_truly(tmp_path, case):
    dice, ends = random.Random(SEED), Counter()
    path, damaged, reference = case(tmp_path)
    with warnings.catch_warnings():
        # Python's parser and NumPy warn of odd escapes and old names of types.
        warnings.simplefilter("ignore")
        for _ in range(ROUNDS):
            # A new file, since some file systems wait for the disk when one is rewritten.
            path.unlink(missing_ok=True)
            path.write_bytes(data := damaged(dice))
            try:
                ours = usmem.load(path, library="numpy")
            except usmem.FileFormatError as error:
                assert str(tmp_path) in str(error) and str(error).isprintable(), data
                ends["refused"] += 1
            else:
                assert fingerprint(ours) == fingerprint(reference(path)), data
                ends["read"] += 1
    assert min(ends["read"], ends["refused"]) > ROUNDS // 50, ends
    print_count("files", ROUNDS, "fuzz executions")
