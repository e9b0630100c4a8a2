"""The proof's outcome stays with the cassette."""

from types import SimpleNamespace

import pytest
from support.server import Server

from evalkit.capture.mode import ProofMode
from evalkit.cassette import store, writer
from evalkit.cassette.calls import Cassette
from evalkit.model import Case, Finding, Run, Suite
from evalkit.recording.proof import Prover
from evalkit.runner.protocol import Outcome

LIVE = Run("one", output={"n": 1})


def prover(tmp_path, *replays, live=LIVE):
    """A prover whose replays give these runs, and the last of them from then on."""
    runs, modes = list(replays), []

    def run(task):
        modes.append(task.mode)
        return Outcome(runs.pop(0) if len(runs) > 1 else runs[0])

    suite = Suite("s", tmp_path, tmp_path, tmp_path, tmp_path)
    slot = SimpleNamespace(suite=suite, scratch=tmp_path, run=run)
    return Prover(slot, Case("one"), live, 0.0), modes


def test_the_cassette_keeps_what_a_plain_replay_of_it_found(tmp_path):
    proving, modes = prover(tmp_path, LIVE._replace(plays="p"), LIVE._replace(plays="p", latency_ms=250))
    cassette, mismatch = proving.calibrate(Cassette())
    assert (mismatch, cassette.failed_proof, cassette.latency_ms, cassette.plays) == (None, None, 250, "p")
    assert modes[1:] == [ProofMode()]


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (LIVE, LIVE._replace(output={"n": "private"}), "the output differed"),
        (LIVE._replace(output={"n": "private"}), LIVE, "the output differed"),
        (LIVE, LIVE._replace(plays="other"), "two replays made different calls"),
        (LIVE, LIVE._replace(error="private"), "the replay ended in an error"),
    ],
)
def test_either_replay_can_fail_the_proof(tmp_path, first, second, reason):
    proving, _ = prover(tmp_path, first, second)
    cassette, _ = proving.calibrate(Cassette())
    assert cassette.failed_proof == reason


def test_a_live_connection_that_was_not_recorded_fails_the_proof(tmp_path):
    live = LIVE._replace(findings=(Finding("escaped", "db:5432", "native code"),))
    proving, _ = prover(tmp_path, LIVE, live=live)
    cassette, mismatch = proving.calibrate(Cassette())
    assert cassette.failed_proof
    assert mismatch.replayed.findings == live.findings


@pytest.mark.parametrize(
    ("stored", "now", "holds"),
    [
        ({}, {}, True),
        ({"failed_proof": "the output differed"}, {}, False),
        ({}, {"plays": "other", "proved_plays": ""}, False),
        ({}, {"latency_ms": 1200, "proved_latency_ms": 1000}, True),
        ({}, {"latency_ms": 1201, "proved_latency_ms": 1000}, False),
        ({}, {"latency_ms": 110, "proved_latency_ms": 10}, True),
        ({}, {"latency_ms": 10, "proved_latency_ms": 111}, False),
        ({}, {"latency_ms": 10}, False),
    ],
)
def test_an_old_cassette_holds_only_with_its_proof(tmp_path, stored, now, holds):
    path = tmp_path / "one.yaml"
    path.write_text(writer.dump(Cassette(**stored)), "utf-8")
    proving, _ = prover(tmp_path, LIVE._replace(**now))
    assert proving.still_holds(path) == holds


def test_a_failed_proof_sticks_until_it_is_mended_for_free(project):
    code = """
        import os, urllib.request
        def run(url):
            urllib.request.urlopen(url).read()
            return [{"url": os.urandom(4).hex()}]
    """
    with Server({"/": lambda _: "paid"}) as server:
        project.pipeline(code, [{"id": "one", "input": server.url}])
        assert "run: evalkit record s --case=one --missing" in project.evalkit("record", status=2).stdout
        assert "stale" in project.evalkit("accept", status=1).stderr
        assert "the ranking differed" in project.evalkit("lint", status=2).stdout
        project.edit("app.py", "os.urandom(4).hex()", '"a"')
        assert project.cases("replay")["one"]["verdict"] == "stale"
        project.evalkit("record", "s", "--case=one", "--missing")
        assert len(server.requests) == 1
    assert store.load(project.root / "cassettes/s/one.yaml").failed_proof is None
