"""`lint`'s checks of cassettes, and for secrets."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from evalkit import project
from evalkit.cassette import reader, store
from evalkit.cassette.inventory import age_of, is_too_old, orphans, unrecorded
from evalkit.cassette.secrets.leaks import LeakScanner
from evalkit.files import display_path, read_text
from evalkit.model import Case, Suite
from evalkit.text import count_of, shell_word

if TYPE_CHECKING:
    from evalkit.api.lint import Problem


def cassettes(suite: Suite, cases: Sequence[Case]) -> Iterator["Problem"]:
    """Cassettes with no case, cases with no cassette, cassettes past `max_age_days`, and secrets."""
    from evalkit.api.lint import Problem  # which imports this module

    leaks = LeakScanner(suite)
    for path in {suite.baseline, suite.outputs, *(case.source for case in cases if not case.is_page)}:
        if path and path.exists():
            for line, name in leaks.find_in_text(read_text(path)):
                yield Problem(path, line, f"{_leak(name)} and take it out of the file.")
    if not (suite.target or suite.command):
        return
    # A stray cassette is no fault of the cases that `--case` picks. Another suite may be using it.
    spare = orphans(suite) if len(cases) == len(suite.cases) else []
    spare = spare and orphans(suite, project.load(suite.root))
    for path in spare:
        yield Problem(path, 1, f"no case uses this cassette. Run: evalkit prune {shell_word(suite.name)}")
    for case in unrecorded(suite, cases):
        yield Problem(
            case.source or suite.goldens, 1, f"{case.id} has no cassette. Run: {_record(suite, case)}"
        )

    owners = {store.cassette_path(suite, case.id): case for case in cases}
    for path, case in owners.items():
        if not path.exists():
            continue
        text = read_text(path)
        cassette = reader.parse(text, display_path(path))
        again = f"delete the file and run: {_record(suite, case)}"
        if is_too_old(cassette, suite):
            age = age_of(cassette) or 0
            line = text.count("\n", 0, text.rfind("  recorded:")) + 1
            past = f"past max_age_days = {suite.max_age_days}"
            yield Problem(
                path, line, f"recorded {count_of(age, 'day')} ago, {past}. Run: {_record(suite, case)}"
            )
        for line, name in leaks.find(cassette, text):
            yield Problem(path, line, f"{_leak(name)}, {again}")


def _leak(name: str) -> str:
    harmless = f'If it is no secret, add "{name}" to `not_secrets`.'
    return f"a secret ({name}) stands here. {harmless} If it is, revoke it"


def _record(suite: Suite, case: Case) -> str:
    return f"evalkit record {shell_word(suite.name)} --case={shell_word(case.id)}"
