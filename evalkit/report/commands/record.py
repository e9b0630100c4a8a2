"""What `record` did, for a terminal: the cases that need attention, why, and the next command."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from evalkit.cassette.inventory import unrecorded
from evalkit.cassette.secrets.names import PLACEHOLDER
from evalkit.model import Comparison, Diff, Suite
from evalkit.recording.proof import Mismatch
from evalkit.recording.workflow import Recorded
from evalkit.report.case_detail import CaseDetail
from evalkit.report.style import Style
from evalkit.text import clip, count_of, escape_controls, shell_word

DETAILED = 10


def render(suites: Sequence[Suite], cases: Sequence[Recorded], style: Style) -> str:
    lines: list[str] = []
    for suite in suites:
        if own := [case for case in cases if case.suite == suite.name]:
            lines += _suite(suite, own, style)
    return "\n".join(lines)


def _suite(suite: Suite, cases: list[Recorded], style: Style) -> Iterator[str]:
    troubled = [case for case in cases if case.doubt or case.state in ("failed", "outage")]
    for number, case in enumerate(troubled):
        label, reason = _trouble(case)
        title = f"{style('✗', 'red')} {style(clip(case.live.case), 'bold')}"
        yield f"{title}  {style(label, 'red')}: {clip(reason, 300)}"
        if number < DETAILED:
            run, diff = (case.doubt.replayed, case.doubt.diff) if case.doubt else (case.live, Diff())
            story = Comparison(suite.name, run.case, "error", True, run=run)
            lines = CaseDetail(style).lines(story, suite)
            moves = (
                ("entered", diff.entered),
                ("left", diff.left),
                ("moved", [move.key for move in diff.moved]),
            )
            lines += [
                f"{how} at replay: {clip(', '.join(map(str, keys)), 200)}" for how, keys in moves if keys
            ]
            lines += [CaseDetail(style).field(change) for change in diff.fields[:8]]
            yield from (f"    {line}" for line in lines)
    states = Counter("not stored" if case.state in ("failed", "outage") else case.state for case in cases)
    calls = sum(len(case.live.calls) for case in cases)
    tally = ", ".join(f"{number:,} {state}" for state, number in sorted(states.items(), reverse=True))
    yield f"{style(escape_controls(suite.name), 'bold')}  {count_of(len(cases), 'case')}, {count_of(calls, 'call')}: {tally}"
    failing = Counter(engine for case in cases if case.state != "outage" for engine in case.outages)
    for (engine, how), number in sorted(failing.items()):
        yield style(
            f"  ! {escape_controls(engine)} only failed ({how}) in {count_of(number, 'case')}, and replays so.",
            "yellow",
        )
    if suite.allow:
        yield f"  Live and unrecorded, by `allow`: {escape_controls(', '.join(suite.allow))}."
    if not troubled:
        yield style("  Every cassette replays to the live output.", "green")
    yield from (f"  {line}" for line in _next_steps(suite, troubled))


def _trouble(case: Recorded) -> tuple[str, str]:
    if case.state == "outage":
        return "old cassette kept", "; ".join(
            f"{name} answered before, and {how}" for name, how in case.outages
        )
    if not case.doubt:
        return "failed", (case.live.error or "").partition("\n")[0]
    replayed, diff = case.doubt.replayed, case.doubt.diff
    if diff.entered or diff.left or diff.moved:
        return "does not replay", "the ranking differs from the live run's"
    reason = replayed.stale or (replayed.error or "").partition("\n")[0]
    return "does not replay", reason or "these fields differ (live → replay)"


def _stand_ins(doubt: Mismatch) -> list[str]:
    return PLACEHOLDER.findall(f"{doubt.replayed.error}{doubt.diff}")


def _next_steps(suite: Suite, troubled: list[Recorded]) -> Iterator[str]:
    name = shell_word(suite.name)
    doubts = [case.doubt for case in troubled if case.doubt]
    for setting in ("ignore_request", "ignore"):
        if wanted := sorted({entry for doubt in doubts for entry in getattr(doubt, setting)}):
            yield f"If they do not matter, put this under [suites.{escape_controls(suite.name)}] and record again:"
            yield f"  {setting} = {escape_controls(json.dumps([*getattr(suite, setting), *wanted], ensure_ascii=False))}"
    if stand_ins := sorted({name for doubt in doubts for name in _stand_ins(doubt)}):
        yield f"The replay met a stand-in for {', '.join(stand_ins)}. `not_secrets` keeps a real value."
    elif any("did a cache" in (doubt.replayed.stale or "") for doubt in doubts):
        yield "Delete the cache, and keep it under HOME or in a folder that `state_env` names."
    elif any(not (doubt.ignore or doubt.ignore_request) for doubt in doubts):
        yield "Something that evalkit does not record decides the output. See docs/replay.md for the causes."
    if any(case.state == "outage" for case in troubled):
        yield f"Try again later or, to store the failure, run: evalkit record {name} --force"
    elif troubled:
        yield f"Once that is mended, run: evalkit record {name} --case={shell_word(troubled[0].live.case)}"
    elif unrecorded(suite, suite.cases):
        yield f"Next, for the cases that have no cassette: evalkit record {name} --missing"
    else:
        yield f"Next: evalkit {'check' if suite.baseline.exists() else 'accept'} {name}"
