"""SQLAlchemy's statements, rows, results and mapped objects, as a recorded function takes and returns them.

SQLAlchemy is only imported where a value is one of its own.
"""

import sys
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

_STATE = "_sa_instance_state"
_RESULT_KINDS = {"ScalarResult": "scalars", "MappingResult": "mappings"}  # and the method that makes each


def as_argument(value: Any) -> Any:
    """Return a statement as its SQL and parameters, a row or an object as its columns, or else None."""
    if not _is_sqlalchemys(value):
        return None
    import sqlalchemy

    if _is_mapped(value):
        columns = sqlalchemy.inspect(type(value)).column_attrs.keys()
        return {type(value).__name__: {name: vars(value)[name] for name in columns if name in vars(value)}}
    if isinstance(value, sqlalchemy.engine.Row):
        return dict(value._mapping)
    if isinstance(value, sqlalchemy.engine.Engine):  # its server and its folder differ by machine
        return f"Engine {PurePath(value.url.database or '').name}".strip()
    if isinstance(value, sqlalchemy.Table):
        return {"table": value.fullname, "columns": value.columns.keys()}
    if hasattr(type(value), "statement"):  # a Query
        value = value.statement
    elif hasattr(type(value), "__clause_element__"):  # a column of a mapped class
        value = value.__clause_element__()
    return _describe_statement(value) if isinstance(value, sqlalchemy.sql.ClauseElement) else None


def _describe_statement(statement: Any) -> dict[str, Any]:
    compiled = statement.compile()
    lock = getattr(statement, "_for_update_arg", None)
    hints = [*getattr(statement, "_hints", {}).values(), *getattr(statement, "_statement_hints", ())]
    hints += [str(text) for name in ("_prefixes", "_suffixes") for text, _ in getattr(statement, name, ())]
    described = {
        "sql": " ".join(line.strip() for line in str(compiled).splitlines()),
        "parameters": {str(name): item for name, item in compiled.params.items()},
        # The rest changes the answer, and is not in the SQL until a dialect or a session is known.
        "distinct on": list(getattr(statement, "_distinct_on", ())),
        "lock": [name for name in ("read", "nowait", "skip_locked") if getattr(lock, name, False)],
        "hints": hints,
        "loads": [line for option in getattr(statement, "_with_options", ()) for line in _loads(option)],
        "options": dict(getattr(statement, "_execution_options", {})),
    }
    return {name: part for name, part in described.items() if part}


def _loads(option: Any) -> list[str]:
    """Describe an option such as `selectinload(Page.links)`."""
    steps = getattr(option, "context", None)
    if not isinstance(steps, tuple):
        return [type(option).__name__]
    lines = []
    for step in steps:
        path = [str(part) for part in step.path.path]
        criteria = [_describe_statement(each) for each in step._extra_criteria]
        lines.append(f"{' '.join(path)} {step.strategy} {criteria or ''}".strip())
    return lines


def buffered(value: Any) -> Any:
    """Return a result that has its rows in memory, to be stored. Return any other value as it is."""
    if not is_result(value):
        return value
    kind = _RESULT_KINDS.get(type(value).__name__, "")
    if kind == "scalars":
        return _result({"as": kind, "columns": ["value"], "rows": [[each] for each in value.all()]})
    columns = list(map(str, value.keys()))
    rows = [list(row.values() if kind == "mappings" else row) for row in value.all()]
    return _result({"as": kind, "columns": columns, "rows": rows})


def is_result(value: Any) -> bool:
    """Say whether a value is a result with rows that can be read without `await`."""
    if not _is_sqlalchemys(value):
        return False
    from sqlalchemy import engine

    is_any_result = isinstance(value, engine.Result | engine.ScalarResult | engine.MappingResult)
    return is_any_result and getattr(value, "returns_rows", True)


def take_apart(value: Any) -> tuple[str, Any] | None:
    """Return a tag of `BUILDERS` and the content that rebuilds a value, or None for other types."""
    if not _is_sqlalchemys(value):
        return None
    from sqlalchemy import engine

    if _is_mapped(value):
        if getattr(value, _STATE).expired:  # reading it would ask the database
            return None
        loaded = {str(name): item for name, item in sorted(vars(value).items()) if name != _STATE}
        return "orm", {"class": f"{type(value).__module__}:{type(value).__qualname__}", "loaded": loaded}
    if isinstance(value, engine.Row):
        names = list(map(str, value._fields))
        is_plain = len(set(names)) == len(value)
        return "row", dict(zip(names, value, strict=True)) if is_plain else [names, list(value)]
    if isinstance(value, engine.RowMapping):
        return "row mapping", {str(name): item for name, item in value.items()}
    content = getattr(getattr(value, "_real_result", None) or value, "_evalkit_content", None)
    return ("result", content) if content else None


def _is_sqlalchemys(value: object) -> bool:
    if "sqlalchemy" not in sys.modules:
        return False
    return _is_mapped(value) or any(base.__module__.startswith("sqlalchemy.") for base in type(value).__mro__)


def _is_mapped(value: object) -> bool:
    return _STATE in getattr(value, "__dict__", ())


def _row(content: Any) -> Any:
    from sqlalchemy.engine import result_tuple

    names, values = (list(content), content.values()) if isinstance(content, dict) else content
    return result_tuple(names)(tuple(values))


def _result(content: dict[str, Any]) -> Any:
    from sqlalchemy.engine.result import IteratorResult, SimpleResultMetaData

    result: Any = IteratorResult(SimpleResultMetaData(content["columns"]), map(tuple, content["rows"]))
    result._evalkit_content = content
    return getattr(result, content["as"])() if content["as"] in _RESULT_KINDS.values() else result


def mapped_object(cls: Any, loaded: dict[str, Any]) -> Any:
    """Make a mapped object as its session would leave it on closing: what was not loaded raises."""
    from sqlalchemy import inspect, orm

    mapper = inspect(cls)
    orm.configure_mappers()
    instance = mapper.class_manager.new_instance()
    for name, value in loaded.items():
        if name in mapper.attrs:
            orm.attributes.set_committed_value(instance, name, value)
        else:
            vars(instance)[name] = value
    orm.make_transient_to_detached(instance)
    return instance


BUILDERS: dict[str, Callable[[Any], Any]] = {
    "row": _row,
    "row mapping": lambda content: _row(content)._mapping,
    "result": _result,
}
