"""Tells the runtime where its optional back ends are installed, without loading them."""

import os
import sys

from usmem import _usmem


def announce() -> None:
    # Not importlib, whose own import would cost more than all of this.
    for folder in sys.path:
        library = os.path.join(folder, "usmem_sycl", "libusmem_sycl.so")
        if os.path.isfile(library):
            _usmem._set_plugin_path("sycl", os.fsencode(os.path.abspath(library)))
            return
