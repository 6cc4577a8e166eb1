"""The layout benchmarks' cases, their compiled peers and their chart. No time is asserted."""

import json
import math
from xml.etree import ElementTree

import pytest

import usmem
from usmem.bench import GIB, MIB, OURS, Bench, Row, arena, runner
from usmem.bench.cases import odd_cases, ten_cases
from usmem.bench.published import published_cases


def test_odd_cases_are_seeded_and_odd():
    cases = odd_cases(GIB)
    assert cases == odd_cases(GIB) != odd_cases(GIB, seed=2)
    assert len({case.name for case in cases}) == len(cases)
    for case in cases:
        assert 0.85 * GIB < case.source_bytes <= GIB
        assert all(extent % 2 for extent in case.shape if extent > 30)


def test_the_published_cases_keep_their_permutations_at_any_scale():
    full, small = published_cases(), published_cases(0.01)
    assert len({(case.shape, case.axes) for case in full}) == 57
    assert all(math.isclose(case.nbytes, 210 * MIB, rel_tol=0.15) for case in full)
    assert [case.axes for case in small] == [case.axes for case in full]
    assert all(MIB // 2 < case.nbytes < 3 * MIB for case in small)


def test_a_wrong_published_case_fails_the_mean(monkeypatch):
    real_copy = usmem.copy

    def copy(dst, src):
        return real_copy(dst[:-1], src[:-1]) if dst.ndim == 6 else real_copy(dst, src)

    monkeypatch.setattr(usmem, "copy", copy)
    rows = runner.run_group(Bench(quick=True, scale=0.0002), "cpu-published")["rows"]
    assert [row["status"] for row in rows] == ["failed"] * 16 + ["measured"]


def test_a_compiler_is_a_peer_and_its_result_is_checked(monkeypatch):
    pytest.importorskip("jax")
    # torch.compile takes many seconds on a processor.
    monkeypatch.setattr(arena, "PyTorch", type("Absent", (), {}))
    bench, cases = Bench(), ten_cases(MIB // 4)
    place = arena.Arena.holding(bench, bench.cpu_queue(), cases)
    for case in (cases[4], cases[-1]):
        row = Row("group", case.name)
        place.measure(row, case, with_compilers=True)
        assert row.figures["jax.jit"] > 0
        assert not place.agrees(case, case.whole(place.source))


def test_the_chart_names_the_best_peer_of_each_case(root, run, tmp_path):
    bench = Bench()
    for name, best in (("first", "jax.jit"), ("second", "CuPy")):
        with bench.row(name) as row:
            rates = {OURS: 9e9, "plain copy": 1e10, "CuPy": 1e9, "jax.jit": 1e9, best: 5e9}
            row.record(rates, "B/s")
            row.faster_than("plain copy")
            row.faster_than(["CuPy", "jax.jit"])
    group = {"name": "cpu-layout", "title": "", "rows": bench.rows}
    path, chart = tmp_path / "report.json", tmp_path / "chart.svg"
    path.write_text(json.dumps(runner.make_report(bench, [group]), default=vars))
    run("python", root / "tools/performance.py", path, "--chart", chart)
    drawn = [text.text for text in ElementTree.parse(chart).iterfind(".//{*}text")]
    assert [text for text in drawn if text.endswith("GB/s")] == [
        *("9 GB/s", "jax.jit 5 GB/s"),
        *("9 GB/s", "CuPy 5 GB/s"),
    ]
