"""Keeps links that work on a code host working in the site, and checks them.

The README becomes the front page. A file or folder outside docs/ that a page links to gets a page
that shows it.
"""

import html
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from pygments.lexers import find_lexer_class_for_filename
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.osutil import relative_uri

ROOT = Path(__file__).resolve().parents[2]
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)]+")
LINK_WITH_ANCHOR = re.compile(r"\]\((?![a-z]+:)([^)#]+)#[^)]*\)")
logger = logging.getLogger(__name__)
linked_paths: set[Path] = set()


def put_readme_first(app: Sphinx, docname: str, source: list[str]) -> None:
    if docname == app.config.root_doc:
        readme = (ROOT / "README.md").read_text()
        moved = RELATIVE_LINK.sub(lambda link: os.path.relpath(ROOT / link[0], app.srcdir), readme)
        source[0] = f"{moved}\n{source[0]}"


def refuse_anchors_outside_pages(app: Sphinx, docname: str, source: list[str]) -> None:
    """MyST would drop such an anchor without checking it."""
    for target in LINK_WITH_ANCHOR.findall(source[0]):
        path = Path(app.env.relfn2path(target, docname)[1]).resolve()
        if path.suffix != ".md" or not path.is_relative_to(app.srcdir):
            logger.warning("%s is not a page, so it has no anchors", target, location=docname)


def page_name(path: Path) -> str:
    return f"source/{path.relative_to(ROOT)}"


class LinkToSourcePages(SphinxTransform):
    # Before Sphinx collects these links as downloads.
    default_priority = 500

    def apply(self, **options: Any) -> None:
        for node in list(self.document.findall(is_file_link)):
            target = node["reftarget"].partition("#")[0]
            path = Path(self.env.relfn2path(target)[1]).resolve()
            if not target or not path.exists() or path.is_relative_to(self.env.srcdir):
                continue  # MyST resolves it, or reports it.
            if not path.is_relative_to(ROOT):
                logger.warning("%s is outside the repository", target, location=node)
                continue
            linked_paths.add(path)
            uri = relative_uri(f"{self.env.docname}.html", f"{page_name(path)}.html")
            node.replace_self(nodes.reference("", "", *node[0].children, refuri=uri, internal=True))


def is_file_link(node: nodes.Node) -> bool:
    kinds = (addnodes.download_reference, addnodes.pending_xref)
    return isinstance(node, kinds) and node["reftype"] == "myst" and node["refdomain"] != "doc"


def source_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    for path in sorted(linked_paths):
        if path.is_dir():
            text, language = "\n".join(sorted(entry.name for entry in path.iterdir())), "text"
        else:
            lexer = find_lexer_class_for_filename(path.name)
            text, language = path.read_text(), lexer.aliases[0] if lexer else "text"
        title = html.escape(str(path.relative_to(ROOT)))
        code = app.builder.highlighter.highlight_block(text, language, force=True)
        yield page_name(path), {"title": title, "body": f"<h1>{title}</h1>{code}"}, "page.html"


def setup(app: Sphinx) -> None:
    app.connect("source-read", put_readme_first)
    app.connect("source-read", refuse_anchors_outside_pages)
    app.add_transform(LinkToSourcePages)
    app.connect("html-collect-pages", source_pages)
