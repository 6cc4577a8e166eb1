"""A profile's page in a real browser, its trace, and the command `usmem profile`."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from html.parser import HTMLParser

import numpy as np
import pytest

import usmem

MIB = 1 << 20
MARKUP = "<b id=added>&amp;\"'\\ é<script>document.title='changed'<!--"
WORK = """
def work():
    kept = usmem.empty(MIB, "uint8", queue="builtin", usm_type="host")
    large = usmem.empty(3 * MIB, "uint8", queue="builtin")
    usmem.copy(large[:MIB], kept)
    return kept, [eval(code) for code in others]
"""
# Runs after the page's own script, and keeps what a reader sees after each click.
READER = """<script>
const seen = {};
const note = (name) => (seen[name] = [...document.querySelectorAll("#at-peak tbody tr")].length);
note("first");
document.querySelector("#at-peak button").click();
note("all");
const chart = document.getElementById("chart");
chart.dispatchEvent(new PointerEvent("pointermove", { clientX: 5000 }));
seen.readout = document.getElementById("readout").textContent;
seen.curves = [...chart.querySelectorAll("path:not(.area)")].map((path) => path.getBBox().height);
const place = document.getElementById("place");
for (const name of ["builtin:cpu:0 host", "All memory"]) {
  place.value = name;
  place.dispatchEvent(new Event("change"));
  note(name);
}
document.body.append(Object.assign(document.createElement("pre"),
  { id: "seen", textContent: JSON.stringify(seen) }));
