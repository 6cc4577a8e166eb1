"""`usmem profile`."""

import argparse
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from usmem import _profile, _usmem
from usmem._running import MissingArgument, Program
from usmem.cli.output import UsageError

DESCRIPTION = """\
Runs a program as `python` would, and then prints on stderr where it allocated
usmem's memory and what it copied. The exit status is the program's.

the program:
  SCRIPT                a Python file
  -m MODULE             a module or a package
  -c CODE               Python statements
  ARGUMENT ...          all that follows goes to the program, options included"""
_USAGE = "usmem profile [-o FILE] [--max-events N] (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = _USAGE
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="also write a web page (.html) or a Perfetto trace (.json); may be repeated",
    )
    parser.add_argument(
        "--max-events",
        type=int,
        default=_usmem._PROFILE_EVENTS,
        metavar="N",
        help="how many events the trace keeps; totals cover all (default: %(default)s)",
    )


def program_start(words: Sequence[str]) -> int:
    """Where the program begins. argparse must not see its words, since it would read some."""
    is_value = False
    for position, word in enumerate(words):
        if is_value:
            is_value = False
        elif word == "--" or word.startswith(("-m", "-c")) or not word.startswith("-"):
            return position
        else:
            is_value = (
                word == "-o" or "--output".startswith(word) or "--max-events".startswith(word)
            )
    return len(words)


def _check_output(path: Path) -> Path:
    if path.suffix.lower() not in _profile.WRITERS:
        raise UsageError(f"--output takes a name that ends in .html or .json, not {str(path)!r}")
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: it is a folder, or permission is lacking")
    return path.absolute()  # the program may change directory


def _program(words: Sequence[str]) -> Program:
    if list(words) in ([], ["--"]):
        raise UsageError(f"name a script, a module or code to run: {_USAGE}")
    try:
        return Program(words)
    except MissingArgument as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise UsageError(f"cannot read the script {error.filename}: {error.strerror}") from error


def _run_to_the_end(program: Program) -> int:
    try:
        return program.run()
    finally:
        # As the interpreter does: ends the executors, and waits for threads that are not daemons.
        threading._shutdown()  # type: ignore[attr-defined]


def _report(profile: _profile.Profile, outputs: list[Path]) -> bool:
    saved = True
    lines = [profile.summary()]
    for path in outputs:
        try:
            profile.save(path)
            lines.append(f"Wrote {path}")
        except OSError as error:
            lines.append(f"usmem profile: cannot write {path}: {error.strerror}")
            saved = False
    sys.stdout.flush()
    print(*lines, sep="\n", file=sys.stderr)
    return saved


def run(options: argparse.Namespace) -> int:
    if options.max_events < 0:
        raise UsageError(f"--max-events must be 0 or more, not {options.max_events}")
    outputs = [_check_output(path) for path in options.output]
    program = _program(options.program)

    process = os.getpid()
    profile = _profile.profile(max_events=options.max_events)
    try:
        with profile:
            status = _run_to_the_end(program)
    finally:
        # A forked child that runs to the program's end must not overwrite its parent's files.
        saved = os.getpid() != process or _report(profile, outputs)
    return status or (0 if saved else 1)
