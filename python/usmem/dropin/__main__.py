import os
import runpy
import sys

from usmem.dropin import install

_USAGE = """\
usage: python -m usmem.dropin script.py [arguments]
       python -m usmem.dropin -m module [arguments]

Runs the program with usmem standing in for dpctl."""


def _refuse(reason: str) -> int:
    print(f"usmem.dropin: {reason}\n{_USAGE}", file=sys.stderr)
    return 2


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return 0
    as_module = arguments[:1] == ["-m"]
    command = arguments[1:] if as_module else arguments
    if not command:
        return _refuse("name the module to run" if as_module else "name the script to run")
    program = command[0]
    if not as_module and not os.path.exists(program):
        return _refuse(f"there is no script '{program}'")

    install()
    sys.argv[:] = command
    if as_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        if not getattr(sys.flags, "safe_path", sys.flags.isolated):
            sys.path[0] = os.path.dirname(os.path.realpath(program))
        runpy.run_path(program, run_name="__main__")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
