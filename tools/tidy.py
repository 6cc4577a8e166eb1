"""Runs clang-tidy on all C and C++ code, a translation unit for each target."""

import argparse
import json
import re
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

ROOT = Path(__file__).resolve().parent.parent
# Unity files include the sources, so to clang-tidy those are headers.
OURS = f"^{re.escape(str(ROOT))}/(backends|examples|include|kernels|python|src|tests|tools)/"


def built_units(build: Path) -> list[list[str]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    # nanobind's own library is built here too.
    files = {entry["file"] for entry in entries if "CMakeFiles/nanobind" not in entry["command"]}
    if not files:
        sys.exit(f"{build} compiles nothing")
    return [["-p", str(build), file] for file in sorted(files, key=lambda file: "/tests/" in file)]


def example_units() -> list[list[str]]:
    """The examples are built against the installed package, so no build folder lists them."""
    flags = [f"-I{ROOT / 'include'}"]
    flags += [f"-isystem{path}" for path in (nanobind.include_dir(), sysconfig.get_path("include"))]
    return [
        [str(source), "--", standard, *flags]
        for pattern, standard in (("*/*.c", "-std=c11"), ("*/*.cpp", "-std=c++20"))
        for source in sorted((ROOT / "examples").glob(pattern))
    ]


def passes(unit: list[str]) -> bool:
    start = time.monotonic()
    options = ["--quiet", f"--header-filter={OURS}", f"--config-file={ROOT / '.clang-tidy'}"]
    # The compiler that builds the project is the judge of warnings.
    command = ["clang-tidy", *options, "--extra-arg=-w", *unit]
    result = subprocess.run(command, capture_output=True, text=True)
    name = unit[2] if unit[0] == "-p" else unit[0]
    print(f"clang-tidy {name.removeprefix(f'{ROOT}/')}: {time.monotonic() - start:.0f} s")
    if result.returncode != 0:
        print(result.stdout, result.stderr)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="+", help="folders with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    units = [unit for build in options.build for unit in built_units(build)] + example_units()
    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if all(list(pool.map(passes, units))) else 1


if __name__ == "__main__":
    sys.exit(main())
