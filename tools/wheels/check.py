"""Checks one wheel's contents, then installs and runs it in an empty environment of each Python."""

import argparse
import io
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

ROOT = Path(__file__).resolve().parents[2]
MAIN_JOB = Path(__file__).with_name("main_job.py")
LARGEST_MIB = 5
# Runs the main job, and then says which C and C++ libraries the process really had.
JOB_AND_LIBRARIES = r"""
import os, re, runpy, sys
runpy.run_path(sys.argv[1], run_name="__main__")
mapped = set(re.findall(r"libstdc\+\+\.so[.\d]*", open("/proc/self/maps").read()))
print(os.confstr("CS_GNU_LIBC_VERSION"), *sorted(mapped))
"""


def faults_of_binary(data: bytes) -> list[str]:
    dynamic = ELFFile(io.BytesIO(data)).get_section_by_name(".dynamic")
    faults = ["has a RUNPATH, which hides Python's own" for _ in dynamic.iter_tags("DT_RUNPATH")]
    for tag in dynamic.iter_tags("DT_RPATH"):
        outside = [folder for folder in tag.rpath.split(":") if not folder.startswith("$ORIGIN")]
        faults += [f"looks for libraries in {folder!r}" for folder in outside]
    return faults


def check_contents(wheel: Path) -> None:
    size = wheel.stat().st_size / 2**20
    faults = [f"it is over {LARGEST_MIB} MiB"] if size > LARGEST_MIB else []
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.startswith("usmem.libs/") and not name.endswith("/"):
                faults.append(f"auditwheel added {name}")
            elif (data := archive.read(name)).startswith(b"\x7fELF"):
                faults += [f"{name} {fault}" for fault in faults_of_binary(data)]
    print(f"{wheel.name}: {size:.2f} MiB")
    if faults:
        sys.exit("\n".join(faults))


def first_example() -> str:
    page = (ROOT / "docs/tutorial.md").read_text()
    return re.findall(r"^```python\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)[0]


class Environment:
    """A new virtual environment, whose own commands are all that is on its PATH."""

    def __init__(self, base_python: Path, folder: Path) -> None:
        subprocess.run([base_python, "-m", "venv", folder], check=True)
        self.folder = folder
        self.python = folder / "bin/python"

    def run(self, *command: str | Path) -> str:
        isolated = ["env", "-u", "PYTHONPATH", f"PATH={self.python.parent}", *command]
        done = subprocess.run(isolated, cwd=self.folder, check=True, stdout=subprocess.PIPE)
        return done.stdout.decode().strip()

    def install(self, requirement: str | Path) -> None:
        options = [
            "--quiet",
            "--disable-pip-version-check",
            "--no-cache-dir",
            "--only-binary=:all:",
        ]
        self.run(self.python, "-m", "pip", "install", *options, requirement)


def run_on_old_libraries(environment: Environment, glibc: Path, runtime: Path) -> None:
    # Preloaded, since conda's Python would find its own later ones first.
    preload = f"LD_PRELOAD={runtime}/libgcc_s.so.1 {runtime}/libstdc++.so.6"
    loader = [glibc / "ld-linux-x86-64.so.2", "--library-path", glibc]
    output = environment.run(
        preload, *loader, environment.python, "-c", JOB_AND_LIBRARIES, MAIN_JOB
    )
    outcome, libraries = output.splitlines()
    if libraries != "glibc 2.28 libstdc++.so.6.0.24":
        sys.exit(f"the run on old libraries had {libraries}")
    print(f"    on {libraries}: {outcome}")


def check_installed(environment: Environment, options: argparse.Namespace) -> None:
    print(" ", environment.run(environment.python, "--version"))
    start = time.perf_counter()
    environment.install(options.wheel.resolve())
    environment.run(environment.python, "-c", first_example())
    print(f"    pip install and the tutorial's first example: {time.perf_counter() - start:.1f} s")
    print("   ", environment.run(environment.python, MAIN_JOB))
    run_on_old_libraries(environment, options.old_glibc, options.old_runtime)
    if options.also_numpy:
        environment.install(f"numpy=={options.also_numpy}")
        print("   ", environment.run(environment.python, MAIN_JOB))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("pythons", type=Path, nargs="+")
    parser.add_argument("--old-glibc", type=Path, required=True, help="the folder of glibc 2.28")
    parser.add_argument("--old-runtime", type=Path, required=True, help="that of GCC 7's libraries")
    parser.add_argument("--also-numpy", help="a version to run with after the latest")
    options = parser.parse_args()
    check_contents(options.wheel)
    for python in options.pythons:
        with tempfile.TemporaryDirectory() as folder:
            check_installed(Environment(python, Path(folder)), options)


if __name__ == "__main__":
    main()
