"""C and C++ code that is compiled with the release's headers, and runs on this build's library."""

import importlib
import re
import sysconfig
import weakref
from pathlib import Path

import numpy as np
import pytest
from compat_support import LIBRARY_DIR, ROOT, environment, run
from corrected import CORRECTED_NATIVE

import usmem

# By the soname that the release's programs hold.
LINK = [f"-L{LIBRARY_DIR}", f"-Wl,-rpath,{LIBRARY_DIR}", "-l:libusmem.so.1"]
PYTHON_HEADERS = f"-isystem{sysconfig.get_path('include')}"
C_HEADERS = ["python.h", "types.h", "usmem.h", "backend.h"]
INCLUDES = "".join(f"#include <usmem/{name}>\n" for name in C_HEADERS)
# These say their own size, and grow at their end.
TABLES = ["usmem_backend", "usmem_py_table"]


@pytest.fixture(scope="module")
def declarations(release):
    text = "".join((release / "include/usmem" / name).read_text() for name in C_HEADERS)
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def test_every_function_is_exported_with_its_signature(declarations, tmp_path):
    found = re.findall(r"^((?!static|typedef)\S.* (usmem_\w+)\([^)]*\);)", declarations, re.M)
    assert len(found) > 100
    uses = "".join(f"(void (*)(void)){name}," for _, name in found)
    # A second declaration that differs from this build's does not compile.
    source = INCLUDES + "\n".join(prototype for prototype, _ in found)
    source += f"\nvoid (*used[])(void) = {{{uses}}};\nint main(void) {{}}\n"
    (tmp_path / "all.c").write_text(source)
    run("cc", f"-I{ROOT}/include", PYTHON_HEADERS, "all.c", *LINK, cwd=tmp_path)


def test_every_constant_and_field_is_where_it_was(release, declarations, tmp_path):
    enums = "".join(re.findall(r"enum \{(.*?)\}", declarations, re.DOTALL))
    facts = re.findall(r"USMEM_\w+", enums)
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", declarations, re.DOTALL):
        facts += [] if name in TABLES else [f"sizeof({name})"]
        for field in filter(str.strip, body.split(";")):
            member = re.search(r"\(\*(\w+)\)|(\w+)(?:\[\d+\])?\s*$", field)
            member = member[1] or member[2]
            # The type as it was declared, which covers each entry's signature.
            old_type = re.sub(
                rf"\b{member}\b(?=\)\(|\[|\s*$)", "", " ".join(field.split()), count=1
            )
            facts += [f"offsetof({name}, {member})"]
            facts += [
                f"__builtin_types_compatible_p(__typeof__((({name}*)0)->{member}), {old_type})"
            ]
    assert len(facts) > 250
    lines = "".join(f'printf("%s %zu\\n", "{fact}", (size_t)({fact}));\n' for fact in facts)
    (tmp_path / "facts.c").write_text(f"{INCLUDES}int main(void) {{\n{lines}}}\n")
    answers = []
    for tree in (release, ROOT):
        run("cc", f"-I{tree}/include", PYTHON_HEADERS, "facts.c", "-o", "facts", cwd=tmp_path)
        answers.append(run(tmp_path / "facts").splitlines())
    assert answers[1] == answers[0]


def output_of_example(release, folder, compiler, standard, source):
    source = release / "examples" / source
    run(compiler, standard, f"-I{release}/include", source, *LINK, "-o", folder / "example")
    return run(folder / "example").splitlines()[1:]


def test_the_c_example(release, tmp_path):
    output = output_of_example(release, tmp_path, "cc", "-std=c99", "c/transpose.c")
    assert output == ["1 5 9", "2 6 10", "3 7 11", "4 8 12"]


def test_the_cpp_example(release, tmp_path):
    output = output_of_example(release, tmp_path, "c++", "-std=c++20", "cpp/planes.cpp")
    assert output == [f"plane {channel}: {480 * 640 * (channel + 1)}" for channel in range(3)]


def test_the_releases_tests_of_the_c_and_cpp_interfaces(release, tmp_path):
    sources = sorted(release.glob("tests/unit/capi/*.cpp"))
    (tmp_path / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    # The test device's controls are private, so they are this build's.
    folders = [f"-I{release}/include", f"-I{release}/src", f"-I{ROOT}/backends"]
    libraries = [*LINK, "-lusmem_runtime", "-lgtest_main", "-lgtest"]
    run("c++", "-std=c++20", *folders, "all.cpp", *libraries, "-o", "all", cwd=tmp_path)
    variables = environment(USMEM_BACKENDS="builtin,cuda,opencl,test")
    program, others = tmp_path / "all", "--gtest_filter=-" + ":".join(CORRECTED_NATIVE)
    output = run(program, "--gtest_brief=1", others, env=variables)
    assert int(re.search(r"PASSED  \] (\d+)", output)[1]) > 20
    for name in CORRECTED_NATIVE:
        with pytest.raises(AssertionError, match=rf"FAILED  \] {name}"):
            run(program, f"--gtest_filter={name}", env=variables)


@pytest.fixture(scope="module")
def extension(release, tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("extension"), Path(__file__).with_name("extension.c")
    options = ["-shared", "-fPIC", "-Wall", "-Werror", f"-I{release}/include", PYTHON_HEADERS]
    run("cc", *options, source, *LINK, "-o", folder / "old_extension.so")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("old_extension")


def test_an_extension_takes_and_returns_memory(extension):
    memory = usmem.memory.MemoryUSMHost(100, queue=usmem.Queue("builtin"))
    memory.queue.memset_async(memory, 3)
    assert (extension.is_memory(memory), extension.is_memory(b"")) == (True, False)
    first, size, kind, readonly, queue, again = extension.view(memory[10:])
    assert (first, size, kind, readonly, queue) == (3, 90, 3, 0, memory.queue)
    assert (type(again), again._pointer) == (type(memory), memory._pointer + 10)
    with pytest.raises(TypeError, match="memory object"):
        extension.view(b"abc")


def test_an_extension_takes_and_returns_arrays(extension):
    matrix = np.arange(6).reshape(2, 3)
    assert extension.transposed(matrix).tolist() == matrix.T.tolist()
    alive = weakref.ref(matrix)
    del matrix
    assert alive() is None
    with pytest.raises(ValueError, match="usmem_array_permute"):
        extension.transposed(np.arange(3))


def test_an_extension_shares_pythons_pools_and_queues(extension):
    queue = usmem.Queue(usmem.Context([usmem.Device("builtin")]), usmem.Device("builtin"))
    memory, event = extension.sevens(queue)
    event.wait()
    assert (memory.tobytes(), memory.queue) == (b"\7" * 200, queue)
    assert usmem.pool(queue, "host").stats().in_use >= 200
    del memory
    assert usmem.pool(queue, "host").stats().in_use == 0
