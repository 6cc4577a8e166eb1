"""Links names and pages that are written as plain text, so that help() and a code host stay clean.

`usmem.copy` in a page, and `copy` in a docstring, link to the reference. docs/files.md in a
docstring links to that page. A page may link to a name, as in reference/copies.md#usmem.copy.
"""

import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.osutil import relative_uri

PAGE = re.compile(r"\bdocs/([\w/-]+)\.md(?:#([\w.-]*\w))?")
NEVER_LINKED = (nodes.reference, addnodes.pending_xref, nodes.title, addnodes.desc_signature)


def ancestors(node: nodes.Node, *kinds: type) -> list[nodes.Element]:
    found = []
    while (node := node.parent) is not None:
        if isinstance(node, kinds):
            found.append(node)
    return found


def parameters_of(entry: addnodes.desc) -> set[str]:
    return {
        name.astext()
        for parameter in entry[0].findall(addnodes.desc_parameter)
        for name in parameter.findall(addnodes.desc_sig_name)
    }


def meanings(literal: nodes.literal) -> list[str]:
    """The full names that the text may stand for, nearest first."""
    name = literal.astext().removesuffix("()")
    entries = [entry for entry in ancestors(literal, addnodes.desc) if entry["domain"] == "py"]
    if not entries:
        return [name]
    own_name = f"{entries[0][0]['module']}.{entries[0][0]['fullname']}"
    if name in parameters_of(entries[0]) or own_name.endswith(f".{name}"):
        return []
    parts = own_name.split(".")
    return [".".join([*parts[:length], name]) for length in range(len(parts), -1, -1)]


class LinkNames(SphinxPostTransform):
    # Before MyST resolves links to pages.
    default_priority = 5

    def run(self, **options: Any) -> None:
        for literal in list(self.document.findall(nodes.literal)):
            if not ancestors(literal, *NEVER_LINKED):
                self.link_name(literal)
        for text in list(self.document.findall(nodes.Text)):
            if ancestors(text, addnodes.desc) and PAGE.search(text):
                self.link_pages(text)

    def link_name(self, literal: nodes.literal) -> None:
        objects = self.env.domains["py"].objects
        if entry := next(filter(None, map(objects.get, meanings(literal))), None):
            page = relative_uri(f"{self.env.docname}.html", f"{entry.docname}.html")
            uri = f"{page}#{entry.node_id}"
            literal.replace_self(
                nodes.reference("", "", literal.deepcopy(), refuri=uri, internal=True)
            )

    def link_pages(self, text: nodes.Text) -> None:
        if ancestors(text, nodes.FixedTextElement, *NEVER_LINKED):
            return
        pieces: list[nodes.Node] = []
        end = 0
        for found in PAGE.finditer(text):
            link = addnodes.pending_xref(
                "",
                nodes.inline(),
                refdomain="doc",
                reftype="myst",
                reftarget=found[1],
                reftargetid=found[2],
                refexplicit=False,
                refdoc=self.env.docname,
            )
            pieces += [nodes.Text(text[end : found.start()]), link]
            end = found.end()
        text.parent.replace(text, [*pieces, nodes.Text(text[end:])])


def add_anchors_of_names(app: Sphinx, env: BuildEnvironment) -> None:
    for name, entry in env.domains["py"].objects.items():
        anchors = env.metadata[entry.docname].setdefault("myst_slugs", {})
        anchors[name] = (0, entry.node_id, name)


def setup(app: Sphinx) -> None:
    app.add_post_transform(LinkNames)
    app.connect("env-updated", add_anchors_of_names)
