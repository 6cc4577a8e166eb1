"""Bad values of the USMEM_ variables, and the messages and lists that name devices."""

import json
import re

import pytest

import usmem

BAD = {
    "USMEM_BACKENDS": "bogus",
    "USMEM_CHECK": "bogus",
    "USMEM_CUDA_DRIVER": "libbogus.so",
    "USMEM_DEVICE": "bogus",
    "USMEM_EXIT_WAIT": "-1",
    "USMEM_ISA": "bogus",
    "USMEM_NUM_THREADS": "0",
    "USMEM_OPENCL_MEMORY": "bogus",
    "USMEM_POOL": "bogus",
}


def with_bad(name):
    backend = {"USMEM_CUDA_DRIVER": "cuda", "USMEM_OPENCL_MEMORY": "opencl"}.get(name, "test")
    return {"USMEM_BACKENDS": f"builtin,{backend}", "USMEM_DEVICE": "", name: BAD[name]}


def command(*words):
    return f"import sys, usmem.cli; sys.exit(usmem.cli.main({list(words)}))"


@pytest.mark.parametrize("name", BAD)
def test_a_bad_value_is_an_error_each_time_and_never_another_device(run_python, name):
    script = """
        import usmem
        for _ in range(2):
            try:
                print(usmem.memory.MemoryUSMDevice(8))
            except Exception as error:
                print(error)
    """
    lines = run_python(script, **with_bad(name)).stdout.splitlines()
    assert [name in line and BAD[name] in line for line in lines] == [True, True]


@pytest.mark.parametrize("value", ["soon", "1s", "nan", "inf", "1e999"])
def test_the_wait_at_exit_is_a_finite_number(run_python, value):
    done = run_python("import usmem; usmem.Device('builtin')", USMEM_EXIT_WAIT=value)
    assert f"USMEM_EXIT_WAIT is '{value}'" in done.stderr


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("USMEM_ISA", "get_devices()"),
        ("USMEM_ISA", "get_devices('builtin')"),
        ("USMEM_ISA", "Queue('builtin,test')"),
        ("USMEM_CUDA_DRIVER", "Queue('cuda,builtin')"),
        ("USMEM_CUDA_DRIVER", "has_gpu_devices()"),
        ("USMEM_OPENCL_MEMORY", "Device('cpu')"),
        ("USMEM_OPENCL_MEMORY", "get_devices()"),
    ],
)
def test_no_list_or_filter_passes_over_a_bad_value_in_silence(run_python, name, call):
    assert name in run_python(f"import usmem; usmem.{call}", **with_bad(name)).stderr


@pytest.mark.parametrize("word", ["devices", "doctor"])
@pytest.mark.parametrize("name", ["USMEM_BACKENDS", "USMEM_ISA", "USMEM_OPENCL_MEMORY"])
def test_the_commands_report_a_bad_value(run_python, name, word):
    done = run_python(command(word), **with_bad(name))
    assert done.returncode == 1
    assert re.search(f"{name}( is | takes )", done.stdout + done.stderr)
    assert "Traceback" not in done.stderr


def test_a_cache_folder_that_cannot_be_written_is_named_once(run_python, tmp_path):
    if not usmem.get_devices("opencl"):
        pytest.skip("there is no OpenCL device to compile kernels for")
    script = """
        import usmem
        x = usmem.full((40, 50), 3, "int32", queue="opencl")
        for source in (x.T, x[::-1, ::2]):
            y = usmem.empty(source.shape, "int32", queue=x.queue)
            usmem.copy_async(y, source).wait()
            assert (usmem.asnumpy(y) == 3).all()
    """
    (tmp_path / "file").touch()
    done = run_python(
        script, USMEM_BACKENDS="builtin,opencl", USMEM_CACHE_DIR=str(tmp_path / "file")
    )
    assert (done.returncode, done.stderr.count("USMEM_CACHE_DIR is")) == (0, 1), done.stderr


def test_devices_leaves_a_missing_property_blank(run_python):
    table = run_python(command("devices"), USMEM_BACKENDS="builtin,test")
    assert (table.returncode, table.stderr) == (0, "")
    assert re.search(r"test:accelerator:1 .* GiB +device, host, shared", table.stdout)
    listed = run_python(command("devices", "--json"), USMEM_BACKENDS="builtin,test")
    units = {device["filter"]: device["compute_units"] for device in json.loads(listed.stdout)}
    assert units["test:accelerator:0"] is None
    assert units["builtin:cpu:0"] >= 1


def test_a_filter_that_matches_nothing_lists_each_device_once():
    devices = [device.filter_string for device in usmem.get_devices()]
    with pytest.raises(usmem.DeviceCreationError) as raised:
        usmem.Device("accelerator:99")
    found = re.search("found ([^;]*);", str(raised.value))[1].split(", ")
    assert sorted(found) == sorted(devices)
