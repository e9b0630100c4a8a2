"""Reads a wikieval project, which has goldens and a YAML config but no evalkit settings, as one suite."""

from pathlib import Path
from typing import TypeAlias

from evalkit import yaml_reader
from evalkit.errors import EvalkitError
from evalkit.files import display_path, read_text
from evalkit.model import Json, Suite
from evalkit.project import cascade_settings, settings
from evalkit.project.case_fields import yaml_as_json
from evalkit.project.cases import load_cases

OptionalPath: TypeAlias = Path | str | None  # a path that the user may have given

DEFAULT_BASELINE = "harness/metrics/eval-baseline.json"
DEFAULT_CONFIG = "harness/wikieval.config.yaml"


def is_wikieval_only(start: Path) -> bool:
    """Say whether `start` is in a wikieval project that has no evalkit settings."""
    if settings.find_wikieval_root(start) is None:
        return False
    return not any(settings.in_folder(folder) for folder in (start, *start.parents))


def load_suite(
    root: OptionalPath = None,
    *,
    outputs: OptionalPath = None,
    evals_dir: OptionalPath = None,
    baseline: OptionalPath = None,
    config: OptionalPath = None,
) -> Suite:
    """Return the project as one suite. Given paths are relative to `root`, by default the current folder."""
    start = Path(root or ".").resolve()
    project_root = settings.find_wikieval_root(start) or start
    goldens = start / evals_dir if evals_dir else _default_goldens(project_root)
    if not goldens.is_dir():
        raise EvalkitError(
            f"{display_path(goldens)}: no such folder of goldens. Name yours with --evals-dir."
        )
    if outputs == "":  # as from an unset shell variable
        raise EvalkitError("--outputs is empty. Name a JSON file of id → output.")
    cases = load_cases(goldens)
    cascade = {}
    if config:
        cascade = _read_config(start / config)
    elif (project_root / DEFAULT_CONFIG).exists():
        cascade = _read_config(project_root / DEFAULT_CONFIG)
    return Suite(
        name="wiki",
        root=project_root,
        goldens=goldens,
        baseline=start / baseline if baseline else project_root / DEFAULT_BASELINE,
        cassettes=project_root / "cassettes" / "wiki",
        cases=cases,
        outputs=start / outputs if outputs else None,
        gate="quality",
        cascade=cascade,
    )


def _default_goldens(project_root: Path) -> Path:
    preferred, fallback = settings.WIKIEVAL_FOLDERS
    if (project_root / preferred).is_dir():
        return project_root / preferred
    return project_root / fallback


def _read_config(path: Path) -> dict[str, Json]:
    """Return the cascade's settings from the config. Its other keys belong to the project's other tools."""
    source = display_path(path)
    document = yaml_as_json(yaml_reader.load(read_text(path), source)) or {}
    if not isinstance(document, dict):
        raise EvalkitError(f"{source}:1: expected `key: value` lines, such as `verified: true`")
    cascade = {key: document[key] for key in settings.CASCADE_KEYS if key in document}
    cascade_settings.parse(cascade, source)  # checked here, where an error can name the file
    return cascade
