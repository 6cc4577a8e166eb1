"""A C program under AddressSanitizer, USMEM_CHECK and a profile. usmem itself is not sanitized."""

import json
import os

import pytest

from usmem import _usmem


@pytest.fixture(scope="module")
def programs(root, run, tmp_path_factory):
    folder, library = tmp_path_factory.mktemp("pool_user"), _usmem._runtime_directory()
    flags = [f"-I{root}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lusmem"]
    for name, option in (("sanitized", "-fsanitize=address"), ("plain", "-rdynamic")):
        run("cc", "-g", option, root / "tests/package/pool_user.c", *flags, "-o", folder / name)
    return folder


def environment(**variables):
    return {**os.environ, "USMEM_BACKENDS": "builtin", "USMEM_DEVICE": "builtin", **variables}


@pytest.mark.parametrize(
    ("mistake", "size", "check"),
    [
        ("overrun", 61, "0"),
        ("overrun", 4096, "0"),
        ("overrun", 1_000_001, "0"),
        ("stale", 100, "0"),
        ("stale", 1_000_000, "0"),
        ("underrun", 64, "1"),
        ("overrun", 61, "1"),
        ("stale", 100, "1"),
    ],
)
def test_the_sanitizer_sees_mistakes_within_a_slab(programs, run, mistake, size, check):
    done = run(programs / "sanitized", mistake, size, status=1, env=environment(USMEM_CHECK=check))
    assert "AddressSanitizer: use-after-poison" in done.stderr
    assert "WRITE of size 1" in done.stderr


@pytest.mark.parametrize("variables", [{}, {"USMEM_CHECK": "1"}, {"USMEM_POOL": "off"}], ids=str)
def test_the_sanitizer_passes_a_correct_program(programs, run, variables):
    # The leak detector needs ptrace, which containers may refuse.
    env = environment(ASAN_OPTIONS="detect_leaks=0", **variables)
    assert run(programs / "sanitized", "correct", env=env).stderr == ""


@pytest.mark.parametrize("backend", ["builtin", "cuda", "opencl"])
def test_checks_at_exit_name_the_c_function(programs, run, backend):
    if not any(name == backend and found for name, _, _, found in _usmem._backend_reports()):
        pytest.skip(f"the {backend} back end has no device")
    env = environment(USMEM_CHECK="1", USMEM_BACKENDS=backend, USMEM_DEVICE=backend)
    leak = run(programs / "plain", "leak", 70, env=env).stderr.splitlines()
    assert leak[0] == "usmem: leak: 70 bytes in 1 allocation not freed at exit"
    assert leak[1].endswith(" in take")
    assert "write after free: byte 35" in run(programs / "plain", "later", 70, env=env).stderr


def test_a_profile_gives_offsets_that_lead_to_the_source(programs, root, run):
    report = json.loads(run(programs / "plain", "profile", env=environment()).stdout)
    (leak,), (route,) = report["memory"]["never_freed"], report["transfers"]
    assert (leak["bytes"], leak["site"]["function"], route["bytes"]) == (300, "take", 5)
    source = (root / "tests/package/pool_user.c").read_text().splitlines()
    for row, call in ((leak, "usmem_malloc"), (route, "usmem_memcpy")):
        program, offset = row["site"]["file"].rsplit("+", 1)
        line = run("addr2line", "-e", program, offset).stdout.split(":")[1].split()[0]
        assert call in source[int(line) - 1]
