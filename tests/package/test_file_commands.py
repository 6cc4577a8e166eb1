"""`usmem inspect` and `usmem convert`."""

import json
import os

import numpy as np
import pytest
from format_samples import (
    fingerprint,
    read_plainly,
    safetensors_bytes,
    safetensors_of,
    small_model,
    tensor,
    write_shards,
)

import usmem
from usmem.cli import main

NAMES = ["\x1b[2J\x9b\a", "a\nb\r", "[red]x[/red] :smile:", '"<b>"', "\u202egnp", "é重", "n" * 300]


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()

    return command


def test_inspect_lists_names_types_shapes_and_sizes(command, tmp_path):
    header = {
        "__metadata__": {"format": "pt"},
        "weight": tensor("BF16", [30, 40], 0, 2400),
        "重": tensor("F4", [2], 2400, 2401),
    }
    (tmp_path / "a").write_bytes(safetensors_bytes(header, bytes(2401)))
    assert command("inspect", "a").out.splitlines()[:6] == [
        "a: safetensors, 2 arrays, 2.4 kB",
        "  format: pt",
        "",
        "Name    Type      Shape     Bytes",
        "weight  bfloat16  (30, 40)  2,400",
        "重      F4        (2,)          1",
    ]
    report = json.loads(command("inspect", "--json", "a").out)
    assert (report["format"], report["nbytes"], report["metadata"]) == (
        "safetensors",
        2401,
        {"format": "pt"},
    )
    assert report["arrays"][0] == {
        "name": "weight",
        "dtype": "bfloat16",
        "shape": [30, 40],
        "nbytes": 2400,
        "order": "C",
        "file": "a",
        "problem": None,
    }
    assert "usmem lacks" in report["arrays"][1]["problem"]


def test_inspect_takes_every_format(command, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((2, 3), ">f4", order="F"))
    np.savez_compressed(tmp_path / "a.npz", **small_model())
    write_shards(tmp_path / "shards", [{"a": np.ones(1)}, {"b": np.ones(1)}])
    assert "float32  (2, 3)     24" in command("inspect", "a.npy").out
    assert "a.npz: npz, 6 arrays" in command("inspect", "a.npz").out
    arrays = json.loads(command("inspect", "shards", "--json").out)["arrays"]
    assert arrays[1]["file"] == "shards/model-00002-of-00002.safetensors"


def test_what_a_file_says_stays_text(command, run, tmp_path):
    header = {name: tensor(f"T{name}", [0], 0, 0) for name in NAMES}
    header["__metadata__"] = {name: name for name in NAMES}
    (tmp_path / "a\x1b").write_bytes(safetensors_bytes(header))
    out = command("inspect", "a\x1b").out
    assert out.replace("\n", "").isprintable()
    for shown in (r"\x1b[2J\x9b\x07", r"a\nb\r", *NAMES[2:4], r"\u202egnp", *NAMES[5:]):
        assert f"\n{shown} " in out
    out = command("inspect", "a\x1b", "--json").out
    assert out.replace("\n", "").isprintable()
    assert [array["name"] for array in json.loads(out)["arrays"]] == NAMES
    in_ascii = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert r"\xe9\u91cd" in run("python", "-m", "usmem", "inspect", "a\x1b", env=in_ascii).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("inspect absent", 1, "No such file"),
        ("inspect page", 1, "page: it is a web page"),
        ("inspect records.npy --json", 1, "records"),
        ("convert page out.npz", 1, "web page"),
        ("convert model out.npy", 1, "6 arrays"),
        ("convert model out.npz --dtype bfloat16", 1, "safetensors, or pass --dtype float32"),
        ("convert model absent/out.npz", 1, "absent/out.npz"),
        ("convert model out.pt", 2, "--max-shard-bytes"),
        ("convert model out.index.json", 2, "--max-shard-bytes"),
        ("convert model out.npz --dtype float17", 2, "float17"),
        ("convert model out.npz --dtype 3,,(", 2, "usmem convert"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(command, tmp_path, arguments, status, words):
    (tmp_path / "page").write_text("<html>\x1b[2J")
    (tmp_path / "model").write_bytes(safetensors_of(small_model()))
    np.save(tmp_path / "records.npy", np.zeros(1, "i4,i4"))
    out, err = command(*arguments.split(), status=status)
    assert (out, err.count("\n")) == ("", 1)
    assert words in err
    assert sorted(os.listdir(tmp_path)) == ["model", "page", "records.npy"]


def test_convert_goes_between_all_formats_and_keeps_metadata(command, tmp_path):
    model = {name: x.T for name, x in small_model().items()}
    np.savez_compressed(tmp_path / "a.npz", **model)
    command("convert", "a.npz", "b.npz")
    command("convert", "b.npz", "c.safetensors")
    assert fingerprint(read_plainly(tmp_path / "c.safetensors")) == fingerprint(model)
    usmem.save("c.safetensors", model, metadata={"format": "pt"})
    command("convert", "c.safetensors", "shards", "--max-shard-bytes", "0.15kB")
    assert len(os.listdir("shards")) == 3
    command("convert", "shards", "shards", "--dtype", "float16")
    assert len(os.listdir("shards")) == 2
    with usmem.open_file("shards") as file:
        assert file.metadata == {"format": "pt"}
    assert "no metadata" in command("convert", "shards", "d.npz").err
    halved = {name: x.astype("f2") if x.dtype.kind == "f" else x for name, x in model.items()}
    assert fingerprint(read_plainly(tmp_path / "d.npz")) == fingerprint(halved)


def test_one_array_takes_its_files_name_and_any_cast(command, tmp_path):
    np.save(tmp_path / "rows.npy", np.arange(4))
    command("convert", "rows.npy", "a.safetensors", "--dtype", "float32")
    assert fingerprint(read_plainly(tmp_path / "a.safetensors")) == fingerprint(
        {"rows": np.arange(4, dtype="f4")}
    )
    command("convert", "a.safetensors", "back.npy")
    assert np.load(tmp_path / "back.npy").tolist() == [0, 1, 2, 3]


def test_shards_replace_the_input_only_if_out_is_in(command, tmp_path):
    before = safetensors_of(small_model())
    (tmp_path / "model.safetensors").write_bytes(before)
    for output in (".", tmp_path, "model.safetensors.index.json"):
        assert "would replace" in command("convert", "model.safetensors", output, status=2).err
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
    command("convert", ".", ".")
    assert not os.path.exists("model.safetensors")
    assert fingerprint(usmem.load(".")) == fingerprint(small_model())


def test_deflated_columns_are_written_in_long_runs(command, tmp_path):
    def writes():
        with open("/proc/self/io") as counts:
            return int(dict(line.split(":") for line in counts)["syscw"])

    if not os.path.exists("/proc/self/io"):
        pytest.skip("this kernel does not count writes")
    tall = (np.arange(1 << 20, dtype="f8") % 251).reshape(2, -1).T
    tall[::3, 1] = -1
    np.savez_compressed("a.npz", tall=tall)
    before = writes()
    command("convert", "a.npz", "b.safetensors")
    assert writes() - before < 10_000
    assert fingerprint(read_plainly(tmp_path / "b.safetensors")) == fingerprint({"tall": tall})
