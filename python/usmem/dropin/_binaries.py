"""Refuses extension modules that were built against dpctl's own binaries.

Such a module takes our objects for dpctl's structs. Many look for dpctl only at their first call,
and then ignore a failure, so the file is examined before it is loaded.

path/sitecustomize.py runs this file in every child process, so it must not import usmem.
"""

import mmap
import os
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

# dpctl's headers and .pxd files import each of these modules, and a private class from it.
_IMPORTED_NAMES = [
    (f"dpctl._sycl_{name.lower()}\0".encode(), f"_Sycl{name}\0".encode())
    for name in ("Device", "Context", "Queue", "Event", "Platform")
]


def is_built_on_dpctl(path: str) -> bool:
    # The loader has better messages for these.
    if not os.access(path, os.R_OK) or not os.path.isfile(path) or os.path.getsize(path) == 0:
        return False
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as code:
        if code.find(b"\0libDPCTLSyclInterface.so") >= 0:
            return True
        return code.find(b"dpctl._sycl_") >= 0 and any(
            code.find(module) >= 0 and code.find(name) >= 0 for module, name in _IMPORTED_NAMES
        )


def refuse_from_now_on() -> None:
    # Not a finder, which spec_from_file_location would pass by.
    create_module = ExtensionFileLoader.create_module
    if create_module.__name__ == "checked_create_module":
        return

    def checked_create_module(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
        if spec.origin is not None and is_built_on_dpctl(spec.origin):
            raise ImportError(
                f"{spec.name} was built against dpctl's own binaries, which usmem.dropin replaces; "
                "run without the switch, or rebuild it under the switch: delete what the last "
                "build left in SOURCE, then run `python -m usmem.dropin -m pip install "
                "--no-build-isolation --no-cache-dir --force-reinstall --no-deps SOURCE`",
                name=spec.name,
                path=spec.origin,
            )
        return create_module(loader, spec)

    ExtensionFileLoader.create_module = checked_create_module  # type: ignore[method-assign,assignment]
