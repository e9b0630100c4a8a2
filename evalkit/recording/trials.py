"""Replays a stored cassette several times, to see what differs between runs and to try advice on it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from evalkit.capture.mode import ProofMode
from evalkit.cassette import store
from evalkit.cassette.calls import Call, Request
from evalkit.cassette.ignore_request import split_path
from evalkit.cassette.matching import Matcher, describe_request, request_words
from evalkit.cassette.similar import SimilarRequests
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Case, Json, Run, Suite
from evalkit.recording.mismatch import find_mismatch
from evalkit.recording.proof import replay_for_proof
from evalkit.recording.results import Advice
from evalkit.recording.samples import Samples
from evalkit.runner.protocol import ProofFacts
from evalkit.runner.slot import WorkerSlot

STUDY_REPLAYS = 8  # two runs share a random digit one time in ten; nine runs never do
_CHECK_REPLAYS = 2
_CLOCK_SKEWS = (0.11, 1.1)  # seconds


class Subject(NamedTuple):
    """A case to replay."""

    case: Case
    live: Run | None = None  # None where it was not recorded just now
    is_studied: bool = False  # entries are looked for in it, and not only checked against it
    replays: tuple[tuple[Run, ProofFacts], ...] = ()  # made already, to be used in place of new ones


class Trial(NamedTuple):
    """What the replays of one case showed."""

    case: str
    requests: list[Samples]
    outputs: list[Samples]
    is_settled: bool = False  # with the advice, each replay was as the live run


def try_advice(slot: WorkerSlot, subject: Subject, advice: Advice) -> Trial:
    """Replay a case as if the advice were in the settings. The samples are as they are without it."""
    suite, case = slot.suite, subject.case
    skewed = cache(partial(replay_with, slot, case, advice))
    count = STUDY_REPLAYS if subject.is_studied else _CHECK_REPLAYS
    replays = subject.replays or [replay_with(slot, case, advice) for _ in range(count)]
    runs = [run for run, _ in replays]
    all_facts = [facts for _, facts in replays]
    has_changed_requests = bool(advice.ignore_request) or any(run.stale for run in runs)
    skewed_facts = [skewed(skew)[1] for skew in _CLOCK_SKEWS if subject.is_studied and has_changed_requests]

    trial = Trial(
        case=case.id,
        requests=list(_request_samples(suite, subject, advice, all_facts, skewed_facts)),
        outputs=output_samples(suite, [subject.live, *runs] if subject.live else runs, subject.is_studied),
    )
    is_complete = not any(run.error or run.stale or facts.unreached_engines for run, facts in replays)
    if subject.live is None or not is_complete:
        return trial
    advised = suite._replace(ignore=suite.ignore + advice.ignore)
    for other in runs[1:]:
        if find_mismatch(advised, subject.live, runs[0], other, lambda seconds: skewed(seconds)[0]):
            return trial
    return trial._replace(is_settled=True)


def replay_with(
    slot: WorkerSlot, case: Case, advice: Advice, clock_skew: float = 0.0
) -> tuple[Run, ProofFacts]:
    """Replay a case's cassette once, with the advice's `ignore_request`."""
    mode = ProofMode(clock_skew=clock_skew, ignore_request=advice.ignore_request, list_requests=True)
    return replay_for_proof(slot, case, store.cassette_path(slot.suite, case.id), mode)


def output_samples(suite: Suite, runs: Sequence[Run], is_studied: bool = False) -> list[Samples]:
    """Return the samples of some runs' output, and of their view."""
    if not all(run.has_output for run in runs):
        return []
    outputs = [drop_ignored(run.output, suite.ignore) for run in runs]
    views = [drop_ignored(run.view, suite.ignore) for run in runs]
    return [Samples(runs[0].case, documents, is_studied) for documents in (outputs, views)]


def request_document(request: Request, suite: Suite) -> Json:
    """Return what `ignore_request` can name of a request."""
    description = describe_request(request, suite.ignore_request)
    _, description["url"] = split_path(description["url"])
    try:
        request.body.decode()
    except UnicodeDecodeError:  # its digest would pass for a random id
        del description["body"]
    return description


def _request_samples(
    suite: Suite, subject: Subject, advice: Advice, replays: list[ProofFacts], skewed: list[ProofFacts]
) -> Iterator[Samples]:
    """Yield the samples of each recorded request that every replay sent, changed or not."""
    ignored = suite.ignore_request + advice.ignore_request
    pairings = [_pair_requests(facts, ignored) for facts in replays]
    skewed_pairings = [_pair_requests(facts, ignored) for facts in skewed]
    for index, recorded in enumerate(replays[0].recorded_requests):
        if not all(index in pairing for pairing in pairings):
            continue
        requests = [recorded.request, *(pairing[index] for pairing in pairings)]
        yield Samples(
            case=subject.case.id,
            documents=[request_document(request, suite) for request in requests],
            is_studied=subject.is_studied,
            skewed=[
                request_document(pairing[index], suite) for pairing in skewed_pairings if index in pairing
            ],
        )


def _pair_requests(facts: ProofFacts, ignored: tuple[str, ...]) -> dict[int, Request]:
    """Return what was sent for each recorded request, by its index: a match, or else the most similar."""
    indexes = {id(call): index for index, call in enumerate(facts.recorded_requests)}
    matcher = Matcher(facts.recorded_requests, ignored)
    paired = {}
    changed: list[Call] = []
    for sent in facts.sent_requests:
        recorded, note = matcher.play(sent.engine, sent.request)
        if recorded is None:
            changed.append(sent)
        elif note is None:
            paired[indexes[id(recorded)]] = sent.request

    unpaired: dict[tuple[str, str], dict[int, set[str]]] = defaultdict(dict)
    for index, call in enumerate(facts.recorded_requests):
        if index not in paired:
            unpaired[call.engine, call.request.verb][index] = request_words(call.request, ignored)
    similar = {kind: SimilarRequests(requests) for kind, requests in unpaired.items()}
    for sent in changed:
        alike = similar.get((sent.engine, sent.request.verb))
        if alike and (best := alike.nearest(request_words(sent.request, ignored))) is not None:
            paired[best] = sent.request
            alike.remove(best)
    return paired
