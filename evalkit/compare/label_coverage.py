"""How far a comparison rests on labels that are missing, or that a model gave."""

from collections.abc import Iterable

from evalkit.grade.ranking import TOP_RANKS, label_keys, ranked_list
from evalkit.model import Case, Result, Suite, SuiteReport


def model_share(cases: Iterable[Case | None]) -> float:
    """Return the share of these cases' labels that a model gave."""
    total = by_model = 0
    for case in cases:
        if case and case.relevant:
            total += len(case.relevant)
            by_model += list(case.added_labels.values()).count("model")
    return by_model / total if total else 0.0


def rests_on_unlabelled(report: SuiteReport) -> bool:
    """Say whether a result that has no label entered or left the top ranks."""
    return any(each.unlabelled for each in report.cases) or count_unlabelled_that_left(report) > 0


def count_unlabelled_that_left(report: SuiteReport) -> int:
    """Count the results that left the top ranks and have no label. Each of them may hide a fall."""
    count = 0
    for each in report.cases:
        if each.diff and each.case and each.case.relevant and not each.is_unusable:
            left = _top_keys(each.before, report.suite) - _top_keys(each.result, report.suite)
            count += len(left - each.case.relevant.keys() - {None})
    return count


def _top_keys(result: Result | None, suite: Suite) -> set[str | None]:
    results = ranked_list(result.output, suite) if result else None
    return set(label_keys((results or [])[:TOP_RANKS], suite))
