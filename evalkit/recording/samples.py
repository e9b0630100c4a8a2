"""One output or request as several runs had it, and the places where those differ."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalkit.cassette.masks import text_of
from evalkit.json_paths import Location
from evalkit.model import Json


class Samples(NamedTuple):
    """One output, view or described request, as each of several runs had it. The live run's is first."""

    case: str
    documents: Sequence[Json]
    is_studied: bool = False  # there are enough runs to find its unstable parts
    skewed: Sequence[Json] = ()  # a request, as replays with the clock put off had it

    def unstable_locations(self) -> set[Location]:
        """Return where the documents after the first differ from each other."""
        _, first, *others = self.documents
        return {location for other in others for location in differing(first, other)}


def differing(one: Json, other: Json) -> Iterator[Location]:
    """Yield the locations that both documents have, and at which they have different scalars."""
    pending: list[tuple[Location, Json, Json]] = [((), one, other)]
    while pending:
        location, one, other = pending.pop()
        if one is other:
            continue
        if isinstance(one, dict) and isinstance(other, dict):
            pending += [((*location, key), one[key], other[key]) for key in one if key in other]
        elif isinstance(one, list) and isinstance(other, list):
            pending += [
                ((*location, index), *pair) for index, pair in enumerate(zip(one, other, strict=False))
            ]
        elif text_of(one) != text_of(other):
            yield location


def value_at(document: Json, location: Location) -> Json:
    """Return the value at a location, or None where there is none."""
    for step in location:
        is_key = isinstance(document, dict) and step in document
        is_position = isinstance(document, list) and isinstance(step, int) and step < len(document)
        document = document[step] if is_key or is_position else None
    return document
