import sys

from usmem._running import MissingArgument, Program
from usmem.dropin import install

_USAGE = """\
usage: python -m usmem.dropin SCRIPT [ARGUMENT ...]
       python -m usmem.dropin -m MODULE [ARGUMENT ...]
       python -m usmem.dropin -c CODE [ARGUMENT ...]

Runs a program as `python` would, but `import dpctl` gives usmem: in the program,
and in the Python processes that it starts. dpctl need not be installed."""


def _refuse(reason: str) -> int:
    print(f"usmem.dropin: {reason}\n{_USAGE}", file=sys.stderr)
    return 2


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return 0
    if arguments in ([], ["--"]):
        return _refuse("name the script to run")
    try:
        program = Program(arguments)
    except MissingArgument as error:
        return _refuse(str(error))
    except FileNotFoundError as error:
        return _refuse(f"there is no script '{error.filename}'")
    except OSError as error:
        return _refuse(f"cannot read the script '{error.filename}': {error.strerror}")

    install()
    try:
        return program.run()
    except KeyboardInterrupt:
        # Its traceback has been printed. Python now ends by SIGINT, which stops a shell's loop too.
        sys.excepthook = lambda *error: None
        raise


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
