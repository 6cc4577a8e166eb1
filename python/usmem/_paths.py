"""Where the package keeps the C and C++ interfaces."""

import os

# os.path and not pathlib, which would double the time of `import usmem`.
_PREFIX = os.path.dirname(os.path.abspath(__file__))
LIBRARY_DIR = os.path.join(_PREFIX, "lib")


def get_include() -> str:
    """The folder that holds `usmem/usmem.h`, `usmem/usmem.hpp` and `usmem/python.h`."""
    return os.path.join(_PREFIX, "include")
