"""Settings and case files, into suites."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Case, Suite
from evalkit.project import settings
from evalkit.project.arguments import as_name_list
from evalkit.text import did_you_mean, short_repr


def load(root: Path | str | None = None, names: Sequence[str] = ()) -> list[Suite]:
    """The named suites (default: all) of the project at or above `root`, with all their cases."""
    from evalkit.project.cases import load_cases, refuse_unread

    path = settings.find(Path(root or ".").resolve())
    if not (declared := settings.read(path)):
        raise EvalkitError(f"{display_path(path)}: it has no suite. {settings.START}")
    used = {
        place
        for suite, qrels in declared.values()
        for place in (suite.goldens, suite.cassettes, suite.baseline, suite.outputs, qrels)
    }
    suites = []
    for name in dict.fromkeys(as_name_list(names, "suites") or declared):
        if name not in declared:
            raise EvalkitError(f"there is no suite {name!r}. {did_you_mean(name, declared)}")
        suite, qrels = declared[name]
        cases = load_cases(suite.goldens, suite.measures)
        refuse_unread(suite.goldens, used)
        if suite.outputs is None:
            _require_inputs(cases)
        if qrels:
            from evalkit.project.formats.qrels import with_labels

            cases = with_labels(cases, qrels)
        suites.append(suite._replace(cases=cases))
    return suites


def select(
    suites: Sequence[Suite], ids: Sequence[str], also: Mapping[str, Collection[str]] = {}
) -> list[tuple[Suite, tuple[Case, ...]]]:
    """The cases that `--case` picks, or all. `also` has each suite's ids that are only in its baseline.

    A suite that has none of `ids` is left out.
    """
    if not (ids := as_name_list(ids, "cases")):
        return [(suite, suite.cases) for suite in suites]
    wanted, known, selected = set(ids), set[str](), []
    for suite in suites:
        own = {case.id for case in suite.cases}.union(also.get(suite.name, ()))
        known |= own
        if own & wanted:
            selected.append((suite, tuple(case for case in suite.cases if case.id in wanted)))
    for name in ids:
        if name not in known:
            raise EvalkitError(f"there is no case {name!r}. {did_you_mean(name, sorted(known))}".strip())
    return selected


def _require_inputs(cases: Sequence[Case]) -> None:
    """A data file's unknown fields are passed over, and the input may have been one of them."""
    for case in cases:
        if case.input is None and case.source and case.source.suffix.lower() not in (".md", ".yaml", ".yml"):
            raise EvalkitError(
                f"{display_path(case.source)}: the case {short_repr(case.id)} has no `input` to run with"
            )
