"""When another program gets each answer, on a made-up real clock."""

import heapq

import pytest
from hypothesis import given, strategies

from evalkit.capture import command_pace
from evalkit.capture.playback import Pacing
from evalkit.cassette.calls import Call, Cassette, Request, Response, Timing
from evalkit.model import Suite

REQUEST = Request("GET", "http://engine.test/")


def play(*calls, gives_up=False, proved_starts=None, trusted=True):
    """Play calls, each a start and a latency in milliseconds, which were recorded as ending in this order.

    A call that starts at None is never made. Return when each answer's head came, the pace, and its facts.
    """
    now = 1.0
    starts = proved_starts or [None] * len(calls)
    recorded = [
        Call(
            "engine",
            REQUEST,
            Response(200, body=b"x"),
            timing=Timing(order, latency, start=starts[order - 1]),
        )
        for order, (_, latency) in enumerate(calls, 1)
    ]
    playbacks = []
    pacing = Pacing(pytest.fail, lambda: now)
    pacing.trust.is_granted = trusted
    pace = command_pace.ProgramPace(Suite("s", *[None] * 4), Cassette(tuple(recorded)), pacing, playbacks)

    def client(call):
        playbacks.append(pace.playback(call, REQUEST, "", lambda: not gives_up))
        yield from playbacks[-1].read(lambda: None)

    heads = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command_pace, "real_now", lambda: now)
        timers = sorted(
            (1 + start / 1000, number, client(recorded[number]))
            for number, (start, _) in enumerate(calls)
            if start is not None
        )
        while timers:
            now, number, steps = heapq.heappop(timers)
            for step in steps:
                if isinstance(step, Response):
                    heads[number] = round((now - 1) * 1000)
                elif isinstance(step, float):
                    heapq.heappush(timers, (now + step, number, steps))
                    break
        return [heads.get(number) for number in range(len(calls))], pace, pace.facts()


def test_calls_in_a_row_take_just_as_long_as_they_did():
    heads, _, facts = play((0, 1000), (1001, 2), (1004, 2))
    assert heads == [1000, 1003, 1006]
    assert facts.waited_seconds == pytest.approx(1.004, abs=0.001)
    assert not facts.has_strayed


@pytest.mark.parametrize("latency", [1, 1000])
def test_an_answer_that_chance_made_late_still_comes_first_and_a_turn_ahead(latency):
    (first, second), _, facts = play((20, latency), (0, latency + 2))
    assert (first, second) == (20 + latency, 40 + latency)
    assert not facts.has_strayed


@pytest.mark.parametrize("latency", [1, 1000])
def test_an_answer_that_the_code_made_late_comes_second(latency):
    (first, second), _, facts = play((60, latency), (0, latency + 2))
    assert second < first == 60 + latency
    assert facts.has_strayed


def test_a_head_start_that_chance_gave_the_recording_is_given_again():
    calls = [(0, 200), (5, 100)]
    heads, pace, _ = play(*calls)
    assert heads == [200, 220]
    starts = [timing.start for timing in pace.with_starts([Timing(1), Timing(2), Timing(3)])]
    assert starts == [0, 5, None]
    assert play(*calls, proved_starts=starts)[0] == [200, 220]


def test_a_head_start_that_the_code_no_longer_gives_is_not():
    assert play((0, 200), (5, 100), proved_starts=[0, 150])[0] == [200, 105]


def test_a_call_that_is_no_longer_made_holds_up_only_one_answer():
    heads, *_ = play((None, 1), (0, 100), (200, 100))
    assert heads[1:] == [pytest.approx(131, abs=2), 300]


@pytest.mark.parametrize("calls", [[(0, 100), (0, 110)], [(20, 100), (0, 110)], [(0, 1), (5, 1)]])
def test_without_trust_close_answers_come_in_the_other_order(calls):
    assert play(*calls)[1].has_close_answers()
    (first, second), _, facts = play(*calls, trusted=False)
    assert second < first
    assert not facts.has_strayed


def test_answers_that_are_apart_need_no_trust():
    heads, pace, _ = play((0, 100), (0, 150), trusted=False)
    assert (heads, pace.has_close_answers()) == ([100, 150], False)


def test_a_client_that_has_given_up_has_strayed():
    assert play((0, 100), gives_up=True)[2].has_strayed


@given(strategies.lists(strategies.integers(0, 25), min_size=1, max_size=40))
def test_any_number_of_answers_at_once_keep_their_order_and_are_hardly_late(starts):
    heads, _, facts = play(*((start, 1000) for start in starts))
    assert heads == sorted(heads)
    assert all(1000 + start <= head < 1000 + 150 for start, head in zip(starts, heads, strict=True))
    assert not facts.has_strayed
