"""The public headers, as other projects include them and as the reference reads them."""

import importlib.util
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from usmem import _usmem

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


@pytest.fixture(scope="module")
def dlpack_header():
    arrow = importlib.util.find_spec("pyarrow")
    header = arrow and Path(arrow.origin).with_name("include") / "arrow/c/dlpack_abi.h"
    if not header or "DLPACK_MAJOR_VERSION" not in header.read_text():
        pytest.skip("needs a PyArrow that ships the header of DLPack 1")
    return header


@pytest.mark.parametrize("order", ["DLPACK_FIRST", "USMEM_FIRST"])
def test_dlpacks_own_structs(root, run, dlpack_header, order, tmp_path):
    libraries = _usmem._runtime_directory()
    flags = [f"-I{root}/include", f"-D{order}", f'-DDLPACK_HEADER="{dlpack_header}"', *STRICT]
    flags += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lusmem", "-o", tmp_path / "user"]
    run("c++", "-std=c++20", Path(__file__).with_name("dlpack_user.cpp"), *flags)
    assert run(tmp_path / "user").stdout.splitlines() == [
        "view: 3 5",
        "owners: 2",
        "legacy: 1 1 3",
        "legacy: 3 5",
        "versioned: 1 1 3",
        "versioned: 3 5",
        "owners: 1",
        "USMEM_ERROR_EXCHANGE, owners: 1",
    ]


def test_c_takes_dlpacks_structs_in_either_order(root, run, dlpack_header):
    lines = [f'#include "{dlpack_header}"\n', "#include <usmem/usmem.h>\n"]
    use = """int rank(usmem_array array) {
        struct DLManagedTensorVersioned* tensor;
        return usmem_array_to_dlpack(array, NULL, &tensor) ? -1 : tensor->dl_tensor.ndim;
    }
    """
    command = ["cc", "-std=c99", *STRICT, f"-I{root}/include", "-fsyntax-only", "-xc", "-"]
    for includes in (lines, lines[::-1]):
        assert run(*command, input="".join(includes) + use).stderr == ""


def test_each_c_header_stands_alone_and_is_part_of_the_whole(root, run):
    headers = sorted((root / "include/usmem/c").glob("*.h"))
    whole = re.findall(r"<usmem/c/(.*)>", (root / "include/usmem/usmem.h").read_text())
    assert whole == [header.name for header in headers]
    run("cc", "-std=c99", *STRICT, f"-I{root}/include", "-fsyntax-only", *headers)


def test_each_header_is_in_the_reference(root):
    """Doxygen is silent about the functions of a header that has no @file."""
    pages = "".join((root / f"docs/reference/{name}.md").read_text() for name in ("c", "cpp"))
    headers = [path for path in (root / "include/usmem").rglob("*") if path.is_file()]
    assert [path.name for path in headers if "@file" not in path.read_text()] == []
    groups = re.findall(r"@defgroup (\w+)", "".join(path.read_text() for path in headers))
    assert set(groups) == set(re.findall(r"\{doxygengroup\} (\w+)", pages))


needs_doxygen = pytest.mark.skipif(not shutil.which("doxygen"), reason="Doxygen is not installed")


@needs_doxygen
def test_each_public_name_is_in_a_group(root, run, tmp_path):
    """The reference shows only groups, and a nested namespace does not join the one around it."""
    (tmp_path / "build").mkdir()
    (tmp_path / "include").symlink_to(root / "include")
    run("doxygen", root / "docs/Doxyfile", cwd=tmp_path)
    xml = tmp_path / "build/doxygen/xml"
    # A nested class is shown with the one around it.
    groups = "".join(path.read_text() for path in [*xml.glob("group__*"), *xml.glob("class*")])
    shown = set(re.findall(r'<(?:memberdef [^>]*? id|innerclass refid)="(\w+)"', groups))
    outside = []
    for compound in ElementTree.parse(xml / "index.xml").iter("compound"):
        if compound.get("kind") in ("class", "struct"):
            entries = [compound]
        else:
            entries = [
                entry for entry in compound.iter("member") if entry.get("kind") != "enumvalue"
            ]
        outside += [entry.findtext("name") for entry in entries if entry.get("refid") not in shown]
    assert len(shown) > 200
    assert outside == []


@needs_doxygen
def test_a_missing_comment_fails_the_reference(root, run, tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "include/usmem").mkdir(parents=True)
    (tmp_path / "include/usmem/sample.h").write_text("""
        /** @file */
        void bare(void);
        /** Has a comment. */
        void no_parameter(int count);
        /** Has a comment. */
        int no_result(void);
        /** Has a comment. */
        struct record { int no_field; };
        /** Has a comment. @param count How many. @return A number. */
        int whole(int count);
    """)
    errors = run("doxygen", root / "docs/Doxyfile", cwd=tmp_path, status=1).stderr
    names = ["bare", "no_parameter", "no_result", "no_field", "whole"]
    assert [name for name in names if re.search(rf"\b{name}\b", errors)] == names[:-1]
