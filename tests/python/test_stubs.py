"""The compiled module agrees with its stubs, and shows what they say."""

import ast
import inspect
import json
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import usmem
from usmem import _usmem

STUB = ast.parse(Path(usmem.__file__).with_name("_usmem.pyi").read_text()).body
CLASSES = {node.name: node for node in STUB if isinstance(node, ast.ClassDef)}
# Under -OO the module takes nothing from the stubs, so nanobind shows what is really bound.
BOUND_SIGNATURES = """
import json, operator, sys
from usmem import _usmem
found = {}
for name in sys.argv[1:]:
    for text, _, defaults in getattr(operator.attrgetter(name)(_usmem), "__nb_signature__", ()):
        for index, value in reversed(list(enumerate(defaults or ()))):
            text = text.replace(f"\\\\{index}", repr(value))
        found[name] = text
print(json.dumps(found))
"""


def decorators(node):
    return [ast.unparse(decorator) for decorator in getattr(node, "decorator_list", ())]


def methods(owner):
    exports = "_Exporter" in map(ast.unparse, owner.bases)
    for node in owner.body + (CLASSES["_Exporter"].body if exports else []):
        is_setter = any(name.endswith(".setter") for name in decorators(node))
        # Python has a name for the buffer protocol only from 3.12.
        if isinstance(node, ast.FunctionDef) and not is_setter and node.name != "__buffer__":
            yield node


def declarations():
    for node in STUB:
        if isinstance(node, ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.ClassDef) and node.name != "_Exporter":
            yield node.name, node
            yield from ((f"{node.name}.{method.name}", method) for method in methods(node))


DECLARED = dict(declarations())


def actual(name):
    owner, _, member = name.rpartition(".")
    return getattr(getattr(_usmem, owner) if owner else _usmem, member)


def parameters(function):
    """As a caller sees them: with no types, no `self`, and no names that cannot be written."""
    listed = ast.parse(ast.unparse(function)).body[0].args
    for group in (listed.posonlyargs, listed.args):
        group[:] = [parameter for parameter in group if parameter.arg not in ("self", "cls")]
    for parameter in ast.walk(listed):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
            if parameter in (*listed.posonlyargs, listed.vararg, listed.kwarg):
                parameter.arg = "_"
    return ast.unparse(listed)


def test_nanobinds_functions_take_what_the_stubs_say():
    names = [name for name, node in DECLARED.items() if isinstance(node, ast.FunctionDef)]
    command = [sys.executable, "-OO", "-c", BOUND_SIGNATURES, *names]
    bound = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert "queue: object" in bound["asarray"] and "Queue.submit" in bound
    # nanobind writes a few types by their names in C++.
    found = {
        name: parameters(ast.parse(f"{text.replace('::', '.')}: ...").body[0])
        for name, text in bound.items()
        if not name.startswith("_") and not re.search(r"\._[a-z]", name)
    }
    assert found == {name: parameters(DECLARED[name]) for name in found}


@pytest.mark.parametrize(
    ("name", "required"),
    [
        ("copy", {"dst": np.zeros(2), "src": np.ones(2)}),
        ("copy_async", {"dst": np.zeros(2), "src": np.ones(2)}),
        ("Array", {"shape": 2}),
        ("Array.__dlpack__", {}),
        ("MemoryUSMDevice", {"other": 8}),
        ("MemoryUSMHost", {"other": 8}),
        ("MemoryUSMShared", {"other": 8}),
    ],
)
def test_those_that_read_their_own_arguments_take_each_name_and_default(name, required):
    function = usmem.asarray(np.ones(2)).__dlpack__ if "." in name else actual(name)
    arguments = inspect.signature(function).bind(**required)
    arguments.apply_defaults()
    assert len(arguments.arguments) >= 4
    assert type(function(**arguments.arguments)) is type(function(**required))
    with pytest.raises(TypeError):
        function(**required, unknown=None)


def test_a_property_in_the_stubs_is_one_in_the_module_and_no_other():
    for name, node in DECLARED.items():
        assert ("property" in decorators(node)) == inspect.isdatadescriptor(actual(name)), name


def test_the_module_has_the_stubs_docstrings():
    texts = {name: ast.get_docstring(node) for name, node in DECLARED.items()}
    # Under dpctl's name, a property is the same object as under ours.
    texts = {name: text for name, text in texts.items() if text and ".sycl_" not in name}
    assert [name for name, text in texts.items() if not actual(name).__doc__.endswith(text)] == []


def test_every_public_member_has_a_docstring():
    internal = ("OpenFile", "LocalArgument", "ValueArgument", "export_to_opencl")
    internal += ("read_arrays", "write_arrays")
    public = [name for name in DECLARED if "._" not in f".{name}" and not name.startswith(internal)]
    assert len(public) > 300
    assert [name for name in public if not ast.get_docstring(DECLARED[name])] == []


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("asarray", "queue: QueueLike | None = None"),
        ("copy", "casting: Casting = 'no'"),
        ("Array", "buffer: UsmType | Memory | Array = 'device'"),
        ("Array.astype", "order: Order | None = 'K'"),
        ("Array.shape", "tuple[int, ...]: The length of each axis."),
        ("Queue.memcpy", "dest: Memory | Array | Buffer"),
    ],
)
def test_help_shows_the_types(name, shown):
    assert shown in pydoc.render_doc(actual(name), renderer=pydoc.plaintext)
