"""The work of `evalkit judge`: asks models for the scores that are not stored yet, and removes old ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from evalkit.grade.cascade import scores
from evalkit.grade.cascade.batch import Batch
from evalkit.grade.cascade.model_asserts import JUDGE_IS_OFF, NO_BACKEND, with_argument
from evalkit.grade.cascade.questions import EMBEDDING, JUDGE, Question
from evalkit.grade.cascade.scores import Score
from evalkit.grade.cascade.tiers import Cascade
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Run, Suite
from evalkit.project.redacted_cases import RedactedCases
from evalkit.text import first_line


@dataclass
class Judged:
    """What `judge` did for one suite."""

    suite: Suite
    verified: bool
    new: list[Score] = field(default_factory=list)
    reused: int = 0
    pruned: int = 0
    disabled: list[str] = field(default_factory=list)  # cases left waiting, since `judge.enabled` is not true
    errors: dict[str, str] = field(default_factory=dict)  # case → why it has no score
    not_asked: set[str] = field(default_factory=set)  # the cases in `errors` that another's failure stopped


class SuiteScorer:
    """Gets the scores of one suite. Call `add_runs`, then `score`, and then `prune` if that is wanted."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.path = scores.scores_path(suite)
        self.cascade = Cascade(suite)
        self.redacted = RedactedCases(suite)
        self._questions: list[Question] = []
        self.judged = Judged(suite, self.cascade.settings.verified)

    def cases_for_a_model(self, cases: Iterable[Case]) -> list[Case]:
        """Return those of the cases that a model would score."""
        return [case for case in cases if self.cascade.needs_a_model(case)]

    def add_runs(self, cases: Sequence[Case], runs: Iterable[Run]) -> None:
        """Prepare the question about each run of these cases, or note why there is none."""
        cases_by_id = {case.id: case for case in cases}
        for run in runs:
            self._add_run(cases_by_id[run.case], run)
        self._questions.sort(key=lambda question: question.case.id)

    def _add_run(self, case: Case, run: Run) -> None:
        problem = run.error or run.stale
        if problem:
            self.judged.errors[case.id] = first_line(problem)
            return
        run = run._replace(output=drop_ignored(run.output, self.suite.ignore))
        if not self.cascade.has_output(run):
            return
        if case.asserts:
            self._add_asserts(case, run)
        elif question := self.cascade.question(case, run):
            self.add_question(question)
        else:
            self.judged.disabled.append(case.id)

    def _add_asserts(self, case: Case, run: Run) -> None:
        plan = self.cascade.plan(case, run)
        for question in plan.questions:
            self.add_question(question)
        reasons = {check.why for check in plan.checks if check.passed is None}
        if plan.problems:
            self.judged.errors[case.id] = plan.problems[0]
        elif NO_BACKEND in reasons:
            self.judged.errors[case.id] = f"similar: {NO_BACKEND}. Name a model, or difflib."
        elif JUDGE_IS_OFF in reasons:
            self.judged.disabled.append(case.id)

    def add_question(self, question: Question) -> None:
        """Add a question, without its secrets.

        Its key stays that of the real text, so that it does not depend on which secrets a machine has.
        """
        redactor = self.redacted.redactor
        case = question.case
        if self.redacted.case(case) is not case:
            case = self.redacted.case(case)
            if question.position is not None:
                case = with_argument(case, question.position)
        # By name too: a prompt may hold a secret that is written in the program, and so is in no variable.
        context = question.context and redactor.everywhere(question.context)
        output = redactor.known.replace(question.output)
        self._questions.append(question._replace(case=case, output=output, context=context))

    def score(self, progress: bool) -> None:
        """Ask the questions that have no stored score, and store the answers."""
        stored = scores.load(self.path)
        unanswered = [question for question in self._questions if question.key_in(stored) not in stored]
        self.judged.reused = len(self._questions) - len(unanswered)
        settings = self.cascade.settings
        for tier, endpoint in (EMBEDDING, settings.embedding), (JUDGE, settings.judge):
            questions = [question for question in unanswered if question.tier == tier]
            if questions:
                batch = Batch(self.cascade, endpoint)
                batch.ask_all(questions, progress)
                self._note_answers(questions, batch)

    def _note_answers(self, questions: list[Question], batch: Batch) -> None:
        for question in questions:
            case_id = question.case.id
            if question.key in batch.answers:
                self.judged.new.append(batch.answers[question.key]._replace(case=case_id))
            elif question.key in batch.errors:
                self.judged.errors[case_id] = batch.errors[question.key]
            elif case_id not in self.judged.errors:
                self.judged.errors[case_id] = "not asked, after another's failure"
                self.judged.not_asked.add(case_id)

    def prune(self, scorers: Iterable["SuiteScorer"], *, all_cases_chosen: bool) -> None:
        """Remove each unused score whose case is gone, or has a newer score in every suite that needs one.

        `scorers` must include every suite that shares this suite's file, and this one too.
        """
        stored = scores.load(self.path)
        keys_in_use: set[str] = set()
        up_to_date = self._scored_cases(stored)
        for scorer in scorers:
            if scorer.path.resolve() == self.path.resolve():
                keys_in_use.update(question.key_in(stored) for question in scorer._questions)
                up_to_date -= scorer._unscored_cases(stored)

        case_ids = {case.id for case in self.suite.cases}
        obsolete = []
        for key, score in stored.items():
            if key in keys_in_use:
                continue
            case_is_gone = all_cases_chosen and score.case not in case_ids
            if case_is_gone or score.case in up_to_date:
                obsolete.append(key)
        if obsolete:
            scores.update(self.path, {}, drop=obsolete)
        self.judged.pruned = len(obsolete)

    def _scored_cases(self, stored: dict[str, Score]) -> set[str]:
        """Return the ids of the cases whose present output has every score that it needs."""
        asked = {question.case.id for question in self._questions}
        unanswered = {
            question.case.id for question in self._questions if question.key_in(stored) not in stored
        }
        return asked.difference(unanswered, self.judged.errors, self.judged.disabled)

    def _unscored_cases(self, stored: dict[str, Score]) -> set[str]:
        """Return the ids of the cases that need a score, and are not known to have one."""
        needing_a_score = {case.id for case in self.cases_for_a_model(self.suite.cases)}
        return needing_a_score - self._scored_cases(stored)
