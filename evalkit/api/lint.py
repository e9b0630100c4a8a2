"""Finds problems in a project's files without running anything."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from evalkit import project
from evalkit.api.lint_cassettes import cassette_problems, lone_problems
from evalkit.api.lint_labels import label_problems
from evalkit.api.lint_problem import Problem
from evalkit.cassette.repeats import recordings_of, surplus_recordings
from evalkit.errors import EvalkitError
from evalkit.files import read_text
from evalkit.grade.asserts.suite_asserts import Asserts
from evalkit.grade.cascade import scores
from evalkit.model import Case, Suite
from evalkit.project import cascade_settings, lone_cassettes, wikieval
from evalkit.project.case_fields import yaml_as_json
from evalkit.project.formats.markdown import iter_pages
from evalkit.project.redacted_cases import RedactedCases
from evalkit.project.variants import with_all_variants

_CODE_OR_COMMENT = re.compile(r"^ {0,3}(```+|~~~+).*?(?:^ {0,3}\1|\Z)|^ {0,3}<!--.*?(?:-->|\Z)", re.M | re.S)
_ORIGIN_HEADING = re.compile(r"^ {0,3}##[ \t]+Origin\b", re.M)


def lint(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    evals_dir: Path | str | None = None,
) -> list[Problem]:
    """Return the problems in the pages, asserts, labels and cassettes, sorted by file and line.

    A file that cannot be read at all raises EvalkitError. A wikieval project needs no settings.
    In place of suites, `suites` may name the cassettes of ordinary tests, or folders of them.
    """
    has_choices = bool(cases or tags or variants or evals_dir)
    if paths := lone_cassettes.paths_among(suites, root, has_choices=has_choices):
        return sorted(problem for path in lone_cassettes.find(paths) for problem in lone_problems(path))
    start = Path(root or ".").resolve()
    if evals_dir or wikieval.is_wikieval_only(start):
        loaded = [wikieval.load_suite(start, evals_dir=evals_dir)]
    else:
        loaded = project.load(start, suites, variants)
        if not variants:
            loaded = with_all_variants(loaded)
    problems: set[Problem] = set()
    for suite, chosen in project.select(loaded, cases, tags=tags):
        _require_readable_cascade(suite)
        problems.update(_page_problems(suite, chosen))
        problems.update(_assert_problems(suite, chosen))
        if suite.wiki_flags is None:
            problems.update(label_problems(suite))
        for recording in recordings_of(suite):
            problems.update(cassette_problems(recording, chosen))
        for recording in () if cases else surplus_recordings(suite):
            problems.update(cassette_problems(recording, ()))
    return sorted(problems)


def _require_readable_cascade(suite: Suite) -> None:
    """Raise an error if the cascade's settings or its stored scores cannot be read."""
    cascade_settings.parse(suite.cascade, f"suite {suite.name}")
    scores.load(scores.scores_path(suite))


def _page_problems(suite: Suite, cases: Sequence[Case]) -> Iterator[Problem]:
    """Yield the Markdown goldens that lack a `type` or an Origin section."""
    chosen_paths = {case.source for case in cases}
    for page in iter_pages(suite.goldens):
        if page.path not in chosen_paths:
            continue
        page_type = yaml_as_json(page.frontmatter.get("type"))
        if isinstance(page_type, str):
            page_type = page_type.strip()
        if not page_type:
            yield Problem(page.path, 1, "the frontmatter needs a `type`, such as `type: eval`")
        prose = _CODE_OR_COMMENT.sub("", page.body)
        if not _ORIGIN_HEADING.search(prose):
            yield Problem(page.path, 1, "the page needs an `## Origin` section: where it came from")


def _assert_problems(suite: Suite, cases: Sequence[Case]) -> Iterator[Problem]:
    """Yield the asserts that can never pass, and those that may never fail."""
    asserts = Asserts(suite)
    redacted = RedactedCases(suite)
    for case in cases:
        for text, safe_text in zip(case.asserts, redacted.case(case).asserts, strict=True):
            problem = _describe_problem(text, asserts)
            if problem and case.source:
                message = f"{case.id}: the assert {safe_text!r} {redacted.redactor.message(problem)}"
                yield Problem(case.source, _line_of_assert(text, case.source), message)


def _describe_problem(text: str, asserts: Asserts) -> str | None:
    reason = asserts.why_invalid(text)
    if reason:
        return f"can never pass: {reason}"
    reason = asserts.why_suspect(text)
    if reason:
        return f"may never fail: {reason}"
    return None


def _line_of_assert(text: str, path: Path) -> int:
    """Return the first line of the file on which the assert appears without escapes, or else 1."""
    op, _, argument = text.partition(":")
    with suppress(EvalkitError):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if op in line and argument in line:
                return number
    return 1
