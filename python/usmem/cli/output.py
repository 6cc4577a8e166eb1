"""How the commands print. rich is imported only when a table is drawn."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table


class UsageError(Exception):
    """The command line asks for something that cannot be done."""


class FileError(Exception):
    """A file cannot be read or written as the command asks."""


@contextmanager
def file_errors() -> Iterator[None]:
    from usmem._files.refusal import printable

    try:
        yield
    except (OSError, TypeError, ValueError) as error:
        raise FileError(printable(str(error))) from None


def print_text(text: str, stderr: bool = False) -> None:
    """Escapes what the terminal's encoding lacks."""
    stream = sys.stderr if stderr else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    # Names come from drivers, so brackets in them are text. A log needs no wrapping.
    return Console(
        file=stream,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if stream.isatty() else 160,
    )


def table(*columns: str, title: str | None = None) -> "Table":
    from rich import box
    from rich.table import Table

    return Table(
        *columns, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD
    )


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1))
