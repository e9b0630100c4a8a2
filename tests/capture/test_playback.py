"""Playback's steps, on a clock that the test moves itself."""

import math

import pytest
from hypothesis import given, strategies

from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.due_times import DueTimes
from evalkit.capture.playback import Pacing, Playback
from evalkit.cassette.calls import Call, Failure, Request, Response, Timing

REQUEST = Request("GET", "https://engine.test/")
WHOLE = Response(200, "OK", (("Content-Length", "2"),), b"ok")
STREAM = Response(
    200,
    "OK",
    (("Content-Type", "text/event-stream"), ("Transfer-Encoding", "chunked")),
    b"data: 1\n\ndata: 2\n\n",
)
TIMED_OUT = Failure("timeout", "read", "timed out")


class Stage:
    """One case's pacing, with its clock and the calls that were waited for too long."""

    def __init__(self):
        self.now = 0.0
        self.too_long = []
        self.pacing = Pacing(lambda call, seconds: self.too_long.append(seconds), now=lambda: self.now)

    def playback(self, response=None, failure=None, client_waits=None, **timing):
        call = Call("engine", REQUEST, response, failure, Timing(**timing))
        return Playback(call, REQUEST, self.pacing, client_waits=client_waits)

    def play(self, steps):
        """Return each event with the millisecond at which it came."""
        events = []
        for step in steps:
            if isinstance(step, float | int):
                self.now += step
            else:
                events.append((round(self.now * 1000), step))
        return events


@pytest.fixture
def stage():
    return Stage()


def test_the_head_comes_after_the_latency_and_the_body_after_the_transfer(stage):
    playback = stage.playback(WHOLE, latency=300, transfer=50)
    assert stage.play(playback.read(lambda: None)) == [(300, WHOLE), (350, b"ok")]
    assert playback.was_answered
    assert not stage.pacing.in_flight


def test_a_stream_comes_event_by_event(stage):
    steps = stage.playback(STREAM, latency=100, transfer=200).read(lambda: None)
    assert stage.play(steps) == [(100, STREAM), (200, b"data: 1\n\n"), (300, b"data: 2\n\n")]


def test_no_call_takes_no_time(stage):
    stage.play(stage.playback(WHOLE).read(lambda: None))
    assert stage.now > 0


def test_a_time_out_below_the_latency_fires_at_the_time_out(stage):
    playback = stage.playback(WHOLE, latency=300)
    assert stage.play(playback.read(lambda: 0.2)) == [(200, TIMED_OUT)]
    assert not playback.was_answered


def test_a_time_out_is_for_each_pause_and_not_for_the_whole_stream(stage):
    steps = stage.playback(STREAM, latency=100, transfer=200).read(lambda: 0.15)
    assert stage.play(steps)[-1] == (300, b"data: 2\n\n")


def test_a_failure_to_connect_is_played_when_connecting(stage):
    refused = Failure("refused", "connect", "refused")
    assert stage.play(stage.playback(failure=refused, latency=5).connect(1.0)) == [(5, refused)]
    assert stage.play(stage.playback(WHOLE, latency=5).connect(1.0)) == []


def test_a_recorded_time_out_fires_again_without_a_note(stage):
    playback = stage.playback(failure=TIMED_OUT, silence=2000)
    assert stage.play(playback.read(lambda: 2.0)) == [(2000, TIMED_OUT)]
    assert (stage.too_long, playback.waited) == ([], 2.0)


@pytest.mark.parametrize("timeout", [3.0, None])
def test_waiting_longer_than_the_recording_did_is_noted(stage, timeout):
    stage.play(stage.playback(failure=TIMED_OUT, silence=2000).read(lambda: timeout))
    assert stage.too_long == [2.0]


@pytest.mark.parametrize(("timeout", "too_long"), [(2.0, []), (2.001, [2.0])])
def test_a_wait_that_the_proof_measured_has_no_slack(stage, monkeypatch, timeout, too_long):
    monkeypatch.setattr(clock, "is_exact", lambda: True)
    stage.play(stage.playback(failure=TIMED_OUT, silence=2000, start=0.0).read(lambda: timeout))
    assert stage.too_long == too_long


@pytest.mark.parametrize(("trusted", "too_long"), [(True, []), (False, [2.0])])
def test_only_the_proved_program_has_slack_on_the_real_clock(stage, trusted, too_long):
    stage.pacing.trust.is_granted = trusted
    stage.play(stage.playback(failure=TIMED_OUT, silence=2000, client_waits=lambda: True).read(lambda: 2.2))
    assert (stage.too_long, stage.pacing.trust.was_needed) == (too_long, True)


@given(
    strategies.dictionaries(strategies.integers(1, 70), strategies.tuples(*[strategies.integers(0, 9)] * 2)),
    strategies.sets(strategies.integers(1, 70)),
    strategies.integers(1, 200),
    strategies.integers(0, 9),
)
def test_the_latest_due_time_is_what_a_scan_finds(answers, gone, before, most_shift):
    times = DueTimes()
    for order, (due, shift) in answers.items():
        times.put(order, due, shift)
    for order in gone:
        times.remove(order)
    left = [answers[order] for order in answers.keys() - gone if order < before]
    latest = max((due for due, shift in left if shift <= most_shift), default=-math.inf)
    assert times.latest(before, most_shift) == latest


def test_the_proof_may_wait_longer(stage):
    stage.pacing.extra_wait = 5.0
    playback = stage.playback(failure=TIMED_OUT, silence=2000)
    stage.play(playback.read(lambda: 3.0))
    assert (stage.too_long, playback.waited) == ([], 3.0)


def test_a_silence_that_nobody_waits_for_is_not_noted(stage):
    steps = stage.playback(failure=Failure("abandoned"), client_waits=lambda: False).read(lambda: None)
    waits = [next(steps) for _ in range(5)]
    assert waits == sorted(waits)
    assert stage.too_long == []


def test_an_answer_waits_for_one_under_way_that_ended_earlier_when_recording(stage):
    first = stage.playback(WHOLE, order=1, latency=500).read(lambda: None)
    next(first)
    second = stage.playback(WHOLE, order=2, latency=100).read(lambda: None)
    assert stage.play(second)[-1] == (500, b"ok")


def test_an_answer_does_not_wait_for_a_call_that_was_never_made(stage):
    assert stage.play(stage.playback(WHOLE, order=2, latency=100).read(lambda: None))[-1] == (100, b"ok")


@pytest.mark.parametrize(("failure", "ending"), [(None, b"0\r\n\r\n"), (Failure("disconnected"), b"")])
def test_on_the_wire_a_chunked_body_ends_only_if_it_was_whole(stage, failure, ending):
    playback = stage.playback(STREAM, failure)
    sent = b"".join(data for _, data in stage.play(playback.on_the_wire(playback.read(lambda: None))))
    head, _, body = sent.partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200 OK\r\n")
    assert body == b"9\r\ndata: 1\n\n\r\n9\r\ndata: 2\n\n\r\n" + ending
