"""Runs dpctl's own tests with usmem standing in for it.

    python tests/interop/dpctl_suite.py [--tests FOLDER] [--compare] [FILE ...]

The tests come from the installed dpctl, or from a copy of its `tests` folder. With --compare the
real dpctl runs them too, and whatever it passes must pass. USMEM_DEVICE picks the device.
This file is also the pytest plug-in that records each run.
"""

import argparse
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

VERSION = "0.22.1"
MEMORY_FILES = ("test_sycl_usm.py", "test_sycl_queue_memcpy.py")

# The real dpctl passes this one or hangs in it, so only usmem runs it.
HANGS_DPCTL = "test_sycl_context.py::test_context_multi_device"

_PACKAGE = "dpctl_tests"
_outcomes = {}


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        name = report.nodeid.removeprefix(_PACKAGE + "/")
        if _outcomes.get(name) != "failed":
            _outcomes[name] = report.outcome


def pytest_sessionfinish():
    mapped = {
        line.split(maxsplit=5)[-1]
        for line in Path("/proc/self/maps").read_text().split("\n")
        if line
    }
    # usmem has a folder and a library of these names too, for dpctl's extensions.
    ours = ()
    if usmem := sys.modules.get("usmem"):
        folders = (Path(usmem.__file__).parent, Path(usmem._usmem._runtime_directory()))
        ours = tuple(f"{folder.resolve()}/" for folder in folders)
    binaries = sorted(
        path
        for path in mapped
        if ("/dpctl/" in path or "DPCTLSyclInterface" in path) and not path.startswith(ours)
    )
    Path("report.json").write_text(json.dumps({"outcomes": _outcomes, "binaries": binaries}))


@dataclass
class Run:
    outcomes: dict
    binaries: list  # the files of dpctl that the process had mapped
    output: str

    def having(self, outcome):
        return {name for name, found in self.outcomes.items() if found == outcome}

    def summary(self):
        return ", ".join(f"{n} {word}" for word, n in Counter(self.outcomes.values()).most_common())


def installed_tests():
    """The tests folder of the installed dpctl; LookupError says why there is none."""
    try:
        package = importlib.metadata.distribution("dpctl")
    except importlib.metadata.PackageNotFoundError:
        raise LookupError(f"dpctl is not installed; run `pip install dpctl=={VERSION}`") from None
    if package.version != VERSION:
        raise LookupError(f"these are the tests of dpctl {VERSION}, not of {package.version}")
    return Path(package.locate_file("dpctl/tests"))


def run_tests(folder, files=(), *, stand_in=True, **environment):
    with tempfile.TemporaryDirectory() as scratch:
        # Where they are installed, pytest would import them as part of the real dpctl.
        shutil.copytree(folder, Path(scratch, _PACKAGE), ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(__file__, scratch)
        Path(scratch, "pytest.ini").touch()
        command = [sys.executable, *(["-m", "usmem.dropin"] if stand_in else []), "-m", "pytest"]
        command += ["-p", Path(__file__).stem, "-q", "--tb=short", "--disable-warnings"]
        command += ["-o", "faulthandler_timeout=60", "-o", "faulthandler_exit_on_timeout=true"]
        command += [f"{_PACKAGE}/{name}" for name in files] or [_PACKAGE]
        if not stand_in:
            command += ["--deselect", f"{_PACKAGE}/{HANGS_DPCTL}"]
        environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **environment}
        if paths := environment.get("PYTHONPATH"):
            environment["PYTHONPATH"] = ":".join(map(os.path.abspath, paths.split(":")))
        done = subprocess.run(
            command, cwd=scratch, env=environment, capture_output=True, text=True, timeout=400
        )
        output = done.stdout + done.stderr
        # 1 means that some tests failed. Anything else is a crash, or a failure to collect.
        if done.returncode not in (0, 1) or not Path(scratch, "report.json").exists():
            raise RuntimeError(f"pytest ended with status {done.returncode}:\n{output}")
        return Run(**json.loads(Path(scratch, "report.json").read_text()), output=output)


def problems(ours, theirs=None):
    """What keeps the run `ours` from being a proof, a line each."""
    found = [f"dpctl's own binary was loaded: {path}" for path in ours.binaries]
    found += [f"failed: {name}" for name in ours.having("failed")]
    if theirs is not None:
        required = theirs.having("passed") | ({HANGS_DPCTL} & ours.outcomes.keys())
        missed = required - ours.having("passed") - ours.having("failed")
        found += [f"dpctl passes it, but it did not run: {name}" for name in missed]
    if not ours.having("passed"):
        found.append("no test passed")
    return sorted(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("files", nargs="*", metavar="FILE", help="by default, all of them")
    parser.add_argument("--tests", type=Path, metavar="FOLDER", help="a copy of dpctl/tests")
    parser.add_argument("--compare", action="store_true", help="run the real dpctl too")
    options = parser.parse_args()
    try:
        folder = options.tests or installed_tests()
    except LookupError as reason:
        parser.error(f"{reason}, or give --tests")
    if not (folder / "conftest.py").exists():
        parser.error(f"{folder} is not dpctl's tests folder: it has no conftest.py")

    ours = run_tests(folder, options.files)
    theirs = run_tests(folder, options.files, stand_in=False) if options.compare else None
    found = problems(ours, theirs)
    if found:
        print(ours.output, *found, sep="\n")
    if theirs is not None:
        both = theirs.having("passed") & ours.having("passed")
        print(f"dpctl: {theirs.summary()}; usmem passes {len(both)} of its passes")
    print(f"usmem: {ours.summary()}")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
