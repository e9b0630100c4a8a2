"""A wikieval project: where its files are, its config, and its baseline's format."""

from pathlib import Path
from typing import TypeAlias

from evalkit import yaml_reader
from evalkit.errors import EvalkitError
from evalkit.files import display_path, read_text
from evalkit.model import Json, Suite
from evalkit.project import cascade_settings, settings
from evalkit.project.case_fields import plain_data
from evalkit.project.cases import load_cases

Place: TypeAlias = Path | str | None

EVALS_DIRS = ("fdk/wiki/sources/evals", "llmwiki/wiki/sources/evals")
BASELINE = "harness/metrics/eval-baseline.json"
CONFIG = "harness/wikieval.config.yaml"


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
        raise EvalkitError(
            f"{display_path(goldens)}: no such folder of goldens. Name yours with --evals-dir."
        )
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
    document = plain_data(yaml_reader.load(read_text(path), display_path(path))) or {}
    if not isinstance(document, dict):
        raise EvalkitError(f"{display_path(path)}:1: expected `key: value` lines, such as `verified: true`")
    # Its other keys belong to the project's other tools.
    ours = {key: document[key] for key in ("verified", "judge", "embedding") if key in document}
    cascade_settings.parse(ours, display_path(path))
    return ours
