"""`usmem profile` and `python -m usmem.dropin` run a program as `python` itself does."""

import os
import py_compile
import signal
import subprocess
import sys
import zipfile

import pytest

import usmem

COMMANDS = {"profile": ["-m", "usmem", "profile"], "dropin": ["-m", "usmem.dropin"]}
SURROUNDINGS = """\
import pickle, sys
class Local: pass
print(sys.argv, repr(sys.path[0]), sorted(globals()), __name__, __package__, __builtins__)
print(globals().get("__file__"), __spec__ and __spec__.name, type(__loader__))
print(vars(sys.modules["__main__"]) is globals(), type(pickle.loads(pickle.dumps(Local()))))
"""
FAILING = "def divide():\n    return 1 / 0\ndivide()\n"
# Options of the commands, of Python, and one that argparse would call ambiguous.
ARGUMENTS = ["-o", "a.json", "--", "-h", "--l", "-m", "-c", "two words", ""]
CASES = {
    "script": ["package/shown.py", *ARGUMENTS],
    "script after --": ["--", "./package/shown.py", "--"],
    "compiled script": ["compiled.pyc"],
    "folder": ["package", "a"],
    "zip file": ["zipped.zip", "a"],
    "module": ["-m", "package.shown", *ARGUMENTS],
    "package, attached": ["-mpackage", *ARGUMENTS],
    "code": ["-c", SURROUNDINGS, *ARGUMENTS],
    "code, attached": ["-cimport sys; print(sys.argv); sys.exit(7)", "-o", "a.json"],
    "no code": ["-c", ""],
    "indented code": ["-c", "  print(1)"],
    "failing script": ["failing.py"],
    "failing module": ["-m", "failing"],
    "failing code": ["-c", FAILING],
    "bad syntax": ["-c", "1 +"],
    "absent module": ["-m", "package.absent"],
    "exit with a message": ["-c", "raise SystemExit('no')"],
}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "package").mkdir()
    (folder / "package/__init__.py").write_text("import sys; print(sys.argv)")
    (folder / "package/__main__.py").write_text(SURROUNDINGS)
    (folder / "package/shown.py").write_text(SURROUNDINGS)
    (folder / "failing.py").write_text(FAILING)
    (folder / "allocating.py").write_text("import usmem\nkept = usmem.empty(2048, 'uint8')\n")
    py_compile.compile(folder / "package/shown.py", folder / "compiled.pyc")
    with zipfile.ZipFile(folder / "zipped.zip", "w") as archive:
        archive.writestr("__main__.py", SURROUNDINGS)
    variables = {
        "PYTHONPATH": os.path.dirname(os.path.dirname(usmem.__file__)),
        "USMEM_BACKENDS": "builtin",
        "USMEM_DEVICE": "builtin",
    }

    def run(*words):
        done = subprocess.run(
            [sys.executable, *words],
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        return done.returncode, done.stdout, done.stderr

    return run


def without_the_report(result):
    status, output, errors = result
    before, report, _ = errors.rpartition("usmem profile of ")
    assert report, errors
    return status, output, before


@pytest.mark.parametrize("case", CASES)
def test_a_program_sees_and_gives_what_it_would_under_python(python, case):
    words = CASES[case]
    expected = python(*words)
    assert python(*COMMANDS["dropin"], *words) == expected
    assert without_the_report(python(*COMMANDS["profile"], *words)) == expected


@pytest.mark.skipif(sys.version_info < (3, 11), reason="-P came with Python 3.11")
@pytest.mark.parametrize("case", ["script", "folder", "code"])
def test_a_safe_path_stays_safe(python, case):
    expected = python("-P", *CASES[case])
    assert without_the_report(python("-P", *COMMANDS["profile"], *CASES[case])) == expected


def test_ctrl_c_ends_it_with_one_traceback(python):
    words = ["-c", "raise KeyboardInterrupt"]
    status, _, traceback = python(*words)
    assert status == -signal.SIGINT
    assert python(*COMMANDS["dropin"], *words) == (status, "", traceback)
    assert without_the_report(python(*COMMANDS["profile"], *words)) == (130, "", traceback)


@pytest.mark.parametrize("words", [["-m", "allocating"], ["-c", "import allocating"]])
def test_a_module_and_code_are_profiled(python, words, tmp_path):
    page = tmp_path / "-m.html"
    options = ["--max", "5", "--output", str(page), f"-o{tmp_path}/trace.json"]
    status, _, errors = python(*COMMANDS["profile"], *options, *words)
    assert status == 0, errors
    assert "allocating.py:2" in errors.partition("Never freed")[2]
    assert sorted(os.listdir(tmp_path)) == [page.name, "trace.json"]


def test_code_gets_usmem_for_dpctl(python):
    code = "import dpctl.memory; print(dpctl.memory.__name__)"
    assert python(*COMMANDS["dropin"], "-c", code) == (0, "usmem.memory\n", "")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("word", "message"), [("-m", "the module"), ("-c", "the code"), ("--", "script")]
)
def test_a_missing_program_is_named(python, command, word, message):
    status, _, errors = python(*COMMANDS[command], word)
    assert status == 2
    assert message in errors.splitlines()[0]
