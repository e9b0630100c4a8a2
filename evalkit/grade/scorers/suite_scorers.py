"""Applies a suite's scorers to today's runs, and to the outputs in its baseline."""

from functools import cached_property

from evalkit.grade.asserts.check_process import CheckError, CheckTimeout
from evalkit.grade.asserts.context import Context
from evalkit.grade.asserts.user_function import UserFunction
from evalkit.grade.scorers import code_digest, function
from evalkit.model import Case, Json, Result, Run, Suite
from evalkit.text import as_json, first_line


class Scorers:
    """The scorers of one suite."""

    def __init__(self, suite: Suite) -> None:
        self._names = set(suite.scorers)
        self._scorers = []
        self._context = Context(suite, prepare=function.shut_off_network)
        for name, scorer in suite.scorers.items():
            self._scorers.append(_Scorer(name, UserFunction(scorer.function, self._context)))

    def add_to(self, result: Result, case: Case, run: Run) -> Result:
        """Return a result with each scorer's metric, or with why a scorer gave none."""
        metrics = dict(result.metrics)
        sources = dict(result.sources or {})
        errors = []
        for scorer in self._scorers:
            if scorer.has_hung:
                errors.append(f"the scorer {scorer.metric} was not run, since it hung on another case")
                continue
            try:
                if scorer.function.takes_calls:
                    sources[scorer.source_key] = scorer.code_digest
                value = scorer.score(result.output, case, run)
            except CheckError as error:
                scorer.has_hung = isinstance(error, CheckTimeout)
                errors.append(f"the scorer {scorer.metric} failed: {self._word(error)}")
                continue
            if value is not None:
                metrics[scorer.metric] = value
        return result._replace(metrics=metrics, sources=sources, scorer_errors=tuple(errors))

    def rescore(
        self, case: Case, run: Run, stored: Result, before: Result, after: Result
    ) -> tuple[Result, tuple[str, ...]]:
        """Return `before` with the numbers that today's scorers give it, and why any cannot be had.

        `before` is the baseline's entry `stored`, graded with today's labels and settings.
        """
        metrics = {name: value for name, value in before.metrics.items() if name not in self._names}
        unknown = []
        for scorer in self._scorers if not after.scorer_errors else ():
            try:
                value = _value_before(scorer, case, run, stored._replace(output=before.output), after)
            except CheckError as error:
                why = self._word(error)
                unknown.append(
                    f"{scorer.metric} may be worse, and the baseline cannot be scored again: {why}"
                )
                continue
            if value is None and scorer.metric not in after.metrics:  # a scorer that gave up hides no fall
                value = stored.metrics.get(scorer.metric)
            if value is not None:
                metrics[scorer.metric] = value
        return before._replace(metrics=metrics), tuple(unknown)

    def _word(self, error: CheckError) -> str:
        return first_line(self._context.redacted.redactor.message(str(error)))


class _Scorer:
    def __init__(self, metric: str, user_function: UserFunction) -> None:
        self.metric = metric
        self.function = user_function
        self.source_key = f"scorer {metric}"  # in `Result.sources`
        self.has_hung = False  # then no other case waits for it

    @cached_property
    def code_digest(self) -> str:
        """The digest of its code, as that was before a call could change a variable."""
        return self.function.ask(code_digest.digest)

    def score(self, output: Json, case: Case, run: Run) -> float | None:
        """Return its number for an output, or None if it does not apply."""
        return self.function.apply(function.run, output, case, run)


def _value_before(scorer: _Scorer, case: Case, run: Run, entry: Result, after: Result) -> float | None:
    if scorer.function.takes_calls:  # which a baseline does not keep
        if _have_same_sources(entry, after, scorer.source_key, "labels", "input"):
            return entry.metrics.get(scorer.metric)
        if not _have_same_calls(entry, after):
            raise CheckError("the calls changed, and the scorer or the case is new or edited")
    if as_json(entry.output) == as_json(after.output):
        return after.metrics.get(scorer.metric)
    return scorer.score(entry.output, case, run)


def _have_same_sources(stored: Result, after: Result, *names: str) -> bool:
    before, now = stored.sources or {}, after.sources or {}
    return all(name in before and before[name] == now.get(name) for name in names)


def _have_same_calls(stored: Result, after: Result) -> bool:
    """Say whether both played the same calls of the same cassette."""
    is_same_cassette = _have_same_sources(stored, after, "cassette")
    return is_same_cassette and stored.calls == after.calls and stored.plays == after.plays
