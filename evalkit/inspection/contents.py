"""What a case's cassette holds, as `evalkit show` lists it."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from evalkit.cassette.calls import Call
from evalkit.grade.ranking_rows import RankingRow
from evalkit.model import Case, Json, ModelCall


class Exchange(NamedTuple):
    """One recorded call, with its answer decoded."""

    call: Call
    at_import: bool
    answer: Json  # parsed, or assembled from a stream
    events: int  # of a model's stream; 0 for any other answer
    ranking: list[RankingRow] | None
    model_call: ModelCall | None = None

    @property
    def response_size(self) -> int:
        """The bytes in the response's body, or 0 where there was no response."""
        if self.call.response is None:
            return 0
        return len(self.call.response.body)

    @property
    def duration_ms(self) -> int:
        """How long the call took when it was recorded."""
        timing = self.call.timing
        return timing.latency + timing.transfer + timing.silence


class EngineCalls(NamedTuple):
    """A cassette's calls to one engine."""

    name: str
    exchanges: list[Exchange]

    @property
    def response_size(self) -> int:
        """The bytes in the bodies of all its responses."""
        return sum(exchange.response_size for exchange in self.exchanges)


class Contents(NamedTuple):
    """One case's cassette."""

    suite: str
    case: Case
    path: Path
    size: int  # of the file, in bytes
    recorded: str | None
    age: int | None  # whole days
    secrets: tuple[str, ...]  # the variables that get a stand-in
    exchanges: tuple[Exchange, ...]  # the import's first; in the order that they started, or else ended

    def by_engine(self) -> list[EngineCalls]:
        """Return the calls grouped by engine, in the order of the engines' names."""
        exchanges = defaultdict(list)
        for exchange in self.exchanges:
            exchanges[exchange.call.engine].append(exchange)
        return [EngineCalls(name, exchanges[name]) for name in sorted(exchanges)]
