"""What `record` prints: the cases that need attention, why, and the next command."""

import re
from collections import Counter
from collections.abc import Iterator

from evalkit.capture.mode import RecordMode
from evalkit.cassette.outages import NOT_CALLED
from evalkit.compare.engine_remarks import dropped_remarks
from evalkit.compare.untracked import untracked_remarks
from evalkit.model import Diff, Suite
from evalkit.project.assert_names import MODEL_OPERATORS, operator_of
from evalkit.recording.results import Mismatch, NextStep, Recorded, Recordings
from evalkit.report.detail import Detail
from evalkit.report.field_lines import field_line
from evalkit.report.run_lines import run_lines
from evalkit.report.style import Style
from evalkit.text import as_json, clip, count_of, escape_controls, first_line, shell_word

_CASES_IN_DETAIL = 10
_FIELDS_SHOWN = 8
_CASES_IN_COMMAND = 5
_STATE_WORDS = {"shared": "on the default's cassette"}


def render(recordings: Recordings, style: Style) -> str:
    """Return the report for a terminal."""
    lines: list[str] = []
    for suite in recordings.suites:
        cases = [case for case in recordings.cases if case.suite == suite.name]
        if not cases:
            continue
        problems = [case for case in cases if case.mismatch or not case.is_stored]
        for number, case in enumerate(problems):
            lines.append(_problem_heading(case, style))
            if number < _CASES_IN_DETAIL:
                lines += _indented(_problem_details(case, Detail(style)), 4)
        lines += _summary(suite, cases, style)
        for warning in recordings.warnings.get(suite.name, ()):
            lines.append(style(f"  ! {escape_controls(warning)}", "yellow"))
        if problems:
            lines += _indented(_advice(suite, problems), 2)
            lines += _indented(_how_to_go_on(suite, problems, recordings), 2)
        else:
            lines.append(style("  Every cassette replays to the live output.", "green"))
            lines.append(f"  {_next_command(suite, recordings.next_steps[suite.name])}")
    return "\n".join(lines)


def _indented(lines: Iterator[str], spaces: int) -> list[str]:
    return [" " * spaces + line for line in lines]


def _problem_heading(case: Recorded, style: Style) -> str:
    if case.state == "outage":
        label = "old cassette kept"
        reason = "; ".join(f"{engine} answered before, and {how}" for engine, how in case.outages)
    elif case.mismatch:
        label = "does not replay"
        reason = _mismatch_reason(case.mismatch)
    else:
        label = "failed"
        reason = first_line(case.live.error or "")
    name = style(clip(case.live.case), "bold")
    if case.recording:
        name += f", recording {case.recording}"
    return f"{style('✗', 'red')} {name}  {style(label, 'red')}: {clip(reason, 300)}"


def _mismatch_reason(mismatch: Mismatch) -> str:
    if mismatch.stand_ins:
        return mismatch.reason
    if mismatch.kind == "ranking":
        other = "another replay's" if mismatch.between_replays else "the live run's"
        return f"the ranking differs from {other}"
    if mismatch.kind == "fields":
        other = "replay" if mismatch.between_replays else "live"
        return f"these fields differ ({other} → replay)"
    return mismatch.replayed.stale or first_line(mismatch.replayed.error or "") or mismatch.reason


def _problem_details(case: Recorded, detail: Detail) -> Iterator[str]:
    if case.mismatch is None:
        yield from run_lines(detail, case.live)
        return
    yield from run_lines(detail, case.mismatch.replayed)
    yield from _ranking_changes(case.mismatch.diff)
    for change in case.mismatch.diff.fields[:_FIELDS_SHOWN]:
        yield field_line(detail, change)


def _ranking_changes(diff: Diff) -> Iterator[str]:
    moved = tuple(move.key for move in diff.moved)
    for verb, keys in (("entered", diff.entered), ("left", diff.left), ("moved", moved)):
        if keys:
            yield f"{verb} at replay: {clip(', '.join(map(str, keys)), 200)}"


def _summary(suite: Suite, cases: list[Recorded], style: Style) -> Iterator[str]:
    states = Counter(case.state if case.is_stored else "not stored" for case in cases)
    tally = ", ".join(
        f"{number:,} {_STATE_WORDS.get(state, state)}"
        for state, number in sorted(states.items(), reverse=True)
    )
    calls = sum(len(case.live.calls) for case in cases)
    name = style(escape_controls(suite.name), "bold")
    size = count_of(len({case.live.case for case in cases}), "case")
    if suite.repeat > 1:
        size += f", {count_of(len(cases), 'recording')}"
    yield f"{name}  {size}, {count_of(calls, 'call')}: {tally}"

    stored_failures: Counter[tuple[str, str]] = Counter()
    for case in cases:
        if case.is_stored:
            stored_failures.update(case.outages)
    for (engine, how), number in sorted(stored_failures.items()):
        what = f"{escape_controls(engine)} only failed ({how}) in {count_of(number, 'case')}"
        yield style(f"  ! {what}. It will fail in the same way at replay.", "yellow")
    if stored_failures:
        yield "  If that is not meant, record again once the engine answers."
    for remark in dropped_remarks(case.live for case in cases):
        yield f"  {escape_controls(remark)}"
    for remark in untracked_remarks([case.live for case in cases]):
        yield style(f"  ! {remark}", "yellow")
    if suite.allow:
        yield f"  Live and unrecorded, by `allow`: {escape_controls(', '.join(suite.allow))}."


