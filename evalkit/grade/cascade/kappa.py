"""How well the judge agrees with a person: Cohen's kappa, its interval, and the best threshold."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many standard deviations
_FOLDS = 10


class Sample(NamedTuple):
    """A person's label, and the thresholds at which the judge passes the same output."""

    label: bool
    up_to: float = math.inf  # the lowest score of what must hold
    above: float = -math.inf  # the highest score of what `not-` forbids

    def passes(self, threshold: float) -> bool:
        """Say whether the judge passes the output."""
        return self.above < threshold <= self.up_to


class Table(NamedTuple):
    """How many outputs got each pair of decisions."""

    both_pass: int
    wrongly_failed: int  # the person passes these, and the judge does not
    wrongly_passed: int
    both_fail: int

    @property
    def agreed(self) -> int:
        """The number of outputs on which the two agree."""
        return self.both_pass + self.both_fail

    @property
    def rarer_label(self) -> int:
        """The number of the person's passes or of their fails, whichever is less."""
        return min(self.both_pass + self.wrongly_failed, self.wrongly_passed + self.both_fail)


class BestThreshold(NamedTuple):
    """The threshold with the highest kappa on these labels."""

    threshold: float
    table: Table  # flattered, since the threshold was chosen on the same labels
    held_out: Table  # each label under a threshold that was chosen without it


def table_at(samples: Sequence[Sample], threshold: float) -> Table:
    """Count the pairs of decisions under a threshold."""
    return _tables(samples, [threshold])[0]


def kappa(table: Table) -> float:
    """Return Cohen's kappa: 1 for full agreement, and 0 for that of chance. It needs both kinds of label."""
    by_chance = _agreement_by_chance(table)
    return (table.agreed / sum(table) - by_chance) / (1 - by_chance)


def standard_error(table: Table) -> float:
    """Return kappa's large-sample standard error, by Fleiss, Cohen and Everitt (1969)."""
    both_pass, wrongly_failed, wrongly_passed, both_fail = (count / sum(table) for count in table)
    person, judge = both_pass + wrongly_failed, both_pass + wrongly_passed
    by_chance = _agreement_by_chance(table)
    rest = 1 - kappa(table)
    spread = (
        both_pass * (1 - (person + judge) * rest) ** 2
        + both_fail * (1 - (2 - person - judge) * rest) ** 2
        + wrongly_failed * ((judge + 1 - person) * rest) ** 2
        + wrongly_passed * ((person + 1 - judge) * rest) ** 2
        - (1 - rest - by_chance * rest) ** 2
    )
    return math.sqrt(max(spread, 0) / sum(table)) / (1 - by_chance)


def kappa_interval(table: Table) -> tuple[float, float]:
    """Return a 95% interval of kappa.

    One is added to each count first. Without that, four labels that all agree would give "1 to 1".
    """
    padded = Table(*(count + 1 for count in table))
    centre, margin = kappa(padded), _Z * standard_error(padded)
    low, high = max(centre - margin, -1), min(centre + margin, 1)
    return min(low, kappa(table)), max(high, kappa(table))


def best_threshold(samples: Sequence[Sample], current: float) -> BestThreshold:
    """Return the best threshold, and how choosing one does in a cross-validation. Each label needs two."""
    ordered = sorted(samples)  # so that each fold has its share of both labels, whatever the file's order
    held_out = []
    for fold in range(min(_FOLDS, len(ordered))):
        others = [sample for index, sample in enumerate(ordered) if index % _FOLDS != fold]
        held_out.append(table_at(ordered[fold::_FOLDS], _choose(others, current)))
    best = _choose(samples, current)
    return BestThreshold(best, table_at(samples, best), Table(*map(sum, zip(*held_out, strict=True))))


def _choose(samples: Sequence[Sample], current: float) -> float:
    """Try the middle of each gap between two scores. Of equally good ones, take that nearest to today's."""
    scores = {score for sample in samples for score in (sample.up_to, sample.above) if math.isfinite(score)}
    thresholds = [current, *(round((low + high) / 2, 6) for low, high in pairwise(sorted(scores)))]
    thresholds.sort(key=lambda threshold: abs(threshold - current))
    kappas = [round(kappa(table), 12) for table in _tables(samples, thresholds)]
    return thresholds[kappas.index(max(kappas))]


def _tables(samples: Sequence[Sample], thresholds: Sequence[float]) -> list[Table]:
    good = _counts([sample for sample in samples if sample.label], thresholds)
    bad = _counts([sample for sample in samples if not sample.label], thresholds)
    return [Table(*of_good, *of_bad) for of_good, of_bad in zip(good, bad, strict=True)]


def _counts(samples: Sequence[Sample], thresholds: Sequence[float]) -> list[tuple[int, int]]:
    """Return how many samples the judge passes, and how many it fails, under each threshold."""
    can_pass = [sample for sample in samples if sample.above < sample.up_to]
    starts = sorted(sample.above for sample in can_pass)
    ends = sorted(sample.up_to for sample in can_pass)
    passes = [bisect_left(starts, threshold) - bisect_left(ends, threshold) for threshold in thresholds]
    return [(count, len(samples) - count) for count in passes]


def _agreement_by_chance(table: Table) -> float:
    person = (table.both_pass + table.wrongly_failed) / sum(table)
    judge = (table.both_pass + table.wrongly_passed) / sum(table)
    return person * judge + (1 - person) * (1 - judge)
