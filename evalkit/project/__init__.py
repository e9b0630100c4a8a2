"""Reads a project's settings and case files into suites."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Case, Suite
from evalkit.project import settings
from evalkit.project.arguments import as_name_list
from evalkit.project.assert_names import operator_of
from evalkit.project.tags import tag_name
from evalkit.project.variants import DEFAULT, choose, derive, with_all_variants
from evalkit.text import did_you_mean, short_repr


def load(
    root: Path | str | None = None, names: Sequence[str] = (), variants: Sequence[str] = ()
) -> list[Suite]:
    """Return the named suites (default: all) of the project at or above `root`, with all their cases.

    `variants` gives those variants of them instead. So does a name of the form `SUITE@VARIANT`.
    """
    declared = _read_settings(root)
    named_paths = _paths_in_settings(declared.values())
    loaded: dict[str, Suite] = {}
    suites = []
    for full_name in _choose(declared, names, variants):
        name, _, variant = full_name.partition("@")
        if name not in loaded:
            loaded[name] = _with_cases(declared[name], named_paths)
        suites.append(derive(loaded[name], variant or DEFAULT))
    return suites


def full_names(root: Path | str | None, names: Sequence[str], variants: Sequence[str]) -> list[str]:
    """Return the names of the suites that `load` would return."""
    return _choose(_read_settings(root), names, variants)


def select(
    suites: Sequence[Suite],
    ids: Sequence[str],
    also: Mapping[str, Collection[str]] = {},
    *,
    tags: Sequence[str] = (),
) -> list[tuple[Suite, tuple[Case, ...]]]:
    """Return each suite with the cases that have one of `ids` or of `tags`, or with all if both are empty.

    A suite that has none of them is left out. `also` has each suite's ids that are only in its baseline.
    """
    ids = as_name_list(ids, "cases")
    tags = [tag_name(tag) for tag in as_name_list(tags, "tags")]
    if not ids and not tags:
        return [(suite, suite.cases) for suite in suites]
    all_cases = [case for suite in suites for case in suite.cases]
    stored_ids = [case_id for suite in suites for case_id in also.get(suite.name, ())]
    _require_known(ids, {*stored_ids, *(case.id for case in all_cases)}, "there is no case")
    _require_known(tags, {tag for case in all_cases for tag in case.tags}, "no case has the tag")

    wanted_ids, wanted_tags = set(ids), set(tags)
    selected = []
    for suite in suites:
        cases = tuple(case for case in suite.cases if case.id in wanted_ids or wanted_tags & set(case.tags))
        if cases or wanted_ids.intersection(also.get(suite.name, ())):
            selected.append((suite, cases))
    return selected


def _require_known(names: Sequence[str], known: set[str], problem: str) -> None:
    for name in names:
        if name not in known:
            raise EvalkitError(f"{problem} {name!r}. {did_you_mean(name, sorted(known))}".strip())


def _read_settings(root: Path | str | None) -> dict[str, settings.DeclaredSuite]:
    path = settings.find(Path(root or ".").resolve())
    declared = settings.read(path)
    if not declared:
        raise EvalkitError(f"{display_path(path)}: it has no suite. {settings.INIT_ADVICE}")
    return declared


def _choose(
    declared: Mapping[str, settings.DeclaredSuite], names: Sequence[str], variants: Sequence[str]
) -> list[str]:
    suites = {name: each.suite for name, each in declared.items()}
    return choose(suites, as_name_list(names, "suites"), as_name_list(variants, "variants"))


def _paths_in_settings(declared: Iterable[settings.DeclaredSuite]) -> set[Path | None]:
    paths: set[Path | None] = set()
    for suite, qrels in declared:
        paths.update((suite.goldens, suite.cassettes, suite.baseline, suite.outputs, qrels))
        paths.update(variant.baseline for variant in with_all_variants([suite]))
    return paths


def _with_cases(declared: settings.DeclaredSuite, named_paths: set[Path | None]) -> Suite:
    """Return a declared suite with its cases, and with the labels that are kept apart from them."""
    # Imported late, so that a worker can be started from the settings alone.
    from evalkit.project.cases import load_cases, refuse_unread_files
    from evalkit.project.formats.reading import Reading
    from evalkit.project.label_files import with_stored_labels

    suite = declared.suite
    cases = load_cases(suite.goldens, Reading(suite))
    refuse_unread_files(suite.goldens, named_paths)
    if suite.outputs is None:
        _require_inputs(cases)
    if declared.qrels:
        from evalkit.project.formats.qrels import with_labels

        cases = with_labels(cases, declared.qrels)
    cases = with_stored_labels(cases, suite)
    suite = suite._replace(has_labels=any(case.relevant for case in cases))
    operators = {operator_of(text) for case in cases for text in case.asserts}
    may_read_texts = bool(suite.scorers or operators & {"grounded", "python"})
    return suite._replace(cases=cases, keeps_model_texts=suite.keeps_model_texts or may_read_texts)


def _require_inputs(cases: Sequence[Case]) -> None:
    """Refuse a JSON or CSV case with no input. Unknown fields are skipped there, and it may be one."""
    for case in cases:
        if case.input is None and case.source and case.source.suffix.lower() not in (".md", ".yaml", ".yml"):
            raise EvalkitError(
                f"{display_path(case.source)}: the case {short_repr(case.id)} has no `input` to run with."
                " If it has another name, give that in `columns`."
            )
