import json
import os
from pathlib import Path

import numpy as np
import pytest

import usmem
from usmem.cli import main


@pytest.fixture
def command(run):
    def command(*arguments, status=0, **variables):
        env = {**os.environ, **variables}
        return run("python", "-m", "usmem", *arguments, status=status, env=env)

    return command


def test_no_arguments_print_the_help(capsys):
    assert main([]) == 0
    assert "doctor" in capsys.readouterr().out


def test_devices(capsys):
    assert main(["devices", "--json"]) == 0
    devices = json.loads(capsys.readouterr().out)
    assert [usmem.Device(device["filter"]) for device in devices] == list(usmem.get_devices())
    assert [usmem.Device(d["filter"]) for d in devices if d["default"]] == [usmem.Device()]
    assert main(["devices"]) == 0
    table = capsys.readouterr().out
    assert all(device["filter"] in table for device in devices)


def test_doctor_says_why_a_back_end_is_off(command):
    variables = {"USMEM_BACKENDS": "builtin,cuda", "CUDA_VISIBLE_DEVICES": ""}
    report = json.loads(command("doctor", "--json", **variables).stdout)
    backends = {backend["name"]: backend for backend in report["backends"]}
    assert backends["builtin"]["state"] == "working"
    assert backends["cuda"]["state"] == backends["opencl"]["state"] == "off"
    assert "USMEM_BACKENDS" in backends["opencl"]["notes"]
    assert backends["cuda"]["notes"]
    assert report["default"] == "builtin:cpu:0"
    assert "builtin: working" in command("doctor", **variables).stdout


def test_doctor_fails_when_a_copy_is_wrong(monkeypatch, capsys):
    monkeypatch.setattr(usmem, "asnumpy", lambda array: np.zeros(array.shape))
    assert main(["doctor"]) == 1
    assert "gave wrong values" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["devices", "doctor"])
def test_a_default_device_that_is_absent_is_reported(command, name):
    result = command(name, status=1, USMEM_DEVICE="builtin:gpu:9", USMEM_BACKENDS="builtin")
    assert "builtin:gpu:9" in result.stdout + result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("flag", ["-s", "-l", "-f"])
def test_platform_lists(capfd, flag):
    assert main([flag]) == 0
    assert usmem.Device("builtin").sycl_platform.name in capfd.readouterr().out


def test_a_flag_that_is_ignored_is_named():
    with pytest.warns(UserWarning, match="--includes is being ignored"):
        main(["-s", "--includes"])


@pytest.mark.usefixtures("package")
@pytest.mark.parametrize(
    ("flag", "file"),
    [
        ("--include-dir", "usmem/usmem.h"),
        ("--cmakedir", "usmem-config.cmake"),
        ("--pkgconfigdir", "usmem.pc"),
        ("--library-dir", "libusmem.so"),
    ],
)
def test_folders(capsys, flag, file):
    main([flag])
    assert (Path(capsys.readouterr().out.strip()) / file).is_file()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nonsense"], "cpu-layout"),
        (["--scale", "0"], "above 0"),
        (["--scale", "nan"], "above 0"),
        (["--device", "builtin:gpu:9"], "builtin:gpu:9"),
        (["--json", "cpu"], "ends in .json"),
        (["--json", "absent/report.json"], "no folder"),
    ],
)
def test_bench_refuses_bad_options_before_it_runs(capsys, arguments, words):
    assert main(["bench", *arguments]) == 2
    assert words in capsys.readouterr().err
