"""Gives the SYCL plug-in a device, where it is installed beside Intel's CPU runtime."""

import importlib.util
import os
import sys
from pathlib import Path

# The runtime's wheel does not register itself, and the OpenCL loader reads this only once.
_driver = Path(sys.prefix, "lib", "libintelocl.so")
_chosen = "OCL_ICD_VENDORS" in os.environ
if _driver.exists() and importlib.util.find_spec("usmem_sycl") and not _chosen:
    os.environ.setdefault("OCL_ICD_FILENAMES", str(_driver))
