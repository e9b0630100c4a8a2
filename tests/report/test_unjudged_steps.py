"""Each command on the way to a first baseline says when `judge` must come first."""

from pathlib import Path

from support.graded import compared, suite_of

from evalkit.model import Case, Report, Run
from evalkit.recording.results import Recorded, Recordings
from evalkit.report import terminal
from evalkit.report.commands import record
from evalkit.report.next_steps import next_steps
from evalkit.report.style import Style

SUITE = suite_of(Case("polite", "q", asserts=("not-judge:It is rude.",)))


def test_record_names_judge_before_accept():
    recorded = Recorded("s", Path("polite.json"), "written", Run("polite", "Hello"))
    text = record.render(Recordings((SUITE,), (recorded,), {"s": "accept"}), Style())
    assert text.endswith("Next: evalkit judge s, and then evalkit accept s")


def test_accept_warns_of_asserts_that_wait():
    text = terminal.render_accepted(compared(SUITE, {}, {"polite": "Hello"}), Style())
    assert text.endswith(
        "Not judged, so `check` still fails: polite. Run `evalkit judge s`, and accept again."
    )


def test_compare_with_a_revision_names_judge():
    (suite_report,) = compared(SUITE, {"polite": "Hi"}, {"polite": "Hello"}).suites
    steps = next_steps(Report((suite_report._replace(revision="HEAD"),)))
    assert "evalkit judge s" in [command for command, _purpose in steps]
