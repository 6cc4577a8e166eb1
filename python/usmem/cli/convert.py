"""`usmem convert`."""

import argparse
import os
import re
import sys
from contextlib import closing
from typing import Any

import usmem
from usmem.cli.output import UsageError, file_errors, print_text

DESCRIPTION = """\
Copies the arrays of IN to OUT, in the format that OUT's name gives. The file may
be larger than memory. OUT is replaced only once the new one is complete."""
_UNITS = {
    "": 1,
    **{prefix: 1000 ** (n + 1) for n, prefix in enumerate("kmgt")},
    **{f"{prefix}i": 1024 ** (n + 1) for n, prefix in enumerate("kmgt")},
}
# For a folder, when no size is given.
_SHARD_BYTES = 5 * 1000**3


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) *((?:[kmgt]i?)?)b?", text.lower())
    size = int(float(found[1]) * _UNITS[found[2]]) if found else 0
    if size < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 1000000, 5GB or 512MiB")
    return size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="IN", help="a .npy, .npz or .safetensors file, or a folder of shards"
    )
    parser.add_argument(
        "output", metavar="OUT", help="a .npy, .npz or .safetensors file, or a folder for shards"
    )
    parser.add_argument(
        "--dtype",
        metavar="T",
        help="convert floating-point arrays to this type, such as bfloat16; a .npy file's array is "
        "converted whatever its type",
    )
    parser.add_argument(
        "--max-shard-bytes",
        type=_size,
        metavar="SIZE",
        help="write a folder of shards of at most this size, such as 2GB or 512MiB (default: 5GB, "
        "if OUT is a folder)",
    )


def _check_input_stays(given: str, output: str) -> None:
    from usmem._files.saving import folder_and_index
    from usmem._files.shard_set import single_file_of

    folder, index = folder_and_index(output)
    if os.path.realpath(given) == os.path.join(os.path.realpath(folder), single_file_of(index)):
        raise UsageError(
            f"shards in {output!r} would replace {given!r}; choose another OUT, or give the "
            "folder as both IN and OUT to replace it"
        )


def _convert(options: argparse.Namespace, shard_bytes: int | None) -> None:
    from usmem._files.contents import read_contents
    from usmem._files.loading import whole_sources
    from usmem._files.outgoing import checked_arrays
    from usmem._files.saving import format_to_write, write

    try:
        format = format_to_write(options.output, shard_bytes is not None)
        if options.dtype is not None:
            usmem.asarray(b"", dtype=options.dtype)
    except (TypeError, ValueError, SyntaxError) as error:
        raise UsageError(str(error).replace("'max_shard_bytes'", "--max-shard-bytes")) from None
    if format == "sharded":
        _check_input_stays(options.input, options.output)
    with closing(read_contents(options.input)) as contents:
        names = list(contents.entries)
        if format == "npy" and len(names) != 1:
            raise ValueError(
                f"{contents.path} has {len(names)} arrays, and a .npy file holds one; "
                "convert it to .safetensors or .npz"
            )
        if contents.format == "npy":
            names = [os.path.splitext(os.path.basename(contents.path))[0]]
        sources = whole_sources(contents, contents.regions())
        if format in ("safetensors", "sharded"):
            # The columns of a deflated member would be written an element at a time.
            pairs = zip(contents.entries.values(), sources, strict=True)
            sources = [entry.array() if entry.fortran else source for entry, source in pairs]
        data: Any = sources[0] if format == "npy" else dict(zip(names, sources, strict=True))
        casts_all = contents.format == "npy"
        arrays = checked_arrays(data, options.dtype, format, casts_all, "--dtype float32")
        kept = {} if format in ("npy", "npz") else contents.metadata
        write(options.output, format, arrays, kept, shard_bytes, True, sys.stderr.isatty())
        if kept != contents.metadata:
            print_text(
                f"usmem convert: a .{format} file holds no metadata, so it was left out", True
            )


def run(options: argparse.Namespace) -> int:
    from usmem._files.recognition import INDEX_SUFFIX

    shard_bytes, output = options.max_shard_bytes, options.output
    is_folder = os.path.isdir(output) or output.lower().endswith(("/", INDEX_SUFFIX))
    with file_errors():
        _convert(options, _SHARD_BYTES if shard_bytes is None and is_folder else shard_bytes)
    return 0
