"""Writes the narrowest entries of `ignore` or `ignore_request` that hide what is unstable, and no more."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evalkit.cassette import masks
from evalkit.cassette.ignore_request import URL_PATH, mask_request
from evalkit.cassette.masks import MARK, Mask, text_of
from evalkit.grade.ranking import key_texts, locate
from evalkit.json_paths import WILDCARD, Location
from evalkit.model import FieldChange, Json, Suite
from evalkit.recording.mismatch import is_named_like_time, moves_like_time
from evalkit.recording.samples import Samples, differing, value_at
from evalkit.recording.unstable_parts import Part, shared_start, tells_the_present, unstable_parts

# How many words before and after an unstable part a pattern has. The first that is safe is taken.
_CONTEXTS = ((1, 0), (2, 0), (2, 1), (4, 2), (8, 4))
_MAX_CONTEXT_LENGTH = 60
_MAX_NAMED_CONTEXTS = 4  # at one path; more are the text around an id, and not its name
_MAX_SINGLE_PLACES = 12  # that get an entry each, where no one entry is safe for them all
_UNWRITABLE = f"[{MARK}\ud800-\udfff]"
_SIGNATURE_NAME = r"(?i)(sig|sign|signature|hash|mac|digest|checksum)$"


class _Place(NamedTuple):
    """An unstable part, and where it is."""

    samples: Samples
    location: Location
    part: Part
    before: list[str]  # the stable words and signs that lead up to it, the nearest first
    after: list[str]


class Rules:
    """Finds the entries of one setting. `evidence` must cover every case that the setting will apply to."""

    def __init__(self, suite: Suite, evidence: Sequence[Samples], *, for_requests: bool) -> None:
        self._suite = suite
        self._evidence = evidence
        self._for_requests = for_requests
        self._apply: Callable[[Mask, Json], Json] = mask_request if for_requests else Mask.apply

    def propose(self) -> dict[str, set[str]]:
        """Return the entries, each with the cases that it is for."""
        groups: dict[object, list[_Place]] = defaultdict(list)
        for samples in self._evidence:
            for place in self._places(samples):
                shape = tuple(None if isinstance(step, int) else step for step in place.location)
                groups[shape, place.part.pattern].append(place)
        entries: dict[str, set[str]] = defaultdict(set)
        for group in groups.values():
            for places in _by_name(group):
                for entry, covered in self._entries_for(places):
                    entries[entry].update(place.samples.case for place in covered)
        return dict(sorted(entries.items()))

    def _places(self, samples: Samples) -> Iterator[_Place]:
        if not samples.is_studied:
            return
        live, *replays = samples.documents
        locations = {location: None for replay in replays for location in differing(live, replay)}
        for location in locations:
            texts = [text_of(value_at(document, location)) for document in samples.documents]
            if None in texts:
                continue
            parts = unstable_parts([text or "" for text in texts]) or []
            text = texts[0] or ""
            starts = [part.start for part in parts] + [len(text)]
            ends = [0] + [part.end for part in parts]
            for index, part in enumerate(parts):
                if self._is_made_up(part, text, samples, location):
                    before = _tokens(text[ends[index] : part.start][-_MAX_CONTEXT_LENGTH:])[::-1]
                    after = _tokens(text[part.end : starts[index + 1]][:_MAX_CONTEXT_LENGTH])
                    yield _Place(samples, location, part, _writable(before), _writable(after))

    def _is_made_up(self, part: Part, text: str, samples: Samples, location: Location) -> bool:
        """Say whether a part comes from chance or the clock. What replays agree on may be a real result."""
        if not part.is_steady or part.is_address:
            return True
        if tells_the_present(text[part.start : part.end]):
            return self._for_requests or bool(self._suite.command)  # any other output's time needs no entry
        if not self._for_requests:
            return False
        name = _name_of(location)
        replayed = part.phrase_in(text_of(value_at(samples.documents[1], location)) or "")
        for document in samples.skewed:
            skewed = part.phrase_in(text_of(value_at(document, location)) or "")
            if skewed in (None, replayed):
                continue
            if moves_like_time(FieldChange(None, name, replayed, skewed, "")):
                return True
        # A signature differs at replay because it is made with a stand-in for the key.
        return part.pattern.startswith(("{hex", "{id")) and bool(re.search(_SIGNATURE_NAME, name))

    def _entries_for(self, places: list[_Place]) -> Iterator[tuple[str, list[_Place]]]:
        entry = self._safe_entry(places, self._path(places, any_rank=True))
        if entry:
            yield entry, places
        elif len(places) <= _MAX_SINGLE_PLACES:
            for place in places:
                entry = self._safe_entry([place], self._path([place], any_rank=False))
                if entry:
                    yield entry, [place]

    def _path(self, places: list[_Place], *, any_rank: bool) -> str:
        """Return the path of all these places, with `*` for the list positions in which they differ."""
        location = places[0].location
        steps: list[str | int | None] = []
        for index, step in enumerate(location):
            is_shared = all(place.location[index] == step for place in places)
            steps.append(step if is_shared else None)
        if self._for_requests:
            return URL_PATH if location == ("url",) else _spell(steps[1:])
        ranking, items = locate(places[0].samples.documents[0], self._suite)
        if any_rank and items and location[: len(ranking)] == ranking:  # a result is not known by its rank
            steps[len(ranking)] = None
        return _spell(steps)

    def _safe_entry(self, places: list[_Place], path: str) -> str | None:
        before = shared_start([place.before for place in places])
        after = shared_start([place.after for place in places])
        pattern = places[0].part.pattern
        entries = []
        for words_before, words_after in _CONTEXTS:
            lead = "".join(_first_words(before, words_before)[::-1]).lstrip()
            trail = "".join(_first_words(after, words_after) or _attached(after, pattern)).rstrip()
            entries.append(f"{path}{masks.SEPARATOR}{masks.literal(lead)}{pattern}{masks.literal(trail)}")
        for entry in dict.fromkeys(entries):
            mask = masks.parse(entry)
            if mask and all(_covers(mask, place) for place in places) and self._is_safe(mask):
                return entry
        return None

    def _is_safe(self, mask: Mask) -> bool:
        for samples in self._evidence:
            document = samples.documents[0]
            masked = self._apply(mask, document)
            if not self._for_requests and self._loses_its_point(document, masked):
                return False
            for location in differing(document, masked):
                if self._hides_stable(mask, samples, location):
                    return False
        return True

    def _hides_stable(self, mask: Mask, samples: Samples, location: Location) -> bool:
        """Say whether the mask hides something there that every run has."""
        hidden = []
        for document in samples.documents:
            text = text_of(value_at(document, location)) or ""
            hidden.append({text[start:end] for start, end in mask.spans(text)})
        if not set.intersection(*hidden):
            return False
        # A clock may read the same in two or three quick runs, and a short duration in any number of them.
        if not samples.is_studied and len(hidden[0]) == 1 and all(map(tells_the_present, hidden[0])):
            return False
        is_number = not isinstance(value_at(samples.documents[0], location), str)
        return self._for_requests or not (is_number and is_named_like_time(_name_of(location)))

    def _loses_its_point(self, output: Json, masked: Json) -> bool:
        """Say whether masking takes a whole output, or touches the key of a result."""
        if masked is output:
            return False
        _, items = locate(output, self._suite)
        _, masked_items = locate(masked, self._suite)
        if masked == MARK:
            return True
        return key_texts(items or [], self._suite) != key_texts(masked_items or [], self._suite)


def _by_name(places: list[_Place]) -> list[list[_Place]]:
    """Split places by the word before them, unless that word changes with the case or with the item."""
    groups: dict[tuple[str, ...], list[_Place]] = defaultdict(list)
    for place in places:
        groups[tuple(_first_words(place.before, 1))].append(place)
    cases = {place.samples.case for place in places}
    are_in_every_case = all({place.samples.case for place in group} == cases for group in groups.values())
    return list(groups.values()) if are_in_every_case and len(groups) <= _MAX_NAMED_CONTEXTS else [places]


def _covers(mask: Mask, place: _Place) -> bool:
    text = text_of(value_at(place.samples.documents[0], place.location)) or ""
    return any(start == place.part.start for start, _ in mask.spans(text))


def _name_of(location: Location) -> str:
    return next((step for step in reversed(location) if isinstance(step, str)), "")


def _spell(steps: Sequence[str | int | None]) -> str:
    """Write a path. None stands for every list position."""
    text = ""
    for step in steps:
        if step is None:
            text += f".{WILDCARD}"
        elif re.fullmatch(r"[\w-]+", str(step)):
            text += f".{step}"
        else:
            text += f"[{json.dumps(step)}]"
    return text.removeprefix(".") or masks.WHOLE


def _tokens(text: str) -> list[str]:
    return re.findall(r"(?s)[0-9a-zA-Z]+|.", text)


def _writable(tokens: list[str]) -> list[str]:
    """Return the tokens up to the first that a pattern cannot hold."""
    for index, token in enumerate(tokens):
        if re.match(_UNWRITABLE, token):
            return tokens[:index]
    return tokens


def _first_words(tokens: Sequence[str], count: int) -> list[str]:
    """Return the tokens up to and including so many words."""
    taken = []
    for token in tokens:
        if count == 0:
            break
        taken.append(token)
        count -= token.isalnum()
    return taken


def _attached(after: Sequence[str], pattern: str) -> Sequence[str]:
    """Return the next token, if the pattern's last placeholder would not end before it."""
    characters = masks.ALPHABETS["id"] if re.search(r"\{id:\d+\}$", pattern) else "0-9a-zA-Z"
    return after[:1] if after and re.match(f"[{characters}]", after[0]) else []
