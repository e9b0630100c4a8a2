"""Finds faults in a project's files without running anything."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evalkit import project
from evalkit.api.lint_cassettes import cassettes
from evalkit.errors import EvalkitError
from evalkit.files import read_text
from evalkit.grade import scores
from evalkit.grade.asserts.operators import Asserts
from evalkit.model import Case, Suite
from evalkit.project import cascade_settings, wikieval
from evalkit.project.case_fields import plain_data
from evalkit.project.formats.markdown import iter_pages
from evalkit.project.redacted_cases import RedactedCases

_NOT_PROSE = re.compile(r"^ {0,3}(```+|~~~+).*?(?:^ {0,3}\1|\Z)|^ {0,3}<!--.*?(?:-->|\Z)", re.M | re.S)
_ORIGIN = re.compile(r"^ {0,3}##[ \t]+Origin\b", re.M)


class Problem(NamedTuple):
    path: Path
    line: int
    message: str


def lint(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    evals_dir: Path | str | None = None,
) -> list[Problem]:
    """Raises for a file that cannot be read at all. A wikieval project needs no settings."""
    start = Path(root or ".").resolve()
    if evals_dir or wikieval.stands_alone(start):
        loaded = [wikieval.load_suite(start, evals_dir=evals_dir)]
    else:
        loaded = project.load(start, suites)
    problems: set[Problem] = set()
    for suite, chosen in project.select(loaded, cases):
        cascade_settings.parse(suite.cascade, f"suite {suite.name}")
        scores.load(scores.scores_path(suite))
        for check in _pages, _asserts, cassettes:
            problems.update(check(suite, chosen))
    return sorted(problems)


def _pages(suite: Suite, cases: Sequence[Case]) -> Iterator[Problem]:
    chosen = {case.source for case in cases}
    for page in iter_pages(suite.goldens):
        if page.path in chosen:
            kind = plain_data(page.front.get("type"))
            if not (kind.strip() if isinstance(kind, str) else kind):
                yield Problem(page.path, 1, "the frontmatter needs a `type`, such as `type: eval`")
            if not _ORIGIN.search(_NOT_PROSE.sub("", page.body)):
                yield Problem(page.path, 1, "the page needs an `## Origin` section: where it came from")


def _asserts(suite: Suite, cases: Sequence[Case]) -> Iterator[Problem]:
    asserts, redacted = Asserts(suite), RedactedCases(suite)
    for case in cases:
        for text, shown in zip(case.asserts, redacted.case(case).asserts, strict=True):
            fault, doubt = asserts.fault(text), asserts.doubt(text)
            if case.source and (fault or doubt):
                why = f"can never pass: {fault}" if fault else f"may never fail: {doubt}"
                message = f"{case.id}: the assert {shown!r} {redacted.redactor.message(why)}"
                yield Problem(case.source, _line_of(text, case.source), message)


def _line_of(text: str, path: Path) -> int:
    """An assert's first line in its file, where it stands there unescaped."""
    op, _, argument = text.partition(":")
    with suppress(EvalkitError):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if op in line and argument in line:
                return number
    return 1
