"""What `evalkit judge --agreement` prints."""

from collections.abc import Iterator

from evalkit.grade.cascade.agreement import ENOUGH_OF_EACH_LABEL, GOOD_KAPPA, Agreement, Conclusion
from evalkit.grade.cascade.kappa import kappa
from evalkit.text import clip, count_of

_MAX_LINES_LISTED = 5
_REASON_WIDTH = 160
_ASSERT_WIDTH = 40

_CONCLUSIONS: dict[Conclusion, str] = {
    "one-sided": "Without both passes and fails, a judge that always says the same would do as well. "
    f"Label at least {ENOUGH_OF_EACH_LABEL} of each.",
    "too few labels": "These are too few labels to set verified by. "
    f"Label at least {ENOUGH_OF_EACH_LABEL} passes and {ENOUGH_OF_EACH_LABEL} fails.",
    "agrees": f"Kappa is at least {GOOD_KAPPA}, which supports verified = true for outputs like these.",
    "unsure": f"Kappa may be above or below {GOOD_KAPPA}. Label more outputs before you set verified.",
    "disagrees": f"Kappa is below {GOOD_KAPPA}. Change the rubrics, the threshold or the model "
    "before you set verified.",
}


def render_agreement(agreement: Agreement) -> Iterator[str]:
    """Yield the lines about one suite: the figures, the disagreements, and what they come to."""
    table = agreement.table
    name = agreement.judged.suite.name
    if agreement.share is None:
        yield f"{name}: no label was compared"
    else:
        yield (
            f"{name}: the judge agrees with {table.agreed:,} of {count_of(sum(table), 'label')} "
            f"({agreement.share:.0%}), at the threshold {agreement.threshold:g}"
        )
        yield "              judge: pass   judge: fail"
        yield f"  you: pass   {table.both_pass:>11,}   {table.wrongly_failed:>11,}"
        yield f"  you: fail   {table.wrongly_passed:>11,}   {table.both_fail:>11,}"
        yield from _kappa_lines(agreement)
    for why, lines in agreement.left_out.items():
        listed = ", ".join(map(str, lines[:_MAX_LINES_LISTED])) + (", …" if lines[_MAX_LINES_LISTED:] else "")
        yield f"  {count_of(len(lines), 'row')} left out as {why}: line {listed}"
    yield from _disagreement_lines(agreement)
    if agreement.judged.errors:
        yield "Some labels have no score, so these figures are no evidence yet."
    elif agreement.share is not None:
        yield _CONCLUSIONS[agreement.conclusion]


def _kappa_lines(agreement: Agreement) -> Iterator[str]:
    if agreement.kappa is None or agreement.interval is None:
        yield "  Cohen's kappa cannot be measured, since your labels are all the same"
        return
    low, high = agreement.interval
    yield f"  Cohen's kappa {agreement.kappa:.2f} (95% interval {low:.2f} to {high:.2f})"
    best = agreement.best
    if best is None:
        return
    if best.threshold == agreement.threshold:
        yield "  No other threshold does better on these labels"
        return
    yield f"  The best threshold is {best.threshold:g}, with kappa {kappa(best.table):.2f}"
    yield (
        "  It was chosen on these same labels, which flatters it. "
        f"On labels held out of the choice, kappa is {kappa(best.held_out):.2f}"
    )


def _disagreement_lines(agreement: Agreement) -> Iterator[str]:
    for each in agreement.disagreements:
        sides = "you pass it, the judge fails it" if each.label else "you fail it, the judge passes it"
        yield f"  ✗ {clip(each.case)} (line {each.line}): {sides}"
        for score in each.scores:
            asked_by = f"{clip(score.asked_by, _ASSERT_WIDTH)}  " if score.asked_by else ""
            yield f"      {score.score:g}  {asked_by}{clip(score.reason, _REASON_WIDTH)}"
