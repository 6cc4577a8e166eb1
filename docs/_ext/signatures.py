"""Tidies the Python reference: short headings, and everyday members first."""

import ast
import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx


def drop_types(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, signature: str, returns: str
) -> tuple[str, None] | None:
    """The docstring has the types. autodoc drops them only from functions written in Python."""
    if not signature:
        return None
    signature = re.sub(r"<built-in function (\w+)>", r"\1", signature)
    parameters = ast.parse(f"def function{signature}: ...").body[0].args
    for node in ast.walk(parameters):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"({ast.unparse(parameters)})", None


def drop_private_modules(app: Sphinx, page: nodes.document) -> None:
    """Some classes are returned by public functions, but are not meant to be imported."""
    for prefix in list(page.findall(addnodes.desc_addname)):
        if prefix.astext().startswith("usmem._"):
            prefix.parent.remove(prefix)


def put_protocols_last(app: Sphinx, page: nodes.document) -> None:
    """In the alphabet, names such as __dlpack__ come before those that most readers want."""
    for entry in list(page.findall(addnodes.desc)):
        if "._" in entry[0].get("fullname", ""):
            members = entry.parent
            members.remove(entry)
            members.append(entry)


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-signature", drop_types)
    app.connect("doctree-read", drop_private_modules)
    # Before Sphinx collects the page's table of contents.
    app.connect("doctree-read", put_protocols_last, priority=400)
