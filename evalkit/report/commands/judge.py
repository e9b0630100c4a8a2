"""What `evalkit judge` prints: the new scores, and the cases that got none."""

from collections.abc import Iterator, Sequence

from evalkit.files import display_path
from evalkit.grade.cascade.questions import JUDGE
from evalkit.grade.cascade.scores import scores_path
from evalkit.grade.cascade.scoring import Judged
from evalkit.text import clip, count_of, escape_controls

_MAX_ERRORS_LISTED = 10
_REASON_WIDTH = 160
_ASSERT_WIDTH = 40
_ERROR_WIDTH = 500


def render_suite(judged: Judged) -> Iterator[str]:
    """Yield the lines about one suite: each new score, the totals, and what the user has yet to do."""
    name = judged.suite.name
    for score in judged.new:
        asked_by = f"{clip(score.asked_by, _ASSERT_WIDTH)}  " if score.asked_by else ""
        yield f"{score.score:.4f}  {name}/{clip(score.case)}  {asked_by}{clip(score.reason, _REASON_WIDTH)}"
    if judged.new or judged.reused or judged.pruned:
        totals = f"{count_of(len(judged.new), 'new score')}, {judged.reused:,} already stored"
        if judged.pruned:
            totals += f", {judged.pruned:,} removed"
        yield f"{name}: {totals}, in {escape_controls(display_path(scores_path(judged.suite)))}"
    if judged.disabled:
        cases = count_of(len(judged.disabled), "case")
        yield f"{name}: {cases} got no score, because judge.enabled is not true"
    if not judged.verified and any(score.tier == JUDGE for score in judged.new):
        yield f"{name}: the judge's scores decide nothing until you agree with them and set verified to true"


def render_errors(suites: Sequence[Judged]) -> str:
    """Return the message about the cases that got no score because of an error."""
    failed = []
    not_asked = []
    for judged in suites:
        for case_id, error in judged.errors.items():
            line = f"  {clip(f'{judged.suite.name}/{case_id}')}: {clip(error, _ERROR_WIDTH)}"
            if case_id in judged.not_asked:
                not_asked.append(line)
            else:
                failed.append(line)
    errors = failed + not_asked  # in this order, so that the cause is among the lines that are shown

    lines = [f"{count_of(len(errors), 'case')} got no score.", *errors[:_MAX_ERRORS_LISTED]]
    if len(errors) > _MAX_ERRORS_LISTED:
        lines.append(f"  … and {len(errors) - _MAX_ERRORS_LISTED:,} more")
    lines.append("Fix the cause and run this command again. It asks only for the scores that are missing.")
    return "\n".join(lines)
