"""The view is stored and diffed like the output. Only what it spells of ignored fields may move."""

import json
import random

import pytest
from support.graded import compared, ranking, suite_of

from evalkit.api.accept import save_results
from evalkit.api.evaluation import Evaluation
from evalkit.compare import baseline
from evalkit.model import Case, Report, Result, Run
from evalkit.report import html, json_report, junit, markdown, terminal
from evalkit.report.style import Style

IGNORE = ("took", "id", "trace", "results.*.at")
OLD = {"took": 0.1234, "id": "9f86d081884c7d65", "trace": ["a b"], **ranking("ab", at="2027-01-02T08:00:00Z")}
NEW = {"took": 2.5, "id": "00e1c2aa7700bb31", "trace": ["c", 1], **ranking("ab", at="2027-03-04T11:22:33Z")}


@pytest.fixture
def suite(tmp_path):
    return suite_of(Case("q"), root=tmp_path, view="app:view", ignore=IGNORE)


def assess(suite, output, view):
    run = Run("q", output, view=view, latency_ms=0)
    return Report((Evaluation(suite, suite.cases, baseline.load(suite)).assess([run]),))


def after_accepting(suite, old, new):
    """Accept one output with its view, and return the comparison of another."""
    save_results(assess(suite, *old))
    return assess(suite, *new).cases[0]


@pytest.mark.parametrize(
    "view",
    [
        lambda o: f"2 results in {o['took']} s",
        lambda o: f"2 results in {o['took']:.2f}s, or {int(o['took'] * 1000)}ms, or {round(o['took'], 2)}",
        lambda o: f"耗时{o['took'] * 1000:,.0f}毫秒，请求{o['id'][:8]}",
        lambda o: "\n".join(f"{r['url']} ({r['at'][:10]} at {r['at'][11:16]})" for r in o["results"]),
        lambda o: [f"{r['url']} {r['at']}" for r in o["results"]],
        lambda o: o["results"],
        lambda o: {"seconds": o["took"], "log": o["trace"], "took": "gone"},
        lambda o: f"{o['trace']}",
        json.dumps,
        lambda o: o,
    ],
)
def test_a_view_may_spell_out_ignored_fields(suite, view):
    assert after_accepting(suite, (OLD, view(OLD)), (NEW, view(NEW))).verdict == "same"
    stored = suite.baseline.read_bytes()
    save_results(assess(suite, NEW, view(NEW)))
    assert suite.baseline.read_bytes() == stored


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a, b in 0.12 s", "b, a in 2.50 s"),
        ("a, b in 0.12 s", "a, b in 2.500 s"),  # written in another way
        ("a, b in 0.12 s", "a, b in 2500 s"),
        ("a, b in 0.12 s", "a, b in 2.50 s."),
        ("a, b in 0.12 s", "a, b in 00e1c2aa s"),  # another field
        ("2 results", "3 results"),
        ({"n": 1}, {"n": True}),
        (None, []),
    ],
)
def test_ignored_fields_excuse_nothing_else(suite, before, after):
    assert after_accepting(suite, (OLD, before), (NEW, after)).verdict == "changed"


def test_no_edit_of_a_word_hides_behind_ignored_fields(suite):
    rng = random.Random(0)

    def draw():
        output = {**OLD, "took": rng.uniform(0, 30), "id": f"{rng.getrandbits(64):016x}"}
        return output, ["tea", "41.25", f"{output['took']:.3f}", output["id"], "and", output["id"][:8]]

    for _ in range(100):
        (old, old_words), (new, words) = draw(), draw()
        before = {"q": Run("q", old, view=" ".join(old_words))}
        assert compared(suite, before, {"q": Run("q", new, view=" ".join(words))}).ok
        at = rng.randrange(len(words))
        words[at : at + 1] = rng.choice([[], [words[at]] * 2, [words[at] + "x"]])
        assert not compared(suite, before, {"q": Run("q", new, view=" ".join(words))}).ok


def test_only_the_ignored_fields_that_the_view_spells_are_stored(suite):
    output = {**OLD, "trace": ["https://a.test/?signature=1"], "took": 135}
    save_results(assess(suite, output, f"https://a.test/ has 3, says {OLD['id']}"))
    assert baseline.load(suite)["q"].ignored == {"id": OLD["id"]}


def test_a_new_ignore_applies_to_the_stored_view_too(suite):
    old, new = ({"took": o["took"], "text": f"in {o['took']} s"} for o in (OLD, NEW))
    save_results(assess(suite._replace(ignore=()), OLD, old))
    assert assess(suite, NEW, new).ok


def test_a_view_that_is_new_must_be_accepted(suite):
    save_results(assess(suite._replace(view=None), OLD, None))
    assert assess(suite, OLD, ranking("ba")).cases[0].reasons == ("the view is not in the baseline",)


def test_ignored_fields_in_a_view_still_count_against_its_limit(suite):
    suite = suite._replace(cases=(Case("q", limit={"max_bytes": 20}),))
    long = {**OLD, "id": "x" * 30}
    assert after_accepting(suite, (OLD, OLD["id"]), (long, long["id"])).verdict == "regressed"


@pytest.mark.parametrize(
    ("ignored", "size", "verdict"),
    [({}, 299, "changed"), ({}, 300, "same"), ({"took": 1}, 240, "changed"), ({"took": 1}, 280, "same")],
)
def test_an_entry_of_format_1_is_held_to_the_size_of_its_view(suite, ignored, size, verdict):
    stored = {"q": Result("q", {"n": 3}, True, {"bytes": 302})}
    run = Run("q", {**ignored, "n": 3}, view="x" * size)
    for _ in range(2):  # the second time as `merge` does
        (case,) = Evaluation(suite, suite.cases, stored).assess([run]).cases
        assert case.verdict == verdict
        run = case.run


def test_every_report_shows_the_view_s_changes(suite):
    save_results(assess(suite, OLD, [{"id": "first", "title": "Tofu"}, {"id": "second"}]))
    report = assess(suite, OLD, [{"id": "first", "title": "Miso"}])
    assert report.cases[0].reasons == ("in the view, 1 left, 1 field changed",)
    for text in terminal.render(report, Style()), markdown.render(report), junit.render(report):
        assert "-  2 → ·   second" in text
        assert '~ first  title: "Tofu" → "Miso"' in text
    assert "second" in html.render(report)
    (case,) = json.loads(json_report.render(report))["cases"]
    assert (case["view_diff"]["left"], case["view"]) == (["second"], [{"id": "first", "title": "Miso"}])


def test_an_edit_of_the_view_is_seen_by_check_compare_and_diff(project, git):
    code = """
        import os
        def run(q): return {"results": ["tofu", "miso"], "nonce": os.getpid()}
        def view(o): return f"request {o['nonce']}: " + " ".join(o["results"])
    """
    project.pipeline(code, settings='view = "app:view"\nignore = ["nonce"]')
    project.evalkit("record")
    project.evalkit("accept")
    git.commit()
    project.evalkit("check")

    project.edit("app.py", 'o["results"]', 'o["results"][::-1]')
    assert "the view changed" in project.evalkit("check", status=2).stdout
    assert "~ view: " in project.evalkit("compare", "HEAD", status=2).stdout
    project.evalkit("accept")
    assert "~ view: " in project.evalkit("diff").stdout
