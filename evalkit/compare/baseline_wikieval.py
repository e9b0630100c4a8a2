"""Converts between evalkit's baseline format and wikieval's."""

import os
from datetime import date
from pathlib import Path

from evalkit.compare.baseline import SCHEMA, WIKIEVAL
from evalkit.errors import EvalkitError
from evalkit.model import Json, Suite

PASSES: dict[str | None, bool] = {"pass": True, "fail": False}


def from_wikieval(document: Json) -> dict[str, Json]:
    if not isinstance(goldens := document.get("goldens"), dict):
        raise EvalkitError('it has no "goldens"')
    cases = {}
    for name, entry in goldens.items():
        if not isinstance(entry, dict) or not isinstance(entry.get("pass", ""), bool | None):
            raise EvalkitError(f'the entry of {name} needs a "pass" of true, false or null')
        undecided = "needs-judge" if entry.get("decided_by") else "no-output"
        cases[name] = {"status": {True: "pass", False: "fail", None: undecided}[entry["pass"]]}
        cases[name] |= {key: entry[key] for key in ("score", "decided_by", "model", "output") if key in entry}
    return {"schema": SCHEMA, "cases": cases}


def to_wikieval(ours: Json, previous: Json, suite: Suite) -> dict[str, Json]:
    """Its readers pass over `model` and `output`, which we add; keys that other tools added are kept."""
    previous = previous or {}
    asserts = {case.id: list(case.asserts) for case in suite.cases}
    unchanged = from_wikieval(previous)["cases"] if previous else {}
    goldens = {}
    for name, entry in ours["cases"].items():
        old = previous.get("goldens", {}).get(name, {})
        if entry == unchanged.get(name):  # a case that `accept --case` left alone
            goldens[name] = old
            continue
        new = {
            "pass": PASSES.get(entry.get("status")),
            **{key: entry.get(key) for key in ("score", "decided_by")},
        }
        if asserts.get(name) and new["pass"] is not None:
            new["asserts"] = asserts[name]
        new |= {key: entry[key] for key in ("model", "output") if key in entry}
        goldens[name] = new | {
            key: old[key] for key in old if key not in (*new, "asserts", "model", "output")
        }
    passes = [entry["pass"] for entry in goldens.values()]
    summary = {
        "goldens": len(passes),
        "decided": len(passes) - passes.count(None),
        "passed": passes.count(True),
    }
    inside = suite.goldens.is_relative_to(suite.root)
    folder = Path(os.path.relpath(suite.goldens, suite.root)) if inside else suite.goldens
    content = {"evals_dir": folder.as_posix(), "summary": summary, "goldens": goldens}
    if previous | content == previous:
        return dict(previous)
    stamp = {"schema": WIKIEVAL, "generated_by": "evalkit", "generated_at": date.today().isoformat()}
    return {**previous, **stamp, **content}
