"""`record` pays for no more cases once its first ones have all failed for one reason."""

from pathlib import Path

import pytest
from support.server import Server

from evalkit.model import Diff, FieldChange, Finding, Run
from evalkit.recording.early_stop import EarlyStop
from evalkit.recording.results import Mismatch, Recorded

GOOD = Recorded("s", Path(), "written", Run("one"))


def raised(site, message="no good"):
    return GOOD._replace(state="failed", live=Run("one", error=message, error_site=site))


def outage(engine):
    return GOOD._replace(state="outage", outages=((engine, "now it only fails"),))


def differs(*patterns):
    fields = tuple(FieldChange(None, pattern, 1, 2, pattern) for pattern in patterns)
    return GOOD._replace(mismatch=Mismatch("fields", Run("one"), Diff(fields=fields)))


def stale(engine):
    findings = (Finding("not_recorded", engine, "GET /"), Finding("unplayed", "last", "GET /"))
    return GOOD._replace(mismatch=Mismatch("stale", Run("one", findings=findings)))


@pytest.mark.parametrize(
    ("first_cases", "stops"),
    [
        ([raised("a", "no tea"), raised("a", "no milk"), raised("a", "no jam")], True),
        ([raised("a"), raised("a"), raised("b")], False),
        ([outage("a")] * 3, True),
        ([outage("a"), outage("b"), outage("a")], False),
        ([differs("a"), differs("a", "b"), differs("c", "a")], True),
        ([differs("a"), differs("a"), differs("b")], False),
        ([stale("a")] * 3, True),
        ([stale("a"), stale("a"), stale("b")], False),
        ([raised("a"), GOOD, raised("a")], False),
        ([GOOD, raised("a"), raised("a"), raised("a")], False),
    ],
)
def test_only_a_reason_that_the_first_cases_share_stops_the_rest(first_cases, stops):
    early_stop = EarlyStop()
    for recorded in first_cases:
        assert early_stop.run(lambda recorded=recorded: recorded) is recorded
    assert (early_stop.run(lambda: GOOD) is None) == stops


def test_record_stops_keeps_what_it_has_and_goes_on_as_it_says(project, monkeypatch):
    code = """
        import os, urllib.request
        def run(query):
            urllib.request.urlopen(os.environ["URL"] + "/" + query).read()
            return [os.urandom(4).hex()]
    """
    project.pipeline(code, [{"input": name} for name in "abcde"])
    with Server({"*": lambda _: "paid"}) as server:
        monkeypatch.setenv("URL", server.url)
        report = project.evalkit("record", "-j", "4", status=2).stdout
        assert "the rest were skipped: 2 cases" in report
        assert "run: evalkit record s --missing" in report
        assert len(server.requests) == len(list(project.root.glob("cassettes/s/*.yaml"))) == 3
        project.evalkit("record", "--missing", "--keep-going", "-j", "1", status=2)
        assert sorted(request.path for request in server.requests) == ["/a", "/b", "/c", "/d", "/e"]
