"""`usmem inspect`."""

import argparse
from contextlib import closing
from typing import Any

from usmem.cli.output import file_errors, print_json, print_text

DESCRIPTION = """\
Lists the name, element type, shape and size of each array in a file. It reads
only the headers, so it is quick on a file of any size."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a .npy, .npz or .safetensors file, or a folder of shards")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _describe(path: str) -> dict[str, Any]:
    from usmem._files.contents import read_contents

    with closing(read_contents(path)) as contents:
        if contents.format == "npy":
            # Its one array is the file, so a type that usmem lacks is an error, as in open_file.
            contents.entries[""].region()
        return {
            "path": contents.path,
            "format": contents.format,
            "nbytes": sum(entry.nbytes for entry in contents.entries.values()),
            "metadata": contents.metadata,
            "arrays": [
                {
                    "name": name,
                    "dtype": entry.type_name,
                    "shape": entry.shape,
                    "nbytes": entry.nbytes,
                    "order": "F" if entry.fortran else "C",
                    "file": entry.file.path,
                    "problem": entry.problem,
                }
                for name, entry in contents.entries.items()
            ],
        }


def _lines(found: dict[str, Any]) -> list[str]:
    """Padded by hand, since rich would take many seconds over 20,000 rows, and cut long names."""
    from rich.cells import cell_len
    from rich.filesize import decimal

    from usmem._files.refusal import printable

    arrays = found["arrays"]
    rows = [("Name", "Type", "Shape", "Bytes")] + [
        (printable(x["name"]), printable(x["dtype"]), str(x["shape"]), f"{x['nbytes']:,}")
        for x in arrays
    ]
    # One very long cell must not pad every other row.
    widths = [min(max(map(cell_len, column)), 100) for column in zip(*rows, strict=True)]
    count = f"{len(arrays):,} array{'' if len(arrays) == 1 else 's'}"
    lines = [printable(f"{found['path']}: {found['format']}, {count}, {decimal(found['nbytes'])}")]
    lines += [printable(f"  {key}: {text}") for key, text in found["metadata"].items()]
    for *cells, size in rows if arrays else ():
        padded = (cell + " " * (n - cell_len(cell)) for cell, n in zip(cells, widths, strict=False))
        lines.append("  ".join([*padded, size.rjust(widths[3])]))
    lines.insert(1 + len(found["metadata"]), "")
    return lines + [printable(f"Unreadable: {x['problem']}") for x in arrays if x["problem"]]


def run(options: argparse.Namespace) -> int:
    with file_errors():
        found = _describe(options.file)
    if options.json:
        print_json(found)
    else:
        print_text("\n".join(_lines(found)))
    return 0
