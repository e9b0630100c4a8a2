"""One reading of a suite's case files: gives records evalkit's names, and notes what it has met."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from evalkit import yaml_reader
from evalkit.errors import InvalidValue
from evalkit.files import error_at
from evalkit.model import Suite
from evalkit.project.formats import field_names
from evalkit.project.formats.case_records import NO_VALUES, snake_case, unread_answer_problem
from evalkit.project.formats.field_names import Columns, Plan
from evalkit.text import did_you_mean, short_repr

_PASSAGES = ("reference_contexts", "ground_truth_contexts")  # texts, where a label needs a result's key
_PROMPTFOO_KEYS = ("vars", "assert", "asserts", "id", "description", "metadata")


class Reading:
    """Reads records by a suite's settings, or else by the defaults."""

    def __init__(self, suite: Suite | None = None) -> None:
        self.measures = suite.own_metrics if suite else ()  # limits may name these
        self.columns: Columns = suite.columns if suite else {}
        self.names: dict[str, None] = {}  # all that the files have, in order
        self.unread: dict[str, None] = {}  # those with a value that no case holds
        self._needs_input = suite is not None and suite.outputs is None
        self._cascade = suite.cascade if suite else {}
        self._plans: dict[tuple[str, ...], Plan] = {}

    @cached_property
    def _similarity(self) -> float | None:
        """The cosine at which the suite's `similar` holds, if a model's embeddings decide it."""
        from evalkit.project import cascade_settings

        embedding = cascade_settings.parse(self._cascade, "the settings").embedding
        return None if embedding.provider in ("none", "difflib") else embedding.threshold

    def refuse(self, path: Path, line: int, problem: object) -> None:
        """Refuse one record. `import` replaces this, to go on with the others."""
        raise error_at(path, line, problem) from None

    def note_names(self, names: Iterable[str]) -> None:
        """Note names that a file has."""
        self.names |= dict.fromkeys(names)

    def missing_column(self) -> str | None:
        """Return what is wrong if `columns` has a name that none of the files has."""
        present = set(map(snake_case, self.names))
        for field, names in self.columns.items():
            for name in names:
                if present and field != "skip" and snake_case(name) not in present:
                    advice = did_you_mean(name, self.names)
                    return f"there is no column {short_repr(name)} to take `{field}` from. {advice}"
        return None

    def plan(self, names: Iterable[str]) -> Plan:
        """Return how to read a record that has these names."""
        key = tuple(names)
        if key not in self._plans:
            self.note_names(key)
            self._plans[key] = field_names.plan(key, self.columns, self._needs_input)
        return self._plans[key]

    def complete(self, record: dict[str, Any], values: Mapping[str, Any], plan: Plan) -> None:
        """Add to a record what takes more than a new name. `values` are as the file has them."""
        for name, advice in plan.unchecked.items():
            if values.get(name) not in (*NO_VALUES, "[]"):
                raise InvalidValue(
                    f"{short_repr(name)} would not be used. {advice}, or list it under `skip` in `columns`."
                )
        if any(values.get(name) not in NO_VALUES for name in plan.arguments):
            record["input"] = {name: values.get(name, "") for name in plan.arguments}
        if plan.known_answer:
            record["expected"] = _one_answer(plan.known_answer, record.get("expected"))
        if plan.expectations:
            from evalkit.project.formats import promptfoo

            cells = [values.get(name) for name in plan.expectations]
            items = [promptfoo.parse_cell(str(cell)) for cell in cells if cell not in NO_VALUES]
            self._add_asserts(record, items, values)
        for name, field in plan.fields.items():
            is_used = field or name in plan.arguments or name in plan.expectations
            if not is_used and values.get(name) not in NO_VALUES:
                self.unread[name] = None

    def pass_over(self, values: Mapping[str, Any], record: Mapping[str, Any]) -> None:
        """Take these values for the user's own, unless one seems to be an answer or a label."""
        self.unread |= {name: None for name, value in values.items() if name and value not in NO_VALUES}
        if record.get("expected"):
            values = {name: value for name, value in values.items() if snake_case(name) not in _PASSAGES}
        problem = unread_answer_problem(values, record, is_data_file=True)
        if problem:
            raise InvalidValue(problem)

    def promptfoo_test(self, test: Mapping[str, Any]) -> dict[str, Any]:
        """Return the record for a test with promptfoo's `vars` and `assert`."""
        for key, value in test.items():
            if key not in _PROMPTFOO_KEYS and value not in NO_VALUES:
                raise InvalidValue(f"evalkit has nothing like promptfoo's `{key}`. Take it out.")
        variables, items = test["vars"], test.get("assert") or []
        if not isinstance(items, list):
            raise InvalidValue("`assert` must be a list")
        for name, value in variables.items():
            if isinstance(value, list):
                raise InvalidValue(f"promptfoo makes a test of each item of `{name}`. Write them out.")
        only = next(iter(variables.values())) if len(variables) == 1 else None
        record = {key: test[key] for key in ("id", "asserts") if key in test}
        record["input"] = only if isinstance(only, str) else variables
        self._add_asserts(record, items, variables)
        return record

    def _add_asserts(self, record: dict[str, Any], items: list[Any], variables: Mapping[str, Any]) -> None:
        from evalkit.project.formats import promptfoo

        own = record.get("asserts") or []
        asserts = list(own) if isinstance(own, list) else [own]
        asserts += [promptfoo.to_assert(item, variables, self._similarity) for item in items]
        promptfoo.refuse_files(variables)
        record["asserts"] = asserts


def _one_answer(name: str, value: Any) -> Any:
    """Return another tool's answer. In its list, any one item is a right answer."""
    if isinstance(value, str) and name.lower().endswith("s") and value.startswith("["):
        value = yaml_reader.load(value, name)  # as pandas writes a list into a cell
    if isinstance(value, list) and all(isinstance(item, str | int | float) for item in value):
        if len(value) > 1:
            raise InvalidValue(
                f"{short_repr(name)} has several answers, and a case has one. Keep one, or write a"
                f' `contains-any` assert. If the list is the answer, set columns = {{expected = "{name}"}}.'
            )
        value = value[0] if value else None
    return None if value == "" else value
