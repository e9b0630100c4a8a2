"""The results that could be labelled, in the order of how much a label could change the comparison.

A side is one source of rankings: today's run or the baseline, of the suite or of one of its variants.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from evalkit.grade.ranking import TOP_RANKS, drop_ignored, label_keys, ranked_list
from evalkit.labelling.wording import title_and_text
from evalkit.model import Case, Json, Labeller, Suite
from evalkit.project.grade_scale import Scale
from evalkit.project.label_files import ResultId
from evalkit.project.redacted_cases import RedactedCases

Side: TypeAlias = Mapping[str, Sequence[Json]]  # case id → the output of each recording


class Candidate(NamedTuple):
    """One result for one case. It does not say which side it came from, and it holds no secret."""

    suite: Suite
    case: Case
    key: str
    title: str
    text: str
    scale: Scale
    effect: float  # about how far the top grade would move the case's `ndcg` between two sides, by its weight
    prominence: float  # the same, for the `ndcg` of the side that ranks it highest

    def __repr__(self) -> str:
        return f"Candidate({self.suite.name!r}, {self.case.id!r}, {self.key!r})"

    @property
    def id(self) -> ResultId:
        """What its label is stored under."""
        return self.case.id, self.key

    @property
    def labelled_by(self) -> Labeller | None:
        """Who gave the label that counts, if it has one."""
        if self.key not in (self.case.relevant or {}):
            return None
        return self.case.added_labels.get(self.key, "person")

    @property
    def lot(self) -> bytes:
        """A place in an order that is the same in every run, and says nothing about the sides."""
        return hashlib.sha256(repr(self.id).encode()).digest()


def find_candidates(
    suite: Suite, cases: Iterable[Case], sides: Sequence[Side], depth: int
) -> Iterator[Candidate]:
    """Yield each result that some side ranks within `depth`, whether it has a label or not."""
    redacted = RedactedCases(suite)
    hide_secrets = redacted.redactor.known.replace
    scale = Scale.of(suite.cases)
    for case in cases:
        rankings = [
            [_ranking(output, suite) for output in side[case.id]] for side in sides if case.id in side
        ]
        discounts = [_mean_discounts(recordings, max(depth, TOP_RANKS)) for recordings in rankings]
        top_discounts = [_mean_discounts(recordings, TOP_RANKS) for recordings in rankings]
        stake = case.weight / _ideal_with_one_more(case, scale)
        for key, (title, text) in _wordings(rankings, depth).items():
            at_the_top = [side.get(key, 0) for side in top_discounts]
            yield Candidate(
                suite=suite,
                case=redacted.case(case),
                key=key,
                title=hide_secrets(title),
                text=hide_secrets(text),
                scale=scale,
                effect=stake * (max(at_the_top) - min(at_the_top)),
                prominence=stake * max(side.get(key, 0) for side in discounts),
            )


def in_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the candidates that matter most first. Suites that share their cases share a result's label."""
    ordered = sorted(candidates, key=lambda each: (-round(each.effect, 9), -each.prominence, each.lot))
    distinct: dict[object, Candidate] = {}
    for candidate in ordered:
        distinct.setdefault((candidate.suite.goldens, candidate.id), candidate)
    return list(distinct.values())


_Ranking: TypeAlias = list[tuple[str | None, Json]]  # each result after its key


def _ranking(output: Json, suite: Suite) -> _Ranking:
    # The baseline lacks the ignored fields, so one that was shown would give today's side away.
    results = ranked_list(drop_ignored(output, suite.ignore), suite) or []
    return list(zip(label_keys(results, suite), results, strict=True))


def _discount(rank: int) -> float:
    return 1 / math.log2(rank + 1)


def _mean_discounts(recordings: Sequence[_Ranking], depth: int) -> dict[str, float]:
    """Return how much each result's gain counts on one side."""
    discounts: dict[str, float] = defaultdict(float)
    for ranking in recordings:
        for rank, (key, _) in enumerate(ranking[:depth], 1):
            if key is not None:
                discounts[key] += _discount(rank) / len(recordings)
    return discounts


def _ideal_with_one_more(case: Case, scale: Scale) -> float:
    """Return the case's ideal gain once one more result has the top grade, as a multiple of that one's."""
    grades = sorted([scale.top, *(case.relevant or {}).values()], reverse=True)[:TOP_RANKS]
    gains = [math.expm1(max(grade, 0) * math.log(2)) for grade in (scale.top, *grades)]
    return sum(gain * _discount(rank) for rank, gain in enumerate(gains[1:], 1)) / gains[0]


def _wordings(rankings: Iterable[Sequence[_Ranking]], depth: int) -> dict[str, tuple[str, str]]:
    """Return each result's title and text. Where the sides word it differently, the longest is taken."""
    wordings: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for recordings in rankings:
        for ranking in recordings:
            for key, result in ranking[:depth]:
                if key is not None:
                    wordings[key].add(title_and_text(result, key))
    return {key: max(each, key=lambda pair: (len("".join(pair)), pair)) for key, each in wordings.items()}
