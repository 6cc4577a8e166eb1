"""Tidies the C and C++ reference, where Breathe shows some of Doxygen's own terms."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.domains.c import CDomain
from sphinx.domains.cpp import CPPDomain

FUNCTION_POINTER = re.compile(r"\(\*\)(</type>\s*<definition>.*</definition>\s*<argsstring>)")


class WithoutParameters:
    """Every parameter would otherwise be a search result, ahead of most functions."""

    def get_objects(self) -> Iterator[tuple[Any, ...]]:
        return (entry for entry in super().get_objects() if not entry[2].endswith("Param"))


class C(WithoutParameters, CDomain):
    pass


class CPP(WithoutParameters, CPPDomain):
    pass


def mend_function_pointers(app: Sphinx) -> None:
    """Breathe puts a name after its type, so needs `void(*` where newer Doxygen has `void(*)`."""
    for path in Path(app.config.breathe_projects["usmem"]).glob("*.xml"):
        path.write_bytes(FUNCTION_POINTER.sub(r"(*\1)", path.read_text("utf-8")).encode())


def use_plain_words(app: Sphinx, page: nodes.document) -> None:
    for heading in page.findall(addnodes.desc_signature):
        # Doxygen numbers the enumerations that have no name.
        if heading.get("_toc_name", "").startswith("@"):
            heading["_toc_name"] = "constants"
        # Each header is one of Doxygen's groups.
        if heading.parent.get("objtype") == "group":
            heading.next_node(nodes.emphasis)[:] = [nodes.Text("header")]


def setup(app: Sphinx) -> None:
    app.add_domain(C, override=True)
    app.add_domain(CPP, override=True)
    app.connect("builder-inited", mend_function_pointers)
    # Before Sphinx collects the page's table of contents.
    app.connect("doctree-read", use_plain_words, priority=400)
