"""docs/guides/extension.md, followed step by step."""

import os
import re
import sys
from pathlib import Path

import pytest


@pytest.mark.usefixtures("package")
def test_the_module_builds_and_prints_what_the_guide_says(root, run, tmp_path):
    pytest.importorskip("pybind11")
    page = (root / "docs/guides/extension.md").read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    assert [language for language, _ in blocks] == ["cpp", "sh", "python", "text"]
    source, command, script, output = (code for _, code in blocks)

    (tmp_path / "image_tools.cpp").write_text(source)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run("bash", "-euc", command, cwd=tmp_path, env={**os.environ, "PATH": path})
    (tmp_path / "script.py").write_text(script)
    assert run("python", tmp_path / "script.py").stdout == output
