"""Brings other tools' test sets into a suite."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from evalkit import files, schemas
from evalkit.api.import_files import suite_to_import_into
from evalkit.errors import EvalkitError
from evalkit.interop.case_sets import ImportedCases, add_test_sets
from evalkit.text import did_you_mean

_TAKE_SEVERAL = ("input", "skip")


def import_cases(
    paths: Sequence[Path | str],
    suite: str | None = None,
    *,
    columns: Mapping[str, str | Sequence[str]] = {},
    root: Path | str | None = None,
) -> ImportedCases:
    """Add the cases of test sets, TREC topics and tables of judgements to the suite's cases.yaml.

    `columns` replaces the setting of that name. A case or a file that cannot be imported is listed in
    `refused`, and the others are still imported.
    """
    if isinstance(paths, str | Path):
        raise EvalkitError('paths is a list, as in import_cases(["tests.csv"], "search")')
    chosen = {field: _names(field, names) for field, names in columns.items()}
    absolute_paths = list(dict.fromkeys(Path(path).absolute() for path in paths))
    with files.locked(suite_to_import_into(root, suite, needs_target=False).goldens):
        # Loaded again, since another command may have added cases while this one waited for the lock.
        loaded = suite_to_import_into(root, suite, needs_target=False)
        return add_test_sets(absolute_paths, loaded._replace(columns=chosen or loaded.columns))


def _names(field: str, names: str | Sequence[str]) -> tuple[str, ...]:
    settings = schemas.load("settings")["properties"]["suites"]["additionalProperties"]["properties"]
    known = settings["columns"]["properties"]
    if field not in known:
        raise EvalkitError(f"no column can be the {field!r}. {did_you_mean(field, known)}")
    if isinstance(names, str):
        return (names,)
    if len(names) != 1 and field not in _TAKE_SEVERAL:
        raise EvalkitError(f"`{field}` takes one column, not {len(names)}")
    return tuple(names)
