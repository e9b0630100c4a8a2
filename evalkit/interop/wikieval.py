"""A wikieval project: where its files are, its config, and its baseline's format."""

import os
from datetime import date
from pathlib import Path
from typing import TypeAlias

from evalkit import yamlread
from evalkit.compare.baseline import SCHEMA, WIKIEVAL
from evalkit.errors import EvalkitError
from evalkit.files import read_text, shown
from evalkit.grade import cascade_settings
from evalkit.model import Json, Suite
from evalkit.project import settings
from evalkit.project.cases import load_cases
from evalkit.project.fields import typed

Place: TypeAlias = Path | str | None

EVALS_DIRS = ("fdk/wiki/sources/evals", "llmwiki/wiki/sources/evals")
BASELINE = "harness/metrics/eval-baseline.json"
CONFIG = "harness/wikieval.config.yaml"
PASSES: dict[str | None, bool] = {"pass": True, "fail": False}


def find_root(start: Path) -> Path | None:
    """The nearest folder, at or above `start`, that has goldens where wikieval keeps them."""
    folders = (start, *start.parents)
    return next((each for each in folders if any((each / name).is_dir() for name in EVALS_DIRS)), None)


def stands_alone(start: Path) -> bool:
    """Whether `start` is in a wikieval project that has no evalkit settings."""
    return find_root(start) is not None and not any(map(settings.in_folder, (start, *start.parents)))


def load_suite(
    root: Place = None,
    *,
    outputs: Place = None,
    evals_dir: Place = None,
    baseline: Place = None,
    config: Place = None,
) -> Suite:
    """The project as one suite. Paths that are given count from `root`, by default the current folder."""
    start = Path(root or ".").resolve()
    home = find_root(start) or start
    first, second = (home / name for name in EVALS_DIRS)
    goldens = start / evals_dir if evals_dir else first if first.is_dir() else second
    if not goldens.is_dir():
        raise EvalkitError(f"{shown(goldens)}: no such folder of goldens. Name yours with --evals-dir.")
    config_file = start / config if config else home / CONFIG
    if outputs == "":  # as from an unset shell variable
        raise EvalkitError("--outputs is empty. Name a JSON file of id → output.")
    return Suite(
        "wiki",
        home,
        goldens,
        start / baseline if baseline else home / BASELINE,
        home / "cassettes" / "wiki",
        load_cases(goldens),
        outputs=start / outputs if outputs else None,
        gate="quality",
        cascade=_read_config(config_file) if config or config_file.exists() else {},
    )


def _read_config(path: Path) -> dict[str, Json]:
    document = typed(yamlread.load(read_text(path), shown(path))) or {}
    if not isinstance(document, dict):
        raise EvalkitError(f"{shown(path)}:1: expected `key: value` lines, such as `verified: true`")
    # Its other keys belong to the project's other tools.
    ours = {key: document[key] for key in ("verified", "judge", "embedding") if key in document}
    cascade_settings.parse(ours, shown(path))
    return ours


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
