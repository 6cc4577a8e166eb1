"""The release's tests that expect a refusal or a wrong result that has since been corrected.

A pytest plug-in for their run. Each listed test must fail: one that passes is an error.
"""

import pytest

# A test's id, or the start of the ids of some of its cases, and why it no longer holds.
CORRECTED: dict[str, str] = {
    "tests/python/test_asarray.py::test_dtype_casts_host_data_and_nothing_else": (
        "asarray(dtype=) casts every source"
    ),
}


def is_named(entry, nodeid):
    return nodeid.startswith(entry) if "[" in entry else nodeid.partition("[")[0] == entry


def pytest_collection_modifyitems(items):
    for item in items:
        for entry, reason in CORRECTED.items():
            if is_named(entry, item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
