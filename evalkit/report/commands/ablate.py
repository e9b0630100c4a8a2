"""What each engine is worth, for a terminal and as JSON."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from evalkit.inspection.ablation import Ablation, Outage, Worth
from evalkit.model import Json
from evalkit.report.json_report import dumps
from evalkit.report.outline import amount
from evalkit.report.style import Style
from evalkit.text import clip, count_of, escape_controls

SCHEMA = "evalkit-ablation/1"
_FALLBACKS = {
    "not_recorded": "never recorded",
    "request_changed": "never recorded in this form",
    "escaped": "blocked",
}


def render(ablations: Sequence[Ablation], style: Style, *, full: bool = False) -> str:
    return "\n\n".join("\n".join(_suite(each, style, full)) for each in ablations)


def render_json(ablations: Sequence[Ablation]) -> str:
    suites = {
        each.suite.name: {
            "cases": each.cases,
            "means": each.means,
            "ranked_by": each.ranked_by,
            "engines": [
                {"engine": w.engine, "rank": w.rank, "loss": w.loss, "cases": w.cases}
                | {"faults": {outage.fault: _outage(outage) for outage in w.outages}}
                for w in each.engines
            ],
            "skipped": each.skipped,
        }
        for each in ablations
    }
    return dumps({"schema": SCHEMA, "suites": suites})


def _outage(outage: Outage) -> dict[str, Json]:
    return {
        "changes": {name: shift._asdict() for name, shift in outage.shifts.items()},
        "changed": outage.changed,
        "crashed": outage.crashed,
        "lost": outage.lost,
        "unjudged": outage.unjudged,
        "unrecorded": {
            case: [{"note": call.note, "engine": call.engine, "request": call.message} for call in calls]
            for case, calls in outage.unrecorded.items()
        },
    }


def _suite(ablation: Ablation, style: Style, full: bool) -> Iterator[str]:
    means = "  ".join(
        f"{escape_controls(name)} {amount(name, mean)}" for name, mean in ablation.means.items()
    )
    facts = f"{count_of(ablation.cases, 'case')} · with every engine: {means}"
    yield f"{style(escape_controls(ablation.suite.name), 'bold')}  {style(facts, 'dim')}"
    if ablation.engines:
        yield from ("", *_table(ablation, style), "")
        for worth in ablation.engines:
            yield from _troubles(worth, style, full)
        yield from _ranking(ablation, style)
    else:
        yield "  No case calls an engine."
    if skipped := ablation.skipped:
        what = f"Left out, as stale or crashing with every engine answering: {_names(skipped, full)}"
        yield f"{style('!', 'yellow')} {what}"


def _table(ablation: Ablation, style: Style) -> Iterator[str]:
    metrics = list(ablation.means)
    table = [
        [
            "engine",
            "fault",
            *(f"{escape_controls(name)} " for name in metrics),
            "changed",
            "crashed",
            "unrecorded",
        ]
    ]
    for worth in ablation.engines:
        for number, outage in enumerate(worth.outages):
            counts = (f"{len(cases):,}" for cases in (outage.changed, outage.crashed, outage.unrecorded))
            name = "" if number else clip(worth.engine, 40)
            table.append([name, outage.fault, *(_change(outage, metric) for metric in metrics), *counts])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        line = "  ".join([*map(str.ljust, row[:2], widths), *map(str.rjust, row[2:], widths[2:])])
        yield "  " + (line if number else style(line, "dim"))
    cells = "".join(cell for row in table[1:] for cell in row[2:])
    legend = ["Changes of the mean"]
    legend += ["a crashed case counts as 0"] * any(o.crashed for w in ablation.engines for o in w.outages)
    legend += ["* significant"] * ("*" in cells) + ["? not known"] * ("?" in cells)
    yield "  " + style("; ".join(legend) + ".", "dim")


def _change(outage: Outage, metric: str) -> str:
    if not (shift := outage.shifts.get(metric)):
        return "? "
    return amount(metric, shift.change, signed=True, change=shift.change) + (
        "*" if shift.finding == "significant" else " "
    )


def _troubles(worth: Worth, style: Style, full: bool) -> Iterator[str]:
    """Each is said once, with all the faults that cause it."""
    faults: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for outage in worth.outages:
        if said := tuple(_trouble(outage, full)):
            faults[said].append(outage.fault)
    for said, names in faults.items():
        yield style(f"{clip(worth.engine)}: {', '.join(names)}", "yellow")
        yield from (*(f"  {line}" for line in said), "")


def _trouble(outage: Outage, full: bool) -> Iterator[str]:
    errors = defaultdict(list)
    for case, error in outage.crashed.items():
        errors[error.partition(":")[0]].append(case)
    for cases in errors.values():
        yield f"crashes {_names(cases, full)}"
        yield f"  {clip(outage.crashed[cases[0]], 200)}"
    if outage.lost:
        yield f"fails {_names(outage.lost, full)}"
    if outage.unjudged:
        yield f"leaves no score to compare in {_names(outage.unjudged, full)}"
    fallbacks: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for case, calls in outage.unrecorded.items():
        for call in calls:
            fallbacks[call.engine, call.note].setdefault(case, call.message)
    for (engine, note), requests in fallbacks.items():
        what = f"a call to {clip(engine)} that was {_FALLBACKS[note]}"
        yield f"leads to {what}, so the means leave out {_names(requests, full)}"
        yield f"  {clip(next(iter(requests.values())), 200)}"


def _ranking(ablation: Ablation, style: Style) -> Iterator[str]:
    metric = ablation.ranked_by
    what = (
        "share of outputs that change or crash"
        if metric == "unchanged"
        else f"{escape_controls(metric)} lost"
    )
    yield style(f"Engines by the {what} when they fail", "bold")
    width = max(len(clip(worth.engine, 40)) for worth in ablation.engines)
    for worth in ablation.engines:
        loss = "not known" if worth.loss is None else amount(metric, worth.loss)
        notes = [f"called in {count_of(worth.cases, 'case')}"]
        if unknown := len({case for outage in worth.outages for case in outage.unrecorded}):
            notes.append(f"{unknown:,} of them unrecorded")
        findings = {outage.shifts[metric].finding for outage in worth.outages if metric in outage.shifts}
        if "significant" in findings:
            notes.append("significantly higher without it" if (worth.loss or 0) < 0 else "significant")
        elif findings - {"unchanged"}:
            notes.append("not significant" if "not significant" in findings else "too few cases to tell")
        place = f"{worth.rank or '?':>2}  {clip(worth.engine, 40):<{width}}"
        yield f"  {place}  {loss:>7}  {style(', '.join(notes), 'dim')}"


def _names(cases: Iterable[str], full: bool) -> str:
    names = [clip(name, 60) for name in cases]
    shown = names if full or len(names) <= 5 else [*names[:5], "…"]
    return f"{count_of(len(names), 'case')}: {', '.join(shown)}"
