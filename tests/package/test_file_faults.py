"""Saves and loads in which each system call in turn fails, or is the last. See file_faults.py."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from soaking import SCALE, print_count

import usmem

HERE = Path(__file__).parent
FAULTS = ["error", "full disk", "kill", "Ctrl-C"]
# `make soak` gives every fault to every scenario.
SCENARIOS = {
    "npy": ["full disk", "kill"],
    "npz": ["error", "kill", "Ctrl-C"],
    "safetensors": FAULTS,
    "same shards": ["error", "kill", "Ctrl-C"],
    "first file": ["kill"],
    "first shards": ["error"],
    "fewer shards": ["kill"],
    "more shards": ["full disk"],
    "shards over a file": ["kill"],
}


@pytest.fixture(scope="module")
def library(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "failing_calls.so"
    run("cc", "-shared", "-fPIC", "-pthread", HERE / "failing_calls.c", "-o", path)
    return path


@pytest.fixture
def ends_of(run, library, tmp_path):
    def ends_of(scenario, faults):
        search = [str(HERE.parent / "python"), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {"USMEM_BACKENDS": "builtin", "PYTHONPATH": os.pathsep.join(search)}
        command = ("python", HERE / "file_faults.py", library, tmp_path, scenario, *faults)
        ends = json.loads(run(*command, env={**os.environ, **variables}).stdout)
        if ends is None:
            pytest.skip("this kernel does not let a process answer its own system calls")
        print_count("files", sum(sum(counts.values()) for counts in ends.values()), "faults")
        return ends

    return ends_of


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_old_checkpoint_or_the_new_is_whole(ends_of, scenario):
    ends = ends_of(scenario, FAULTS if SCALE > 1 else SCENARIOS[scenario])
    words = {"kill": "killed", "Ctrl-C": "KeyboardInterrupt"}
    for fault, counts in ends.items():
        # The faults fell on both sides of the moment at which the checkpoint changes.
        end = words.get(fault, "OSError")
        assert counts[f"{end}, old"] >= 8 and counts[f"{end}, new"] >= 1, counts


def test_a_load_raises_or_gives_the_right_values(ends_of):
    assert ends_of("load", ["error"])["error"]["OSError"] > 30


def test_a_load_needs_no_mapping_direct_read_or_io_uring(ends_of):
    assert ends_of("load", ["only plain reads"]) == {"only plain reads": {"done": 1}}


@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize("name", ["a.safetensors", "shards"])
def test_what_a_name_points_to_is_on_the_disk_first(tmp_path, monkeypatch, name, sync):
    """A power cut cannot be staged, so this checks the order of the steps."""
    options = {"max_shard_bytes": 8} if name == "shards" else {}
    data = {"a": np.ones(1), "b": np.ones(1)}
    usmem.save(tmp_path / name, data, **options)
    steps, fsync, replace = [], os.fsync, os.replace

    def noting_fsync(descriptor):
        steps.append("folder" if os.path.isdir(descriptor) else "file")
        fsync(descriptor)

    def noting_replace(old, new, **folders):
        steps.append("shard" if "-of-" in new else "publish")
        replace(old, new, **folders)

    monkeypatch.setattr(os, "fsync", noting_fsync)
    monkeypatch.setattr(os, "replace", noting_replace)
    usmem.save(tmp_path / name, data, sync=sync, **options)
    expected = "file publish folder"
    if name == "shards":
        expected = "file file file file folder publish folder shard shard folder publish folder"
    assert steps == [step for step in expected.split() if sync or step not in ("file", "folder")]
