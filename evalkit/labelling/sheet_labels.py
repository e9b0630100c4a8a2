"""Turns the rows that come back from a spreadsheet into labels."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import display_path
from evalkit.labelling.cells import Ref, as_cell, decode_ref, is_same_cell, may_be_rewritten
from evalkit.labelling.queue import read_new_grade
from evalkit.labelling.sheet import GradedRow, read_graded_rows
from evalkit.model import Case, Suite
from evalkit.project import label_files
from evalkit.project.grade_scale import Scale
from evalkit.project.label_files import ResultId, StoredLabel
from evalkit.text import count_of, short_repr

RankedKeys: TypeAlias = Callable[[str], Mapping[str, Collection[str]]]  # a suite's name → each case's keys

_MAX_PROBLEMS_LISTED = 20


class Imported(NamedTuple):
    """How many of a sheet's grades were of each kind."""

    new: int
    changed: int  # these took the place of another grade from a person
    unchanged: int


class _Label(NamedTuple):
    suite: Suite
    case: Case
    key: str
    grade: float
    line: int

    @property
    def earlier_grade(self) -> float | None:
        """The grade that a person has given already."""
        if self.case.added_labels.get(self.key) == "model":
            return None
        return (self.case.relevant or {}).get(self.key)


class SheetLabels:
    """The labels in one file. Reading it raises an error that lists the bad rows, if there are any."""

    def __init__(self, path: Path, suites: Sequence[Suite], ranked_keys: RankedKeys) -> None:
        """`ranked_keys` is called only for rows that have no ref."""
        self._suites = {suite.name: suite for suite in suites}
        self._cases = {suite.name: {case.id: case for case in suite.cases} for suite in suites}
        self._scales = {suite.name: Scale.of(suite.cases) for suite in suites}
        self._case_ids = {name: _Names(cases) for name, cases in self._cases.items()}
        self._ranked_keys = ranked_keys
        self._labels: dict[tuple[Path, str, str], _Label] = {}
        problems = []
        for row in read_graded_rows(path):
            try:
                self._add(row)
            except InvalidValue as problem:
                problems.append(f"{display_path(path)}:{row.line}: {problem}")
        if problems:
            ending = (
                f"{count_of(len(problems), 'row')} to mend. Nothing was imported, so import it again then."
            )
            raise EvalkitError("\n".join([*problems[:_MAX_PROBLEMS_LISTED], ending]))

    @property
    def counts(self) -> Imported:
        """What storing the labels comes to."""
        labels = self._labels.values()
        new = sum(label.earlier_grade is None for label in labels)
        unchanged = sum(label.earlier_grade == label.grade for label in labels)
        return Imported(new, len(labels) - new - unchanged, unchanged)

    def store(self) -> None:
        """Store the labels that are new or changed."""
        changes: dict[str, dict[ResultId, StoredLabel]] = defaultdict(dict)
        for label in self._labels.values():
            if label.earlier_grade != label.grade:
                changes[label.suite.name][label.case.id, label.key] = StoredLabel(label.grade)
        for name, labels in changes.items():
            label_files.update(self._suites[name], "person", labels)

    def _add(self, row: GradedRow) -> None:
        ref = _checked_ref(row) if row.ref else self._ref_from_cells(row)
        case = self._cases.get(ref.suite, {}).get(ref.case)
        if case is None:
            raise InvalidValue(
                f"the chosen suites have no case {short_repr(f'{ref.suite}/{ref.case}')}. Delete the row,"
                " or, if the case has been renamed, empty `ref` and put the new name in."
            )
        grade = read_new_grade(row.grade, self._scales[ref.suite])
        label = _Label(self._suites[ref.suite], case, ref.key, grade, row.line)
        if label.earlier_grade not in (None, grade) and ref.key not in case.added_labels:
            raise InvalidValue(
                f"{short_repr(ref.key)} has grade {label.earlier_grade} in the suite's own files, which"
                " evalkit does not rewrite. Change it there, or delete the row."
            )
        first = self._labels.setdefault((label.suite.goldens, case.id, ref.key), label)
        if first.grade != grade:
            raise InvalidValue(f"line {first.line} gives the same result grade {first.grade}. Keep one.")

    def _ref_from_cells(self, row: GradedRow) -> Ref:
        if not row.suite and len(self._suites) > 1:
            raise InvalidValue("it names no suite. Fill in `suite`, or name one in the command.")
        suite = _Names(self._suites).find(row.suite, "suite") if row.suite else next(iter(self._suites))
        case_id = self._case_ids[suite].find(row.case, "case")
        keys = {*(self._cases[suite][case_id].relevant or ()), *self._ranked_keys(suite).get(case_id, ())}
        return Ref(suite, case_id, _Names(keys).find(row.key, "result of this case"))


def _checked_ref(row: GradedRow) -> Ref:
    """Return a row's ref, unless its other cells show that the grade is meant for another result."""
    ref = decode_ref(row.ref)
    for cell, text in (row.case, ref.case), (row.key, ref.key):
        if cell and not is_same_cell(cell, text) and not may_be_rewritten(text):
            raise InvalidValue(
                f"it has {short_repr(cell)} where its `ref` has {short_repr(text)}, as after sorting only"
                " some columns. Empty `ref` if the other cells are right."
            )
    return ref


class _Names:
    """Finds the suite, case or key that a cell names, and never guesses."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_value: dict[object, list[str]] = defaultdict(list)
        for name in sorted(names):
            self._by_value[_value_of(as_cell(name))].append(name)

    def find(self, cell: str, kind: str) -> str:
        """Return the one name that a spreadsheet could have saved as this cell, if it is spelled so."""
        names = self._by_value.get(_value_of(as_cell(cell)), [])
        exact = [name for name in names if is_same_cell(cell, name)]
        others = [name for name in names if name not in exact]
        if len(exact) == 1 and (may_be_rewritten(cell) or not any(map(may_be_rewritten, others))):
            return exact[0]
        if names:
            raise InvalidValue(
                f"{short_repr(cell)} may be what a spreadsheet made of {short_repr((others or names)[0])}."
                " Use the rows that `--export` writes, with their `ref`."
            )
        raise InvalidValue(
            f"{short_repr(cell)} is no {kind}. Correct it, or use the rows that `--export` writes,"
            " with their `ref`."
        )


def _value_of(cell: str) -> object:
    """Return something that is equal for cells that a spreadsheet takes for the same number."""
    cell = cell.removeprefix("'")
    try:
        return repr(float(cell.replace(",", ".")))
    except ValueError:
        return cell
