"""Where the package keeps the C and C++ interfaces."""

import os
import sys

# os.path and not pathlib, which would double the time of `import usmem`.
_PREFIX = os.path.dirname(os.path.abspath(__file__))
LIBRARY_DIR = os.path.join(_PREFIX, "lib")
# Laid out as dpctl's own package. Cython finds `dpctl` in the folder above it.
DPCTL_SDK = os.path.join(_PREFIX, "sdk", "dpctl")


def stands_in_for_dpctl() -> bool:
    return sys.modules.get("dpctl") is sys.modules["usmem"]


def get_include() -> str:
    """Returns the folder to put on a compiler's include path, for usmem's C and C++ headers.

    It holds usmem/usmem.h, usmem/usmem.hpp and usmem/python.h. Under `usmem.dropin` it is another
    folder, which holds dpctl's headers as well.

    Examples
    --------
    >>> import os
    >>> os.path.isfile(os.path.join(usmem.get_include(), "usmem", "usmem.h"))
    True
    """
    return os.path.join(DPCTL_SDK if stands_in_for_dpctl() else _PREFIX, "include")
