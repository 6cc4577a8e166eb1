"""That the benchmarks run, check their results and judge rightly. No time is asserted."""

import json
import math
import os
from xml.etree import ElementTree

import pytest

import usmem
from usmem.bench import GIB, MIB, OURS, Bench, Row, Skip, data, extra_memory, runner
from usmem.bench.cases import ITEMSIZES, random_cases, ten_cases
from usmem.bench.layouts import gpu_arena
from usmem.cli import main

SMALL = ("--quick", "--scale", "0.004")


# The groups of a family share a process, since importing the peers takes longer than they do.
@pytest.mark.parametrize("family", sorted({name.split("-")[0] for name in runner.group_names()}))
def test_each_group_runs(run, family):
    # Without a GPU, the test device stands in for one.
    stand_in = family == "gpu" and not usmem.has_gpu_devices()
    options = ("--device", "test:accelerator:0") if stand_in else ()
    env = {**os.environ, "USMEM_BACKENDS": "builtin,test"} if stand_in else None
    result = run("python", "-m", "usmem", "bench", family, *SMALL, *options, "--json", env=env)
    groups = json.loads(result.stdout)["groups"]
    if all(row["status"] == "skipped" for group in groups for row in group["rows"]):
        pytest.skip(groups[0]["rows"][0]["note"])
    assert all(any(row["comparisons"] for row in group["rows"]) for group in groups)


def test_the_table_the_file_and_the_chart_agree(root, run, tmp_path, capsys):
    path, chart = tmp_path / "report.json", tmp_path / "chart.svg"
    assert main(["bench", "cpu-layout", *SMALL, "--json", str(path)]) == 0
    table, report = capsys.readouterr().out, json.loads(path.read_text())
    markdown = run("python", root / "tools/performance.py", path, "--chart", chart).stdout
    drawn = [text.text for text in ElementTree.parse(chart).iterfind(".//{*}text")]
    assert report["processor"] in table
    assert report["versions"]["numpy"] in markdown
    for case in ten_cases(MIB):
        assert case.name in table
        assert f"| {case.name} |" in markdown
        assert case.name in drawn


def test_a_report_replaces_its_own_table_on_a_page_and_marks_only_misses(run, root, tmp_path):
    path, page = tmp_path / "report.json", tmp_path / "page.md"
    assert main(["bench", "cpu-pool", *SMALL, "--json", str(path)]) == 0
    report = json.loads(path.read_text())
    first, second = (row["comparisons"][0] for row in report["groups"][0]["rows"][:2])
    first.update(target=7, verdict="missed")
    second.update(target=9, verdict="met")
    path.write_text(json.dumps(report))
    other = "`usmem bench gpu-pool`\n\n| kept |\n"
    page.write_text(f"`usmem bench cpu-pool`\n\n| old |\n| old |\n\nWords.\n\n{other}")
    run("python", root / "tools/performance.py", path, "--page", page)
    text = page.read_text()
    assert "| old |" not in text
    assert "| **≤ 7, missed** |" in text
    assert "| ≤ 9 |" in text
    assert text.endswith(f"|\n\nWords.\n\n{other}")


@pytest.mark.parametrize("group", ["cpu-layout", "cpu-copy", "cpu-scaling", "gpu-transfer"])
def test_a_copy_that_leaves_out_its_end_fails_the_row(monkeypatch, group):
    real_copy = usmem.copy
    bench = Bench(quick=True, scale=0.002, device="builtin")
    gpu_arena(bench)  # so that the source is in place before the fault begins
    monkeypatch.setattr(usmem, "copy", lambda dst, src: real_copy(dst[:-1], src[:-1]))
    first = runner.run_group(bench, group)["rows"][0]
    assert first["note"].startswith("WrongResult")
    assert first["figures"] == {}


def test_a_conversion_that_leaves_out_its_end_fails_every_row(monkeypatch):
    real_copy = usmem.copy
    monkeypatch.setattr(
        usmem, "copy", lambda dst, src, **how: real_copy(dst[..., :-1], src[..., :-1], **how)
    )
    rows = runner.run_group(Bench(quick=True, scale=0.002), "cpu-convert")["rows"]
    assert len(rows) > 3
    assert all(row["note"].startswith("WrongResult") for row in rows)


def test_a_rehearsed_call_is_timed_after_itself(monkeypatch):
    made, clock = [], [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])

    def call(name, seconds):
        clock[0] += seconds if made[-1:] == [name] else seconds + 2**-10
        made.append(name)

    calls = {"short": lambda: call("short", 2**-8), "long": lambda: call("long", 1)}
    assert Bench().time_calls(calls, rehearses=True) == {"short": 2**-8, "long": 1 + 2**-10}
    assert made[:6] == ["short", "short", "long"] * 2


def test_a_failing_row_does_not_end_the_run():
    bench = Bench()
    for error in (RuntimeError("broken"), Skip("absent"), None):
        with bench.row("row") as row:
            row.times({OURS: 1.0})
            if error:
                raise error
    assert [(row.status, row.note) for row in bench.rows] == [
        ("failed", "RuntimeError: broken"),
        ("skipped", "absent"),
        ("measured", ""),
    ]


@pytest.mark.parametrize("nbytes", [None, 1000])
def test_ratios_are_to_the_best_peer(nbytes):
    row = Row("group", "row")
    row.times({OURS: 2.0, "slow": 16.0, "fast": 8.0}, nbytes)
    row.faster_than(["slow", "fast", "absent"], at_least=4)
    row.faster_than("fast", at_least=4.1)
    row.costs("slow", at_most=0.1)
    row.faster_than("absent", at_least=1)
    assert [(c.against, c.ratio, c.verdict) for c in row.comparisons] == [
        ("fast", 4, "met"),
        ("fast", 4, "missed"),
        ("slow", 0.125, "missed"),
        ("absent", None, "no peer"),
    ]


def test_a_peer_that_does_not_load_is_named(tmp_path, monkeypatch):
    (tmp_path / "broken_peer.py").write_text("import its_missing_part")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(data, "broken_modules", {})
    assert data.optional_module("broken_peer") is data.optional_module("absent_peer") is None
    assert data.broken_modules == {"broken_peer": "No module named 'its_missing_part'"}


def test_extra_memory_sees_a_copy():
    assert extra_memory(lambda: b"x" * (256 * MIB)) > 128 * MIB


def test_the_ten_cases_at_full_size():
    assert [case.shape for case in ten_cases(GIB)] == [
        (16384, 16384),
        (16383, 16385),
        (16384, 32768),
        (32768, 32768),
        (8192, 16384),
        (256, 128, 128, 128),
        (128, 1080, 1920, 3),
        (32, 4096, 32, 128),
        (48,) * 5,
        (642,) * 3,
    ]


def test_random_cases_cover_every_rank_and_size():
    cases = random_cases(100, 64 * MIB)
    assert cases == random_cases(100, 64 * MIB)
    assert len({(len(case.shape), case.dtype) for case in cases}) == 5 * len(ITEMSIZES)
    assert all(math.isclose(case.nbytes, 64 * MIB, rel_tol=0.1) for case in cases)
    assert all(list(case.axes) != sorted(case.axes) for case in cases)
