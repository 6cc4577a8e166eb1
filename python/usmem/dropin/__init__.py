"""Makes `import dpctl` give usmem, so that a program for dpctl runs unchanged.

Call `install()`, or start the program in one of these ways, which take what `python` takes::

    python -m usmem.dropin script.py [arguments]
    python -m usmem.dropin -m module [arguments]
    python -m usmem.dropin -c code [arguments]
"""

import ctypes
import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

import usmem
from usmem import _paths, _usmem
from usmem.dropin import _binaries

__all__ = ["install"]

# Its dpctl.py hides the installed dpctl from child processes, and its sitecustomize.py checks
# the extensions that they import.
_CHILD_PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "path")

_INTERNALS = "usmem.dropin._internals"
_PRIVATE_MODULES = """
    _device_selection _diagnostics _sycl_context _sycl_device _sycl_device_factory _sycl_event
    _sycl_platform _sycl_queue _sycl_queue_manager _sycl_timer
"""
_MOVED = {f"dpctl.{name}": _INTERNALS for name in _PRIVATE_MODULES.split()}
_MOVED["dpctl.program._program"] = "usmem.program"
_BUILT_ON_DPCTL = ("dpnp", "numba_dpex")


class _Aliases:
    """Imports each module of dpctl as the very module of usmem that stands for it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _BUILT_ON_DPCTL:
            raise ImportError(
                f"{name} is compiled against dpctl's own binaries, which usmem.dropin replaces; "
                f"run without it, and share memory with {name} through usmem's SYCL plug-in",
                name=name,
            )
        # `-m dpctl` needs code to run, which the ordinary finder gets from usmem's folder.
        if not name.startswith("dpctl.") or name == "dpctl.__main__":
            return None
        ours = _MOVED.get(name, "usmem" + name.removeprefix("dpctl"))
        if ours not in sys.modules and importlib.util.find_spec(ours) is None:
            return None
        return ModuleSpec(name, self, loader_state=ours)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        assert placeholder.__spec__ is not None
        ours = importlib.import_module(placeholder.__spec__.loader_state)
        sys.modules[placeholder.__name__] = ours


def install() -> None:
    """Makes `import dpctl` give usmem from now on. dpctl need not be installed.

    That holds for dpctl's submodules too, and for the Python processes that this one starts, since
    it changes PYTHONPATH. It cannot be undone, and calling it again does nothing.

    Afterwards, importing dpnp, numba-dpex, or any extension module that was built against dpctl's
    own binaries raises ImportError. docs/dpctl.md says how to rebuild an extension.

    Raises
    ------
    ImportError
        If the real dpctl has been imported already.

    Examples
    --------
    >>> usmem.dropin.install()
    >>> import dpctl
    >>> dpctl.SyclQueue is usmem.Queue
    True
    """
    present = sys.modules.get("dpctl")
    if present is usmem:
        return
    if present is not None:
        raise ImportError(
            f"usmem cannot stand in for dpctl, which is already imported ({present!r}); "
            "call usmem.dropin.install() first, or run the program with `python -m usmem.dropin`"
        )
    sys.modules["dpctl"] = usmem
    sys.meta_path.insert(0, _Aliases())
    _binaries.refuse_from_now_on()
    # Extensions count on dpctl to have loaded its library, and name no path to it.
    ctypes.CDLL(os.path.join(_usmem._runtime_directory(), "libusmem_dpctl.so.1"))
    paths = [_CHILD_PATH, os.path.dirname(_paths.DPCTL_SDK)]
    inherited = [entry for entry in [os.environ.get("PYTHONPATH")] if entry]
    if not inherited or inherited[0].split(os.pathsep)[0] != _CHILD_PATH:
        os.environ["PYTHONPATH"] = os.pathsep.join([*paths, *inherited])
    # multiprocessing gives its children this list in place of their own.
    sys.path[1:1] = [path for path in paths if path not in sys.path]
    # dpctl imports these itself, so programs reach them as attributes.
    for name in _PRIVATE_MODULES.split():
        importlib.import_module(f"dpctl.{name}")
    # No finder is asked for this one, since usmem.memory is not a package.
    memory = importlib.import_module("usmem.memory")
    sys.modules["dpctl.memory._memory"] = vars(memory)["_memory"] = memory
    importlib.import_module("dpctl.program._program")


def __dir__() -> list[str]:
    return __all__
