"""Sums up a suite's cases by tag, and finds the tags that fell while the whole held."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from evalkit.compare.means import means_of, paired_metrics
from evalkit.compare.significance import MIN_CHANGED_CASES, holm, shift_of, with_corrected_p
from evalkit.compare.tail_test import counted_sign_flip
from evalkit.metric_kinds import improvement, is_quality
from evalkit.model import Comparison, Shift, Slice, Suite


def slices_of(
    cases: Sequence[Comparison], whole: Mapping[str, Shift], suite: Suite, *, variants: int = 1
) -> dict[str, Slice]:
    """Return what each tag's cases come to. `whole` has the shifts of all the cases.

    Each p allows for the number of tags, and for the number of `variants` that are compared with one base.
    """
    by_tag = defaultdict(list)
    for case in cases:
        for tag in case.tags:
            by_tag[tag].append(case)
    shifts = {tag: _shifts(tagged, list(whole)) for tag, tagged in by_tag.items()}
    _correct(shifts, variants)

    slices = {}
    for tag in sorted(by_tag):
        worse = [name for name, shift in shifts[tag].items() if _has_fallen(name, shift, suite)]
        fell = tuple(name for name in worse if not _has_fallen(name, whole[name], suite))
        means = means_of([case for case in by_tag[tag] if not case.is_unusable])
        slices[tag] = Slice(len(by_tag[tag]), means, shifts[tag], fell)
    return slices


def _shifts(cases: Sequence[Comparison], metrics: Sequence[str]) -> dict[str, Shift]:
    values, weights = paired_metrics(cases, metrics)
    return {name: shift_of(name, values[name], weights[name], counted_sign_flip) for name in values}


def _correct(shifts: Mapping[str, dict[str, Shift]], variants: int) -> None:
    """Apply Holm's correction to all tags' quality metrics together, and to each other metric over the tags.

    A tag in which too few cases changed cannot be a false alarm, so it does not count against the others.
    """
    families = defaultdict(list)
    for by_metric in shifts.values():
        for name, shift in by_metric.items():
            if shift.wins + shift.losses >= MIN_CHANGED_CASES:
                families[None if is_quality(name) else name].append((by_metric, name))
            else:
                by_metric[name] = with_corrected_p(shift, 1.0)
    for family in families.values():
        corrected = holm([by_metric[name].p for by_metric, name in family])
        for (by_metric, name), p in zip(family, corrected, strict=True):
            by_metric[name] = with_corrected_p(by_metric[name], min(1.0, p * variants))


def _has_fallen(metric: str, shift: Shift, suite: Suite) -> bool:
    is_worse = is_quality(metric) and improvement(metric, shift.change, suite) < 0
    return is_worse and shift.finding == "significant"
