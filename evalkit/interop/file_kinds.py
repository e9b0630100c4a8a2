"""Tells from its start whether a file to import is a recording, a test set or a query log."""

import gzip
import re
import zlib
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal, TypeAlias

from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.interop.documents import plain_name
from evalkit.interop.query_log.layout import COUNT_NAMES, QUERY_NAMES
from evalkit.interop.query_log.reader import is_query_log
from evalkit.model import Suite
from evalkit.project.case_fields import LIMIT_PREFIXES
from evalkit.project.formats import judgements, qrels, spreadsheet, topics
from evalkit.project.formats.case_records import FIELDS, KNOWN_NAMES, likely_field, snake_case
from evalkit.project.formats.field_names import EXPECTATION

Kind: TypeAlias = Literal["recording", "cases", "log"]

_START_LENGTH = 2**16  # characters
_COMMENTS = r"(?:\s*(?:#.*|---.*)\n)*+\s*"
_LIST_START = re.compile(rf"{_COMMENTS}(?:\[|-\s)")
_QUEPID_START = re.compile(r'\s*\{\s*"queries"\s*:')
_PROMPTFOO_SETTINGS = re.compile(r"^(?:prompts|providers|defaultTest|tests):", re.MULTILINE)
_CALL_KEY = re.compile(r"""(?:^|[\s{,"'])(?:request|scope)["']?\s*:|!(?:!python|ruby)/""")
_INPUT_KEY = re.compile(rf"""[\s{{,"'](?:{"|".join(("input", "vars", *KNOWN_NAMES["input"]))})["']?\s*:""")
_TREC_LABEL = re.compile(r"\S+\s+(?:0|Q0)\s+\S+\s+-?[0-9.]+\s*")


def kind_of(path: Path, suite: Suite) -> Kind:
    """Return a file's kind. Refuse one that could be two, or that is to be used without an import."""
    if plain_name(path).suffix.lower() == ".har":
        return "recording"
    start = _start_of(path)
    if topics.is_markup(start) or plain_name(path).suffix.lower() in (".jsonl", ".ndjson"):
        return "cases"
    if is_query_log(path):
        return _kind_of_table(start, path, suite)
    if _QUEPID_START.match(start) or (_LIST_START.match(start) and not _starts_with_call(start)):
        return "cases"
    if _PROMPTFOO_SETTINGS.search(start):
        raise EvalkitError(
            f"{display_path(path)}: these are promptfoo's settings. Import a file that holds only the list"
            " of `tests`, each with the asserts of `defaultTest`."
        )
    return "recording"


def _start_of(path: Path) -> str:
    """Return a file's first whole lines, or the start of its only one."""
    opener = open if plain_name(path) == path else gzip.open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            start: str = file.read(_START_LENGTH)
    except (OSError, EOFError, zlib.error):
        return ""  # reading it will say why
    if len(start) < _START_LENGTH or "\n" not in start[-_START_LENGTH // 2 :]:
        return start
    return start.rpartition("\n")[0]


def _starts_with_call(start: str) -> bool:
    call, case_input = _CALL_KEY.search(start), _INPUT_KEY.search(start)
    return call is not None and (case_input is None or call.start() < case_input.start())


def _kind_of_table(start: str, path: Path, suite: Suite) -> Kind:
    rows = topics.id_rows(start)
    if rows:
        return _kind_of_pairs([row[1] for row in rows], [row[2] for row in rows], path)
    if next(spreadsheet.read_rows(start, path, lambda titles: _is_of_cases(titles, suite), str.strip), None):
        return "cases"
    for delimiter in ",;":
        if _count_up([row[1] for row in topics.id_rows(start, delimiter) or ()]):
            raise EvalkitError(
                f"{display_path(path)}: the numbers before its queries look like ids."
                f" Give it the header `id{delimiter}input`, or --as log if they are counts."
            )
    lines = [line for line in start.split("\n") if line.strip()]
    is_trec = bool(lines) and all(map(_TREC_LABEL.fullmatch, lines))
    if is_trec or next(spreadsheet.read_rows(start, path, qrels.is_header), None):
        raise EvalkitError(
            f"{display_path(path)}: these are labels by query id, which need no import."
            f' Import the queries, and set qrels = "{display_path(path)}" in the suite.'
        )
    return "log"


def _is_of_cases(titles: set[str], suite: Suite) -> bool:
    """Say whether a line is a header that has something to grade by, or just ids and inputs."""
    names = set(map(snake_case, titles)) - {""}
    inputs = names & {"input", *KNOWN_NAMES["input"], *map(snake_case, suite.columns.get("input", ()))}
    if any(map(EXPECTATION.fullmatch, names)) or judgements.is_header(titles, suite.columns):
        return True
    if len(names) > 1 and any(name.startswith("input.") for name in names):
        return True
    others = names - inputs
    if not inputs:  # a log has more names for its queries, and reading this as one would drop its answers
        return not names.isdisjoint(QUERY_NAMES) and names.isdisjoint(COUNT_NAMES) and _has_grading(others)
    chosen = set(map(snake_case, chain(*suite.columns.values())))
    if others & chosen or (others and others <= {"id", "tags", *KNOWN_NAMES["id"]}):
        return True
    return _has_grading(others)


def _has_grading(names: set[str]) -> bool:
    fields = {likely_field(name) for name in names} & set(FIELDS)
    return bool(fields - {"id", "input"}) or any(name.startswith(LIMIT_PREFIXES) for name in names)


def _kind_of_pairs(firsts: list[str], seconds: list[str], path: Path) -> Kind:
    """Tell topics, which have an id before each text, from a log, which has a count."""
    if all(re.fullmatch(r"[0-9.,]+", text) for text in seconds):
        return "log"
    if "topic" in path.name.lower() or not all(re.fullmatch(r"[0-9.]+", text) for text in firsts):
        return "cases"
    if len(set(firsts)) < len(firsts):
        return "log"
    if _count_up(firsts):
        return "cases"
    if _count_up(firsts[::-1]):
        return "log"
    raise EvalkitError(
        f"{display_path(path)}: the number before each query may be its id or its count."
        " For topics give --as cases, and for a log --as log."
    )


def _count_up(texts: list[str]) -> bool:
    """Say whether there are several numbers, each larger than the one before."""
    if len(texts) < 2 or not all(re.fullmatch(r"[0-9.]+", text) for text in texts):
        return False
    return all((len(one), one) < (len(other), other) for one, other in pairwise(texts))
