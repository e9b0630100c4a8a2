"""Merges a log's duplicates, and draws a sample whose weighted mean estimates the mean of all its traffic."""

import random
import sqlite3
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple, TypeAlias

Band: TypeAlias = Literal["head", "torso", "tail"]  # each has about a third of the searches

_QUERIES_IN_MEMORY = 20_000

# SQLite takes `spelling` from the row that has the `max`, which makes it the commonest one.
_MERGE = """
    CREATE TABLE queries AS
    SELECT coalesce(spelling, key) AS query, max(n), sum(n) AS total
    FROM (SELECT shuffle, key, spelling, sum(n) AS n FROM searches GROUP BY 1, 2, 3)
    GROUP BY shuffle, key ORDER BY shuffle, key
"""


class Drawn(NamedTuple):
    """One query of a sample."""

    query: str
    weight: float  # the searches that it stands for
    band: Band


class Sample(NamedTuple):
    """The queries that were drawn, the commonest first, and the size of the log."""

    drawn: list[Drawn]
    searches: int
    distinct: int


def tidy(query: str) -> str:
    """Return a query with single spaces, and with its accents in one form."""
    return unicodedata.normalize("NFC", " ".join(query.split()))


def draw_sample(searches: Iterable[tuple[str, int]], size: int, seed: int) -> Sample:
    """Draw `size` queries, each with a chance in proportion to its count. Letter case is ignored."""
    # A database with no name is a temporary file, so memory does not grow with the log.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE searches (shuffle, key, spelling, n)")
        database.executemany("INSERT INTO searches VALUES (?, ?, ?, ?)", _rows(searches, seed))
        database.execute(_MERGE)
        counts = Counter(count for (count,) in database.execute("SELECT total FROM queries"))
        tally = sorted(counts.items(), reverse=True)
        total = sum(count * queries for count, queries in tally)
        bands = _bands(tally, total)
        ranked = database.execute("SELECT query, total FROM queries ORDER BY total DESC, rowid")
        drawn = [
            Drawn(query, weight, bands[count]) for query, count, weight in _draw(ranked, total, size, seed)
        ]
    return Sample(drawn, total, sum(queries for _, queries in tally))


def _rows(searches: Iterable[tuple[str, int]], seed: int) -> Iterator[tuple[int, str, str | None, int]]:
    """Yield the searches as rows, with near duplicates summed already, since most of a log is its head."""
    for counts in _summed_in_parts(searches):
        for text, count in counts.items():
            query = tidy(text)
            if query and count:
                key = query.lower()
                yield zlib.crc32(f"{seed} {key}".encode()), key, None if query == key else query, count


def _summed_in_parts(searches: Iterable[tuple[str, int]]) -> Iterator[dict[str, int]]:
    counts: dict[str, int] = {}
    for text, count in searches:
        counts[text] = counts.get(text, 0) + count
        if len(counts) == _QUERIES_IN_MEMORY:
            yield counts
            counts = {}
    yield counts


def _bands(tally: list[tuple[int, int]], total: int) -> dict[int, Band]:
    """Return the band of each count. Queries that are as common as each other are in the same band."""
    bands: dict[int, Band] = {}
    above = 0
    for count, queries in tally:
        middle = (above + count * queries / 2) / total
        if count == 1 or (middle > 2 / 3 and bands):
            bands[count] = "tail"
        else:
            bands[count] = "torso" if middle > 1 / 3 and bands else "head"
        above += count * queries
    return bands


def _draw(
    ranked: Iterable[tuple[str, int]], total: int, size: int, seed: int
) -> Iterator[tuple[str, int, float]]:
    """Yield each drawn query with its count and its weight, by systematic sampling.

    A query that is at least as common as the step is always drawn, and stands for itself. Of the searches
    for all the others, one in every step is taken, from a random start, and its query stands for the step.
    """
    position = None
    for query, count in ranked:
        if size == 0:
            return
        if position is None:
            if count * size >= total:
                yield query, count, count
                total -= count
                size -= 1
                continue
            # Positions are in units of 1/size of a search, so that they are whole and the step is `total`.
            position = random.Random(seed).randrange(total)
        position -= count * size
        if position < 0:
            yield query, count, round(total / size, 3)
            position += total
