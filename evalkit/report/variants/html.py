"""Variants side by side, as one self-contained page. It has no script, and its policy lets none run."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

from evalkit.compare.side_by_side import SideBySide, VariantReport
from evalkit.grade.ranking import ranked_list
from evalkit.grade.ranking_rows import RankingRow, ranking_rows
from evalkit.model import Comparison, FieldChange, Json, Suite
from evalkit.report import outline
from evalkit.report.variants import content
from evalkit.report.word_diff import diff_words
from evalkit.text import as_json, as_text, escape_controls, shorten

_STYLES = ("style.css", "variants.css")
_MAX_TEXT_LENGTH = 20_000  # characters; `--json` has the whole value
_MAX_UNFOLDED = 50  # cases
_TONES = {"better": "toned.good", "worse": "toned.bad"}
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{digest}'">
<title>evalkit variants</title>
<style>{style}</style>
</head>
{body}
</html>
"""


class _Markup(str):
    """HTML that `_tag` has made. Any other text is escaped."""


def render(report: VariantReport) -> str:
    """Return the report as an HTML page that needs no other file."""
    style = "".join((files("evalkit.report") / "page" / name).read_text("utf-8") for name in _STYLES)
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    headline = _tag("h1" if report.ok else "h1.bad", content.headline(report))
    steps = "\n".join(f"{command}  # {purpose}" for command, purpose in content.next_steps(report))
    body = _tag(
        "body",
        _tag("header", _tag("span.brand", "evalkit"), headline),
        _tag("main", *(part for suite in report.suites for part in (_summary(suite), *_cases(suite)))),
        _tag("footer", _tag("pre", steps)),
    )
    return _PAGE.format(digest=digest, style=style, body=body)


def _tag(selector: str, *children: str, is_open: bool = False) -> _Markup:
    """Make an element, as in `_tag("span.dim.small", "text", child)`."""
    name, *classes = selector.split(".")
    attributes = f' class="{" ".join(classes)}"' if classes else ""
    inner = "".join(child if isinstance(child, _Markup) else _escaped(child) for child in children)
    return _Markup(f"<{name}{attributes}{' open' if is_open else ''}>{inner}</{name}>")


def _escaped(text: str) -> str:
    return html.escape("\n".join(map(escape_controls, text.expandtabs(4).split("\n"))))


def _summary(suite: SideBySide) -> _Markup:
    table = content.variant_table(suite)
    rows = [_tag("tr", *(_tag("th", heading) for heading in table.headings))]
    for row in table.rows:
        tone = _TONES.get(row.significant_change or "", "plain")
        rows.append(_tag(f"tr.{tone}", *(_tag("td", cell) for cell in (row.metric, *row.cells))))
    return _tag(
        "section.card.suite",
        _tag("h2", suite.name),
        *(
            _tag("p", _tag("b", name), " ", _tag("span.dim", text))
            for name, text in content.variant_lines(suite)
        ),
        _tag("div.means", _tag("table", *rows)),
        *(_tag("p.alert.bad", text) for text in content.failures(suite)),
        *(_tag("p.alert.warn", text) for text in content.warnings(suite)),
    )


def _cases(suite: SideBySide) -> Iterator[_Markup]:
    """Yield the cases, with the worst first. Those in which the variants agree are last, and folded."""
    rows = {row[0].id: row for row in suite.rows()}
    notable = [case for row in rows.values() for case in row if case.verdict not in ("same", "new")]
    notable_ids = dict.fromkeys(case.id for case in outline.worst_first(notable, suite.reports))
    for position, case_id in enumerate(notable_ids | dict.fromkeys(rows)):
        is_open = case_id in notable_ids and position < _MAX_UNFOLDED
        yield _case(rows[case_id], suite, is_open=is_open)


def _case(row: Sequence[Comparison], suite: SideBySide, *, is_open: bool) -> _Markup:
    case = row[0].case
    question = "" if case is None or case.input is None else as_text(case.input)
    tables = []
    for number, recording in enumerate(zip(*(each.recordings for each in row), strict=True), 1):
        tables.append(_sides(recording, suite, f"recording {number}" if row[0].repeats else ""))
    title = _tag("summary", _tag("b", row[0].id), " ", _tag("span.dim", shorten(question, 500)))
    expected = ["Expected: ", _text(case.expected)] if case and case.expected else []
    return _tag("details.card.suite", title, _tag("p.text.dim", *expected), *tables, is_open=is_open)


def _sides(row: Sequence[Comparison], suite: SideBySide, label: str) -> _Markup:
    """Return a table of one recording of a case, with a column for each variant."""
    settings = [report.suite for report in suite.reports]
    lines = [
        _line(label, map(_heading, row, settings)),
        _line("metrics", (outline.metrics_line(each.metrics) for each in row)),
    ]
    problems = list(map(_problems, row))
    if any(problems):
        lines.append(_line("problems", problems))
    outputs = list(map(_fields, row, settings))
    for name in dict.fromkeys(name for fields in outputs for name in fields):
        lines.append(_line(name, _marked([fields.get(name, "") for fields in outputs])))
    return _tag("table.sides", *lines)


def _line(label: str, cells: Iterable[str]) -> _Markup:
    return _tag("tr", _tag("th", label), *(_tag("td.text", cell) for cell in cells))


def _heading(case: Comparison, suite: Suite) -> _Markup:
    words = [word for word in (case.verdict, case.status) if word and word != "new"]
    return _tag("span.line", _tag("b", suite.variant), *(_tag(f"span.badge.{word}", word) for word in words))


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
            yield _tag("span", *(_tag("mark", text) if mark == "+" else text for mark, text in spans))
        else:
            yield value


def _ranking(rows: list[RankingRow], base: list[RankingRow]) -> _Markup:
    ranks = {row.key: rank for rank, row in reversed(list(enumerate(base, 1)))}
    items = []
    for rank, row in enumerate(rows, 1):
        parts: list[str] = [row.key, _tag("span.dim", f" {row.title} ")]
        if row.grade is not None:
            parts += [
                _tag("span.badge.good" if row.grade > 0 else "span.badge.flat", f"grade {row.grade}"),
                " ",
            ]
        if row.key not in ranks:
            parts.append(_tag("mark", "new"))
        elif rank > len(base) or base[rank - 1].key != row.key:
            parts.append(_tag("mark", f"was {ranks[row.key]}"))
        items.append(_tag("li", *parts))
    return _tag("ol", *items)
