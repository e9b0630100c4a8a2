"""Converts between evalkit's baseline format and wikieval's."""

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from evalkit.compare.baseline_text import SCHEMA, WIKIEVAL_SCHEMA
from evalkit.errors import EvalkitError
from evalkit.model import Json, Status, Suite
from evalkit.project.redacted_cases import RedactedCases

PASSES: dict[str | None, bool] = {"pass": True, "fail": False}  # status → wikieval's "pass"; else it is null

_SHARED_FIELDS = ("score", "decided_by")
_ADDED_FIELDS = ("model", "output")  # ours; wikieval's readers skip them
_OWN_KEY = "evalkit"  # holds our other fields, whose names wikieval or another tool may use
# These are kept where there is a cassette.
_REPLAY_FIELDS = (
    "metrics",
    "calls",
    "tools",
    "usage",
    "plays",
    "sources",
    "ignored",
    "view",
    "process",
    "repeats",
)


def from_wikieval(document: Json) -> dict[str, Json]:
    """Return a wikieval baseline in evalkit's format."""
    goldens = document.get("goldens")
    if not isinstance(goldens, dict):
        raise EvalkitError('it has no "goldens"')
    cases = {}
    for case_id, golden in goldens.items():
        has_pass = isinstance(golden, dict) and "pass" in golden
        if not has_pass or not isinstance(golden["pass"], bool | None):
            raise EvalkitError(f'the entry of {case_id} needs a "pass" of true, false or null')
        own_fields = golden.get(_OWN_KEY, {})
        if not isinstance(own_fields, dict):
            raise EvalkitError(f"the entry of {case_id} has a bad {_OWN_KEY!r}")
        entry: dict[str, Json] = {**own_fields, "status": _status_of(golden)}
        if entry["status"] == "no-output" and "sources" in own_fields:
            del entry["status"]  # it is a replayed case with nothing to check
        for field in (*_SHARED_FIELDS, *_ADDED_FIELDS):
            if field in golden:
                entry[field] = golden[field]
        cases[case_id] = entry
    return {"schema": SCHEMA, "cases": cases}


def to_wikieval(entries: dict[str, Json], previous: dict[str, Json], suite: Suite) -> dict[str, Json]:
    """Return a wikieval baseline with these entries.

    `previous` is the document that it replaces, and is empty if there is none. Keys that other tools added
    to it are kept, and so is its date if nothing else changed.
    """
    asserts = {case.id: case.asserts for case in map(RedactedCases(suite).case, suite.cases)}
    old_entries = from_wikieval(previous)["cases"] if previous else {}
    old_goldens = previous.get("goldens", {})
    goldens = {}
    for case_id, entry in entries.items():
        old_golden = old_goldens.get(case_id, {})
        if entry == old_entries.get(case_id):  # a case that `accept --case` left alone
            goldens[case_id] = old_golden
        else:
            goldens[case_id] = _to_golden(entry, asserts.get(case_id, ()), old_golden)

    content = {"evals_dir": _evals_dir(suite), "summary": _summary(goldens), "goldens": goldens}
    if previous | content == previous:
        return dict(previous)
    stamp = {"schema": WIKIEVAL_SCHEMA, "generated_by": "evalkit", "generated_at": date.today().isoformat()}
    return {**previous, **stamp, **content}


def _status_of(golden: dict[str, Json]) -> Status:
    if golden["pass"] is True:
        return "pass"
    if golden["pass"] is False:
        return "fail"
    if golden.get("decided_by"):
        return "needs-judge"
    return "no-output"


def _to_golden(
    entry: dict[str, Json], asserts: Sequence[str], old_golden: dict[str, Json]
) -> dict[str, Json]:
    golden: dict[str, Json] = {"pass": PASSES.get(entry.get("status"))}
    for field in _SHARED_FIELDS:
        golden[field] = entry.get(field)
    if asserts and golden["pass"] is not None:
        golden["asserts"] = list(asserts)
    for field in _ADDED_FIELDS:
        if field in entry:
            golden[field] = entry[field]
    own_fields = _own_fields(entry)
    if own_fields:
        golden[_OWN_KEY] = own_fields
    for field, value in old_golden.items():
        if field not in ("pass", "asserts", _OWN_KEY, *_SHARED_FIELDS, *_ADDED_FIELDS):  # another tool's
            golden[field] = value
    return golden


def _own_fields(entry: dict[str, Json]) -> dict[str, Json]:
    """Return what the gate needs of an entry, and wikieval's format has no place for."""
    names = ["redaction"]
    if entry.get("status") in ("fail", "needs-judge"):  # a pass says that every assert held
        names.append("asserts")
    if "cassette" in (entry.get("sources") or {}):
        names += _REPLAY_FIELDS
    return {name: entry[name] for name in names if name in entry}


def _summary(goldens: dict[str, Json]) -> dict[str, int]:
    passes = [golden["pass"] for golden in goldens.values()]
    return {
        "goldens": len(passes),
        "decided": len(passes) - passes.count(None),
        "passed": passes.count(True),
    }


def _evals_dir(suite: Suite) -> str:
    """Return the folder of the goldens, relative to the project if it lies inside it."""
    if suite.goldens.is_relative_to(suite.root):
        return Path(os.path.relpath(suite.goldens, suite.root)).as_posix()
    return suite.goldens.as_posix()
