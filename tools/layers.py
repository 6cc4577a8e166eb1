"""Checks the rules that docs/architecture.md gives for the layers, and prints what breaks them."""

import argparse
import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Each uses only those before it. A file belongs to the deepest of these folders that holds it.
LAYERS = [
    "kernels",
    "src/os",
    "src/base",
    "src/layout",
    "src/copy/host",
    "backends",
    "src/device",
    "src/order",
    "src/memory/records",
    "src/memory/pool",
    "src/memory/checking",
    "src/memory",
    "src/program",
    "src/copy/device",
    "src/copy/file",
    "src/copy/staging",
    "src/copy",
    "src/exchange/dlpack",
    "src/exchange/arrow",
    "src/exchange/ipc",
    "src/exchange/dpctl",
    "src/profile/report",
    "src/profile",
    "src/capi",
    "python/bindings",
]
INCLUDE_FOLDERS = ["src", "backends", "python/bindings"]
ROSTER = "backends/roster.hpp"
# Headers of the compiler, and the project's public ones. The C++ library's have no suffix.
PORTABLE_HEADER = re.compile(
    r"(?!csignal$)\w+|usmem/.*|dpctl_sycl_interface\.h|(cpuid|\w*intrin|arm_\w+)\.h"
)
# These read DLPack's and PyTorch's names for their own device types.
OTHER_MEANINGS = {
    ("python/bindings/interop/dlpack_export.cpp", "cuda"),
    ("python/bindings/runtime/adoption.cpp", "cuda"),
    ("python/bindings/runtime/adoption.cpp", "level_zero"),
}
# A benchmark is written for a back end, and for the libraries that it is compared with there.
KNOWS_BACK_ENDS = "python/usmem/bench"

COMMENT_OR_LITERAL = re.compile(r"""//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")
INCLUDE = re.compile(r'^ *# *include *([<"])([^">]+)', re.MULTILINE)
DECLARATION = re.compile(r"^(?:class|struct) (\w+);", re.MULTILINE)
DEFINITION = re.compile(r"^(?:class|struct) (\w+)\b[^;]*?\{", re.MULTILINE)


@dataclass
class Source:
    path: str
    code: str  # without comments
    layer: int

    def fault(self, found: re.Match[str], message: str) -> str:
        line = self.code.count("\n", 0, found.start()) + 1
        return f"{self.path}:{line}: {message}"


def layer_of(path: str) -> int | None:
    holding = [folder for folder in LAYERS if path.startswith(f"{folder}/")]
    return LAYERS.index(max(holding, key=len)) if holding else None


def without_comments(text: str) -> str:
    return COMMENT_OR_LITERAL.sub(
        lambda found: "\n" * found[0].count("\n") if found[0][0] == "/" else found[0], text
    )


def included_path(root: Path, source: Source, name: str) -> str | None:
    for folder in [Path(source.path).parent, *INCLUDE_FOLDERS]:
        if (root / folder / name).is_file():
            return str((root / folder / name).resolve().relative_to(root))
    return None


def include_faults(root: Path, source: Source) -> Iterator[str]:
    own = LAYERS[source.layer]
    may_call_system = not own.startswith("src/") or (
        own == "src/os" and source.path.endswith(".cpp")
    )
    for found in INCLUDE.finditer(source.code):
        name = found[2]
        path = included_path(root, source, name)
        layer = layer_of(path) if path else None
        if layer is None:
            is_generated = name.endswith(".inc")
            if not (may_call_system or is_generated or PORTABLE_HEADER.fullmatch(name)):
                yield source.fault(found, f"{name} is a system header; call it from a src/os/*.cpp")
        elif layer > source.layer:
            yield source.fault(found, f"{own} includes {path}, which is of a higher layer")
        elif LAYERS[layer] == "backends" != own and path != ROSTER:
            yield source.fault(found, f"{path} is private to its back end; ask through its table")


def declaration_faults(source: Source, lowest_definitions: dict[str, Source]) -> Iterator[str]:
    """A declaration reaches upwards as an include does."""
    for found in DECLARATION.finditer(source.code):
        home = lowest_definitions.get(found[1])
        if home and home.layer > source.layer:
            yield source.fault(found, f"{found[1]} is of a higher layer, in {home.path}")


def name_fault(name: str) -> str:
    return f"'{name}' names a back end; ask for a capability, or add a fact to {ROSTER}"


def native_name_faults(source: Source, names: set[str]) -> Iterator[str]:
    for found in COMMENT_OR_LITERAL.finditer(source.code):
        name = found[0][1:-1].partition(":")[0]
        if name in names and (source.path, name) not in OTHER_MEANINGS:
            yield source.fault(found, name_fault(name))
    for found in re.finditer(r"\b(\w+)_table\b", source.code):
        if found[1] in names:
            yield source.fault(found, name_fault(found[0]))


def is_test(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "attr", "") == "startswith"
    return isinstance(node, (ast.Compare, ast.MatchValue))


def python_name_faults(path: str, text: str, names: set[str]) -> Iterator[str]:
    """Python may choose a device by its name, as a user does, but not test for one."""
    for test in filter(is_test, ast.walk(ast.parse(text))):
        for part in ast.walk(test):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                name = part.value.partition(":")[0]
            elif isinstance(part, ast.Attribute) and ast.unparse(part.value).endswith("_type"):
                name = part.attr
            else:
                continue
            if name in names:
                yield f"{path}:{part.lineno}: {name_fault(name)}"


def faults(root: Path) -> Iterator[str]:
    names = set(re.findall(r'\.name = "(\w+)"', (root / ROSTER).read_text()))
    if not names:
        yield f"{ROSTER}: no back end's name could be read"
    sources = []
    for file in sorted(file for top in INCLUDE_FOLDERS for file in (root / top).rglob("*.[ch]*")):
        path = str(file.relative_to(root))
        if file.suffix not in (".c", ".h", ".cpp", ".hpp") or "/build/" in path:
            continue
        layer = layer_of(path)
        if layer is None:
            yield f"{path}: its folder is no layer; give it a place in tools/layers.py"
        else:
            sources.append(Source(path, without_comments(file.read_text()), layer))
    # Back ends have namespaces of their own, with a Device and a Queue in each.
    shared = [source for source in sources if LAYERS[source.layer] != "backends"]
    lowest_definitions = {
        name: source
        for source in sorted(shared, key=lambda source: -source.layer)
        for name in DEFINITION.findall(source.code)
    }
    for source in sources:
        yield from include_faults(root, source)
    for source in shared:
        yield from declaration_faults(source, lowest_definitions)
        yield from native_name_faults(source, names)
    for file in sorted((root / "python/usmem").rglob("*.py")):
        if not file.is_relative_to(root / KNOWS_BACK_ENDS):
            yield from python_name_faults(str(file.relative_to(root)), file.read_text(), names)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, nargs="?", default=Path(__file__).parent.parent)
    found = list(faults(parser.parse_args().root.resolve()))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
