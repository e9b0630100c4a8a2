"""Brings other tools' recordings into a suite. Nothing that is there is replaced unless asked."""

import re
from collections.abc import Sequence
from pathlib import Path

from evalkit import files, project
from evalkit.errors import EvalkitError
from evalkit.interop import replay_eval
from evalkit.interop.import_result import ImportResult
from evalkit.interop.read_cases import read_cases
from evalkit.interop.store_cases import store_cases
from evalkit.model import Suite

_SURROGATE = "[\ud800-\udfff]"  # what Python makes of an argument's bytes that are not UTF-8


def import_files(
    paths: Sequence[Path | str],
    suite: str | None = None,
    case: str | None = None,
    *,
    input: str | None = None,
    keys: Sequence[str] = (),
    force: bool = False,
    root: Path | str | None = None,
) -> ImportResult:
    """Import vcrpy and cassetter cassettes, HAR files and replay_eval goldens.

    Each recording becomes the cassette of the case that its file's stem names. With `case`, all of them
    become the cassette of that case, and `input` adds the case to the suite. From a golden, `case` picks
    one case. `keys` are secret variables that the target reads. A file that cannot be imported is listed
    in `refused`, and the others are still imported.
    """
    check_arguments(paths, case, input, keys)
    absolute_paths = [Path(path).absolute() for path in paths]
    with files.locked(suite_to_import_into(root, suite).goldens):
        # Loaded again, since another command may have added cases while this one waited for the lock.
        result = ImportResult(suite_to_import_into(root, suite))
        source_cases = read_cases(absolute_paths, case, input, result)
        calls = store_cases(source_cases, keys, force, result)

    golden_calls = [call for call in calls if call.match == "order"]
    if golden_calls:
        result.settings = replay_eval.missing_settings(result.suite, golden_calls, has_keys=bool(keys))
    return result


def check_arguments(
    paths: Sequence[Path | str], case_id: str | None, case_input: str | None, keys: Sequence[str]
) -> None:
    """Raise if an import's arguments make no sense."""
    if isinstance(paths, str | Path) or isinstance(keys, str):
        raise EvalkitError('paths and keys are lists, as in import_files(["one.har"], "search")')
    if case_input is not None:
        if not re.search(r"\S", case_input) or re.search(_SURROGATE, case_input):
            raise EvalkitError("--input must be UTF-8 text that is not empty")
        if len(paths) > 1 and case_id is None:
            raise EvalkitError(
                "--input is for one case. Import one file, or give them one case with --case ID."
            )
    for name in keys:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise EvalkitError("--key takes the name of a variable, such as OPENAI_API_KEY, not its value")


def suite_to_import_into(root: Path | str | None, name: str | None, *, needs_target: bool = True) -> Suite:
    """Return the suite to import into: the one that is named, or else the project's only one."""
    suites = project.load(root, [name] if name else [])
    suite = suites[0]
    if len(suites) > 1:
        raise EvalkitError(f"say which suite to import into, as in --suite {suite.name}")
    if suite.outputs and needs_target:
        raise EvalkitError(f"suite {suite.name} grades a file of outputs, so it has no use for cassettes")
    return suite
