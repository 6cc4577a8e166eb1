"""A step of the build: reads the compiled module's stubs, and writes two files from them.

One is the table from which the bindings take their signatures and docstrings. The other is the
stubs as the single file that is installed beside the module. It needs only the standard library.
"""

import argparse
import ast
import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MODULE = "usmem._usmem"


class Description(NamedTuple):
    """The fields of the struct in bindings/support/descriptions.hpp."""

    name: str
    signature: str
    plain_signature: str
    text: str


class ExpandAliases(ast.NodeTransformer):
    """Spells out the stubs' private aliases, which a reader of help() could not look up."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self.aliases = {
            ast.unparse(node.target): node.value
            for node in statements
            if isinstance(node, ast.AnnAssign)
            and node.value
            and ast.unparse(node.annotation) == "TypeAlias"
        }

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id not in self.aliases:
            return node
        expanded: ast.AST = self.visit(copy.deepcopy(self.aliases[node.id]))
        return expanded


def decorators(function: ast.FunctionDef) -> list[str]:
    return [ast.unparse(decorator) for decorator in function.decorator_list]


def parameters(function: ast.FunctionDef) -> ast.arguments:
    """A copy of them, without `self`."""
    result = copy.deepcopy(function.args)
    leading = result.posonlyargs or result.args
    if leading and leading[0].arg in ("self", "cls"):
        del leading[0]
    return result


def typed_parameters(function: ast.FunctionDef) -> str:
    listed = parameters(function)
    # ast.unparse writes `name: type=default`.
    for defaults in (listed.defaults, listed.kw_defaults):
        for index, default in enumerate(defaults):
            if default is not None:
                defaults[index] = ast.Name(f"\0{ast.unparse(default)}")
    return ast.unparse(listed).replace("=\0", " = ")


def plain_parameters(function: ast.FunctionDef) -> str:
    listed = parameters(function)
    for node in ast.walk(listed):
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(listed)


def describe_function(function: ast.FunctionDef, owner: str = "") -> Description:
    name = f"{owner}.{function.name}" if owner else function.name
    text = ast.get_docstring(function) or ""
    result = ast.unparse(function.returns) if function.returns else "None"
    if "property" in decorators(function):
        return Description(name, "", "", text and f"{result}: {text}")
    signature = f"{function.name}({typed_parameters(function)}) -> {result}"
    plain = ("$self, /, " if owner else "") + plain_parameters(function)
    return Description(name, signature, f"{function.name}({plain})", text)


def describe_class(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> Iterator[Description]:
    # A private base exists only in the stubs, so its members are this class's own.
    bases = [classes[name] for name in map(ast.unparse, node.bases) if name.startswith("_")]
    signature = plain = ""
    for member in (member for owner in (*bases, node) for member in owner.body):
        if not isinstance(member, ast.FunctionDef) or f"{member.name}.setter" in decorators(member):
            continue
        yield describe_function(member, node.name)
        if member.name in ("__init__", "__new__"):
            signature = f"{node.name}({typed_parameters(member)})"
            plain = f"{node.name}({plain_parameters(member)})"
    yield Description(node.name, signature, plain, ast.get_docstring(node) or "")


def descriptions(stub: str) -> Iterator[Description]:
    module = ast.parse(stub)
    statements = ExpandAliases(module.body).visit(module).body
    classes = {node.name: node for node in statements if isinstance(node, ast.ClassDef)}
    for node in statements:
        if isinstance(node, ast.FunctionDef):
            yield describe_function(node)
        elif isinstance(node, ast.ClassDef):
            yield from describe_class(node, classes)


def table(stub: str) -> str:
    """Initialisers in C++, sorted by name for a binary search."""
    rows = []
    for row in sorted(descriptions(stub)):
        fields = row._replace(signature=row.signature and f"def {row.signature}")
        literals = (json.dumps(field, ensure_ascii=False) for field in fields)
        rows.append(f"{{{', '.join(literals)}}},\n")
    return "".join(rows)


def joined(folder: Path) -> str:
    """The stubs' imports from other modules, and then whatever follows the imports in each."""
    imports: set[str] = set()
    bodies = []
    for path in sorted(folder.glob("*.pyi")):
        source = path.read_text(encoding="utf-8")
        body_start = 0
        for node in ast.parse(source, path.name).body:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                break
            body_start = node.end_lineno or node.lineno
            if isinstance(node, ast.Import):
                imports.add(ast.unparse(node))
            elif not (node.module or "").startswith(MODULE):
                imports.update(f"from {node.module} import {ast.unparse(n)}" for n in node.names)
        bodies.append("\n".join(source.splitlines()[body_start:]).strip())
    return "\n\n".join(["\n".join(sorted(imports)), *bodies]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of stubs")
    parser.add_argument("--stub", type=Path, required=True, help="where the joined stub goes")
    parser.add_argument("--table", type=Path, required=True, help="where the table goes")
    arguments = parser.parse_args()
    stub = joined(arguments.folder)
    # In a build folder from an older checkout it is a link into the source.
    arguments.stub.unlink(missing_ok=True)
    arguments.stub.write_text(stub, encoding="utf-8")
    arguments.table.write_text(table(stub), encoding="utf-8")


if __name__ == "__main__":
    main()
