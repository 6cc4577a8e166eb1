"""Every fenced block of the README and the docs.

A comment on the line before a block says why it may not run here:

    <!-- needs: cuda torch -->          back ends and modules
    <!-- covered by: PATH[::TEST] -->   something else runs the same commands
    <!-- not run: REASON -->
"""

import functools
import importlib.util
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from opencl_support import opencl_devices

import usmem

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(
    r"^(?: *<!-- (?P<mark>[a-z ]+): (?P<detail>[^\n]*?) -->\n)?"
    r" *```(?P<language>[^\n]*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
LANGUAGES = {"python", "sh", "c", "cpp", "cmake", "text"}
NATIVE = {
    "c": ("cc", "-std=c99", ["stdio.h", "usmem/usmem.h"]),
    "cpp": ("c++", "-std=c++20", ["vector", "usmem/usmem.hpp"]),
}


@dataclass
class Block:
    page: str
    line: int
    language: str
    code: str
    mark: str | None
    detail: str | None

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks_of(page, text):
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start("code")) + 1
        code = textwrap.dedent(found["code"])
        yield Block(page, line, found["language"], code, found["mark"], found["detail"])


PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCKS = [block for page, text in PAGES.items() for block in blocks_of(page, text)]


def is_present(need):
    if need == "cuda":
        return bool(usmem.get_devices("cuda"))
    if need == "opencl":
        return bool(opencl_devices())
    module = "usmem_sycl" if need == "sycl" else need
    return importlib.util.find_spec(module) is not None and not refuses_this_numpy(module)


@functools.cache
def refuses_this_numpy(module):
    """Some libraries do not import on the oldest NumPy that usmem allows, whatever they declare."""
    if not np.__version__.startswith("1."):
        return False
    command = [sys.executable, "-c", f"import {module}"]
    return subprocess.run(command, capture_output=True, timeout=120).returncode != 0


def reason_to_skip(block):
    if block.mark == "needs":
        absent = [need for need in block.detail.split() if not is_present(need)]
        return f"{block} needs {', '.join(absent)}" if absent else None
    return f"{block} is not run: {block.detail}" if block.mark == "not run" else None


def runnable(*languages):
    return [
        block
        for block in BLOCKS
        if block.language in languages and block.mark != "covered by" and not reason_to_skip(block)
    ]


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes(page):
    blocks = [block for block in BLOCKS if block.page == page]
    assert 2 * len(blocks) == len(re.findall(r"^ *(```|~~~)", PAGES[page], re.MULTILINE))
    for block in blocks:
        is_directive = block.language.startswith("{")  # `make docs` checks these.
        assert block.language in LANGUAGES or is_directive, f"{block}: output is 'text'"
        assert block.mark in (None, "needs", "covered by", "not run"), str(block)
        if block.mark == "covered by":
            path, _, test = block.detail.partition("::")
            assert (f"def {test}(" if test else "") in (ROOT / path).read_text(), str(block)
        if block.language == "python":
            compile(block.code, str(block), "exec")


@pytest.mark.parametrize("block", list(filter(reason_to_skip, BLOCKS)), ids=str)
def test_left_out(block):
    pytest.skip(reason_to_skip(block))


@pytest.mark.parametrize("page", sorted({block.page for block in runnable("python")}))
def test_python(page, run, tmp_path):
    """The page's blocks in order, as one script whose line numbers are the page's."""
    script = ""
    for block in runnable("python"):
        if block.page == page:
            script += "\n" * (block.line - 1 - script.count("\n")) + block.code
    path = tmp_path / f"{Path(page).stem}_md.py"
    path.write_text(script)
    search = os.environ.get("PYTHONPATH", "")
    # A build tree may be named from the repository's root.
    folders = os.pathsep.join(map(os.path.abspath, filter(None, search.split(os.pathsep))))
    run("python", path, cwd=tmp_path, env={**os.environ, "PYTHONPATH": folders})


@pytest.mark.usefixtures("package")
@pytest.mark.parametrize("block", runnable("sh"), ids=str)
def test_shell(block, run, tmp_path):
    (tmp_path / "script.py").write_text("import usmem\nkept = usmem.zeros(1000)\n")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "PIP_NO_INDEX": "1"}
    command = ["timeout", "60", "bash", "-euo", "pipefail", "-c", block.code]
    run(*command, cwd=tmp_path, env=environment)


@pytest.mark.usefixtures("package")
@pytest.mark.parametrize("block", runnable(*NATIVE), ids=str)
def test_c_and_cpp(block, run, tmp_path):
    compiler, standard, headers = NATIVE[block.language]
    code = block.code
    if "int main(" not in code:
        includes = "".join(f"#include <{header}>\n" for header in headers)
        code = f"{includes}int main(void) {{\n{code}}}\n"
    source = tmp_path / f"block.{block.language}"
    source.write_text(code)
    flags = run("python", "-m", "usmem", "--includes", "--library").stdout.split()
    run(compiler, standard, "-Wall", "-Werror", source, *flags, "-o", tmp_path / "block")
    assert run(tmp_path / "block").stderr == ""


@pytest.mark.usefixtures("package")
@pytest.mark.parametrize("block", runnable("cmake"), ids=str)
def test_cmake(block, run, tmp_path):
    start = f"""
        cmake_minimum_required(VERSION 3.20)
        project(block C)
        add_executable(my_program "{ROOT}/examples/c/transpose.c")
    """
    (tmp_path / "CMakeLists.txt").write_text(start + block.code)
    folder = run("python", "-m", "usmem", "--cmakedir").stdout.strip()
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-Dusmem_DIR={folder}")
    run("cmake", "--build", tmp_path / "build")
    assert "1 5 9" in run(tmp_path / "build/my_program").stdout
