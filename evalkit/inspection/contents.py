"""What a case's cassette holds, as `evalkit show` lists it."""

from pathlib import Path
from typing import NamedTuple

from evalkit.cassette.calls import Call
from evalkit.grade.ranking_rows import RankingRow
from evalkit.model import Case, Json


class Exchange(NamedTuple):
    call: Call
    at_import: bool
    answer: Json  # parsed, or assembled from a stream
    events: int  # of a model's stream; 0 for any other answer
    ranking: list[RankingRow] | None


class Contents(NamedTuple):
    suite: str
    case: Case
    path: Path
    size: int
    recorded: str | None
    age: int | None  # whole days
    secrets: tuple[str, ...]  # the variables that get a stand-in
    exchanges: tuple[Exchange, ...]  # in the order that they ended