</script>"""


class Page(HTMLParser):
    """The text within each element that has an id."""

    def __init__(self, source):
        super().__init__()
        self.open, self.texts = [], {}
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        if tag != "meta":
            name = dict(attributes).get("id", tag)
            self.open.append(name)
            self.texts.setdefault(name, "")

    def handle_endtag(self, tag):
        self.open.pop()

    def handle_data(self, text):
        for name in set(self.open):
            self.texts[name] += text + "|"


@pytest.fixture(scope="module")
def chromium():
    browser = shutil.which("chromium")
    if browser is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")

    def render(path):
        # The page is our own, and containers lack what the sandbox needs.
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"]
        options += ["--disable-background-networking", "--disable-component-update"]
        options += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        options += ["--no-first-run", f"--user-data-dir={path.parent}/browser"]
        options += ["--enable-logging=stderr", "--window-size=1200,900", "--dump-dom"]
        done = subprocess.run(
            [browser, *options, path.as_uri()], capture_output=True, encoding="utf-8", timeout=120
        )
        assert done.returncode == 0, done.stderr
        assert "CONSOLE" not in done.stderr
        return Page(done.stdout).texts

    return render


def command(*words, cwd, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "usmem", "profile", *words],
        cwd=cwd,
        env={
            **os.environ,
            "USMEM_BACKENDS": "builtin",
            "USMEM_DEVICE": "builtin",
            "PYTHONPATH": os.path.dirname(os.path.dirname(usmem.__file__)),
        },
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    return done


def test_the_page_draws_the_profile_and_names_stay_text(chromium, tmp_path):
    small = "usmem.empty(1024, 'uint8', queue='builtin')"
    others = [compile("\n" * line + small, "other.py", "eval") for line in range(12)]
    names = {"usmem": usmem, "MIB": MIB, "others": others}
    exec(compile(WORK, f"</script>/x/{MARKUP}\x1b\udcff.py", "exec"), names)
    names["work"].__code__ = names["work"].__code__.replace(co_name="</script><b id=added>")
    with usmem.profile(max_events=10) as profile:
        kept = names["work"]()
    path = tmp_path / "page.html"
    profile.save(path)
    source = path.read_text(encoding="utf-8")
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:", source)
    path.write_text(source.replace("</body>", READER + "</body>"), encoding="utf-8")

    page = chromium(path)
    assert "added" not in page
    assert page["title"].startswith("usmem profile|")
    site = f"x/{MARKUP}\\x1b\\udcff.py:%d| in </script><b id=added>|"
    assert "3 MiB|1|builtin:cpu:0 device|" + site % 4 in page["at-peak"]
    assert page["never-freed"].count("1 MiB|1|builtin:cpu:0 host|" + site % 3) == 1
    assert site % 4 not in page["never-freed"]
    route = r"1 MiB\|1\|[\d.]+ .B/s\|copy builtin:cpu:0 host → builtin:cpu:0 device"
    assert re.search(route, page["transfers"])
    assert f"Never freed|1.01 MiB|{1 + len(kept[1])} allocations" in page["figures"]
    assert "Only the first 10 events" in page["notes"]
    assert "peak " in page["chart"]

    seen = json.loads(page["seen"].rstrip("|"))
    hosts = {place["name"]: place for place in profile.report["places"]}["builtin:cpu:0 host"]
    assert (seen["first"], seen["all"]) == (10, len(profile.report["memory"]["at_peak"]))
    assert seen["builtin:cpu:0 host"] == len(hosts["memory"]["at_peak"]) < 3
    assert re.fullmatch(r".* in use, .* reserved", seen["readout"])
    assert len(seen["curves"]) == 2
    assert min(seen["curves"]) > 0
    assert "\x1b" not in profile.summary()


def test_the_command_runs_a_script_as_python_would(chromium, tmp_path):
    (tmp_path / "beside.py").write_text("")
    (tmp_path / "script.py").write_text("import sys, beside; print(__name__, sys.argv)")
    words = ["script.py", "-o", "theirs", "--", "--help"]
    done = command("-o", "empty.html", *words, cwd=tmp_path)
    assert done.stdout == f"__main__ {words}\n"
    assert "0 allocations" in done.stderr
    page = chromium(tmp_path / "empty.html")
    assert page["at-peak"] == "Nothing was allocated.|"
    assert "NaN" not in page["chart"] + page["figures"]


@pytest.mark.parametrize(
    ("ending", "status", "words"),
    [("pass", 0, ""), ("sys.exit(7)", 7, ""), ("1 / 0", 1, "ZeroDivisionError")],
)
def test_the_command_reports_however_the_script_ends(tmp_path, ending, status, words):
    script = f"""\
        import os, sys, threading, time, usmem
        kept = [usmem.zeros(2048, "uint8")]
        def late():
            time.sleep(0.05)
            kept.append(usmem.empty(100, "uint8"))
        threading.Thread(target=late).start()
        os.chdir("/")
        {ending}
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    done = command("-o", "a.json", "--output=a.html", "script.py", cwd=tmp_path, status=status)
    assert words in done.stderr
    assert "profile.py" not in done.stderr
    never_freed = done.stderr.partition("Never freed")[2]
    assert re.search(r"2\.0 KiB +1  builtin:cpu:0 device  .*script.py:2 in <module>", never_freed)
    assert re.search(r"100 B +1  builtin:cpu:0 device  .*script.py:5 in late", never_freed)
    assert json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    assert (tmp_path / "a.html").read_text(encoding="utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ([], "name a script"),
        (["absent.py"], "cannot read the script absent.py"),
        (["-o", "script.py", "script.py"], "ends in .html or .json"),
        (["-o", "absent/a.html", "script.py"], "there is no folder absent"),
        (["--max-events", "-1", "script.py"], "0 or more"),
    ],
)
def test_the_command_refuses_mistakes_before_the_script_runs(tmp_path, words, error):
    (tmp_path / "script.py").write_text("print('ran')")
    done = command(*words, cwd=tmp_path, status=2)
    assert error in done.stderr
    assert done.stdout == ""
    assert (tmp_path / "script.py").read_text() == "print('ran')"


def test_the_trace_has_named_tracks_whose_slices_never_overlap(queue, tmp_path):
    x, y = (usmem.zeros(MIB, "uint8", queue=queue) for _ in range(2))
    with usmem.profile() as profile:
        for _ in range(20):
            usmem.copy_async(y, x)
        assert not np.any(usmem.asnumpy(y.copy()))
    profile.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    named = {event["tid"] for event in events if event["name"] == "thread_name"}
    assert {event["tid"] for event in events if event["ph"] in "Xi"} == named
    slices = sorted((e["tid"], e["ts"], e["dur"]) for e in events if e["ph"] == "X")
    assert len(slices) == 22
    for (track, start, length), (next_track, next_start, _) in itertools.pairwise(slices):
        assert length >= 0
        assert track != next_track or start + length <= next_start + 1e-4
    name = f"{queue.device.filter_string} device"
    in_use = [e["args"]["in use"] for e in events if e["ph"] == "C" and e["name"] == name]
    assert max(in_use) - in_use[-1] == MIB
