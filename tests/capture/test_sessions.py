"""The recorder and the players, asked directly as an adapter would ask them."""

import pytest
from support.graded import suite_of

from evalkit.capture.libraries import is_installed
from evalkit.capture.live_call import LiveCall
from evalkit.capture.mode import FaultMode, ProofMode, RecordMode
from evalkit.capture.nested_calls import within_call
from evalkit.capture.playback import Playback
from evalkit.capture.player import FaultPlayer, Player, ProofPlayer
from evalkit.capture.recorder import Recorder
from evalkit.cassette.calls import Call, Cassette, Request, Response
from evalkit.cassette.secrets.redactor import Redactor

SEARCH = Request("GET", "https://search.test/?q=tea")
MODEL = Request("POST", "https://model.test/", body=b"{}")
CASSETTE = Cassette(
    calls=(
        Call("model.test", MODEL, Response(200, body=b"answer")),
        Call("search.test", SEARCH, Response(200, body=b"results")),
    )
)


@pytest.fixture
def open_session(tmp_path):
    def open_session(kind, *mode, cassette=CASSETTE, **settings):
        suite = suite_of(**settings)
        return kind(suite, Redactor(suite, 2, is_installed), cassette, tmp_path, *mode)

    return open_session


def notes(session):
    return [(finding.note, finding.engine) for finding in session.finish()]


def test_a_player_answers_from_the_cassette_and_notes_what_is_left(open_session):
    player = open_session(Player)
    assert player.answer(SEARCH).call.response.body == b"results"
    assert notes(player) == [("unplayed", "model.test")]


def test_a_player_notes_repeated_changed_and_unknown_requests(open_session):
    player = open_session(Player)
    for request in (MODEL, MODEL, SEARCH, SEARCH):
        player.answer(request)
    assert player.answer(SEARCH._replace(url="https://search.test/?q=rice")).call.response.body == b"results"
    assert player.answer(Request("GET", "https://other.test/")).call.failure.phase == "connect"
    assert notes(player) == [
        ("extra_attempts", "search.test"),
        ("not_recorded", "model.test"),
        ("not_recorded", "other.test"),
        ("request_changed", "search.test"),
    ]


def test_allowed_and_nested_calls_are_left_alone(open_session):
    player = open_session(Player, allow=("search.test",))
    assert player.answer(SEARCH) is None
    with within_call():
        assert player.answer(MODEL) is None


def test_a_fault_hits_one_engine_alone(open_session):
    player = open_session(FaultPlayer, FaultMode("search.test", "429"))
    assert [player.answer(request).call.response.status for request in (SEARCH, MODEL)] == [429, 200]


def test_the_proof_finds_an_engine_that_was_never_asked(open_session):
    player = open_session(ProofPlayer, ProofMode())
    list(player.answer(SEARCH).read(lambda: None))
    assert player.unreached_engines() == ("model.test",)


def test_a_recorder_makes_a_cassette_without_secrets(open_session):
    startup = open_session(Recorder, RecordMode(), cassette=Cassette())
    startup.finish()
    recorder = open_session(Recorder, RecordMode(), startup, cassette=Cassette())
    sent = "sown7Qz4Wk"  # no part of another test's key, which this process would know as a constant
    live = recorder.answer(SEARCH._replace(headers=(("X-Api-Key", sent),)))
    live.head(Response(200))
    live.piece(f"your key is {sent}".encode())
    live.end()
    recorder.finish()
    (call,) = recorder.to_cassette(recorder.redact([])).calls
    assert call.response.body.startswith(b"your key is __SECRET_x_api_key.")
    assert (call.kind, call.engine, call.timing.order) == ("http", "search.test", 1)


@pytest.mark.parametrize(
    ("mode", "kinds"),
    [
        (RecordMode(), [LiveCall, LiveCall, LiveCall]),
        (RecordMode(reuse=True), [Playback, Playback, LiveCall]),
    ],
)
def test_a_recorder_reuses_an_old_call_once_and_only_where_asked(open_session, mode, kinds):
    recorder = open_session(Recorder, mode)
    assert [type(recorder.answer(request)) for request in (SEARCH, MODEL, MODEL)] == kinds