def _advice(suite: Suite, problems: list[Recorded]) -> Iterator[str]:
    mismatches = [case.mismatch for case in problems if case.mismatch]
    ignore_request: set[str] = set()
    ignore: set[str] = set()
    stand_ins: set[str] = set()
    for mismatch in mismatches:
        ignore_request.update(mismatch.ignore_request)
        ignore.update(mismatch.ignore)
        if not (mismatch.ignore or mismatch.ignore_request):
            stand_ins.update(mismatch.stand_ins)
    if ignore_request:
        yield from _setting_to_paste(
            suite, "ignore_request", [*suite.ignore_request, *sorted(ignore_request)]
        )
    if ignore:
        yield from _setting_to_paste(suite, "ignore", [*suite.ignore, *sorted(ignore)])

    unsettled = [mismatch for mismatch in mismatches if not (mismatch.ignore or mismatch.ignore_request)]
    if stand_ins:
        names = escape_controls(", ".join(sorted(stand_ins)))
        yield (
            f"Redaction is why the replay differs: with the real value of {names} it is the same. "
            "If that is no secret, name it in `not_secrets`."
        )
    elif any(mismatch.suspects_cache for mismatch in mismatches):
        yield _cache_advice(suite)
    elif unsettled:
        yield (
            f"No rule was found that settles {count_of(len(unsettled), 'case')} and hides nothing else. "
            "Something that evalkit does not record decides what differs. "
            "See docs/reference/replay.md for the causes."
        )


def _cache_advice(suite: Suite) -> str:
    if not suite.allow:
        return "Delete the cache, and keep it under HOME or in a folder that `state_env` names."
    return (
        "Take a cache out of `allow`, and name it under `engines`, so that it always misses: "
        'cache = {url = "redis://localhost:6379", cache = true}'
    )


def _setting_to_paste(suite: Suite, name: str, entries: list[str]) -> Iterator[str]:
    table = f"[suites.{_toml_key(suite.table_name)}]"
    yield f"This line has been tried, and hides only what is unstable. Put it under {table}:"
    yield f"  {name} = [{', '.join(map(_toml_string, entries))}]"


def _toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml_string(name)


def _toml_string(text: str) -> str:
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in as_json(text))


def _how_to_go_on(suite: Suite, problems: list[Recorded], recordings: Recordings) -> Iterator[str]:
    command = f"evalkit record {shell_word(suite.name)}"
    skipped = recordings.skipped.get(suite.name)
    if skipped:
        yield (
            f"The first {len(problems)} cases all failed for one reason, so the rest were skipped: "
            f"{count_of(len(skipped), 'case')}. To record them even so, add --keep-going."
        )
    elif len(problems) <= _CASES_IN_COMMAND:
        case_ids = dict.fromkeys(case.live.case for case in problems)
        command += "".join(f" --case={shell_word(case_id)}" for case_id in case_ids)

    # `--missing` pays for nothing twice, but it does not replace old answers.
    not_renewed = recordings.not_renewed.get(suite.name)
    again = command + _flags(recordings.mode) if not_renewed else f"{command} --missing"
    losses = [how for case in problems if case.state == "outage" for _, how in case.outages]
    if losses and all(how.startswith(NOT_CALLED) for how in losses):
        yield f"If the code is meant to do without that engine, run: {again} --force"
    elif losses:
        yield f"Try again later or, to store the failure, run: {again} --force"
    elif any(case.mismatch for case in problems):
        yield f"A case that does not replay is stale. Once that is fixed, run: {command} --missing"
        if not_renewed:
            kept = count_of(not_renewed, "case")
            yield f"That keeps the old answers of {kept}. To renew them, run: {again}"
    else:
        yield f"Once that is fixed, run: {again}"


def _flags(mode: RecordMode) -> str:
    return "".join(f" --engine={shell_word(engine)}" for engine in mode.refresh)


def _next_command(suite: Suite, step: NextStep) -> str:
    name = shell_word(suite.name)
    if step == "record the rest":
        return f"Next, for the cases that have no cassette: evalkit record {name} --missing"
    if any(operator_of(text) in MODEL_OPERATORS for case in suite.cases for text in case.asserts):
        return f"Next: evalkit judge {name}, and then evalkit {step} {name}"
    return f"Next: evalkit {step} {name}"
