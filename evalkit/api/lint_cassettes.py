"""`lint`'s checks of cassettes, and its search for secrets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from evalkit import project
from evalkit.api.lint_problem import Problem
from evalkit.cassette import reader, store
from evalkit.cassette.inventory import age_in_days, is_too_old, orphans, unrecorded, unused_import_files
from evalkit.cassette.repeats import each_recording
from evalkit.cassette.secrets.leaks import LeakScanner
from evalkit.files import display_path, read_text
from evalkit.model import Case, Suite
from evalkit.project.lone_cassettes import suite_for
from evalkit.project.variants import with_all_variants
from evalkit.text import count_of, shell_word


def cassette_problems(suite: Suite, cases: Sequence[Case]) -> Iterator[Problem]:
    """Yield cassettes with no case, cases with no cassette, cassettes too old or unproved, and secrets."""
    scanner = LeakScanner(suite)
    if suite.recording in (None, 1):  # the recordings share those files
        yield from _secrets_outside_cassettes(suite, cases, scanner)
    if not (suite.target or suite.command):
        return
    for path in _unused_cassettes(suite, cases):
        yield Problem(path, 1, f"no case uses this cassette. Run: evalkit prune {shell_word(suite.name)}")
    for case in () if suite.overrides else unrecorded(suite, cases):  # a variant needs none of its own
        command = _record_command(suite, case)
        message = f"{case.id} has no cassette. Run: {command}"
        if suite.recording:
            message = f"{case.id} has no cassette of recording {suite.recording}. Run: {command} --missing"
        yield Problem(case.source or suite.goldens, 1, message)
    cases_by_path = {store.own_cassette_path(suite, case.id): case for case in cases}
    import_files = {}
    for path, case in cases_by_path.items():
        if path.exists():
            yield from _problems_in_cassette(path, suite, case, scanner)
            import_files[store.import_file_of(path)] = path
    for import_file, path in import_files.items():
        if import_file:
            yield from _problems_in_import(import_file, path, suite, scanner)


def lone_problems(path: Path) -> Iterator[Problem]:
    """Yield the secrets in the cassette of an ordinary test."""
    text = read_text(path)
    cassette = reader.parse(text, display_path(path))
    for name, line, _ in LeakScanner(suite_for(path)).in_cassette(cassette, text, by_name=True):
        advice = "If it is one, revoke it, delete the file and record its test again."
        yield Problem(path, line, f"a secret ({name}) appears on this line. {advice}")


def _secrets_outside_cassettes(
    suite: Suite, cases: Sequence[Case], scanner: LeakScanner
) -> Iterator[Problem]:
    """Yield the secrets in the baseline, the outputs file and the case files, apart from Markdown pages."""
    case_files = {case.source for case in cases if not case.is_page}
    for path in {suite.baseline, suite.outputs, *case_files}:
        if path and path.exists():
            for name, line, _ in scanner.in_text(read_text(path)):
                yield Problem(path, line, f"{_describe_secret(name)} and take it out of the file.")


def _unused_cassettes(suite: Suite, cases: Sequence[Case]) -> list[Path]:
    if len(cases) != len(suite.cases):
        return []  # an unused cassette is not a problem of the cases that `--case` picks
    unused = orphans(suite)
    if unused:  # it nearly never is, so the other suites need not be loaded
        others = each_recording(with_all_variants(project.load(suite.root)))
        unused = orphans(suite, others)  # another may be using the file
    return unused + unused_import_files(suite.cassettes, without=unused)


def _problems_in_cassette(path: Path, suite: Suite, case: Case, scanner: LeakScanner) -> Iterator[Problem]:
    """Yield a problem if the cassette is too old or has failed its proof, and one for each secret in it."""
    text = read_text(path)
    cassette = reader.parse(text, display_path(path))
    command = _record_command(suite, case)
    if is_too_old(cassette, suite):
        age = count_of(age_in_days(cassette) or 0, "day")
        message = f"recorded {age} ago, past max_age_days = {suite.max_age_days}. Run: {command}"
        yield Problem(path, _line_of("recorded", text), message)
    if cassette.failed_proof:
        message = (
            f"this cassette did not replay to its live output: {cassette.failed_proof}. "
            f"To see why, or once that is fixed, run: {command} --missing"
        )
        yield Problem(path, _line_of("failed_proof", text), message)
    for name, line, _ in scanner.in_cassette(cassette, text, by_name=True):
        yield Problem(path, line, f"{_describe_secret(name)}, delete the file and run: {command}")


def _problems_in_import(path: Path, cassette: Path, suite: Suite, scanner: LeakScanner) -> Iterator[Problem]:
    """Yield a problem if the file that `cassette` refers to is missing, and one for each secret in it."""
    command = f"evalkit record {shell_word(suite.name)}"
    if not path.exists():
        message = (
            f"the calls of its import are in {path.name}, which is missing. Restore it, or run: {command}"
        )
        yield Problem(cassette, _line_of("calls_in", read_text(cassette)), message)
        return
    text = read_text(path)
    for name, line, _ in scanner.in_cassette(reader.parse(text, display_path(path)), text, by_name=True):
        yield Problem(path, line, f"{_describe_secret(name)}, delete the file and run: {command}")


def _line_of(key: str, text: str) -> int:
    """Return the line of a key's last use in a cassette, whose own `run` section is at its end."""
    return text.count("\n", 0, text.rfind(f"  {key}:")) + 1


def _describe_secret(name: str) -> str:
    """Return the start of a message about a secret. The caller adds how to get it out of the file."""
    return (
        f"a secret ({name}) appears on this line. "
        f'If it is not a secret, add "{name}" to `not_secrets`. If it is one, revoke it'
    )


def _record_command(suite: Suite, case: Case) -> str:
    return f"evalkit record {shell_word(suite.name)} --case={shell_word(case.id)}"
