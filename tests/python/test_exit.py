"""Programs that end, or fork, with work still queued."""

import numpy as np
import pytest

import usmem

SIZE = 4 << 20
PRELUDE = f"""
import os, numpy as np, usmem

def write(size={SIZE}, step=1):
    file = np.memmap(os.environ["FILE"], "uint8", "w+", shape=(8, size))
    queue = usmem.Queue(os.environ["PLACE"])
    source = usmem.full(size, 7, "uint8", queue=queue)
    ballast = usmem.empty((8, 4 << 20), "uint8", queue=queue)
    for _ in range(4):
        usmem.copy_async(ballast, source[:1], queue=queue)
    for row in file:
        usmem.copy_async(row[::step], source, queue=queue)
"""


@pytest.fixture
def writes_all(run_python, tmp_path):
    def run(script, place):
        path, program = tmp_path / "out.bin", tmp_path / "program.py"
        program.write_text(PRELUDE + script)
        backends = {"USMEM_BACKENDS": f"builtin,{place}"} if place in ("builtin", "test") else {}
        done = run_python(
            f"import runpy; runpy.run_path({str(program)!r}, run_name='__main__')",
            FILE=str(path),
            PLACE=place,
            **backends,
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert np.count_nonzero(np.fromfile(path, "uint8") != 7) == 0

    return run


def test_exit_finishes_copies_on_every_device(writes_all, device):
    writes_all("write()", device.filter_string)


@pytest.mark.parametrize("place", ["builtin", "test"])
@pytest.mark.parametrize(
    "script",
    [
        "write(100)",
        "write(step=-1)",
        "write(); raise SystemExit",
        # Registered again after usmem's own handler has run, as one from before the import is.
        "import atexit; atexit._run_exitfuncs(); atexit.register(write)",
    ],
)
def test_exit_finishes_every_sort_of_copy(writes_all, place, script):
    writes_all(script, place)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_child_of_multiprocessing_finishes_its_copies(writes_all, method):
    script = f"""
import multiprocessing
if __name__ == "__main__":
    child = multiprocessing.get_context({method!r}).Process(target=write, args=[100])
    child.start()
    child.join()
"""
    writes_all(script, "test")


def test_so_does_one_that_is_the_first_to_import_usmem(run_python, tmp_path):
    script = f"""
        import multiprocessing
        child = multiprocessing.get_context("fork").Process(
            target=exec, args=[{PRELUDE + "write(100)"!r}, {{}}]
        )
        child.start()
        child.join()
    """
    path = tmp_path / "out.bin"
    done = run_python(script, FILE=str(path), PLACE="test", USMEM_BACKENDS="builtin,test")
    assert (done.stderr, path.read_bytes()) == ("", b"\7" * 800)


STUCK = """
    import signal, pyopencl as cl, usmem
    queue = usmem.Queue("opencl")
    never = cl.UserEvent(queue.to_pyopencl().context)
    source, target = usmem.zeros(64, queue=queue), usmem.zeros(64, queue=queue)
    cl.enqueue_barrier(queue.to_pyopencl(), wait_for=[never])
    usmem.copy_async(target, source, queue=queue)
"""


@pytest.fixture
def run_stuck(run_python):
    pytest.importorskip("pyopencl")
    if not usmem.get_devices("opencl"):
        pytest.skip("work is held back by an OpenCL event, and there is no OpenCL device")
    return lambda more="", **variables: run_python(
        STUCK + more, USMEM_BACKENDS="builtin,opencl", **variables
    )


def test_exit_says_what_it_gave_up(run_stuck):
    done = run_stuck(USMEM_EXIT_WAIT="0.2")
    assert done.returncode == 0
    assert done.stderr.count("gave up the unfinished work of 1 opencl queue") == 1
    assert "USMEM_EXIT_WAIT" in done.stderr


def test_ctrl_c_ends_the_wait_at_exit(run_stuck):
    done = run_stuck(
        """
    import atexit
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    atexit.register(signal.setitimer, signal.ITIMER_REAL, 0.5)
        """,
        USMEM_EXIT_WAIT="1000",
    )
    assert "gave up" in done.stderr
    assert "interrupted" in done.stderr


FORK = """
    import os, time, traceback, numpy as np, usmem
    def in_child(check):
        if os.fork() == 0:
            try:
                check()
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        assert os.wait()[1] == 0
    queue = usmem.Queue(os.environ["PLACE"])
    there = usmem.full(64, 7, "int32", queue=queue)
    here = usmem.zeros(64, "int32", queue="builtin")
"""


@pytest.fixture
def forks(run_python):
    def run(script, place, **variables):
        done = run_python(FORK + script, PLACE=place, PYTHONWARNINGS="ignore", **variables)
        assert (done.returncode, done.stderr) == (0, "")

    return run


def test_a_child_reads_what_was_finished_but_not_waited_for(forks, device):
    script = """
    usmem.copy_async(here, there, queue=queue)
    # Another queue's wait shows that the copy is over, and tells the first queue nothing.
    usmem.Queue(queue.device).submit_barrier([queue.submit_barrier()]).wait()
    def check():
        assert here.tolist() == here.copy().tolist() == [7] * 64
        here.fill(1)
    in_child(check)
    """
    forks(script, device.filter_string)


def test_a_child_never_reads_what_was_unfinished(forks):
    script = """
    usmem.copy_async(here, there)
    def check():
        for use in [here.tolist, here.copy, lambda: usmem.copy_async(np.ones(64, "i4"), here)] * 2:
            try:
                use()
            except RuntimeError as error:
                assert "spawn" in str(error)
            else:
                raise AssertionError(use)
    in_child(check)
    assert here.tolist() == [7] * 64
    """
    forks(script, "test", USMEM_BACKENDS="builtin,test")


def test_a_child_may_write_what_the_parent_has_yet_to_read(forks):
    script = """
    usmem.copy_async(there, here)
    def check():
        here.fill(3)
        assert here.tolist() == [3] * 64
    in_child(check)
    assert there.tolist() == [0] * 64
    """
    forks(script, "test", USMEM_BACKENDS="builtin,test")
