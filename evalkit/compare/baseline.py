"""The one baseline store.

    {"schema": "evalkit-baseline/1", "cases": {ID: ENTRY, …}}

An entry may lack any of its fields (see `_FIELDS`): what it did not store is not compared. A file from
`replay --save-baseline` can hold several suites, as `"suites": {NAME: {ID: ENTRY, …}}` in place of `cases`.
A wikieval file is turned into this shape on the way in, and back on the way out.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from evalkit import files
from evalkit.compare import baseline_text
from evalkit.compare.equality import identical
from evalkit.errors import EvalkitError
from evalkit.metric_kinds import COMPARED_DECIMALS
from evalkit.model import Decision, Json, Result, Status, Suite
from evalkit.text import suite_command

SCHEMA = "evalkit-baseline/1"
WIKIEVAL = "wikieval-baseline/v1"
Dialect: TypeAlias = Literal["evalkit", "wikieval"]
Baseline: TypeAlias = Mapping[str, Result]


def _is_text(value: Json) -> bool:
    return isinstance(value, str)


def _table_of(is_valid: Callable[[Json], bool]) -> Callable[[Json], bool]:
    return lambda table: isinstance(table, dict) and all(map(is_valid, table.values()))


_FIELDS: dict[str, Callable[[Json], bool]] = {
    "status": get_args(Status).__contains__,
    "score": baseline_text.is_number,
    "decided_by": _is_text,
    "model": _is_text,
    "metrics": _table_of(baseline_text.is_number),
    "calls": _table_of(baseline_text.is_number),  # engine → how many
    "sources": _table_of(_is_text),
    "output": lambda _: True,
}


def load(suite: Suite, path: Path | None = None, *, alone: bool = True) -> dict[str, Result] | None:
    """The suite's entries in `path` (by default its own baseline), or None where there is no such file.

    `alone` is false where several suites are looking in the same file.
    """
    path = path or suite.baseline
    file = _File(path, suite) if path.exists() else None
    if not alone and ("suites" not in file.ours if file else path.resolve() == suite.baseline.resolve()):
        raise EvalkitError(f"{files.display_path(path)}: this baseline is of one suite. Name that suite.")
    if file is None:
        return None
    return {name: _result(name, entry) for name, entry in file.entries().items()}


def save(
    suite: Suite,
    changes: Mapping[str, Result | None],
    *,
    path: Path | None = None,
    dialect: Dialect = "evalkit",
) -> None:
    """Sets those entries, removes the ones given as None, and leaves the others as they are.

    `dialect` is for a new file: one that exists keeps its own.
    """
    path = (path or suite.baseline).resolve()
    is_own = path == suite.baseline.resolve()
    with files.locked(path):
        file = _File(path, suite) if path.exists() and (is_own or path.stat().st_size) else None
        old = file.entries() if file else {}
        entries = dict(old)
        for name, result in changes.items():
            if result is None:
                entries.pop(name, None)
            else:
                entries[name] = _entry(result)
        entries = dict(sorted(entries.items()))
        text: str | Iterator[str]
        if file.is_wikieval if file else dialect == "wikieval":
            from evalkit.compare.baseline_wikieval import to_wikieval

            theirs = to_wikieval({"schema": SCHEMA, "cases": entries}, file.document if file else None, suite)
            if file and theirs == file.document:
                return
            text = json.dumps(theirs, ensure_ascii=False, indent=2) + "\n"
        elif file and list(old) == list(entries) and all(map(identical, old.values(), entries.values())):
            return
        elif ("suites" not in file.ours) if file else is_own:
            text = baseline_text.pieces({"schema": SCHEMA, "cases": entries}, 2)
        else:
            suites = {**(file.ours["suites"] if file else {}), suite.name: entries}
            text = baseline_text.pieces({"schema": SCHEMA, "suites": dict(sorted(suites.items()))}, 3)
        files.write_text(path, text)


class _File:
    """A baseline file that has been read and found sound."""

    def __init__(self, path: Path, suite: Suite) -> None:
        self.path, self.suite = path, suite
        self._as_written = baseline_text.read(path, SCHEMA)
        self.document = self.ours = self._as_written or self._parse()
        schema = self.document.get("schema") if isinstance(self.document, dict) else None
        self.is_wikieval = schema == WIKIEVAL
        if self.is_wikieval:
            from evalkit.compare.baseline_wikieval import from_wikieval

            try:
                self.ours = from_wikieval(self.document)
            except (EvalkitError, ValueError) as error:
                raise self._damaged(str(error).rstrip(".")) from None
        elif str(schema).startswith("evalkit-baseline/") and schema != SCHEMA:
            raise EvalkitError(
                f"{files.display_path(path)}: its format, {schema}, is newer than this evalkit.\n"
                "Run: pip install --upgrade evalkit-replay"
            )
        elif schema != SCHEMA:
            raise self._damaged(f'its "schema" is not {SCHEMA}')

    @cached_property
    def text(self) -> str:
        return files.read_text(self.path)

    def _parse(self) -> Json:
        try:
            return json.loads(self.text)
        except json.JSONDecodeError as error:
            conflict = self.text.startswith(("<<<<<<<", "=======", ">>>>>>>"), error.pos)
            problem = "it has a merge conflict" if conflict else f"not valid JSON: {error.msg}"
            raise self._damaged(problem, error.pos) from None
        except (RecursionError, ValueError) as error:
            raise self._damaged(f"not readable JSON: {error}") from None

    def entries(self) -> dict[str, Json]:
        suites = self.ours.get("suites")
        entries = suites.get(self.suite.name, {}) if isinstance(suites, dict) else self.ours.get("cases")
        if not isinstance(entries, dict):
            raise self._damaged('it has no "cases"')
        for name, entry in entries.items():
            if not isinstance(entry, dict) or not entry:
                raise self._damaged(f"the entry of {name} holds no result", self._place(name))
            for field, value in entry.items():
                if field not in _FIELDS or not (value is None or _FIELDS[field](value)):
                    place = self.text.find(baseline_text.line(field), self._place(name))
                    raise self._damaged(f"the entry of {name} has a bad {field!r}", place)
        # A merge can bring in one case twice, and JSON would quietly take the last.
        heads = (
            re.findall(r'\n    (".*": \{)\n', self.text) if suites is None and not self._as_written else []
        )
        if len(heads) > len(entries):
            head, times = Counter(heads).most_common(1)[0]
            if times > 1:
                raise self._damaged(f"{head[:-3]} is in it twice", self.text.rfind(f"\n    {head}") + 1)
        return entries

    def _place(self, name: str) -> int:
        places = (self.text.find(f"{before}{baseline_text.line(name)}:") for before in ("\n    ", ""))
        return next((place + 1 for place in places if place >= 0), 0)

    def _damaged(self, problem: str, position: int = 0) -> EvalkitError:
        if self.path.resolve() != self.suite.baseline.resolve() and "-baseline/" not in self.text:
            return EvalkitError(
                f"{files.display_path(self.path)}: this is not a baseline. Name another file."
            )
        line = self.text.count("\n", 0, max(position, 0)) + 1
        return EvalkitError(
            f"{files.display_path(self.path)}:{line}: the baseline is damaged: {problem}.\n"
            "Mend it or restore it from git. To start afresh, delete it and run: "
            + suite_command("accept", self.suite)
        )


def _result(name: str, entry: dict[str, Json]) -> Result:
    metrics, decision = entry.get("metrics") or {}, None
    if entry.get("status"):
        decision = Decision(entry["status"], entry.get("score"), entry.get("decided_by"), entry.get("model"))
        if decision.score is not None:
            metrics = {**metrics, "score": decision.score}
    output, calls, sources = entry.get("output"), entry.get("calls"), entry.get("sources")
    return Result(name, output, "output" in entry, metrics, decision, calls, sources)


def _entry(result: Result) -> dict[str, Json]:
    entry: dict[str, Json] = {}
    if decision := result.decision:
        score = None if decision.score is None else round(decision.score, COMPARED_DECIMALS)
        entry |= {"status": decision.status, "score": score}
        entry |= {"decided_by": decision.decided_by, "model": decision.model}
    metrics = {
        name: round(value, COMPARED_DECIMALS) for name, value in result.metrics.items() if name != "score"
    }
    entry |= {"metrics": metrics or None, "calls": result.calls, "sources": result.sources}
    entry = {name: value for name, value in entry.items() if value is not None}
    return {**entry, "output": result.output} if result.has_output else entry
