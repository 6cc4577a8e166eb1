"""`usmem profile`."""

import argparse
import os
import sys
import threading
import types
from pathlib import Path

from usmem import _profile, _usmem
from usmem.cli.output import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="also write a page (.html) or a Perfetto trace (.json); may be repeated",
    )
    parser.add_argument(
        "--max-events",
        type=int,
        default=_usmem._PROFILE_EVENTS,
        metavar="N",
        help="the most events to keep singly (default: %(default)s)",
    )
    # One argument, so that argparse leaves a `--` among the script's own alone.
    parser.add_argument(
        "command_line",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARGUMENT ...]",
        help="a Python script, and its arguments",
    )


def _check_output(path: Path) -> Path:
    if path.suffix.lower() not in _profile.WRITERS:
        raise UsageError(f"--output takes a name that ends in .html or .json, not {str(path)!r}")
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: it is a folder, or permission is lacking")
    return path.absolute()  # the script may change directory


def _run_as_main(source: bytes, words: list[str]) -> int:
    """Runs the script as `python SCRIPT` would, and returns its exit status."""
    path = os.path.abspath(words[0])
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = path
    sys.argv = words
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(main))
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        scripts_frames = error.__traceback__.tb_next if error.__traceback__ else None
        sys.excepthook(type(error), error.with_traceback(scripts_frames), scripts_frames)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    finally:
        # As the interpreter does: ends the executors, and waits for threads that are not daemons.
        threading._shutdown()  # type: ignore[attr-defined]
    return 0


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
    words = options.command_line[options.command_line[:1] == ["--"] :]
    if not words:
        raise UsageError("name a script: usmem profile [-o FILE] SCRIPT [ARGUMENT ...]")
    if options.max_events < 0:
        raise UsageError(f"--max-events must be 0 or more, not {options.max_events}")
    outputs = [_check_output(path) for path in options.output]
    try:
        source = Path(words[0]).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the script {words[0]}: {error.strerror}") from error

    process = os.getpid()
    profile = _profile.profile(max_events=options.max_events)
    try:
        with profile:
            status = _run_as_main(source, words)
    finally:
        # A forked child that runs to the script's end must not overwrite its parent's files.
        saved = os.getpid() != process or _report(profile, outputs)
    return status or (0 if saved else 1)
