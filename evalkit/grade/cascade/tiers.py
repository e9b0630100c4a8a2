"""Decides on an output by the first tier that applies. It reads stored scores, and uses no model."""

from functools import cached_property

from evalkit.cassette.secrets.stand_ins import MARK, PLACEHOLDER
from evalkit.grade.asserts.suite_asserts import Asserts
from evalkit.grade.cascade import model_asserts, questions, similarity, unused
from evalkit.grade.cascade.questions import ASSERTS, EMBEDDING, JUDGE, LEXICAL, Question
from evalkit.grade.cascade.stored_answers import Ruling, StoredAnswers, against_threshold
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Check, Decision, Json, Result, Run, Status, Suite
from evalkit.project import cascade_settings
from evalkit.project.assert_names import MODEL_OPERATORS, operator_of
from evalkit.project.formats.outputs import load_outputs
from evalkit.text import as_text


class Cascade:
    """The cascade of one suite."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.settings = cascade_settings.parse(suite.cascade, f"suite {suite.name}")
        self.asserts = Asserts(suite)
        self._answers = StoredAnswers(suite, self.settings)

    def decide(self, case: Case, run: Run) -> Decision | None:
        """Return the decision on a run, or None for a pipeline case that has nothing to check."""
        if not (case.asserts or case.expected is not None or case.rubric or case.is_page):
            return None
        if not self.has_output(run):
            return Decision("no-output")
        decision = self._decide_by_first_tier(case, run)
        notes = unused.notes(case, has_similarity=self._similarity_provider(case) != "none")
        if notes:
            return decision._replace(notes=(*decision.notes, *notes))
        return decision

    def _decide_by_first_tier(self, case: Case, run: Run) -> Decision:
        output = self._unredacted_output(run)
        if case.asserts:
            return self._decide_by_asserts(case, run, output)
        if self._similarity_provider(case) == "difflib":
            score = similarity.lexical(as_text(output), case.expected or "")
            return _pass_or_fail(against_threshold(score, self.settings.embedding.threshold), LEXICAL)
        return self._decide_by_stored_score(case, run)

    def rescore(self, case: Case, stored: Result, current: Result) -> float | None:
        """Return the similarity of a baseline's output to today's `expected`, if difflib decided both."""
        if not stored.decision or stored.decision.decided_by != LEXICAL:
            return None
        if not current.decision or current.decision.decided_by != LEXICAL:
            return None
        text = as_text(stored.output)
        if text == as_text(current.output):
            return current.decision.score
        if PLACEHOLDER.search(text):
            return None  # the stored score is of the text with its secret, and the secret is gone
        return similarity.lexical(text, case.expected or "")

    def needs_a_model(self, case: Case) -> bool:
        """Say whether a model may have to score this case."""
        return bool(self.model_tier(case)) or any(
            operator_of(text) in MODEL_OPERATORS for text in case.asserts
        )

    def model_tier(self, case: Case) -> str | None:
        """Return the tier at which a model would score a case that has no asserts, if one would."""
        provider = self._similarity_provider(case)
        if case.asserts or provider == "difflib":
            return None
        if provider != "none":
            return EMBEDDING
        if case.rubric or case.expected:
            return JUDGE
        return None

    def question(self, case: Case, run: Run) -> Question | None:
        """Return what to ask a model about this run, or None where no model scores it."""
        tier = self.model_tier(case)
        if not tier or not self.has_output(run):
            return None
        if tier == EMBEDDING:
            return questions.about_similarity(case, as_text(run.output), self.settings)
        return questions.for_the_judge(case, as_text(run.output), self.settings)

    def plan(self, case: Case, run: Run) -> model_asserts.Plan:
        """Return what is left to ask about a case's asserts, once those that need no model are applied."""
        output = self._unredacted_output(run)
        checks, _ = self._plain_checks(case, run, output)
        return model_asserts.plan(case, run, checks, as_text(output), self.settings)

    def has_output(self, run: Run) -> bool:
        """Say whether the run gave an answer. In an outputs file, null means that there is none."""
        if not run.has_output:
            return False
        is_from_file = self.suite.target is None and not self.suite.command
        return not (is_from_file and run.output is None)

    def _similarity_provider(self, case: Case) -> str:
        if not case.expected:
            return "none"
        return self.settings.embedding.provider

    def _unredacted_output(self, run: Run) -> Json:
        """Return the output as the outputs file has it, with its secrets.

        Otherwise `not-contains:sk-` would pass in the very case where a key has leaked.
        """
        if self.suite.outputs and PLACEHOLDER.search(as_text(run.output)):
            return drop_ignored(self._outputs_in_file.get(run.case, run.output), self.suite.ignore)
        return run.output

    @cached_property
    def _outputs_in_file(self) -> dict[str, Json]:
        if not self.suite.outputs:
            return {}
        return load_outputs(self.suite.outputs)

    def _plain_checks(self, case: Case, run: Run, output: Json) -> tuple[tuple[Check, ...], int]:
        """Apply the asserts that need no model. Also return how many of them need a secret's real value."""
        checks = self.asserts.check(case, output, run)
        unknown = 0
        if run.live_checks or (run.live_checks is not None and MARK in as_text(output)):
            from evalkit.grade.asserts.live_checks import as_live

            judged = [as_live(self.asserts, check, run) for check in checks]
            unknown = judged.count(None)
            checks = tuple(live or check for live, check in zip(judged, checks, strict=True))
        if output is not run.output:  # a reason may quote its secret, so keep only those about the assert
            checks = tuple(check._replace(why=self.asserts.why_invalid(check.text)) for check in checks)
        return checks, unknown

    def _decide_by_asserts(self, case: Case, run: Run, output: Json) -> Decision:
        checks, unknown = self._plain_checks(case, run, output)
        waiting = 0
        states = {check.passed for check in checks}
        if None in states:
            plan = model_asserts.plan(case, run, checks, as_text(output), self.settings)
            checks, waiting = model_asserts.decide(plan, self._answers)
            states = {check.passed for check in checks}
        if all(states):
            return Decision("pass", 1.0, ASSERTS, checks=checks, unknown=unknown)
        if False in states:
            return Decision("fail", 0.0, ASSERTS, checks=checks, unknown=unknown, waiting=waiting)
        return Decision("needs-judge", None, ASSERTS, checks=checks, unknown=unknown, waiting=waiting)

    def _decide_by_stored_score(self, case: Case, run: Run) -> Decision:
        question = self.question(case, run)
        if question is None:
            if self.model_tier(case):
                return _needs_judge(case, JUDGE, None, model_asserts.JUDGE_IS_OFF)
            return _needs_judge(case, JUDGE, None, "there is no rubric to judge by")
        ruling = self._answers.to(question)
        if ruling.passed is None:
            return _needs_judge(case, question.tier, question.model, ruling.note)
        return _pass_or_fail(ruling, question.tier, question.model)


def _needs_judge(case: Case, tier: str, model: str | None, note: str) -> Decision:
    """Return the decision for a case that waits for a score. It says why an earlier tier did not apply."""
    notes: tuple[str, ...]
    if tier == EMBEDDING:
        notes = (note,)
    elif case.expected:
        notes = ("similarity skipped: embedding.backend is not set", note)
    else:
        notes = ("similarity skipped: there is no expected answer", note)
    return Decision("needs-judge", decided_by=tier, model=model, notes=notes)


def _pass_or_fail(ruling: Ruling, tier: str, model: str | None = None) -> Decision:
    """Return the decision that a score leads to."""
    status: Status = "pass" if ruling.passed else "fail"
    return Decision(status, ruling.score, decided_by=tier, model=model, notes=(ruling.note,))
