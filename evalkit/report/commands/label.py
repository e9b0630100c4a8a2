"""What `evalkit label` prints."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.files import display_path
from evalkit.labelling.candidates import Candidate
from evalkit.labelling.queue import LabelQueue
from evalkit.labelling.sheet_labels import Imported
from evalkit.project.grade_scale import USUAL_TOP, Scale
from evalkit.project.label_files import labels_path
from evalkit.report.style import Style
from evalkit.text import as_text, clip, count_of, escape_controls, shell_word, shorten

if TYPE_CHECKING:
    from evalkit.labelling.model_grades import LabelAgreement, ModelLabelled

_USUAL_MEANINGS = ("unrelated", "on the subject", "useful", "just right")
_HIGHEST_DIGIT = 9
_SHORT_TEXT_LENGTH = 1000  # until the user asks for more
_NARROWEST, _WIDEST = 30, 100
_NAME_WIDTH = 8
_MAX_ERRORS_LISTED = 5
_ERROR_WIDTH = 400


def grades_by_key(scale: Scale) -> dict[str, float]:
    """Return the grade that each digit gives. Where digits cannot spell the scale, four stand for it."""
    if scale.is_whole and scale.top <= _HIGHEST_DIGIT:
        return {str(grade): grade for grade in range(int(scale.highest) + 1)}
    return {str(step): scale.from_usual(step) for step in range(USUAL_TOP + 1)}


def render_question(queue: LabelQueue, style: Style, width: int, *, whole: bool = False) -> str:
    """Return the current result, and the keys that answer it."""
    candidate = queue.current
    if candidate is None:
        return f"\nThat was the last. {style('[u]', 'bold')}ndo, or any other key to quit > "
    width = min(max(width - 1, _NARROWEST), _WIDEST)
    place = f"── {candidate.suite.name} · {len(queue.answers) + 1:,} of {len(queue.candidates):,} "
    lines = ["", style(place.ljust(width, "─"), "dim")]
    query = candidate.case.id if candidate.case.input is None else as_text(candidate.case.input)
    fields = {"query": query, "result": candidate.key, "title": candidate.title, "text": candidate.text}
    for name, text in fields.items():
        shown = escape_controls(text if whole else shorten(text, _SHORT_TEXT_LENGTH))
        for number, line in enumerate(textwrap.wrap(shown, width - _NAME_WIDTH)):
            margin = style(("" if number else name).ljust(_NAME_WIDTH), "dim")
            lines.append(margin + (style(line, "bold") if name == "query" else line))
    actions = ["skip", "undo", "quit"]
    if not whole and max(map(len, fields.values())) > _SHORT_TEXT_LENGTH:
        actions.append("more")
    keys = "  ".join(style(f"[{word[0]}]", "bold") + word[1:] for word in actions)
    return "\n".join([*lines, "", _legend(candidate.scale, style), f"{keys} > "])


def _legend(scale: Scale, style: Style) -> str:
    if scale.is_whole and scale.top == 1:
        meanings = ["not relevant", "relevant"]
    elif scale.is_whole and scale.top != USUAL_TOP and scale.top <= _HIGHEST_DIGIT:
        meanings = ["not relevant", *[""] * (int(scale.top) - 1), "as the suite's best"]
    else:
        meanings = list(_USUAL_MEANINGS)
    return "  ".join(f"{style(f'[{digit}]', 'bold')} {text}".rstrip() for digit, text in enumerate(meanings))


def render_graded(queue: LabelQueue) -> str:
    """Say what a person's time in the terminal has come to."""
    totals = f"{queue.graded:,} labelled, {len(queue.waiting):,} to go"
    if not queue.graded:
        return totals
    answered = zip(queue.candidates, queue.answers, strict=False)
    paths = dict.fromkeys(labels_path(each.suite, "person") for each, grade in answered if grade is not None)
    return f"{totals}. Commit {', '.join(map(_path, paths))}\nRun: evalkit check"


