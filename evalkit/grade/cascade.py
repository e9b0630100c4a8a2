"""The cascade: asserts, else similarity, else the judge. It reads stored scores and uses no model."""

from functools import cached_property
from typing import NamedTuple

from evalkit.cassette.secrets.names import PLACEHOLDER
from evalkit.grade import scores, similarity
from evalkit.grade.asserts.operators import Asserts
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Decision, Json, Result, Run, Suite
from evalkit.project import cascade_settings
from evalkit.project.formats.outputs import load_outputs
from evalkit.text import as_text

ASSERTS = "tier1-asserts"
LEXICAL = "tier2-lexical-difflib"
EMBEDDING = "tier2-embedding"
JUDGE = "tier3-judge"


class Question(NamedTuple):
    """What a model must be asked about one output."""

    key: str
    tier: str
    model: str
    case: Case
    output: str


class Cascade:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.settings = cascade_settings.parse(suite.cascade, f"suite {suite.name}")
        self._asserts = Asserts(suite)

    @cached_property
    def stored(self) -> dict[str, scores.Score]:
        return scores.load(scores.scores_path(self.suite))

    def decide(self, case: Case, run: Run) -> Decision | None:
        """None for a pipeline case that asks nothing of the cascade."""
        if not (case.asserts or case.expected is not None or case.rubric or case.is_page):
            return None
        if not self.has_output(run):
            return Decision("no-output")
        output = self._unredacted(run)
        if case.asserts:
            checks = self._asserts.check(case, output)
            if output is not run.output:  # a reason may quote the secret
                checks = tuple(check._replace(why=self._asserts.fault(check.text)) for check in checks)
            passed = all(check.passed for check in checks)
            return Decision("pass" if passed else "fail", float(passed), ASSERTS, checks=checks)
        if self._similarity(case) == "difflib":
            score = similarity.lexical(as_text(output), case.expected or "")
            return _against(self.settings.embedding.threshold, score, LEXICAL)
        return self._from_stored(case, self.question(case, run))

    def rescore(self, case: Case, stored: Result, now: Result) -> float | None:
        """What difflib makes of a baseline's output today, where it decided then and now."""
        old, new = stored.decision, now.decision
        if not (old and new and old.decided_by == new.decided_by == LEXICAL):
            return None
        if (text := as_text(stored.output)) == as_text(now.output):
            return new.score
        # The stored score is of the text with its secret, which is gone.
        return None if PLACEHOLDER.search(text) else similarity.lexical(text, case.expected or "")

    def model_tier(self, case: Case) -> str | None:
        """The tier at which a model would score this case, if one would."""
        provider = self._similarity(case)
        if case.asserts or provider == "difflib":
            return None
        return EMBEDDING if provider != "none" else JUDGE if case.rubric or case.expected else None

    def question(self, case: Case, run: Run) -> Question | None:
        """None where no model has a say in this run."""
        if not (tier := self.model_tier(case)) or not self.has_output(run):
            return None
        judge, output = self.settings.judge, as_text(run.output)
        ingredients: list[Json]
        if tier == EMBEDDING:
            model = self.settings.embedding.model
            ingredients = [self.settings.embedding.provider, case.expected]
        elif judge.enabled:
            model = judge.model
            temperature = None if judge.temperature is None else float(judge.temperature)
            ingredients = [judge.provider, judge.max_tokens, judge.thinking, temperature, judge.json_mode]
            ingredients += [judge.rubric_prompt, case.input, case.expected, case.rubric]
        else:
            return None
        return Question(scores.score_key([tier, model, output, *ingredients]), tier, model, case, output)

    def has_output(self, run: Run) -> bool:
        # In an outputs file, null is how a producer says that it has no answer.
        return run.has_output and not (
            run.output is None and self.suite.target is None and not self.suite.command
        )

    def _unredacted(self, run: Run) -> Json:
        """What the outputs file really says. Else `not-contains:sk-` would pass just where a key leaked."""
        if self.suite.outputs and PLACEHOLDER.search(as_text(run.output)):
            return drop_ignored(self._given.get(run.case, run.output), self.suite.ignore)
        return run.output

    @cached_property
    def _given(self) -> dict[str, Json]:
        return load_outputs(self.suite.outputs) if self.suite.outputs else {}

    def _similarity(self, case: Case) -> str:
        return self.settings.embedding.provider if case.expected else "none"

    def _from_stored(self, case: Case, question: Question | None) -> Decision:
        why = "embedding.backend is not set" if case.expected else "there is no expected answer"
        skipped = () if question and question.tier == EMBEDDING else (f"similarity skipped: {why}",)
        if question is None:
            note = "judge.enabled is not true" if self.model_tier(case) else "there is no rubric to judge by"
            return Decision("needs-judge", None, JUDGE, notes=(*skipped, note))
        tier, model, stored = question.tier, question.model, self.stored.get(question.key)
        if stored is None:
            note = f"no stored score from {model} for this output and these settings. Run: evalkit judge"
        elif tier == EMBEDDING:
            return _against(self.settings.embedding.threshold, stored.score, tier, model)
        elif self.settings.verified:
            return _against(self.settings.judge.pass_threshold, stored.score, tier, model, stored.reason)
        else:
            note = f"{model} scored {stored.score:g}, which counts once verified is true: {stored.reason}"
        return Decision("needs-judge", None, tier, model, notes=(*skipped, note))


def _against(threshold: float, score: float, tier: str, model: str | None = None, why: str = "") -> Decision:
    passed = score >= threshold
    note = f"{score:g} {'reaches' if passed else 'is below'} the threshold {threshold:g}"
    notes = (f"{note}: {why}" if why else note,)
    return Decision("pass" if passed else "fail", float(score), tier, model, notes=notes)
