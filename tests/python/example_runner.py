"""Runs docstrings as doctests: a line of JSON in, and a line out, for each.

Each runs in a forked child, since some examples change their process for good. The arguments name
modules to import first, so that no child has to.

A statement that imports an absent library, or that ends in a comment such as `# needs: cuda` where
there is no such device, is left out with all that follow it.
"""

import doctest
import importlib.util
import io
import json
import os
import re
import signal
import subprocess
import sys
import traceback

import numpy as np

import usmem

LIBRARIES = [
    "cupy",
    "dask",
    "dpctl",
    "dpnp",
    "h5py",
    "jax",
    "ml_dtypes",
    "mpi4py",
    "numba",
    "pandas",
    "PIL",
    "polars",
    "pyarrow",
    "pyopencl",
    "safetensors",
    "torch",
    "zarr",
]
DEVICES = {
    "accelerator": lambda: usmem.has_accelerator_devices(),
    "cuda": lambda: usmem.get_devices("cuda"),
    "gpu": lambda: usmem.has_gpu_devices(),
    "opencl": lambda: usmem.get_devices("opencl"),
    "spirv": lambda: any(device.can_compile("spirv") for device in usmem.get_devices()),
    "sycl": lambda: usmem.program.is_sycl_source_compilation_available(),
}
SECONDS = 120


def libraries_of(source):
    lines = re.findall(r"^(?:\s*>>> )?(?:from (\w+)|import (.*))", source, re.MULTILINE)
    words = {word for line in lines for word in re.findall(r"\w+", " ".join(line))}
    # Under usmem.dropin, `import dpctl` needs no dpctl.
    return sorted(words.intersection(LIBRARIES) - ({"dpctl"} if "dropin" in source else set()))


def devices_of(source):
    return " ".join(re.findall(r"# needs: (.*)", source)).split()


def what_it_lacks(source, absent):
    for library in libraries_of(source):
        if library in absent:
            return f"it needs {library}: {absent[library]}"
    for device in devices_of(source):
        if not DEVICES[device]():
            return f"it needs a device for '{device}', and there is none"
    return None


def run_example(name, doc, absent):
    os.environ["USMEM_DEVICE"] = "builtin"
    if not devices_of(doc):
        os.environ["USMEM_BACKENDS"] = "builtin"  # drivers are slow to load
    names = {"__name__": "__main__", "usmem": usmem, "np": np}
    test = doctest.DocTestParser().get_doctest(doc, names, name, None, 0)
    skipped = None
    for number, example in enumerate(test.examples):
        if skipped := what_it_lacks(example.source, absent):
            del test.examples[number:]
            break
    report = io.StringIO()
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.FAIL_FAST
    doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=report.write)
    return {"failed": report.getvalue(), "skipped": skipped}


def in_a_child(name, doc, folder, absent):
    result = os.path.join(folder, "result.json")
    if (child := os.fork()) == 0:
        try:
            signal.alarm(SECONDS)
            os.mkdir(os.path.join(folder, "empty"))
            os.chdir(os.path.join(folder, "empty"))
            with open(result, "w") as file:
                json.dump(run_example(name, doc, absent), file)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        return {"failed": f"its process ended with status {status}", "skipped": None}
    with open(result) as file:
        return json.load(file)


def serve(libraries):
    # What the examples and their own children print must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    absent = {}
    for library in libraries:
        try:
            importlib.import_module(library)
            if library == "mpi4py":
                importlib.util.find_spec("mpi4py.MPI")  # looks for an MPI library, and starts none
        except (ImportError, RuntimeError) as error:
            absent[library] = str(error).partition("\n")[0]
    for line in sys.stdin:
        print(json.dumps(in_a_child(*json.loads(line), absent)), file=answers, flush=True)


class Runners:
    """Starts this program once for each set of libraries, and passes docstrings to it."""

    def __init__(self):
        self.processes = {}

    def run(self, name, doc, folder):
        libraries = tuple(libraries_of(doc))
        if libraries not in self.processes:
            self.processes[libraries] = subprocess.Popen(
                [sys.executable, __file__, *libraries],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        process = self.processes[libraries]
        print(json.dumps([name, doc, str(folder)]), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    def close(self):
        for process in self.processes.values():
            process.communicate()


if __name__ == "__main__":
    serve(sys.argv[1:])
