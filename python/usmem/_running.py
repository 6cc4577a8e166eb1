"""Runs a script, `-m module` or `-c code` in this process, as the `python` command would."""

import builtins
import linecache
import os
import pkgutil
import runpy
import sys
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from types import ModuleType
from typing import Any

# What the interpreter itself calls for a module, a folder or a ZIP file. Unlike run_module, it runs
# in the real __main__, and gives Python's message for a module that is not there.
_run_module_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


class MissingArgument(Exception):
    """Nothing follows -m or -c."""


def _put_first_on_path(folder: str, even_if_safe: bool = False) -> None:
    """Replaces the entry that Python made for the command. Under -P or -I it made none."""
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = folder
    elif even_if_safe:
        sys.path.insert(0, folder)


def _run_code(text: str, names: dict[str, Any]) -> None:
    _put_first_on_path("")
    if sys.version_info >= (3, 14):
        text = textwrap.dedent(text)
    code = compile(text, "<string>", "exec", dont_inherit=True)
    # From Python 3.13, a traceback shows the lines of -c. Its first releases find them by name.
    if register := getattr(linecache, "_register_code", None):
        register(code if hasattr(linecache, "_interactive_cache") else "<string>", text, "<string>")
    exec(code, names)


def _run_module(name: str, names: dict[str, Any]) -> None:
    _put_first_on_path(os.getcwd())
    _run_module_as_main(name)


def _run_folder(path: str, names: dict[str, Any]) -> None:
    _put_first_on_path(path, even_if_safe=True)
    _run_module_as_main("__main__", False)


def _run_script(path: str, source: bytes, names: dict[str, Any]) -> None:
    _put_first_on_path(os.path.dirname(os.path.realpath(path)))
    names.update(__file__=path, __cached__=None)
    if path.endswith(".pyc"):
        names["__loader__"] = SourcelessFileLoader("__main__", path)
        exec(names["__loader__"].get_code("__main__"), names)
    else:
        names["__loader__"] = SourceFileLoader("__main__", path)
        exec(compile(source, path, "exec", dont_inherit=True), names)


def _print_traceback(error: BaseException) -> None:
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


class Program:
    """The words that would follow `python`: what to run, and then its arguments.

    Raises MissingArgument, or OSError if the script cannot be read.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._start: Callable[[dict[str, Any]], None]
        if words[0].startswith(("-m", "-c")):
            self._from_option(words)
        else:
            self._from_path(words[1:] if words[0] == "--" else words)

    def _from_option(self, words: Sequence[str]) -> None:
        option, attached = words[0][:2], words[0][2:]
        rest = [attached, *words[1:]] if attached else words[1:]
        if not rest:
            what = "name the module" if option == "-m" else "give the code"
            raise MissingArgument(f"{what} to run after {option}")
        self._argv = [option, *rest[1:]]
        self._start = partial(_run_module if option == "-m" else _run_code, rest[0])

    def _from_path(self, words: Sequence[str]) -> None:
        self._argv = list(words)
        path = os.path.join(os.getcwd(), words[0])
        if pkgutil.get_importer(path) is not None:
            self._start = partial(_run_folder, path)
        else:
            with open(words[0], "rb") as file:
                self._start = partial(_run_script, path, file.read())

    def run(self) -> int:
        """Returns its exit status. After Ctrl-C it prints the traceback too, but then raises."""
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(__builtins__=builtins, __loader__=BuiltinImporter)
        if sys.version_info < (3, 14):
            main.__annotations__ = {}
        sys.argv[:] = self._argv
        try:
            self._start(vars(main))
        except SystemExit as stop:
            if stop.code is None or isinstance(stop.code, int):
                return stop.code or 0
            print(stop.code, file=sys.stderr)
            return 1
        except BaseException as error:
            _print_traceback(error)
            if isinstance(error, KeyboardInterrupt):
                raise
            return 1
        return 0
