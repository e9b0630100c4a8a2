"""`label`: get grades for the results that have none, from a person, a spreadsheet or a model."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from evalkit import project
from evalkit.api.runs import run_cases
from evalkit.api.sharing import may_share
from evalkit.cassette.secrets.leaks import LeakScanner
from evalkit.compare import baseline
from evalkit.errors import EvalkitError
from evalkit.files import display_path, write_output
from evalkit.grade.ranking import TOP_RANKS
from evalkit.labelling.candidates import Candidate, Side, find_candidates, in_order
from evalkit.labelling.queue import LabelQueue
from evalkit.labelling.sheet import format_sheet
from evalkit.labelling.sheet_labels import Imported, RankedKeys, SheetLabels
from evalkit.model import Case, Execution, Json, Suite
from evalkit.project import label_files
from evalkit.project.protected_files import require_replaceable
from evalkit.project.variants import DEFAULT, derive
from evalkit.text import shell_word

if TYPE_CHECKING:
    from evalkit.labelling.model_grades import ModelLabelled


class Labelled(NamedTuple):
    """What `label` did."""

    waiting: Sequence[Candidate] = ()  # the results that still have no label, in order; none after an import
    left_out: Sequence[tuple[str, str]] = ()  # the suite and the id of each case that is stale or crashed
    graded: int = 0  # by `ask`
    imported: Imported | None = None
    judged: "Sequence[ModelLabelled]" = ()


class _Sides(NamedTuple):
    """A suite as it is written, and the variants of it whose rankings are compared."""

    suite: Suite
    cases: Sequence[Case]
    variants: list[Suite]


def label(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    depth: int = TOP_RANKS,
    recheck: bool = False,
    ask: Callable[[Candidate], float | None] | None = None,
    export: Path | str | None = None,
    import_file: Path | str | None = None,
    judge: bool = False,
) -> Labelled:
    """Find the results within `depth` that have no label, in today's run, the baseline and the variants.

    `ask(result)` gives each a grade, or skips it with None. `export` writes them to a CSV file, and
    `import_file` stores the grades in one. `judge` has a model grade them; look in `judged` for its errors.
    `recheck` takes a result that only a model has labelled for one that has no label.
    """
    if sum(map(bool, (ask, export, import_file, judge))) > 1:
        raise EvalkitError("label does one thing at a time. Give only one of --export, --import and --judge.")
    if type(depth) is not int or depth < 1:
        raise EvalkitError(f"--depth is a whole number from 1 up, not {depth!r}")
    if recheck and (judge or import_file):
        raise EvalkitError("--recheck shows a model's results to a person. Use it alone, or with --export.")
    if import_file and (cases or tags):
        raise EvalkitError("--import takes its cases from the file. Leave out --case and --tag.")
    chosen = _choose(suites, cases, tags, variants, root)
    if import_file:
        sheet = _read_sheet(Path(import_file), chosen, execution)
        sheet.store()
        return Labelled(imported=sheet.counts)
    if export:
        _require_nothing_lost(Path(export), chosen, execution)

    left_out: list[tuple[str, str]] = []
    candidates = in_order(each for sides in chosen for each in _candidates(sides, execution, depth, left_out))
    if not candidates:
        raise _no_results_error(left_out)
    if judge:
        return _label_by_model(candidates, execution)._replace(left_out=left_out)
    queue = LabelQueue([each for each in candidates if _is_waiting(each, recheck)])
    if export:
        text = format_sheet(queue.waiting)
        LeakScanner.for_suites([sides.suite for sides in chosen]).checked([text], Path(export))
        write_output(Path(export), text)
    while ask and queue.current:
        queue.answer(ask(queue.current))
    return Labelled(queue.waiting, left_out, queue.graded)


def _is_waiting(candidate: Candidate, recheck: bool) -> bool:
    return candidate.labelled_by is None or (recheck and candidate.labelled_by == "model")


def _choose(
    names: Sequence[str],
    ids: Sequence[str],
    tags: Sequence[str],
    variants: Sequence[str],
    root: Path | str | None,
) -> list[_Sides]:
    """Return the chosen suites, each with all of its variants unless some are named."""
    named = defaultdict(list)
    for full_name in project.full_names(root, names, variants):
        name, _, variant = full_name.partition("@")
        named[name].append(variant or DEFAULT)
    chosen = []
    for suite, cases in project.select(project.load(root, list(named)), ids, tags=tags):
        if names:  # so it is meant to rank, although it may have no label yet
            suite = suite._replace(has_labels=True)
        wanted = named[suite.name]
        if not variants and suite.name in (names or named):
            wanted = [DEFAULT, *suite.variants]
        chosen.append(_Sides(suite, cases, [derive(suite, variant) for variant in wanted]))
    return chosen


def _candidates(
    sides: _Sides, execution: Execution, depth: int, left_out: list[tuple[str, str]]
) -> Iterator[Candidate]:
    """Replay one suite's variants, and return their results and their baselines'. Add to `left_out`."""
    outputs: list[Side] = []
    for variant in sides.variants if sides.cases else ():
        today: dict[str, list[Json]] = defaultdict(list)
        unusable = set()
        entries = baseline.load(variant) or {}
        # The runs only choose what is asked about, and no grade or verdict comes from them.
        shares = may_share(variant, execution, entries)
        for run in run_cases(variant, sides.cases, execution, provisional=shares):
            if run.error or run.stale:
                unusable.add(run.case)
            elif run.has_output:
                today[run.case].append(run.output)
        left_out += [(variant.name, case_id) for case_id in sorted(unusable)]
        accepted = {
            case_id: [recording.output for recording in entry.recordings]
            for case_id, entry in entries.items()
            if entry.has_output
        }
        outputs += [today, accepted]
    return find_candidates(sides.suite, sides.cases, outputs, depth)


def _no_results_error(left_out: Sequence[tuple[str, str]]) -> EvalkitError:
    if left_out:
        name = shell_word(left_out[0][0])
        return EvalkitError(
            f"there is no result to label: cases are stale or crash.\nRun: evalkit replay {name}"
        )
    return EvalkitError(
        "there is no result to label: no output has a ranked list with keys.\n"
        "Set `results` to the list's path, and `key` to the field that identifies a result."
    )


def _read_sheet(path: Path, chosen: Sequence[_Sides], execution: Execution) -> SheetLabels:
    by_name = {sides.suite.name: sides for sides in chosen}

    def keys_by_case(name: str) -> dict[str, set[str]]:
        keys = defaultdict(set)
        for candidate in _candidates(by_name[name], execution, sys.maxsize, left_out=[]):
            keys[candidate.case.id].add(candidate.key)
        return keys

    ranked_keys: RankedKeys = cache(keys_by_case)
    return SheetLabels(path, [sides.suite for sides in chosen], ranked_keys)


def _require_nothing_lost(path: Path, chosen: Sequence[_Sides], execution: Execution) -> None:
    """Raise unless the file is new, or is a sheet whose grades are all stored."""
    require_replaceable(path, [sides.suite for sides in chosen])
    if not (path.is_file() and path.stat().st_size):
        return
    name = display_path(path)
    try:
        counts = _read_sheet(path, chosen, execution).counts
    except EvalkitError:
        raise EvalkitError(
            f"{name} exists, and may hold work that would be lost. Name another file."
        ) from None
    if counts.new or counts.changed:
        raise EvalkitError(
            f"{name} has grades that are not stored. Name another file, or first import them.\n"
            f"Run: evalkit label --import {shell_word(name)}"
        )


def _label_by_model(candidates: Sequence[Candidate], execution: Execution) -> Labelled:
    from evalkit.labelling.model_grades import judge_settings, label_by_model  # it loads requests

    by_suite = defaultdict(list)
    for candidate in candidates:
        by_suite[candidate.suite.name].append(candidate)
    suites = [own[0].suite for own in by_suite.values()]
    for suite in suites:  # before anything is paid for
        judge_settings(suite)
    judged = [label_by_model(suite, by_suite[suite.name], execution.progress) for suite in suites]
    stored = {suite.name: label_files.load(suite, "model") for suite in suites}
    waiting = [each for each in candidates if not each.labelled_by and each.id not in stored[each.suite.name]]
    return Labelled(waiting, judged=judged)
