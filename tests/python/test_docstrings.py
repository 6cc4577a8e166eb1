"""Every public name has a docstring in NumPy's style, and its examples give what they show."""

import contextlib
import re

import pytest
from example_runner import Runners
from public_names import Public, public_names

NAMES = public_names()


def sections_of(doc):
    summary, *parts = re.split(r"^(\w[\w ]*)\n-{3,}$", doc, flags=re.MULTILINE)
    return {"": summary.strip(), **dict(zip(parts[::2], parts[1::2], strict=True))}


def faults_of(public):
    sections = sections_of(public.doc)
    if not sections[""]:
        return ["no docstring"]
    entries = re.findall(r"^(\S[^:\n]*)", sections.get("Parameters", ""), re.MULTILINE)
    listed = re.findall(r"\w+", " ".join(entries))
    mentioned = re.findall(r"`\W*(\w+)", public.doc) if public.kind == "method" else []
    faults = [
        f"no word of '{name}'" for name in public.parameters if name not in listed + mentioned
    ]
    if not {"args", "kwargs"} & set(public.parameters) and public.kind != "special":
        faults += [f"no parameter '{name}'" for name in listed if name not in public.parameters]
    if public.kind in ("function", "class"):
        if public.parameters and not {"Raises", "Warns"} & set(sections):
            faults.append("no errors")
        if ">>>" not in sections.get("Examples", ""):
            faults.append("no example")
    if "+SKIP" in public.doc:
        faults.append("a skip with no reason")
    return faults


@pytest.fixture(scope="module")
def runners():
    with contextlib.closing(Runners()) as runners:
        yield runners


@pytest.mark.parametrize("kind", ["module", "function", "class", "method", "property"])
def test_the_docstrings_are_complete(kind):
    found = {name: faults_of(public) for name, public in NAMES.items() if public.kind == kind}
    assert len(found) >= 10
    lines = [f"{name}: {', '.join(faults)}" for name, faults in found.items() if faults]
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


@pytest.mark.parametrize("name", [name for name, public in NAMES.items() if ">>>" in public.doc])
def test_the_example_runs(name, runners, tmp_path):
    result = runners.run(name, NAMES[name].doc, tmp_path)
    if result["failed"]:
        pytest.fail(result["failed"], pytrace=False)
    if result["skipped"]:
        pytest.skip(f"{name}: {result['skipped']}")


def test_parameters_are_found_for_compiled_and_plain_names():
    assert {"obj", "queue"} <= set(NAMES["usmem.asarray"].parameters)
    assert "property" in NAMES["usmem.Queue"].parameters
    assert "alignment" in NAMES["usmem.memory.MemoryUSMHost"].parameters
    assert NAMES["usmem.Queue.memcpy"].parameters == ["dest", "src", "count"]
    assert NAMES["usmem.Profile.save"].parameters == ["path"]
    assert NAMES["usmem.mpi.send"].parameters == ["comm", "x", "dest", "tag"]


def test_each_gap_in_a_docstring_is_named():
    doc = "Adds.\n\nParameters\n----------\na, c : int\n    Not b.\n"
    assert faults_of(Public("add", "function", "", [])) == ["no docstring"]
    assert faults_of(Public("add", "function", doc, ["a", "b"])) == [
        "no word of 'b'",
        "no parameter 'c'",
        "no errors",
        "no example",
    ]


@pytest.mark.parametrize(
    ("doc", "words"),
    [
        (">>> usmem.zeros(2).size\n3", "Expected"),
        (">>> import no_such_library", "ModuleNotFoundError"),
        (">>> import os; os._exit(3)", "status 3"),
        (">>> 1 / 0\n>>> usmem.Device('accelerator')  # needs: accelerator", "ZeroDivisionError"),
    ],
    ids=["output", "import", "exit", "before a skip"],
)
def test_a_wrong_example_fails(doc, words, runners, tmp_path):
    assert words in runners.run("wrong", doc, tmp_path)["failed"]
