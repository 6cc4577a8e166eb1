"""`python -m usmem.dropin`. The real dpctl may or may not be installed."""

import textwrap

import pytest
from sycl_peers import output_of, python


@pytest.fixture
def run(tmp_path):
    def run_dropin(source, *arguments):
        (tmp_path / "program.py").write_text(textwrap.dedent(source))
        return python("-m", "usmem.dropin", *arguments, cwd=tmp_path, USMEM_BACKENDS="builtin")

    return run_dropin


@pytest.mark.parametrize("how", [["program.py"], ["-m", "program"]])
def test_a_program_runs_unchanged(run, how):
    source = """
        import sys
        import dpctl, dpctl.memory as dpm, dpctl.program, usmem
        from dpctl import *
        from dpctl._sycl_queue import SyclQueue
        from dpctl.enum_types import backend_type
        from dpctl.memory._memory import MemoryUSMShared

        assert dpctl is usmem and dpm is usmem.memory and dpctl.program is usmem.program
        assert dpm._memory is dpm and dpctl.program._program is dpctl.program
        assert dpm.__name__ == dpm.__spec__.name == "usmem.memory"
        assert backend_type is usmem.backend_type and SyclQueue is usmem.Queue
        assert "/dpctl/" not in open("/proc/self/maps").read()
        print(__name__, sys.argv[1:], len(MemoryUSMShared(8, queue=SyclQueue())))
        sys.exit(3)
    """
    done = run(source, *how, "-m", "two words")
    assert (done.returncode, done.stdout, done.stderr) == (
        3,
        "__main__ ['-m', 'two words'] 8\n",
        "",
    )


def test_a_script_imports_its_neighbours(run, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "neighbour.py").write_text("print('found')")
    (tmp_path / "folder" / "script.py").write_text("import neighbour")
    assert run("", "folder/script.py").stdout == "found\n"


def test_child_processes_get_usmem_too(run):
    source = """
        import multiprocessing, subprocess, sys
        import dpctl.memory

        def name():
            return dpctl.memory.__name__

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(name), flush=True)
            subprocess.run([sys.executable, "-c", "import dpctl.utils as u; print(u.__name__)"])
            subprocess.run([sys.executable, "-m", "dpctl", "--include-dir"])
    """
    done = run(source, "program.py")
    include = output_of("import usmem.dropin as d; d.install(); print(d.usmem.get_include())")
    assert (done.stdout.split(), done.stderr) == (["usmem.memory", "usmem.utils", include], "")


def test_a_child_runs_its_own_sitecustomize_and_imports_no_usmem(run, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("owner = 'user'")
    source = """
        import os, subprocess, sys
        os.environ["PYTHONPATH"] += os.pathsep + "site"
        code = "import sys; print(sys.modules['sitecustomize'].owner, 'usmem' in sys.modules)"
        subprocess.run([sys.executable, "-c", code])
    """
    done = run(source, "program.py")
    assert (done.stdout, done.stderr) == ("user False\n", "")


def test_dpctls_own_command_line(run):
    done = run("", "-m", "dpctl", "-f")
    assert done.returncode == 0
    assert "builtin:cpu:0" in done.stdout


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import dpctl.nothing", "No module named 'dpctl.nothing'"),
        ("import dpnp", "dpnp is compiled against dpctl's own binaries"),
        ("from dpctl._sycl_queue import nothing", "cannot import name 'nothing'"),
    ],
)
def test_what_has_no_stand_in_is_an_import_error(run, source, message):
    done = run(source, "program.py")
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name the script"),
        (["-m"], "name the module"),
        (["absent.py"], "there is no script 'absent.py'"),
    ],
)
def test_bad_arguments_get_the_usage(run, arguments, message):
    done = run("", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert "usage:" in done.stderr


def test_install_refuses_once_dpctl_is_imported():
    script = """
        import sys, types, usmem.dropin
        sys.modules["dpctl"] = types.ModuleType("dpctl")
        try:
            usmem.dropin.install()
        except ImportError as error:
            print(error)
    """
    assert "already imported" in output_of(script)
