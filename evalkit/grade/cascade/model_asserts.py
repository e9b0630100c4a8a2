"""The asserts that a model's score decides: `similar`, `judge` and `grounded`.

They are asked even where another assert fails, since that failure may be an accepted one.
"""

from collections.abc import Sequence
from typing import NamedTuple

from evalkit.grade.asserts.check_process import CheckError
from evalkit.grade.cascade import questions, similarity
from evalkit.grade.cascade.context import context_of, require_only_text
from evalkit.grade.cascade.questions import Question
from evalkit.grade.cascade.stored_answers import Ruling, StoredAnswers, against_threshold
from evalkit.model import Case, Check, Run
from evalkit.project.assert_names import MODEL_OPERATORS, operator_of
from evalkit.project.cascade_settings import Settings
from evalkit.text import as_text

JUDGE_IS_OFF = "judge.enabled is not true"
NO_BACKEND = "embedding.backend is not set"


class Plan(NamedTuple):
    """A case's asserts, as far as they can be decided without a stored score."""

    checks: tuple[Check, ...]
    questions: tuple[Question, ...] = ()  # those whose answers decide the rest
    problems: tuple[str, ...] = ()  # why a model's assert cannot be applied


def with_argument(case: Case, position: int) -> Case:
    """Return the case with an assert's argument as its `expected` or its `rubric`."""
    text = case.asserts[position]
    argument = text.partition(":")[2].strip()
    if operator_of(text) == "similar":
        return case._replace(expected=argument)
    return case._replace(rubric=argument)


def question_of(case: Case, position: int, run: Run, settings: Settings) -> Question | None:
    """Return what an assert asks, or None if no model is set for it. Raise CheckError if it cannot ask."""
    operator = operator_of(case.asserts[position])
    case = with_argument(case, position)
    output = as_text(run.output)
    if operator == "similar":
        question = questions.about_similarity(case, output, settings)
    else:
        context = context_of(run.model_calls) if operator == "grounded" else None
        if context is not None and case.asserts[position].strip().startswith("not-"):
            require_only_text(run.model_calls)
        question = questions.for_the_judge(case, output, settings, context)
    return question and question._replace(position=position)


def plan(case: Case, run: Run, plain_checks: Sequence[Check], real_output: str, settings: Settings) -> Plan:
    """Decide what needs no stored score, and list the questions that are left. Only difflib sees secrets."""
    checks = list(plain_checks)
    asked = []
    problems = []
    for position, check in enumerate(plain_checks):
        operator = operator_of(check.text)
        if operator not in MODEL_OPERATORS:
            continue
        try:
            if check.passed is False:
                raise CheckError(check.why)
            question = question_of(case, position, run, settings)
        except CheckError as error:
            checks[position] = check._replace(passed=False, why=str(error))
            problems.append(f"{check.op}: {error}")
            continue
        if question:
            asked.append(question)
        elif operator == "similar" and settings.embedding.provider == "difflib":
            score = similarity.lexical(real_output, with_argument(case, position).expected or "")
            checks[position] = _ruled(check, against_threshold(score, settings.embedding.threshold))
        else:
            checks[position] = check._replace(why=NO_BACKEND if operator == "similar" else JUDGE_IS_OFF)
    return Plan(tuple(checks), tuple(asked), tuple(problems))


def decide(plan: Plan, answers: StoredAnswers) -> tuple[tuple[Check, ...], int]:
    """Return the checks with the stored scores applied, and how many of them still wait for one."""
    checks = list(plan.checks)
    for question in plan.questions:
        assert question.position is not None
        checks[question.position] = _ruled(checks[question.position], answers.to(question))
    waiting = sum(check.passed is None for check in checks)
    return tuple(checks), waiting


def _ruled(check: Check, ruling: Ruling) -> Check:
    """Apply a ruling to an assert. `not-` reverses only one that decides."""
    passed = ruling.passed
    if passed is not None and check.op.startswith("not-"):
        passed = not passed
    return check._replace(passed=passed, why=ruling.note)
