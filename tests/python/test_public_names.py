"""dir(), and so tab completion, shows the interface and nothing else."""

import importlib
import pkgutil

import pytest
from public_names import MODULES

import usmem

# These hold the code of the commands, which is not for import.
COMMANDS = {"usmem.bench", "usmem.cli"}


@pytest.mark.parametrize("name", MODULES)
def test_a_module_shows_only_what_it_exports(name):
    module = importlib.import_module(name)
    assert [shown for shown in dir(module) if shown != "__version__"] == sorted(module.__all__)
    assert [shown for shown in module.__all__ if not hasattr(module, shown)] == []


def test_no_public_module_is_overlooked():
    found = {"usmem"}
    for module in map(importlib.import_module, MODULES):
        children = pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}.")
        found |= {child.name for child in children if "._" not in child.name}
    libraries = {name for name in found if name.startswith("usmem.lib")}
    assert found - libraries - COMMANDS == set(MODULES)


def test_the_package_has_no_stray_attribute():
    public = {name for name in vars(usmem) if not name.startswith("_")}
    assert {f"usmem.{name}" for name in public - {*usmem.__all__, "typing"}} <= COMMANDS


def test_a_star_import_leaves_pythons_typing_alone(run_python):
    done = run_python("""
        import typing, usmem
        from usmem import *
        print(typing.__name__, usmem.typing.__name__)
    """)
    assert done.stdout.split() == ["typing", "usmem.typing"], done.stderr


def test_importing_and_listing_load_nothing_more(run_python):
    done = run_python("""
        import sys
        before = set(sys.modules)
        import usmem
        assert "asarray" in dir(usmem)
        print(*{name.partition(".")[0] for name in set(sys.modules) - before})
    """)
    assert "usmem" in done.stdout, done.stderr
    assert not {"numpy", "typing", "ctypes", "rich"} & set(done.stdout.split())
