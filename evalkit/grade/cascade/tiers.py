"""Decides on an output by the first tier that applies. It reads stored scores, and uses no model."""

from functools import cached_property
from typing import NamedTuple

from evalkit.cassette.secrets.stand_ins import MARK, PLACEHOLDER
from evalkit.grade.asserts.suite_asserts import Asserts
from evalkit.grade.cascade import scores, similarity, unused
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Decision, Json, Result, Run, Suite
from evalkit.project import cascade_settings
from evalkit.project.formats.outputs import load_outputs
from evalkit.text import as_text

# The names of the tiers. They are wikieval's, and are stored in baselines and with scores.
ASSERTS = "tier1-asserts"
LEXICAL = "tier2-lexical-difflib"
EMBEDDING = "tier2-embedding"
JUDGE = "tier3-judge"


class Question(NamedTuple):
    """What a model must be asked about one output."""

    key: str  # under which the answer is stored
    tier: str
    model: str
    case: Case
    output: str


class Cascade:
    """The cascade of one suite."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.settings = cascade_settings.parse(suite.cascade, f"suite {suite.name}")
        self._asserts = Asserts(suite)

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
            return _pass_or_fail(score, self.settings.embedding.threshold, LEXICAL)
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

    def model_tier(self, case: Case) -> str | None:
        """Return the tier at which a model would score this case, if one would."""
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
            model = self.settings.embedding.model
            key_parts: list[Json] = [self.settings.embedding.provider, case.expected]
        elif self.settings.judge.enabled:
            model = self.settings.judge.model
            key_parts = self._judge_key_parts(case)
        else:
            return None
        output = as_text(run.output)
        key = scores.score_key([tier, model, output, *key_parts])
        return Question(key=key, tier=tier, model=model, case=case, output=output)

    def has_output(self, run: Run) -> bool:
        """Say whether the run gave an answer. In an outputs file, null means that there is none."""
        if not run.has_output:
            return False
        is_from_file = self.suite.target is None and not self.suite.command
        return not (is_from_file and run.output is None)

    def _judge_key_parts(self, case: Case) -> list[Json]:
        """Return all that can change the judge's score, apart from the model and the output."""
        judge = self.settings.judge
        temperature = judge.temperature
        if temperature is not None:
            temperature = float(temperature)  # so that 0 and 0.0 give the same key
        return [
            judge.provider,
            judge.max_tokens,
            judge.thinking,
            temperature,
            judge.json_mode,
            judge.rubric_prompt,
            case.input,
            case.expected,
            case.rubric,
        ]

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

    @cached_property
    def _stored_scores(self) -> dict[str, scores.Score]:
        return scores.load(scores.scores_path(self.suite))

    def _decide_by_asserts(self, case: Case, run: Run, output: Json) -> Decision:
        checks = self._asserts.check(case, output)
        unknown = 0
        if run.live_checks or (run.live_checks is not None and MARK in as_text(output)):
            from evalkit.grade.asserts.live_checks import as_live

            judged = [as_live(check, output, run.live_checks or {}) for check in checks]
            unknown = judged.count(None)
            checks = tuple(live or check for live, check in zip(judged, checks, strict=True))
        if output is not run.output:  # a reason may quote its secret, so keep only those about the assert
            checks = tuple(check._replace(why=self._asserts.why_invalid(check.text)) for check in checks)
        if all(check.passed for check in checks):
            return Decision("pass", 1.0, ASSERTS, checks=checks, unknown=unknown)
        return Decision("fail", 0.0, ASSERTS, checks=checks, unknown=unknown)

    def _decide_by_stored_score(self, case: Case, run: Run) -> Decision:
        question = self.question(case, run)
        if question is None:
            if self.model_tier(case):
                return _needs_judge(case, JUDGE, None, "judge.enabled is not true")
            return _needs_judge(case, JUDGE, None, "there is no rubric to judge by")
        tier, model = question.tier, question.model
        stored = self._stored_scores.get(question.key)
        if stored is None:
            note = f"no stored score from {model} for this output and these settings. Run: evalkit judge"
            return _needs_judge(case, tier, model, note)
        if tier == EMBEDDING:
            return _pass_or_fail(stored.score, self.settings.embedding.threshold, tier, model)
        if not self.settings.verified:
            note = f"{model} scored {stored.score:g}, which counts once verified is true: {stored.reason}"
            return _needs_judge(case, tier, model, note)
        return _pass_or_fail(stored.score, self.settings.judge.pass_threshold, tier, model, stored.reason)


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


def _pass_or_fail(
    score: float, threshold: float, tier: str, model: str | None = None, reason: str = ""
) -> Decision:
    """Return the decision that a score leads to."""
    explanation = f": {reason}" if reason else ""
    if score >= threshold:
        note = f"{score:g} reaches the threshold {threshold:g}{explanation}"
        return Decision("pass", float(score), decided_by=tier, model=model, notes=(note,))
    note = f"{score:g} is below the threshold {threshold:g}{explanation}"
    return Decision("fail", float(score), decided_by=tier, model=model, notes=(note,))
