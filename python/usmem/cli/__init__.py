"""The command `usmem`, or `python -m usmem`."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

import usmem
from usmem import _paths
from usmem.cli import bench, convert, devices, doctor, inspect, profile
from usmem.cli.output import FileError, UsageError, print_text

# Each module has DESCRIPTION, add_arguments(parser) and run(options), which gives the exit status.
_COMMANDS = {
    "devices": (devices, "list the devices"),
    "doctor": (doctor, "check each back end, and say what a missing one needs"),
    "bench": (bench, "time usmem against the other libraries that are installed"),
    "profile": (profile, "run a Python program, and report on its memory and copies"),
    "inspect": (inspect, "list the arrays of a file: names, types, shapes and sizes"),
    "convert": (convert, "change a file's format or element type, or split it into shards"),
}


def _build_flags() -> dict[str, tuple[str, str]]:
    """Each option's help and answer. Under usmem.dropin the answers are for dpctl's interface."""
    folder, library = _paths.LIBRARY_DIR, "usmem"
    cmake = f"{folder}/cmake/usmem"
    if _paths.stands_in_for_dpctl():
        folder, library = _paths.DPCTL_SDK, "DPCTLSyclInterface"
        cmake = f"{folder}/resources/cmake"
    return {
        "--includes": ("print the compiler flags for the headers", f"-I {_paths.get_include()}"),
        "--include-dir": ("print the folder of the headers", _paths.get_include()),
        "--cmakedir": ("print the folder for CMake's find_package", cmake),
        "--pkgconfigdir": (
            "print the folder for PKG_CONFIG_PATH",
            f"{_paths.LIBRARY_DIR}/pkgconfig",
        ),
        "--library": (
            "print the linker flags for the C library",
            f"-L {folder} -Wl,-rpath,{folder} -l{library}",
        ),
        "--library-dir": ("print the folder of the C library", folder),
    }


_PLATFORM_FLAGS = (
    ("-s", "--summary", "list the platforms (drivers), one on each line"),
    ("-l", "--long-list", "list the platforms with their details"),
    ("-f", "--full-list", "list the platforms with their devices"),
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="usmem",
        description="Unified shared memory for every device and array library.",
        epilog="`usmem COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="version", version=f"usmem {usmem.__version__}")
    for flag, (summary, _) in _build_flags().items():
        parser.add_argument(flag, action="append_const", dest="flags", const=flag, help=summary)
    for verbosity, (short, long, summary) in enumerate(_PLATFORM_FLAGS):
        parser.add_argument(
            short, long, action="store_const", dest="verbosity", const=verbosity, help=summary
        )
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=module.DESCRIPTION,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
    return parser


def _parse(parser: argparse.ArgumentParser, words: Sequence[str]) -> argparse.Namespace:
    end = len(words)
    # No flag before the command takes a value.
    command = next((word for word in words if not word.startswith("-")), None)
    if command == "profile":
        start = words.index(command) + 1
        end = start + profile.program_start(words[start:])
    return parser.parse_args(words[:end], argparse.Namespace(program=words[end:]))


def _run(parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    if options.flags and (options.command or options.verbosity is not None):
        verb = "is" if len(options.flags) == 1 else "are"
        warnings.warn(f"{' and '.join(options.flags)} {verb} being ignored.", stacklevel=1)
    if options.command is not None:
        return int(_COMMANDS[options.command][0].run(options))
    if options.verbosity is not None:
        usmem.lsplatform(options.verbosity)
    elif options.flags:
        print("\n".join(_build_flags()[flag][1] for flag in options.flags))
    else:
        parser.print_help()
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = _parse(parser, sys.argv[1:] if arguments is None else arguments)
    try:
        status = _run(parser, options)
        sys.stdout.flush()
    except UsageError as error:
        print(f"usmem {options.command}: {error}", file=sys.stderr)
        return 2
    except FileError as error:
        print_text(f"usmem {options.command}: {error}", stderr=True)
        return 1
    except (ValueError, usmem.DeviceCreationError) as error:
        # Every refusal of a setting names its variable. A profiled program's errors never get here.
        if "USMEM_" not in str(error):
            raise
        print(f"usmem: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. This keeps the flush at exit quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
