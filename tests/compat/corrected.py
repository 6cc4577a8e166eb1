"""The release's tests that expect a refusal or a wrong result that has since been corrected.

A pytest plug-in for their run. Each listed test must fail: one that passes is an error.
"""

import pytest

# A test's id, or the start of the ids of some of its cases, and why it no longer holds.
CORRECTED: dict[str, str] = {
    "tests/python/test_asarray.py::test_dtype_casts_host_data_and_nothing_else": (
        "asarray(dtype=) casts every source"
    ),
    "tests/python/test_array.py::test_other_indices_are_refused[[0]": (
        "a list or an array of integers chooses rows"
    ),
    "tests/package/test_c_library.py::test_it_exports_its_c_functions_and_nothing_else": (
        "the library has functions that the release's header lacks"
    ),
    "tests/python/test_devices.py::test_every_aspect_is_answered": "there is one more aspect",
    "tests/python/test_dropin.py::test_child_processes_get_usmem_too": (
        "under the switch, the folder of headers is one that has dpctl's too"
    ),
}
# The same, for its tests of the C interface.
CORRECTED_NATIVE: dict[str, str] = {
    "Errors.EachThreadHasItsOwnMessage": "usmem_abi_version() grows as functions are added",
}


def is_named(entry, nodeid):
    return nodeid.startswith(entry) if "[" in entry else nodeid.partition("[")[0] == entry


def pytest_collection_modifyitems(items):
    for item in items:
        for entry, reason in CORRECTED.items():
            if is_named(entry, item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
