"""Checks that every public Python name is on some page, and lists the names that are aliases."""

import functools
import importlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

import usmem.typing

# These are commands, which docs/cli.md describes.
COMMANDS = {"usmem.bench", "usmem.cli"}
logger = logging.getLogger(__name__)


def public_modules(module: ModuleType) -> Iterator[ModuleType]:
    yield module
    if hasattr(module, "__path__"):
        folder = Path(module.__path__[0])
        packages = [path.parent for path in folder.glob("*/__init__.py")]
        for path in [*folder.glob("*.py"), *packages]:
            name = f"{module.__name__}.{path.stem}"
            if not path.stem.startswith("_") and name not in COMMANDS:
                yield from public_modules(importlib.import_module(name))


@functools.cache
def main_names() -> dict[str, str]:
    """Each public name, and the name under which its object is documented."""
    names_by_object = defaultdict(list)
    for module in public_modules(usmem):
        for name in module.__all__:
            value = getattr(module, name)
            if not isinstance(value, ModuleType):
                is_renamed = name != getattr(value, "__name__", name)
                rank = (is_renamed, module.__name__.count("."), name.startswith("Sycl"))
                names_by_object[id(value)].append((rank, f"{module.__name__}.{name}"))
    return {name: min(names)[1] for names in names_by_object.values() for _, name in names}


class Aliases(SphinxDirective):
    """A table of the names whose objects are documented under another."""

    def run(self) -> list[nodes.Node]:
        rows = ["| Name | Is |", "|---|---|"]
        aliases = {name: main for name, main in sorted(main_names().items()) if name != main}
        rows += [f"| `{name}` | `{main}` |" for name, main in aliases.items()]
        return self.parse_text_to_nodes("\n".join(rows))


def note_argument_types(app: Sphinx, env: BuildEnvironment) -> None:
    """Type aliases have no docstrings of their own, so their module's has a row for each."""
    objects = env.domains["py"].objects
    for name in usmem.typing.__all__:
        if "usmem.typing" in objects and f"``{name}``" in usmem.typing.__doc__:
            objects[f"usmem.typing.{name}"] = objects["usmem.typing"]._replace(objtype="type")


def report_missing_names(app: Sphinx, env: BuildEnvironment) -> None:
    for name in sorted(set(main_names().values()) - set(env.domains["py"].objects)):
        logger.warning("%s is public, but on no page: add it to one in docs/reference", name)


def setup(app: Sphinx) -> None:
    app.add_directive("aliases", Aliases)
    app.connect("env-updated", note_argument_types)
    app.connect("env-check-consistency", report_missing_names)
