"""Simplifies the tables and columns of pandas, polars and pyarrow. A table is a list of records."""

from collections.abc import Sequence
from typing import Any

from evalkit.runner.worker.output_forms import Fields, Unstorable, type_name
from evalkit.text import short_repr

_INDEX_KEY = "$index"
_INDEX_NAMES_KEY = "$index_names"
_UNNAMED_COLUMN = "value"
_PANDAS_NULL = "NAType"
_PANDAS_SCALARS = (_PANDAS_NULL, "Period", "Interval")


def is_from_table_library(value: object) -> bool:
    """Say whether `simplify` knows this value. It goes by methods, so that no library is imported."""
    kind = type(value)
    if kind.__name__ in _PANDAS_SCALARS and kind.__module__.startswith("pandas"):
        return True
    if hasattr(kind, "to_dict") and hasattr(kind, "iloc"):
        return True
    return any(hasattr(kind, name) for name in ("to_dicts", "to_pylist", "as_py")) or _is_polars_series(value)


def simplify(value: Any) -> Any:
    """Return a table, a column or one of their values as lists and mappings."""
    kind = type(value)
    if hasattr(kind, "iloc"):
        return _pandas(value)
    if hasattr(kind, "to_dicts"):  # polars, which allows no name twice
        return value.to_dicts()
    if hasattr(kind, "to_pylist"):
        _refuse_repeated(getattr(value, "column_names", ()))
        return value.to_pylist()
    if hasattr(kind, "as_py"):
        return value.as_py()
    if _is_polars_series(value):
        return value.to_frame() if value.name else value.to_list()
    return None if kind.__name__ == _PANDAS_NULL else str(value)


def _is_polars_series(value: object) -> bool:
    return type_name(value) == "Series" and type(value).__module__.startswith("polars.")


def _pandas(table: Any) -> Any:
    if table.attrs:
        raise Unstorable(f"the `attrs` of this {type_name(table)} would be lost. Return them beside it")
    has_default_index = _is_default(table.index)
    if table.ndim == 1:
        if has_default_index and table.name is None:
            return table.to_dict()
        table = table.to_frame(_UNNAMED_COLUMN if table.name is None else table.name)
    _refuse_repeated(list(table.columns))
    records = table.to_dict("records") or [{}] * len(table)  # it gives no rows where there is no column
    if has_default_index:
        return records
    return _with_index(records, table)


def _is_default(index: Any) -> bool:
    """Say whether an index only counts the rows, from 0."""
    if list(index.names) != [None]:
        return False
    return index.empty or (index.dtype.kind in "iu" and index.tolist() == list(range(len(index))))


def _with_index(records: list[dict[Any, Any]], table: Any) -> list[Fields]:
    """Put each row's labels before its columns. A named label is a field like any other, for `key`."""
    names = list(table.index.names)
    keys = []
    for level, name in enumerate(names):
        if isinstance(name, str) and name not in table.columns and name not in keys:
            keys.append(name)
        else:
            keys.append(f"{_INDEX_KEY}_{level}" if level else _INDEX_KEY)
    levels = [table.index.get_level_values(level).tolist() for level in range(len(names))]
    marks = []
    if any(name is not None for name in names):
        marks.append((_INDEX_NAMES_KEY, names))
    rows = []
    for record, *labels in zip(records, *levels, strict=True):
        rows.append(Fields([*marks, *zip(keys, labels, strict=True), *record.items()]))
    return rows


def _refuse_repeated(columns: Sequence[Any]) -> None:
    seen = set()
    for name in columns:
        if name in seen:
            raise Unstorable(f"two columns are named {short_repr(name)}, so one would be lost. Rename one")
        seen.add(name)
