"""Runs as each child process of usmem.dropin starts.

A child may import an extension before it imports dpctl, so the check of extensions starts here.
"""

import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from types import ModuleType

_HERE = os.path.dirname(os.path.abspath(__file__))


def _check_extensions() -> None:
    # By its path, since importing usmem would slow every child, and some have no usmem.
    binaries = ModuleType("usmem.dropin._binaries")
    path = os.path.join(os.path.dirname(_HERE), "_binaries.py")
    SourceFileLoader(binaries.__name__, path).exec_module(binaries)
    binaries.refuse_from_now_on()


def _run_the_one_that_this_hides() -> None:
    folders = [os.path.abspath(folder) for folder in sys.path]
    spec = PathFinder.find_spec("sitecustomize", folders[folders.index(_HERE) + 1 :])
    if spec is not None and spec.loader is not None:
        hidden = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(hidden)


_check_extensions()
_run_the_one_that_this_hides()
