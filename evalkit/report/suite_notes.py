"""What every format says about a suite as a whole, apart from its metrics and warnings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from evalkit.metric_kinds import format_metric, is_quality
from evalkit.model import Comparison, SuiteReport
from evalkit.report.label_notes import model_labels_note, unlabelled_notes
from evalkit.report.outline import count_passes, describe_causes, passes_sometimes
from evalkit.text import clip, count_of

_GATE_NAMES = {"limits": "limits and cassettes only"}
_MAX_FIELDS_NAMED = 6
_PATH_WIDTH = 60
_LEAST_FALL_SHOWN = 0.0001


class SuiteNote(NamedTuple):
    """One note. Its two parts are kept apart, since Markdown must escape the second."""

    text: str  # evalkit's own words
    details: str = ""  # may quote names from a case or an engine

    def __str__(self) -> str:
        if self.text and self.details:
            return f"{self.text}: {self.details}"
        return self.text or self.details


def suite_facts(suite_report: SuiteReport) -> list[str]:
    """Return the facts that are shown beside a suite's name."""
    facts = [count_of(len(suite_report.cases), "case")]
    if suite_report.suite.repeat > 1:
        facts.append(f"{suite_report.suite.repeat} recordings of each")
    if suite_report.compared:
        facts.append(f"gate: {_GATE_NAMES.get(suite_report.gate, suite_report.gate)}")
    else:
        facts.append("no baseline")
    if suite_report.recorded:
        oldest, newest = suite_report.recorded
        if oldest == newest:
            facts.append(f"recorded {oldest}")
        else:
            facts.append(f"recorded {oldest} to {newest}")
    return facts


def suite_notes(suite_report: SuiteReport) -> list[SuiteNote]:
    """Return what a reader should know about the suite as a whole."""
    suite, cases = suite_report.suite, suite_report.cases
    notes = []
    causes = Counter(describe_causes(case.causes) for case in cases if case.causes)
    if causes:
        notes.append(SuiteNote("Differences", _commonest_first(causes)))
    if suite_report.changed_fields and len(cases) > 1:
        notes.append(_changed_fields_note(suite_report.changed_fields))

    statuses = Counter[str](case.status for case in cases if case.status)
    if statuses:
        notes.append(SuiteNote("Graded", _commonest_first(statuses)))
        if suite_report.gate == "limits" and suite.wiki_flags is None:
            notes.append(SuiteNote("Asserts and scores are not gated here: `evalkit check` gates them."))

    unsteady = list(filter(passes_sometimes, cases))
    if unsteady:
        notes.append(_unsteady_note(unsteady))
    if suite_report.smallest_falls:
        notes.append(_smallest_falls_note(suite_report.smallest_falls))
    if _may_be_noise(suite_report):
        notes.append(_noise_note(suite.repeat))

    on_labels = *unlabelled_notes(suite_report), model_labels_note(case.case for case in cases)
    notes += map(SuiteNote, filter(None, on_labels))
    if suite.allow:
        notes.append(SuiteNote("Live and unrecorded, by `allow`", ", ".join(suite.allow) + "."))
    for remark in suite_report.remarks:
        notes.append(SuiteNote("", remark))
    return notes


def _commonest_first(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.most_common()) + "."


def _unsteady_note(cases: Sequence[Comparison]) -> SuiteNote:
    named = [
        f"{case.id} ({count_passes(case)} of {len(case.repeats)})" for case in sorted(cases, key=count_passes)
    ]
    return SuiteNote(f"Passing only sometimes, {count_of(len(cases), 'case')}", ", ".join(named) + ".")


def _smallest_falls_note(falls: Mapping[str, float]) -> SuiteNote:
    # A fall that rounds to 0 is shown as the least that can be.
    named = [f"{name} {format_metric(max(fall, _LEAST_FALL_SHOWN))}" for name, fall in falls.items()]
    return SuiteNote("The smallest fall of a mean that could have been significant", ", ".join(named) + ".")


def _may_be_noise(suite_report: SuiteReport) -> bool:
    """Say whether a gate failed on nothing but new recordings, whose quality is not significantly other."""
    if suite_report.ok or suite_report.gate == "significant":
        return False
    for case in suite_report.cases:
        if case.is_unusable or case.broken_limits or case.status == "needs-judge":
            return False
        if case.verdict != "same" and case.causes != ("cassette",):
            return False
    findings = [shift.finding for name, shift in suite_report.shifts.items() if is_quality(name)]
    return bool(findings) and "significant" not in findings


def _noise_note(repeat: int) -> SuiteNote:
    settings = '`gate = "significant"`' if repeat > 1 else '`repeat = 5` and `gate = "significant"`'
    return SuiteNote(
        "Every difference comes with a new recording, and quality did not change significantly. "
        f"If an engine answers differently each time, set {settings}."
    )


def _changed_fields_note(changed_fields: Mapping[str, int]) -> SuiteNote:
    named = []
    for path, number in islice(changed_fields.items(), _MAX_FIELDS_NAMED):
        named.append(f"{clip(path, _PATH_WIDTH)} in {count_of(number, 'case')}")
    ending = ", …" if len(changed_fields) > _MAX_FIELDS_NAMED else "."
    return SuiteNote("Changed fields", ", ".join(named) + ending)
