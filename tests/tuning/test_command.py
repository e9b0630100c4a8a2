"""`evalkit tune`, as a user runs it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from importlib.util import find_spec

import pytest
from support.project import REPOSITORY, Project
from support.server import Server

import evalkit
from evalkit.errors import EvalkitError
from evalkit.model import Execution
from evalkit.report.style import Style
from evalkit.report.tune import html, json_report, terminal
from evalkit.tuning import search

APP = """
import functools, os, sys, time, urllib.request

RANK = 3  # of the relevant result
MODE = "plain"
UNUSED = 1
print("imported", file=sys.stderr)

@functools.cache
def rank():
    return RANK

def run(query):
    if MODE == "crash" and query == "q3":
        raise ValueError("no such mode")
    if MODE == "slow":
        time.sleep(1)
    depth = 9 if MODE == "deep" else 3
    urls = urllib.request.urlopen(f"URL/?n={depth}").read().decode().split()
    urls.insert(rank() - (MODE != "plain"), "hit")
    return [{"url": url} for url in urls]
"""
HOSTILE = '<img src=x> "\x1b\x7f\u202e 🙂'
ONE_JOB = Execution(jobs=1)


def cases(count=12):
    fields = {"relevant": {"hit": 1}, "limit": {"max_latency_ms": 900}}
    return [
        {"id": f"q{n}", "input": f"q{n}", "tags": ["odd" if n % 2 else "even"], **fields}
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def server():
    with Server({"/": lambda request: "a b c d"}) as running:
        yield running


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, server):
    made = Project(tmp_path_factory.mktemp("tune"))
    made.pipeline(APP.replace("URL", server.url), cases(), f'engines = {{index = "{server.url}"}}\n')
    assert evalkit.record(root=made.root, execution=ONE_JOB).ok
    return made


@pytest.fixture
def tunable(recorded, tmp_path):
    """A copy of the recorded project. `table` gives it a `tune` table."""
    copy = Project(shutil.copytree(recorded.root, tmp_path / "copy"))
    settings = copy.read("evalkit.toml")
    copy.table = lambda lines: copy.write("evalkit.toml", f"{settings}\n[suites.s.tune]\n{lines}\n")
    return copy


def tuned(project, *flags):
    done = project.evalkit("tune", "-j1", "--json", *flags)
    report = json.loads(done.stdout)
    assert report["schema"] == "evalkit-tune/1"
    (suite,) = report["suites"].values()
    return suite, done.stderr.count("imported")


def mean_as_variant(project, found):
    project.write("evalkit.toml", f"{project.read('evalkit.toml')}\n{found['variant']}\n")
    (suite,) = evalkit.replay(root=project.root, variants=["tuned"], execution=ONE_JOB).suites
    return suite.means[found["metric"]]


def test_the_best_point_is_one_that_works_and_its_table_gives_its_score(tunable):
    tunable.table('"app.RANK" = [3, 1]\n"app.MODE" = ["crash", "slow", "deep", "plain"]')
    files = {path: path.read_bytes() for path in tunable.root.rglob("*.*") if path.is_file()}
    found, imports = tuned(tunable, "--metric", "mrr")
    assert {path: path.read_bytes() for path in files} == files

    assert found["best"] == {"app.RANK": 1, "app.MODE": "plain"}
    assert (found["current"], found["best_score"]) == (0.25, 0.5)
    assert 0.25 < found["held_out"] < 0.5  # the fold with q3 chooses a point that crashes there
    assert [trial["status"] for trial in found["trials"]] == ["error", "limit", "stale", "ok"] * 2
    assert (found["trials"][0]["case"], found["trials"][0]["reason"]) == ("q3", "ValueError: no such mode")
    assert "add --live ENGINE" in found["warnings"][1]
    assert (found["no_effect"], found["read_at_import"]) == ([], [])
    assert imports == 3  # today's values, all the points, and the best as a variant
    assert mean_as_variant(tunable, found) == 0.5


@pytest.mark.large
@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("app.RANK", ("def rank():", "def rank(RANK=RANK):")),
        ("app.RANK", ("UNUSED = 1", "UNUSED = 1\nTWICE = RANK * 2\n", "return RANK", "return TWICE // 2")),
        ("app.RANK", ("UNUSED = 1", "UNUSED = 1\n'a'.expandtabs(RANK)")),
        ("config.RANK", ("RANK = 3", "from config import RANK")),
        ("$RANK", ("RANK = 3", "RANK = int(os.environ.get('RANK', 3))")),
    ],
)
def test_a_value_that_is_copied_at_import_scores_as_a_variant_does(tunable, name, edit):
    tunable.write("config.py", "RANK = 3")
    for old, new in zip(edit[::2], edit[1::2], strict=True):
        tunable.edit("app.py", old, new)
    tunable.table(f'"app.UNUSED" = [1, 2, 3]\n"{name}" = [0, 1]')
    found, imports = tuned(tunable, "--metric", "mrr")
    assert [trial["score"] for trial in found["trials"]] == [1, 0.5] * 3
    assert (found["recommended"], found["no_effect"], found["remarks"][1:]) == (True, ["app.UNUSED"], [])
    assert found["read_at_import"] == ([] if "$" in name else [name])
    assert imports == 5  # today's values, each value, the best, and the best without UNUSED
    assert mean_as_variant(tunable, found) == found["best_score"] == 1


@pytest.mark.large
def test_a_reading_that_no_placeholder_notices_is_caught_by_the_confirmation(tunable):
    tunable.edit("app.py", "UNUSED = 1", "WHOLE = type(RANK) is int")
    tunable.edit("app.py", "return RANK", "return RANK if WHOLE else 2 - RANK")
    tunable.table('"app.RANK" = [0, 1, 2]')
    found, _ = tuned(tunable, "--metric", "mrr")
    assert (found["best"], found["best_score"]) == ({"app.RANK": 0}, 1)
    assert "every point was replayed again" in found["remarks"][0]


@pytest.mark.large
def test_a_value_that_breaks_the_import_is_a_crash_and_a_wrong_name_is_an_error(tunable):
    tunable.edit("app.py", "UNUSED = 1", "assert RANK > 0\nif RANK == 2: os._exit(1)")
    tunable.table('"app.RANK" = [0, 1, 2]')
    found, _ = tuned(tunable)
    assert [trial["status"] for trial in found["trials"]] == ["error", "ok", "error"]
    tunable.table('"app.MODES" = [0, 1]')
    assert "app has no attribute 'MODES'. Did you mean 'MODE'?" in tunable.evalkit("tune", status=1).stderr


@pytest.mark.large
def test_a_recorded_function_gives_no_answer_that_was_made_with_another_value(project):
    code = """
    LIMIT = 3
    KEEP = 3
    def rows(query):
        return ["a", "b", "hit"][-LIMIT:]
    def run(query):
        return [{"url": url} for url in rows(query)[-KEEP:]]
    """
    table = (
        '[suites.s.functions]\n"app.rows" = {}\n[suites.s.tune]\n"app.KEEP" = [2, 3]\n"app.LIMIT" = [1, 3]'
    )
    project.pipeline(code, cases(2), table)
    project.evalkit("record")
    found, _ = tuned(project)
    assert [trial["status"] for trial in found["trials"]] == ["stale", "ok"] * 2
    assert (found["best"], found["remarks"]) == ({"app.KEEP": 2, "app.LIMIT": 3}, [])


@pytest.mark.large
def test_live_answers_let_a_point_be_scored(tunable, server):
    tunable.table('"app.MODE" = ["plain", "deep"]')
    tunable.write("goldens/s/cases.yaml", json.dumps([{**case, "limit": {}} for case in cases()]))
    before = len(server.requests)
    found, _ = tuned(tunable, "--live", "index")
    assert (found["best"], found["recommended"]) == ({"app.MODE": "deep"}, True)
    assert found["live_calls"] == {"index": 12} == {"index": len(server.requests) - before}


@pytest.mark.large
def test_tags_weights_repeats_and_variants_count(tunable):
    tunable.edit("app.py", "rank() -", "(rank() if int(query[1:]) % 2 else 3 - rank()) -")
    tunable.edit("app.py", 'MODE = "plain"', 'MODE = "plain"\nimport random')
    tunable.edit(
        "app.py", '    return [{"url"', '    urls.insert(random.randrange(2) * 9, "x")\n    return [{"url"'
    )
    weighted = [{**case, "weight": 1 if "odd" in case["tags"] else 5} for case in cases()]
    tunable.write("goldens/s/cases.yaml", json.dumps(weighted))
    tunable.table('"app.RANK" = [0, 3]\n[suites.s.variants.other]\n"app.UNUSED" = 2')
    tunable.edit("evalkit.toml", "engines =", "repeat = 2\nengines =")
    tunable.evalkit("record")
    found, _ = tuned(tunable, "--tag", "odd", "--variant", "other")
    assert (found["cases"], found["best"]) == (6, {"app.RANK": 0})
    assert found["variant"] == '[suites.s.variants.other]\n"app.UNUSED" = 2\n"app.RANK" = 0'

    tunable.edit("app.py", "RANK = 3", "RANK = 1")
    found, imports = tuned(tunable)
    assert (found["best"], imports) == ({"app.RANK": 3}, 3)
    assert found["best_score"] == pytest.approx(mean_as_variant(tunable, found))


@pytest.mark.large
def test_optuna_searches_a_range_the_same_way_each_time(tunable):
    tunable.edit("app.py", "return RANK", "return round(abs(RANK - 0.7) * 3)")
    tunable.table('"app.RANK" = {min = 0.0, max = 2.0}\n"app.UNUSED" = {min = 1, max = 1000, log = true}')
    found, _ = tuned(tunable, "--trials", "20")
    assert (found["search"], found["best_score"], found["recommended"]) == ("optuna", 1, True)
    assert 10 < len(found["trials"]) <= 20
    assert found["no_effect"] == ["app.UNUSED"]
    assert tuned(tunable, "--trials", "20", "-j2")[0] == found


@pytest.mark.large
def test_a_lower_metric_is_tuned_downwards_and_what_it_costs_is_told(tunable):
    tunable.edit("app.py", "    depth =", "    time.sleep((5 - RANK) / 10)\n    depth =")
    tunable.table('"app.RANK" = [2, 4]')
    (tunable.root / "cassettes/s/q0.yaml").unlink()
    shown = tunable.evalkit("tune", "--metric", "latency_ms").stdout
    assert "lower latency_ms is better" in shown
    assert "tuning changes latency_ms by -100 " in shown
    assert "Recommended: take the best point." in shown
    assert "The best point has a worse ndcg, mrr." in shown
    assert "Left out: 1 case that did not replay with today's values. Case q0: no cassette." in shown


@pytest.mark.large
def test_ctrl_c_reports_the_points_so_far(tunable):
    tunable.edit(
        "app.py",
        "    depth =",
        "    print('rank', RANK, file=sys.stderr)\n    while RANK == 2: pass\n    depth =",
    )
    tunable.table('"app.RANK" = [0, 1, 2]')
    command = [sys.executable, "-m", "evalkit", "tune", "-j1", "--json"]
    with subprocess.Popen(command, cwd=tunable.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tune:
        lines = (line for line in tune.stderr if line == b"rank 1\n")
        for _ in range(12):
            next(lines)
        time.sleep(2)
        tune.send_signal(signal.SIGINT)
        report = json.loads(tune.communicate(timeout=30)[0])
    found = report["suites"]["s"]
    assert (tune.returncode, report["interrupted"], found["recommended"]) == (130, True, False)
    assert (len(found["trials"]), found["best"]) == (2, {"app.RANK": 0})


@pytest.mark.large
@pytest.mark.skipif(not find_spec("distributed"), reason="needs the dask extra")
def test_a_cluster_gives_the_local_findings(tunable, tmp_path):
    tunable.edit("app.py", "UNUSED = 1", "assert RANK > 0")
    tunable.table('"app.RANK" = [0, 1, 2]')
    command = [sys.executable, REPOSITORY / "tests/remote/programs/local_cluster.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, cwd=tmp_path, env={**os.environ, "TMPDIR": str(tmp_path)}, **pipes
    ) as cluster:
        remote, _ = tuned(tunable, "--scheduler", cluster.stdout.readline().split()[0])
    local, _ = tuned(tunable)
    for field in ("trials", "best", "held_out", "p", "recommended"):
        assert remote[field] == local[field]


@pytest.mark.large
@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_the_page_has_a_plot_for_each_parameter_and_values_stay_text(tunable):
    playwright = pytest.importorskip("playwright.sync_api")
    value = json.dumps(HOSTILE, ensure_ascii=False).replace("\x7f", "\\u007f")
    tunable.table(f'"app.RANK" = {{min = 1, max = 3}}\n"app.MODE" = [{value}, "slow"]')
    shown = tunable.evalkit("tune", "--html", "tune.html").stdout
    assert not re.search("[\x1b\x7f\u202e]", shown)
    trouble = []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.goto((tunable.root / "tune.html").as_uri())
        captions = [f"ndcg against {name}" for name in ("RANK", "MODE", "latency_ms")]
        assert page.locator("figcaption").all_inner_texts() == captions
        plot = page.locator("figure").first
        assert [plot.locator(f"circle.{kind}").count() for kind in ("best", "tried", "out")] == [1, 2, 3]
        heights = [dot.bounding_box()["y"] for dot in plot.locator("circle.tried, circle.best").all()]
        assert heights[-1] < heights[0] < heights[1]
        pasted = tomllib.loads(page.locator("pre.block").inner_text())
        assert pasted["suites"]["s"]["variants"]["tuned"] == {"app.RANK": 1, "app.MODE": HOSTILE}
        assert (page.locator("img").count(), trouble) == (0, [])


def test_the_reports_of_a_gain(tunable):
    settings = '[tool.evalkit.suites.s]\nvariants = {tuned = {"$A" = 1}}\ntune = {"app.RANK" = [0, 3]}'
    tunable.write("pyproject.toml", tunable.read("evalkit.toml").replace("[suites.s]", settings))
    (tunable.root / "evalkit.toml").unlink()
    report = evalkit.tune(root=tunable.root, execution=ONE_JOB)
    assert terminal.render(report, Style()).splitlines() == [
        "s  12 cases · 2 points, the whole grid · higher ndcg is better",
        "",
        "  ndcg    RANK",
        "  1.0000     0  best",
        "  0.4307     3",
        "",
        "                ndcg",
        "  today       0.4307",
        "  held out    1.0000  each case at the point that the other cases chose",
        "  best point  1.0000  on the cases that chose it, which flatters it",
        "  At the best point, also: mrr 0.2500 → 1.0000",
        "",
        "On held-out cases, tuning changes ndcg by +0.5693 (95% interval +0.5693 to +0.5693, p = 0.020).",
        "Recommended: take the best point.",
        "",
        "[tool.evalkit.suites.s.variants.tuned2]",
        '"app.RANK" = 0',
        "",
        "  evalkit compare s --variant default --variant tuned2  # to see each case that changes",
    ]
    assert json.loads(json_report.render(report))["suites"]["s"]["p"] == report.suites["s"].p
    assert "ndcg against RANK" in html.render(report)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("", {}, "suite s has nothing to tune. Add a table [suites.s.tune]"),
        ("app.RANK = [1]", {}, 'Put quotes around a name with dots: "app.RANK"'),
        ('"RANK" = [1]', {}, "evalkit.toml:6: 'RANK' cannot be overridden"),
        ('"app.RANK" = 1', {}, "must be a list or a table"),
        ('"app.RANK" = []', {}, "a list with at least one item"),
        ('"app.RANK" = [1, 1]', {}, "has 1 twice"),
        ('"$RANK" = [[1]]', {}, "must be text or a number"),
        ('"app.RANK" = {min = 1}', {}, "needs a max"),
        ('"app.RANK" = {min = 1, max = 1}', {}, "needs a `min` below its `max`"),
        ('"app.RANK" = {min = 0, max = 1, log = true}', {}, "must be above 0"),
        ('"app.RANK" = {min = 0, max = 1, step = 2}', {}, "shorter than its `step`"),
        ('"app.RANK" = {min = 0.0, max = 1}', {}, "pip install 'evalkit-replay[tune]'"),
        ('"app.RANK" = {min = 0, max = 100}', {}, "To try them all, pass --trials 101."),
        ('"app.RANK" = [1]', {"metric": "ndgc"}, "Did you mean 'ndcg'?"),
        ('"app.RANK" = [1]', {"metric": "bytes"}, "Add --better lower"),
        ('"app.RANK" = [1]', {"metric": "mrr", "better": "lower"}, "a higher mrr is better"),
        ('"app.RANK" = [1]', {"trials": 0}, "a whole number from 1 up"),
    ],
)
def test_a_mistake_is_named_before_any_case_runs(project, monkeypatch, table, options, message):
    monkeypatch.setattr(search, "find_spec", lambda name: None)
    project.pipeline("", settings=f"\n\n[suites.s.tune]\n{table}\n")
    with pytest.raises(EvalkitError, match=re.escape(message)):
        evalkit.tune(root=project.root, **options)


def test_it_stops_early_with_the_error_if_cases_crash_with_todays_values(tunable):
    tunable.table('"app.RANK" = [1, 2]')
    tunable.edit(
        "app.py", "def run(query):", "def run(query):\n    print('began', flush=True)\n    {}['lost']"
    )
    error = tunable.evalkit("tune", "-j1", status=1).stderr
    assert error.count("began\n") == 8 < len(cases())
    assert "all 8 cases that were tried crash even with today's values" in error
    assert error.endswith("KeyError: 'lost'\nRun: evalkit replay s\n")
