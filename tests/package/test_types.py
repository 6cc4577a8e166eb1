"""The installed package's types, as a user's type checker sees them."""

import ast
import re
from pathlib import Path

import pytest
from public_names import public_names

CALLS = Path(__file__).with_name("typed_calls.py")
NARROW = {"casting", "dtype", "library", "order", "queue", "sycl_queue", "usm_type"}


@pytest.mark.usefixtures("package")
def test_mypy_refuses_exactly_the_wrong_calls(run, tmp_path):
    pytest.importorskip("mypy")
    # Other libraries are not read, which would take a minute.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\n[mypy-mpi4py.*,pyopencl.*,torch.*,rich.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    report = run("python", "-m", "mypy", CALLS, cwd=tmp_path, status=1).stdout
    refused = set(re.findall(r"(\w+\.pyi?):(\d+): error:", report))
    lines = enumerate(CALLS.read_text().splitlines(), 1)
    wrong = {(CALLS.name, str(number)) for number, line in lines if line.endswith("# wrong")}
    assert refused == wrong, report


def test_no_public_function_takes_any_queue_dtype_or_choice(package):
    public = {name.rpartition(".")[2] for name in public_names()} | {"__init__", "__new__"}
    commands = {package / "bench", package / "cli"}
    found = [
        (path.name, function.name, argument.arg, ast.unparse(argument.annotation))
        for path in package.rglob("*.py*")
        if path.suffix in (".py", ".pyi") and commands.isdisjoint(path.parents)
        for function in ast.walk(ast.parse(path.read_text()))
        if isinstance(function, ast.FunctionDef) and function.name in public
        for argument in ast.walk(function.args)
        if isinstance(argument, ast.arg) and argument.arg in NARROW
    ]
    assert ("_usmem.pyi", "empty", "order") in [row[:3] for row in found]
    assert [row for row in found if {"object", "Any", "str"} & set(row[3].split(" | "))] == []
