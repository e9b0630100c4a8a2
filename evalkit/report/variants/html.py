"""Variants side by side, as one self-contained page. It has no script, and its policy lets none run."""

import json
from collections.abc import Iterable, Iterator, Sequence

from evalkit.compare.side_by_side import SideBySide, VariantReport
from evalkit.grade.ranking import ranked_list
from evalkit.grade.ranking_rows import RankingRow, ranking_rows
from evalkit.model import Comparison, FieldChange, Json, Suite
from evalkit.report import outline
from evalkit.report.frame import Markup, page, tag
from evalkit.report.metric_table import MetricTable
from evalkit.report.variants import content
from evalkit.report.variants.tags import variant_tag_table
from evalkit.report.word_diff import diff_words
from evalkit.text import as_json, as_text, shorten

_MAX_TEXT_LENGTH = 20_000  # characters; `--json` has the whole value
_MAX_UNFOLDED = 50  # cases
_TONES = {"better": "toned.good", "worse": "toned.bad"}


def render(report: VariantReport) -> str:
    """Return the report as an HTML page that needs no other file."""
    headline = tag("h1" if report.ok else "h1.bad", content.headline(report))
    steps = "\n".join(f"{command}  # {purpose}" for command, purpose in content.next_steps(report))
    parts = (
        tag("header", tag("span.brand", "evalkit"), headline),
        tag("main", *(part for suite in report.suites for part in (_summary(suite), *_cases(suite)))),
        tag("footer", tag("pre", steps)),
    )
    return page("evalkit variants", "".join(parts), styles=["variants.css"])


def _table(table: MetricTable) -> Markup:
    rows = [tag("tr", *(tag("th", heading) for heading in table.headings))]
    for row in table.rows:
        tone = _TONES.get(row.significant_change or "", "plain")
        rows.append(tag(f"tr.{tone}", *(tag("td", cell) for cell in (row.metric, *row.cells))))
    return tag("div.means", tag("table", *rows))


def _summary(suite: SideBySide) -> Markup:
    tags, left_out = variant_tag_table(suite)
    return tag(
        "section.card.suite",
        tag("h2", suite.name),
        *(
            tag("p", tag("b", name), " ", tag("span.dim", text))
            for name, text in content.variant_lines(suite)
        ),
        _table(content.variant_table(suite)),
        *([_table(tags), tag("p.dim", left_out)] if tags.rows else []),
        *(tag("p.alert.bad", text) for text in content.failures(suite)),
        *(tag("p.alert.warn", text) for text in content.warnings(suite)),
    )


def _cases(suite: SideBySide) -> Iterator[Markup]:
    """Yield the cases, with the worst first. Those in which the variants agree are last, and folded."""
    rows = {row[0].id: row for row in suite.rows()}
    notable = [case for row in rows.values() for case in row if case.verdict not in ("same", "new")]
    notable_ids = dict.fromkeys(case.id for case in outline.worst_first(notable, suite.reports))
    for position, case_id in enumerate(notable_ids | dict.fromkeys(rows)):
        is_open = case_id in notable_ids and position < _MAX_UNFOLDED
        yield _case(rows[case_id], suite, is_open=is_open)


def _case(row: Sequence[Comparison], suite: SideBySide, *, is_open: bool) -> Markup:
    case = row[0].case
    question = "" if case is None or case.input is None else as_text(case.input)
    tables = []
    for number, recording in enumerate(zip(*(each.recordings for each in row), strict=True), 1):
        tables.append(_sides(recording, suite, f"recording {number}" if row[0].repeats else ""))
    title = tag("summary", tag("b", row[0].id), " ", tag("span.dim", shorten(question, 500)))
    expected = ["Expected: ", _text(case.expected)] if case and case.expected else []
    return tag("details.card.suite", title, tag("p.text.dim", *expected), *tables, open=is_open)


def _sides(row: Sequence[Comparison], suite: SideBySide, label: str) -> Markup:
    """Return a table of one recording of a case, with a column for each variant."""
    settings = [report.suite for report in suite.reports]
    lines = [
        _line(label, map(_heading, row, settings)),
        _line("metrics", (outline.metrics_line(outline.shown_metrics(each)) for each in row)),
    ]
    problems = list(map(_problems, row))
    if any(problems):
        lines.append(_line("problems", problems))
    outputs = list(map(_fields, row, settings))
    for name in dict.fromkeys(name for fields in outputs for name in fields):
        lines.append(_line(name, _marked([fields.get(name, "") for fields in outputs])))
    return tag("table.sides", *lines)


def _line(label: str, cells: Iterable[str]) -> Markup:
    return tag("tr", tag("th", label), *(tag("td.text", cell) for cell in cells))


def _heading(case: Comparison, suite: Suite) -> Markup:
    words = [word for word in (case.verdict, case.status) if word and word != "new"]
    return tag("span.line", tag("b", suite.variant), *(tag(f"span.badge.{word}", word) for word in words))


def _problems(case: Comparison) -> str:
    if case.is_unusable:
        return outline.reasons_line(case)
    checks = case.result.decision.checks if case.result and case.result.decision else ()
    return "\n".join([*case.broken_limits, *(f"✗ {check.text}" for check in checks if not check.passed)])


def _fields(case: Comparison, suite: Suite) -> dict[str, str | list[RankingRow]]:
    """Return an output's fields by name: the ranked list as its rows, and the others as text."""
    if case.is_unusable or case.result is None:
        return {}
    fields = case.output if isinstance(case.output, dict) else {"output": case.output}
    ranking = ranked_list(case.output, suite)
    shown: dict[str, str | list[RankingRow]] = {}
    if ranking:
        shown["(ranking)"] = ranking_rows(case.result, case.case, suite) or []
    shown |= {name: _text(value) for name, value in fields.items() if not (ranking and value is ranking)}
    changes = [change for change in case.diff.fields if change.key is not None]
    if changes:
        shown["(in results)"] = shorten("\n".join(map(_describe, changes)), _MAX_TEXT_LENGTH)
    if case.result.has_view:
        shown["(view)"] = _text(case.result.view)
    return shown


def _describe(change: FieldChange) -> str:
    return f"{as_text(change.key)} {change.path}: {as_json(change.before)} → {as_json(change.after)}"


def _text(value: Json) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    return shorten(text, _MAX_TEXT_LENGTH)


def _marked(values: Sequence[str | list[RankingRow]]) -> Iterator[str]:
    """Yield each variant's value of one field, with marks on what the base does not have."""
    base = values[0]
    for value in values:
        if isinstance(value, list):
            yield _ranking(value, base if isinstance(base, list) else value)
        elif isinstance(base, str) and base and value != base:
            spans = [(mark, text) for mark, text in diff_words(base, value) if mark != "-"]
            yield tag("span", *(tag("mark", text) if mark == "+" else text for mark, text in spans))
        else:
            yield value


def _ranking(rows: list[RankingRow], base: list[RankingRow]) -> Markup:
    ranks = {row.key: rank for rank, row in reversed(list(enumerate(base, 1)))}
    items = []
    for rank, row in enumerate(rows, 1):
        parts: list[str] = [row.key, tag("span.dim", f" {row.title} ")]
        if row.grade is not None:
            parts += [
                tag("span.badge.good" if row.grade > 0 else "span.badge.flat", f"grade {row.grade}"),
                " ",
            ]
        if row.key not in ranks:
            parts.append(tag("mark", "new"))
        elif rank > len(base) or base[rank - 1].key != row.key:
            parts.append(tag("mark", f"was {ranks[row.key]}"))
        items.append(tag("li", *parts))
    return tag("ol", *items)
