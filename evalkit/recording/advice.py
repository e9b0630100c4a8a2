"""Finds the `ignore` and `ignore_request` entries that settle a suite's failed proofs, and tries them.

Each round replays the failed cases with the entries so far, and works the entries out anew from those
replays. So a request that is settled lets the next round see what follows it, and the last round is a trial
on values that the entries were not made from.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

from evalkit.cassette import store
from evalkit.errors import EvalkitError
from evalkit.model import Execution, Run, Suite
from evalkit.recording.results import Advice, Recorded
from evalkit.recording.rules import Rules
from evalkit.recording.samples import Samples, differing
from evalkit.recording.trials import (
    STUDY_REPLAYS,
    Subject,
    Trial,
    output_samples,
    replay_with,
    request_document,
    try_advice,
)
from evalkit.runner import pool
from evalkit.runner.protocol import ProofFacts

_MAX_STUDIED = 10  # cases
_MAX_ROUNDS = 8
_PROGRESS_LABEL = "finding what is unstable"


def with_advice(suite: Suite, recorded: Sequence[Recorded], execution: Execution) -> list[Recorded]:
    """Return the cases, with the entries that settle each in its mismatch. They are safe for all cases."""
    advice = _Adviser(suite, recorded, execution).advise()
    advised = []
    for case in recorded:
        entries = advice.get(case.live.case)
        if case.mismatch and entries:
            mismatch = case.mismatch._replace(ignore=entries.ignore, ignore_request=entries.ignore_request)
            case = case._replace(mismatch=mismatch)
        advised.append(case)
    return advised


class _Adviser:
    """Runs the rounds for one suite."""

    def __init__(self, suite: Suite, recorded: Sequence[Recorded], execution: Execution) -> None:
        self._suite = suite
        self._execution = execution
        self._imports_anew: str | None = None  # the case that gets a new worker for each replay
        self._proved = [case for case in recorded if case.is_stored and not case.mismatch]
        cases = {case.id: case for case in suite.cases}
        failed = [case for case in recorded if case.mismatch and case.mismatch.may_be_unstable]
        self._subjects = [
            Subject(cases[case.live.case], case.live, is_studied=number < _MAX_STUDIED)
            for number, case in enumerate(failed)
        ]

    def advise(self) -> dict[str, Advice]:
        """Return the advice for each case that it settles."""
        tried = Advice()
        for _ in range(_MAX_ROUNDS):
            trials = self._try(self._subjects, tried)
            for_requests, for_outputs = self._propose(trials)
            if for_requests or for_outputs:  # only now are the other cases worth replaying
                for_requests, for_outputs = self._propose([*trials, *self._other_cases])
            proposed = Advice(ignore=tuple(for_outputs), ignore_request=tuple(for_requests))
            if proposed != tried:
                tried = proposed
            elif not self._start_importing_anew(trials, tried):
                settled = {trial.case for trial in trials if trial.is_settled}
                needed = Advice(
                    ignore=tuple(entry for entry, cases in for_outputs.items() if cases & settled),
                    ignore_request=tuple(entry for entry, cases in for_requests.items() if cases & settled),
                )
                return dict.fromkeys(settled, needed)
        return {}

    def _start_importing_anew(self, trials: list[Trial], advice: Advice) -> bool:
        """Say whether an unsettled case has a value that the import made up, and if so sample it afresh.

        One worker's replays share their import. Importing for each is slow, so only one case gets that.
        """
        unsettled = {trial.case: trial for trial in trials if not trial.is_settled}
        subject = next((each for each in self._subjects if each.case.id in unsettled), None)
        if subject is None or not subject.is_studied or self._imports_anew or self._suite.command:
            return False
        (again,) = self._try([subject._replace(is_studied=False)], advice)
        if _differ_by_import(unsettled[subject.case.id], again):
            self._imports_anew = subject.case.id
        return self._imports_anew is not None

    def _propose(self, trials: list[Trial]) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
        trials = sorted(trials, key=lambda trial: trial.case)
        requests = [samples for trial in trials for samples in trial.requests]
        outputs = [samples for trial in trials for samples in trial.outputs]
        return (
            Rules(self._suite, requests, for_requests=True).propose(),
            Rules(self._suite, outputs, for_requests=False).propose(),
        )

    @cached_property
    def _other_cases(self) -> list[Trial]:
        """What the suite's other cases send and give. An entry must not hide what is stable in them."""
        known = {case.live.case for case in self._proved} | {subject.case.id for subject in self._subjects}
        unknown = [
            Subject(case)
            for case in self._suite.cases
            if case.id not in known and store.cassette_path(self._suite, case.id).exists()
        ]
        return [*map(self._proved_trial, self._proved), *self._try(unknown, Advice())]

    def _proved_trial(self, recorded: Recorded) -> Trial:
        """A proof has shown that all of this case is stable, so one sample of it is enough."""
        case = recorded.live.case
        requests = []
        with suppress(EvalkitError):  # another command may have removed the file
            for call in store.load(recorded.path).every_call:
                requests.append(Samples(case, [request_document(call.request, self._suite)]))
        return Trial(case, requests, output_samples(self._suite, [recorded.live]))

    def _try(self, subjects: list[Subject], advice: Advice) -> list[Trial]:
        if not subjects:
            return []
        subjects = [self._with_new_imports(subject, advice) for subject in subjects]
        work = partial(try_advice, advice=advice)
        return list(pool.run_all(work, subjects, self._suite, self._execution, _PROGRESS_LABEL))

    def _with_new_imports(self, subject: Subject, advice: Advice) -> Subject:
        if subject.case.id != self._imports_anew:
            return subject
        work = partial(replay_with, advice=advice)
        replays: list[tuple[Run, ProofFacts]] = []
        for _ in range(STUDY_REPLAYS):
            replays += pool.run_all(work, [subject.case], self._suite, self._execution, _PROGRESS_LABEL)
        return subject._replace(replays=tuple(replays))


def _differ_by_import(one: Trial, other: Trial) -> bool:
    """Say whether two workers' trials differ somewhere that is stable within the first."""
    pairs = (*zip(one.requests, other.requests, strict=False), *zip(one.outputs, other.outputs, strict=False))
    for samples, other_samples in pairs:
        between = set(differing(samples.documents[-1], other_samples.documents[-1]))
        if between - samples.unstable_locations():
            return True
    return False
