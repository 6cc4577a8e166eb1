"""Importing usmem more than once in a process."""

import pytest

USE = """
import importlib, pickle, sys, numpy as np
from unittest import mock

def use(usmem, *earlier):
    x = usmem.asarray(np.arange(6).reshape(2, 3), queue="builtin", copy=True)
    for array in (x, *earlier):
        assert isinstance(array, usmem.Array)
        assert pickle.loads(pickle.dumps(array.T)).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert usmem.Device("builtin").backend is usmem.backend_type.builtin
    assert usmem.get_devices(usmem.backend_type.builtin)
    assert usmem.memory.MemoryUSMHost(8, queue="builtin").nbytes == 8
    try:
        usmem.Device("builtin:gpu")
    except usmem.DeviceCreationError:
        return x
    raise AssertionError("no error")
"""

AGAIN = {
    "patch.dict": """
with mock.patch.dict(sys.modules):
    import usmem as first
    x = use(first)
""",
    "deleted": """
import usmem as first
x = use(first)
for name in [name for name in sys.modules if name.partition(".")[0] == "usmem"]:
    del sys.modules[name]
""",
    "collected": """
import gc, usmem
for name in [name for name in sys.modules if name.partition(".")[0] == "usmem"]:
    del sys.modules[name]
del usmem
gc.collect()
import usmem as first
x = use(first)
""",
    "reload": """
import usmem as first
x = use(first)
for module in (first._usmem, first.enum_types, first.memory, first):
    importlib.reload(module)
""",
    "loaded inside patch.dict": """
import usmem as first
with mock.patch.dict(sys.modules):
    x = use(first)
""",
}


@pytest.mark.parametrize("how", AGAIN)
def test_a_second_import_works_with_the_objects_of_the_first(run_python, how):
    done = run_python(USE + AGAIN[how] + "import usmem\nuse(first, use(usmem, x))")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("before", ["", "import usmem; use(usmem)"], ids=["first", "second"])
def test_a_subinterpreter_gets_an_import_error(run_python, before):
    pytest.importorskip("_testcapi", reason="this Python has no _testcapi to start an interpreter")
    inside = """
try:
    import usmem
except ImportError as error:
    print(error, flush=True)
"""
    script = f"{before}\nimport _testcapi\n_testcapi.run_in_subinterp({inside!r})\n"
    done = run_python(USE + script + "import usmem; use(usmem)")
    assert (done.returncode, done.stderr) == (0, "")
    assert "subinterpreter" in done.stdout
