"""tools/layers.py, on this tree and on copies with one fault each."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOL = ROOT / "tools/layers.py"

FAULTS = [
    ("src/base/x.cpp", '#include "order/queue.hpp"', "higher layer"),
    ("src/base/x.cpp", "#include <order/queue.hpp>", "higher layer"),
    ("src/base/x.cpp", '#include "../order/queue.hpp"', "higher layer"),
    ("src/memory/pool/x.cpp", '#include "memory/memory.hpp"', "higher layer"),
    ("backends/cuda/x.cpp", '#include "order/queue.hpp"', "higher layer"),
    ("src/device/x.hpp", "class Queue;", "Queue is of a higher layer"),
    ("src/copy/x.cpp", '#include "cuda/abi.hpp"', "private to its back end"),
    ("src/copy/x.cpp", "#include <sys/mman.h>", "system header"),
    ("src/os/x.hpp", "#include <unistd.h>", "system header"),
    ("src/copy/x.cpp", 'bool b = name == "cuda";', "'cuda' names a back end"),
    ("src/copy/x.cpp", 'char c = \'"\'; f("//", "sycl:");', "'sycl' names a back end"),
    ("src/device/x.cpp", "bool b = table == test_table;", "'test_table' names a back end"),
    ("python/bindings/array/x.cpp", 'f("opencl");', "'opencl' names a back end"),
    ("python/usmem/x.py", 'b = name in ("a", "builtin")', "'builtin' names a back end"),
    ("python/usmem/x.py", 'b = name.startswith("cuda:")', "'cuda' names a back end"),
    ("python/usmem/x.py", "b = d.backend is backend_type.hip", "'hip' names a back end"),
]
ALLOWED = [
    ("src/order/x.cpp", '#include "device/device.hpp"\n#include <vector>\nclass Queue;'),
    ("src/os/x.cpp", "#include <unistd.h>"),
    ("src/base/x.cpp", '// "cuda"\n/*\n#include "order/queue.hpp"\n*/'),
    ("backends/cuda/x.cpp", 'f("cuda");'),
    ("python/usmem/x.py", 'queue = Queue("builtin")'),
]


def check(*root):
    return subprocess.run([sys.executable, TOOL, *root], capture_output=True, text=True)


def check_with(folder, path, text):
    for kept in ["backends/roster.hpp", "backends/cuda/abi.hpp", "src/order/queue.hpp"]:
        (folder / kept).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / kept, folder / kept)
    for name in ["memory/memory", "device/device", "device/context", "order/event"]:
        (folder / "src" / name).parent.mkdir(exist_ok=True)
        (folder / f"src/{name}.hpp").touch()
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text(f"\n{text}\n")
    return check(folder)


def test_this_tree_keeps_the_rules():
    result = check()
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(("path", "text", "message"), FAULTS)
def test_a_fault_is_named_with_its_line(tmp_path, path, text, message):
    result = check_with(tmp_path, path, text)
    assert result.returncode == 1
    (fault,) = result.stdout.splitlines()
    assert fault.startswith(f"{path}:2: ") and message in fault


@pytest.mark.parametrize(("path", "text"), ALLOWED)
def test_what_is_allowed_passes(tmp_path, path, text):
    result = check_with(tmp_path, path, text)
    assert (result.returncode, result.stdout) == (0, "")


def test_a_new_folder_needs_a_place(tmp_path):
    result = check_with(tmp_path, "src/extra/x.cpp", "")
    assert result.returncode == 1 and "src/extra/x.cpp: its folder is no layer" in result.stdout


def test_the_diagram_has_the_checked_order():
    page = (ROOT / "docs/architecture.md").read_text()
    diagram = page.partition("```text\n")[2].partition("```")[0]
    drawn = re.findall(r"^│ (\S+)", diagram, re.MULTILINE)
    assert drawn[::-1] == runpy.run_path(str(TOOL))["LAYERS"]
