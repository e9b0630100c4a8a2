"""What `evalkit import` prints: each cassette, the files that were refused, and what to do next."""

import json
from collections import Counter
from collections.abc import Iterator

from evalkit.files import display_path
from evalkit.interop.import_result import ImportedCase, ImportResult
from evalkit.text import count_of, escape_controls, shell_word

_MAX_LEFT_OUT_LISTED = 10  # a browser's file may have hundreds of calls that are left out


def result_lines(result: ImportResult, verbose: bool) -> list[str]:
    """Return the lines that say what was imported, and what to do next."""
    if not result.cases:
        return []
    lines: list[str] = []
    for case in result.cases:
        lines += _case_lines(case, verbose)
    cases_per_file = Counter(case.case_file for case in result.cases if case.case_file)
    for path, count in cases_per_file.items():
        lines.append(f"{count_of(count, 'case')} in {display_path(path)}")
    lines += _next_steps(result)
    return [escape_controls(line) for line in lines]


def converted_lines(result: ImportResult, verbose: bool) -> list[str]:
    """Return the lines that say which cassettes of tests were replaced, and what to do next."""
    lines = [escape_controls(line) for case in result.cases for line in _case_lines(case, verbose)]
    if lines:
        lines += [
            "",
            "Next, change `pytest.mark.vcr` to `pytest.mark.cassette`, and `vcr.use_cassette` to",
            "`evalkit.use_cassette`. Name any parameter that vcrpy filtered out in `ignore_request`.",
        ]
    return lines


def refusal_lines(result: ImportResult) -> Iterator[str]:
    """Yield the lines that say which files were not imported, and why."""
    for refusal in result.refusals:
        yield f"evalkit: {escape_controls(refusal.message)}"
        for detail in refusal.details:
            yield f"  {escape_controls(detail)}"


def _case_lines(case: ImportedCase, verbose: bool) -> Iterator[str]:
    """Yield the lines that say what became of one cassette."""
    headline = f"{case.state:<10}{display_path(case.path)}  {count_of(case.calls, 'call')}"
    if case.stand_ins:
        headline += f", with a stand-in for {', '.join(case.stand_ins)}"
    yield headline

    listed = case.left_out if verbose else case.left_out[:_MAX_LEFT_OUT_LISTED]
    for description in listed:
        yield f"  left out: {description}"
    not_listed = len(case.left_out) - len(listed)
    if not_listed:
        yield f"  left out: {not_listed:,} more, which --verbose lists"
    for note in case.notes:
        yield f"  note: {note}"


def _next_steps(result: ImportResult) -> Iterator[str]:
    if any(case.left_out for case in result.cases):
        yield ""
        yield "A case that needs a left-out call is stale until you run `evalkit record --missing`."

    ids_to_add = [case.case for case in result.cases if not case.case_file]
    if ids_to_add:
        yield ""
        yield f"Add to {display_path(result.suite.goldens / 'cases.yaml')}, with what the target was given:"
        for case_id in ids_to_add:
            yield f"  - id: {json.dumps(case_id, ensure_ascii=False)}"
            yield "    input: ..."

    if result.settings:
        yield ""
        yield "Add to these tables of the settings, with your own names where they differ:"
        for line in result.settings:
            yield f"  {line}"

    if not any(case.stand_ins for case in result.cases):
        yield ""
        yield "Replay unsets secret variables. If the target needs one, import with --key NAME --force."

    suite_name = shell_word(result.suite.name)
    yield ""
    yield "Then replay, and accept the results:"
    yield f"  evalkit replay {suite_name}"
    yield f"  evalkit accept {suite_name}"