def left_out_lines(left_out: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Yield a line for each suite or variant of which some rankings are not known."""
    for name, count in Counter(name for name, _ in left_out).items():
        cases = count_of(count, "stale or crashed case")
        yield f"! {name}: today's results of {cases} are left out. Run: evalkit replay {shell_word(name)}"


def render_exported(candidates: Sequence[Candidate], path: Path) -> str:
    """Say what was written, and what to do with it."""
    if not candidates:
        return f"Nothing to label: {_path(path)} has only its header."
    scales = {each.suite.name: each.scale for each in candidates}
    ranges = [f"from 0 to {scale.top}" for scale in scales.values()]
    if len(set(ranges)) > 1:
        ranges = [f"{text} for {name}" for text, name in zip(ranges, scales, strict=True)]
    return (
        f"{count_of(len(candidates), 'result')} to label, in {_path(path)}. "
        f"Fill in `grade`, {', '.join(dict.fromkeys(ranges))}, from the first row down.\n"
        f"Run: evalkit label --import {shell_word(display_path(path))}"
    )


def render_imported(imported: Imported) -> str:
    """Say what a sheet's grades came to."""
    if not any(imported):
        return "No row has a grade, so nothing was stored."
    return (
        f"{count_of(imported.new, 'new label')}, {imported.changed:,} changed, "
        f"{imported.unchanged:,} stored already.\nRun: evalkit check"
    )


def render_judged(judged: "ModelLabelled") -> str:
    """Say what the model did for one suite, and how far it can be trusted."""
    lines = [f"{judged.suite.name}: {count_of(judged.new, 'result')} model-labelled by {clip(judged.model)}"]
    if judged.new:
        lines[0] += f", in {_path(labels_path(judged.suite, 'model'))}"
    if judged.without_text:
        lines.append(f"  {count_of(judged.without_text, 'result')} left out, with no title or text to read")
    return "\n".join([*lines, *_agreement_lines(judged.agreement)])


def _agreement_lines(agreement: "LabelAgreement") -> Iterator[str]:
    from evalkit.grade.cascade.agreement import ENOUGH_OF_EACH_LABEL, GOOD_KAPPA

    table = agreement.table
    if not sum(table):
        yield "  Its agreement with people is not known, since it has graded no result that has their label."
        return
    yield (
        f"  Of {count_of(sum(table), 'result')} that people labelled, it agrees on whether {table.agreed:,} "
        f"({table.agreed / sum(table):.0%}) are relevant, and gives {agreement.same_grade:,} the same grade"
    )
    yield "                        model: relevant   model: not"
    yield f"  people: relevant      {table.both_pass:>15,}   {table.wrongly_failed:>10,}"
    yield f"  people: not           {table.wrongly_passed:>15,}   {table.both_fail:>10,}"
    low, high = agreement.interval or (-1, 1)
    if agreement.kappa is not None:
        yield f"  Cohen's kappa {agreement.kappa:.2f} (95% interval {low:.2f} to {high:.2f})"
    if table.rarer_label < ENOUGH_OF_EACH_LABEL:
        yield f"  Trust it only with {ENOUGH_OF_EACH_LABEL} labels of each kind. Run: evalkit label --recheck"
    elif high < GOOD_KAPPA:
        yield f"  Kappa is below {GOOD_KAPPA}. Delete the model's labels, or run: evalkit label --recheck"


def render_errors(suites: "Sequence[ModelLabelled]") -> str:
    """Say why results got no grade from the model."""
    first_with: dict[str, str] = {}
    for judged in suites:
        for (case_id, key), error in judged.errors.items():
            first_with.setdefault(error, f"{judged.suite.name}/{case_id}, {key}")
    lines = [f"  {clip(result)}: {clip(error, _ERROR_WIDTH)}" for error, result in first_with.items()]
    return "\n".join(
        [
            "some results got no grade. The others are stored, so the same command asks only for these.",
            *lines[:_MAX_ERRORS_LISTED],
        ]
    )


def _path(path: Path) -> str:
    return escape_controls(display_path(path))
